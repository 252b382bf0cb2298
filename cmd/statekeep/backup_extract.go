package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func backupExtractCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "extract FILE DIR",
		Short: "Write a backup's stacks as plain files, with no store",
		Long:  "Write what `statekeep eject` would, from a backup and one of its keys." + backupFileHelp,
		Example: "  PULUMI_CONFIG_PASSPHRASE=… statekeep backup extract last.backup state " +
			"--key age:///media/safe/identity.txt --config-dir infra",
		Args: cobra.ExactArgs(2),
	}
	flags := addJobFlags(cmd, true)
	configDir := addEjectConfigDir(cmd)

	act := func(ctx context.Context, opened *backup.Backup, by upkeep.Operator, args []string) (ejectReport, error) {
		to, err := ejectSettings(p, args[1], *configDir)
		if err != nil {
			return ejectReport{}, err
		}
		report, err := opened.Extract(ctx, flags.options(by), to)
		report.Notes = append(report.Notes, fmt.Sprintf(
			"These states are as of %s. Whatever was deployed since is missing from them.",
			timeText(opened.Manifest.AsOf)))
		return ejectReport{Report: report, Folder: to.Folder}, unlessIncomplete(report, err)
	}
	return onBackup(cmd, p, act, writeEjection)
}
