package main

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func backupCreateCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create FILE",
		Short: "Write a backup, while servers run",
		Long: "Write one sealed file with every stack and version, the keys, tokens, grants, trust, webhooks and " +
			"the audit log.\n" +
			"Any of the store's keys opens it.\n" +
			"FILE is a path, or an s3://, gs:// or azblob:// URL. Given a folder, or a prefix that ends in /, " +
			"it names the file by the time.\n" +
			"No file is replaced. The --keep flags remove only dated backups of the same store and pattern, and " +
			"never the last one that passed a drill. Their days, weeks and months are in UTC.",
		Example: "  statekeep backup create before-upgrade.backup\n" +
			"  statekeep backup create s3://backups/statekeep/ --keep 14",
		Args: cobra.ExactArgs(1),
	}
	flags := addJobFlags(cmd, true)
	var keep backup.Retention
	defineBackupRetention(cmd.Flags(), "", &keep)
	act := func(ctx context.Context, s *store.Store, by upkeep.Operator, args []string) (backup.CreateReport, error) {
		warnOfOnlyKey(ctx, p, s)
		report, err := backup.Create(ctx, flags.options(by), s, args[0], keep)
		return report, unlessIncomplete(report.Report, err)
	}
	return onStore(cmd, p, store.Options{AsSource: true}, act, writeBackup)
}

// defineBackupRetention gives the names of its flags a prefix.
func defineBackupRetention(f *pflag.FlagSet, prefix string, keep *backup.Retention) {
	f.Var((*countFlag)(&keep.Newest), prefix+"keep", "keep the newest `N` backups; with no such flag, all are kept")
	f.Var((*countFlag)(&keep.Daily), prefix+"keep-daily", "also keep the last backup of each of `N` days")
	f.Var((*countFlag)(&keep.Weekly), prefix+"keep-weekly", "also keep the last backup of each of `N` weeks")
	f.Var((*countFlag)(&keep.Monthly), prefix+"keep-monthly", "also keep the last backup of each of `N` months")
}

func writeBackup(w io.Writer, report backup.CreateReport) {
	writeJob(w, report.Report, "The seal of each object was checked, and the file was read back.")
	wrote, removed := "Wrote", "Removed:"
	if report.DryRun {
		wrote, removed = "It would write", "It would remove:"
	}
	size := humanize.IBytes(uint64(max(0, report.Size)))
	fmt.Fprintf(w, "%s %s (%s), as of %s.\n", wrote, printable(report.File, ""), size, timeText(report.AsOf))
	writeList(w, "Any of these keys opens it:", report.Keys)
	writeList(w, removed, report.Removed)
}
