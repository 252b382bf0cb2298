package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func recoverCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Rebuild a lost or outdated catalog from the blobs",
		Long: "Rebuild a lost catalog from the blobs and a key, " +
			"or bring one that was restored from a backup up to date.\n" +
			"Any other catalog on the same blobs stops serving. After a recovery into an empty catalog, " +
			"the store is in doubt, since the blobs may be a copy that lags.",
		Example: "  statekeep recover --database postgres://db/empty --blobs 's3://state?region=eu-west-1' " +
			"--key hashivault://statekeep",
		Args: cobra.NoArgs,
	}
	var options upkeep.RecoverOptions
	cmd.Flags().BoolVar(&options.AcceptLoss, "accept-loss", false,
		"go on although some records in the blobs are missing or corrupt")
	cmd.Flags().BoolVar(&options.BlobsAreCurrent, "blobs-are-current", false,
		"vouch that the blobs are no copy that lags, so that the store is not put in doubt")
	act := func(ctx context.Context, opened *store.Store, by upkeep.Operator, _ []string) (recoverReport, error) {
		recovered, err := opened.Upkeep.Recover(ctx, by, options)
		report := recoverReport{RecoverReport: recovered}
		if err == nil && (report.WasLost || report.InDoubt) {
			report.AdminToken, err = opened.Access.NewAdminToken(ctx, by.Actor)
		}
		return report, err
	}
	return onStore(cmd, p, store.Options{Recover: true}, act, writeRecovery)
}

type recoverReport struct {
	upkeep.RecoverReport
	AdminToken string `json:"adminToken,omitempty"`
}

func writeRecovery(w io.Writer, report recoverReport) {
	if !report.WasStale {
		fmt.Fprintln(w, "The catalog had every record already.")
	}
	fmt.Fprintf(w, "Read %s and put back %s. The store has %s.\n",
		count(report.Records, "record"), count(report.Versions, "version"), count(report.Stacks, "stack"))
	if !report.NewestRecord.IsZero() {
		fmt.Fprintf(w, "The newest record is from %s.\n", timeText(report.NewestRecord))
	}
	writeList(w, "These records were damaged, and a snapshot of the catalog has taken their place:",
		report.RepairedRecords)
	writeList(w, "These records are lost, so check your stacks against the cloud before deploying:", report.LostRecords)
	writeList(w, "A later stack has the name of each of these, so they got a new one:", report.Renamed)
	var interrupted []string
	for _, run := range report.Interrupted {
		interrupted = append(interrupted,
			fmt.Sprintf("%s: %s by %s, started %s", run.Stack, run.Kind, run.User, timeText(run.StartedAt)))
	}
	writeList(w, "These runs were cut off, and may have created resources that no state has. "+
		"They keep their locks, and their stacks are held until `statekeep accept`:", interrupted)
	writeList(w, "These objects are unconfirmed, such as unfinished uploads. "+
		"They were left alone:", report.Unconfirmed)
	if report.InDoubt {
		fmt.Fprintln(w, "\nThe store is in doubt, since the blobs may lack later changes. Every stack is held, "+
			"and unknown names are refused, until\n`statekeep accept PATTERN`. "+
			"Tokens and trust rules are suspended until "+
			"`statekeep token resume`.")
		fmt.Fprintln(w, patternCaution)
	}
	writeAdminToken(w, report.AdminToken)
}
