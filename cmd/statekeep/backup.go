package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

const backupFileHelp = "\n\nFILE is a path, or an s3://, gs:// or azblob:// URL. " +
	"A folder, or a prefix that ends in /, stands for its one store's newest backup."

func backupCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "backup",
		Short:   "Create, list, check, restore or unpack a backup",
		Example: "  statekeep backup create /var/backups/statekeep/ --keep 14",
	}
	return withSubcommands(cmd,
		backupCreateCommand(p), backupListCommand(p), backupVerifyCommand(p),
		backupRestoreCommand(p), backupExtractCommand(p))
}

// onBackup makes cmd open the backup in its first argument, with no store.
func onBackup[Report any](
	cmd *cobra.Command, p process,
	act func(ctx context.Context, opened *backup.Backup, by upkeep.Operator, args []string) (Report, error),
	asText func(io.Writer, Report),
) *cobra.Command {
	location := addStoreSettings(cmd.Flags(), p.getenv)
	for _, unused := range []string{"data", "database", "blobs"} {
		cobra.CheckErr(cmd.Flags().MarkHidden(unused))
	}
	return reporting(cmd, p, func(ctx context.Context, by upkeep.Operator, args []string) (report Report, _ error) {
		opened, err := openBackup(ctx, args[0], *location, "--key")
		if err != nil {
			return report, err
		}
		defer opened.Close()
		return act(ctx, opened, by, args)
	}, asText)
}

// openBackup opens a backup with the key of a location. keyFlag is the flag that names that key.
func openBackup(ctx context.Context, file string, location store.Location, keyFlag string) (*backup.Backup, error) {
	keyURL, err := backup.KeyAt(location)
	if err != nil {
		return nil, askForKey(err, keyFlag)
	}
	opened, err := backup.Open(ctx, file, keyURL)
	if errors.Is(err, backup.ErrWrongKey) {
		return nil, fmt.Errorf("%w. Name the backup's key with %s", err, keyFlag)
	}
	return opened, err
}

func askForKey(err error, keyFlag string) error {
	return usageError{fmt.Errorf("%w, with %s", err, keyFlag)}
}
