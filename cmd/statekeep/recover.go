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
			"First stop any server that uses the same blobs with another catalog.",
		Example: "  statekeep recover --database postgres://db/empty --blobs 's3://state?region=eu-west-1' " +
			"--key hashivault://statekeep",
		Args: cobra.NoArgs,
	}
	acceptLoss := cmd.Flags().Bool("accept-loss", false,
		"go on although some records in the blobs are missing or corrupt")
	return onStore(cmd, p, store.Options{Recover: true},
		func(ctx context.Context, opened *store.Store, by upkeep.Operator, _ []string) (upkeep.RecoverReport, error) {
			return opened.Upkeep.Recover(ctx, by, *acceptLoss)
		}, writeRecovery)
}

func writeRecovery(w io.Writer, report upkeep.RecoverReport) {
	if !report.WasStale {
		fmt.Fprintln(w, "The catalog had every record already.")
	}
	fmt.Fprintf(w, "Read %s and put back %s. The store has %s.\n",
		count(report.Records, "record"), count(report.Versions, "version"), count(report.Stacks, "stack"))
	writeList(w, "These records were written again from the catalog:", report.RepairedRecords)
	writeList(w, "These records are lost, so check your stacks against the cloud before deploying:", report.LostRecords)
	writeList(w, "A later stack has the name of each of these, so they got a new one:", report.Renamed)
	var interrupted []string
	for _, run := range report.Interrupted {
		interrupted = append(interrupted,
			fmt.Sprintf("%s: %s by %s, started %s", run.Stack, run.Kind, run.User, timeText(run.StartedAt)))
	}
	writeList(w, "These runs were cut off, and may have created resources that no state has. "+
		"Their stacks are held until `statekeep accept`:", interrupted)
	writeList(w, "These objects are unconfirmed, such as previews' events and unfinished uploads. "+
		"They were left alone:", report.Unconfirmed)
	if report.WasStale {
		fmt.Fprintln(w, "The blobs hold no tokens, grants, audit entries, locks or journals of running updates. "+
			"Those that this catalog lacked\n"+
			"are gone, and every lock has been ended. `statekeep admin-token` makes a token, "+
			"and `statekeep verify` checks every version.")
	}
}
