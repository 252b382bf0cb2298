package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server"
)

func drillCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drill [FILE]",
		Short: "Prove that a backup restores",
		Long: "Restore a backup into a scratch store, serve that on loopback, " +
			"and read every stack as its tool would.\n" +
			"With FILE, only --key is needed. The backup's store keeps the verdict if it is named, " +
			"or in the default place.\n" +
			"Without FILE, it tries a new copy of the store, which proves nothing about the backups that you keep.\n" +
			"The exit status is the verdict." + backupFileHelp,
		Example: "  statekeep drill /var/backups/statekeep/\n" +
			"  statekeep drill s3://backups/statekeep/ --key age:///media/safe/identity.txt --json",
		Args: cobra.MaximumNArgs(1),
	}
	location := addStoreSettings(cmd.Flags(), p.getenv)
	flags := addJobFlags(cmd, false)
	openLive := func(ctx context.Context, options store.Options) (*store.Store, error) {
		live, err := openStore(ctx, p, *location, options)
		if err != nil {
			return nil, err
		}
		warnOfOnlyKey(ctx, p, live)
		return live, nil
	}

	act := func(ctx context.Context, by upkeep.Operator, args []string) (backup.DrillReport, error) {
		drill := backup.Drill{
			Location:   *location,
			StoreNamed: namesStore(cmd, p) || isSet(cmd, p, "blobs"),
			OpenLive:   openLive,
			Serve:      server.DrillHandler,
		}
		if len(args) > 0 {
			drill.File = args[0]
		}
		report, err := drill.Run(ctx, flags.options(by))
		switch {
		case errors.Is(err, backup.ErrNoKey):
			return report, askForKey(err, "--key")
		case errors.Is(err, backup.ErrVerdictNotSaved):
			return report, withReport{err}
		case err != nil:
			return report, err
		case !report.Passed:
			return report, withReport{errors.New("the drill failed")}
		}
		return report, nil
	}
	return reporting(cmd, p, act, writeDrill)
}

func writeDrill(w io.Writer, report backup.DrillReport) {
	verdict := "FAILED"
	if report.Passed {
		verdict = "PASSED"
	}
	verdict += " at " + timeText(report.At)
	if report.Passed && report.Caveat != "" {
		verdict += ", and is NO PROOF: " + report.Caveat
	}
	writeTable(w, [][]string{
		{"Restore drill:", verdict},
		{"Backup:", cmp.Or(report.File, "made for this drill")},
		{"Of store:", cmp.Or(report.Store, "-")},
		{"Stacks:", cmp.Or(report.Pattern, "-")},
		{"As of:", timeText(report.AsOf)},
		{"Opened with:", cmp.Or(report.Key, "-")},
		{"Restore took:", fmt.Sprintf("%.1f s", report.RestoreSeconds)},
	})
	writeList(w, "\nProblems:", report.Problems)
	if report.Passed || report.ProvenStacks > 0 {
		writeProof(w, report)
	}
	notes := report.Notes
	if !report.Recorded {
		notes = append(notes, "No store has this verdict for its console, metrics and webhooks. "+
			"To give it one, name that store with --data or --database.")
	}
	writeList(w, "\nNotes:", notes)
}

func writeProof(w io.Writer, report backup.DrillReport) {
	var proven []string
	if report.Intact {
		proven = append(proven, "Every byte of the backup matches its checksum.")
	}
	if report.Passed {
		proven = append(proven, fmt.Sprintf(
			"%s restored into an empty store, where %s opened and matched their digests.",
			count(report.Stacks, "stack"), count(report.Versions, "version")))
	} else {
		proven = append(proven, fmt.Sprintf("%s restored into an empty store and passed every check, and %d did not.",
			count(report.ProvenStacks, "stack"), len(report.FailedStacks)))
	}
	writeList(w, "\nProven:", append(proven,
		fmt.Sprintf("%s read from that store through the Pulumi or Terraform protocol, "+
			"and matched the backup's manifest.", count(report.Served, "current state")),
		fmt.Sprintf("%s in them decrypted through that protocol.", count(report.Secrets, "service secret")),
	))
	writeList(w, "\nNot proven:", []string{
		fmt.Sprintf("%s and %s could not be opened: only their clients hold those keys.",
			count(report.ClientSecrets, "client-side secret"), count(report.ClientStates, "encrypted OpenTofu state")),
		"That the states match what is in the cloud.",
	})
}
