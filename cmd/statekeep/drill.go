package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server"
)

func drillCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drill [FILE]",
		Short: "Prove that a backup restores",
		Long: "Restore a backup into a scratch store, serve that on loopback, and read every stack as its tool would.\n" +
			"Without FILE, the store is backed up first. With it, only --key is needed; a store that is named records the verdict.\n" +
			"The exit status is the verdict." + backupFileHelp,
		Example: "  statekeep drill\n  statekeep drill s3://backups/statekeep/ --key age:///media/safe/identity.txt --json",
		Args:    cobra.MaximumNArgs(1),
	}
	location, flags := addStoreSettings(cmd.Flags(), p.getenv), addTransfer(cmd, false)
	return reporting(cmd, p, func(ctx context.Context, by upkeep.Operator, args []string) (report export.DrillReport, err error) {
		drill := export.Drill{File: strings.Join(args, ""), Key: location.KeyURL(), Serve: func(scratch *store.Store) http.Handler {
			return server.Handler(scratch, server.Config{MaxStateSize: server.DefaultMaxStateSize, Log: zerolog.Nop()})
		}}
		isSet := func(name string) bool {
			return cmd.Flags().Changed(name) || p.getenv(variableOf(cmd.Flags().Lookup(name))) != ""
		}
		if drill.File == "" || slices.ContainsFunc([]string{"data", "database", "blobs"}, isSet) {
			if drill.Live, err = openStore(ctx, p, *location, store.Options{}); err != nil {
				return report, err
			}
			defer drill.Live.Close()
			warnOfOnlyKey(p, drill.Live)
		} else if err := checkBackupKey(*location, "--key"); err != nil {
			return report, err
		}
		switch report, err = drill.Run(ctx, flags.run(by)); {
		case err != nil:
			return report, withReport{fmt.Errorf("the verdict could not be recorded: %w", err)}
		case !report.Passed:
			return report, withReport{errors.New("the drill failed")}
		}
		return report, nil
	}, writeDrill)
}

func writeDrill(w io.Writer, report export.DrillReport) {
	verdict := "FAILED"
	if report.Passed {
		verdict = "PASSED"
	}
	writeTable(w, [][]string{
		{"Restore drill:", verdict + " at " + timeText(report.At)},
		{"Backup:", cmp.Or(report.File, "made for this drill")},
		{"Of store:", cmp.Or(report.Store, "-")},
		{"Stacks:", cmp.Or(report.Pattern, "-")},
		{"As of:", timeText(report.AsOf)},
		{"Opened with:", cmp.Or(report.Key, "-")},
		{"Restore took:", fmt.Sprintf("%.1f s", report.RestoreSeconds)},
	})
	if !report.Passed {
		writeList(w, "\nProblems:", report.Problems)
		return
	}
	writeList(w, "\nProven:", []string{
		"Every byte of the backup matches its checksum.",
		fmt.Sprintf("%s restored into an empty store, where %s opened and matched their digests.", count(report.Stacks, "stack"), count(report.Versions, "version")),
		fmt.Sprintf("%s read from that store through the Pulumi or Terraform protocol, and matched the backup's manifest.", count(report.Served, "current state")),
		fmt.Sprintf("%s in them decrypted through that protocol.", count(report.Secrets, "service secret")),
	})
	writeList(w, "\nNot proven:", []string{
		fmt.Sprintf("%s and %s could not be opened: only their clients hold those keys.",
			count(report.ClientSecrets, "client-side secret"), count(report.ClientStates, "encrypted OpenTofu state")),
		"That the states match what is in the cloud.",
	})
}
