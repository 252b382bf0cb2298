package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/rs/zerolog"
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
			"Without FILE, the store is backed up first. With it, only --key is needed; " +
			"a store that is named keeps the verdict.\n" +
			"The exit status is the verdict." + backupFileHelp,
		Example: "  statekeep drill\n" +
			"  statekeep drill s3://backups/statekeep/ --key age:///media/safe/identity.txt --json",
		Args: cobra.MaximumNArgs(1),
	}
	location := addStoreSettings(cmd.Flags(), p.getenv)
	flags := addJobFlags(cmd, false)
	isSet := func(name string) bool {
		return cmd.Flags().Changed(name) || p.getenv(variableOf(cmd.Flags().Lookup(name))) != ""
	}
	openLive := func(ctx context.Context, options store.Options) (*store.Store, error) {
		live, err := openStore(ctx, p, *location, options)
		if err != nil {
			return nil, err
		}
		warnOfOnlyKey(p, live)
		return live, nil
	}

	act := func(ctx context.Context, by upkeep.Operator, args []string) (backup.DrillReport, error) {
		drill := backup.Drill{
			Location:   *location,
			StoreNamed: isSet("data") || isSet("database") || isSet("blobs"),
			OpenLive:   openLive,
			Serve:      drillHandler,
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

func drillHandler(scratch *store.Store) http.Handler {
	return server.Handler(scratch, server.Config{MaxStateSize: server.DefaultMaxStateSize, Log: zerolog.Nop()})
}

func writeDrill(w io.Writer, report backup.DrillReport) {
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
		fmt.Sprintf("%s restored into an empty store, where %s opened and matched their digests.",
			count(report.Stacks, "stack"), count(report.Versions, "version")),
		fmt.Sprintf("%s read from that store through the Pulumi or Terraform protocol, "+
			"and matched the backup's manifest.", count(report.Served, "current state")),
		fmt.Sprintf("%s in them decrypted through that protocol.", count(report.Secrets, "service secret")),
	})
	writeList(w, "\nNot proven:", []string{
		fmt.Sprintf("%s and %s could not be opened: only their clients hold those keys.",
			count(report.ClientSecrets, "client-side secret"), count(report.ClientStates, "encrypted OpenTofu state")),
		"That the states match what is in the cloud.",
	})
}
