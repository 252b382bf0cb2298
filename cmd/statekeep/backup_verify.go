package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func backupVerifyCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check a backup, with no store",
		Long: "Check every byte of a backup, and open every version as `statekeep verify` does. " +
			"The exit status is 1 if anything is wrong." + backupFileHelp,
		Example: "  statekeep backup verify /var/backups/statekeep/ --key age:///media/safe/identity.txt",
		Args:    cobra.ExactArgs(1),
	}
	flags := addJobFlags(cmd, false)

	act := func(ctx context.Context, b *backup.Backup, by upkeep.Operator, _ []string) (backup.VerifyReport, error) {
		report, err := b.Verify(ctx, flags.options(by))
		switch {
		case err != nil:
			return report, err
		case len(report.Problems) > 0:
			return report, withReport{errors.New(report.Problems[0])}
		case report.Damaged():
			return report, withReport{errors.New("the backup holds damaged versions")}
		}
		return report, nil
	}
	return onBackup(cmd, p, act, func(w io.Writer, report backup.VerifyReport) {
		fmt.Fprintf(w, "%s is a backup as of %s.\n", printable(report.File, ""), timeText(report.AsOf))
		writeList(w, "Problems:", report.Problems)
		writeFindings(w, report.VerifyReport, report.Damaged())
	})
}
