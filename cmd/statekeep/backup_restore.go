package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func backupRestoreCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill an empty store from a backup, or add stacks to a live one",
		Long: "Fill an empty store of any kind from a backup, or with --stack, add stacks to one that is in use. " +
			"Nothing is overwritten.\n" +
			"A stack that is there already comes back with --as, beside itself, or with --as-new-version.\n" +
			"Each restored stack is held until `statekeep accept`, and after a whole backup " +
			"so is every unknown name.\n" +
			"Restored tokens are suspended until `statekeep token resume`. If it is interrupted, run it again." +
			backupFileHelp,
		Example: "  statekeep backup restore /var/backups/statekeep/ --data /srv/statekeep " +
			"--backup-key age:///media/safe/identity.txt\n" +
			"  statekeep backup restore last.backup --stack shop/prod --as shop/prod-yesterday",
		Args: cobra.ExactArgs(1),
	}
	location := addStoreSettings(cmd.Flags(), p.getenv)
	flags := addJobFlags(cmd, true)
	backupKey := cmd.Flags().String("backup-key", "",
		"the `URL` of the key that opens the backup, if that is not the store's")
	acceptLoss := cmd.Flags().Bool("accept-loss", false,
		"restore what is intact of a damaged backup, and let the store serve")
	as := cmd.Flags().String("as", "", "restore the one stack of --stack under the name `NEW`, with all its versions")
	asNewVersion := cmd.Flags().Bool("as-new-version", false,
		"make the state of the one stack of --stack its next version")
	cmd.MarkFlagsMutuallyExclusive("as", "as-new-version")
	var one *backup.OneStack
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		if cmd.Flags().Changed("as") || *asNewVersion {
			one, err = parseOneStack(string(flags.pattern), *as, *asNewVersion)
		}
		return errors.Join(asUsage(err), checkStoreIsMeant(cmd, p))
	}

	act := func(ctx context.Context, by upkeep.Operator, args []string) (backup.RestoreReport, error) {
		if err := location.Validate(); err != nil {
			return backup.RestoreReport{}, usageError{err}
		}
		keyAt := *location
		keyAt.Key = cmp.Or(*backupKey, location.Key)
		opened, err := openBackup(ctx, args[0], keyAt, "--backup-key")
		if err != nil {
			return backup.RestoreReport{}, err
		}
		defer opened.Close()
		to := export.Destination{
			Open:       opener(p, *location),
			SameKey:    keyAt.KeyURL() == location.KeyURL(),
			AcceptLoss: *acceptLoss,
		}
		var report backup.RestoreReport
		if one == nil {
			report, err = opened.Restore(ctx, flags.options(by), to, flags.pattern != "")
		} else {
			report, err = opened.RestoreOne(ctx, flags.options(by), to, *one)
		}
		return report, unlessIncomplete(report.Report, err)
	}
	return reporting(cmd, p, act, writeRestore)
}

func parseOneStack(name, as string, asNewVersion bool) (*backup.OneStack, error) {
	parsed, err := stack.ParseName(name)
	if err != nil {
		return nil, errors.New("--as and --as-new-version need --stack with the name of one stack")
	}
	one := &backup.OneStack{Name: parsed}
	if asNewVersion {
		return one, nil
	}
	one.As, err = stack.ParseName(as)
	return one, fault.Within(err, "--as")
}

func writeRestore(w io.Writer, report backup.RestoreReport) {
	fmt.Fprintf(w, "%s is a backup as of %s.\n\n", printable(report.File, ""), timeText(report.AsOf))
	writeJob(w, report.Report, "Each object was read back and compared.")
	writeList(w, "The backup is damaged:", report.Lost)
	writeList(w, "All grants are as they were then. These tokens may have been revoked since, and are suspended until "+
		"`statekeep token resume`:", report.Tokens)
	writeList(w, "So are these trust rules:", report.Trust)
	writeList(w, "These webhooks send nothing until `statekeep webhook resume`:", report.Webhooks)
	switch {
	case report.DryRun:
	case report.Unfinished:
		fmt.Fprintln(w, "The store serves nothing, since what it lacks would read as empty. "+
			"Start over from another backup, or run this again with --accept-loss.")
	case report.Count(export.Copied) > 0:
		fmt.Fprintf(w, "The stacks have their state as of %s, and are held. "+
			"Check a preview or plan of each, and then run `statekeep accept STACK`.\n", timeText(report.AsOf))
		if report.AdminToken != "" { // A restore into a store that is in use puts no name in doubt.
			fmt.Fprintln(w, patternCaution)
		}
	}
	writeAdminToken(w, report.AdminToken)
}
