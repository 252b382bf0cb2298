package main

import (
	"context"
	"io"
	"path"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func backupListCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list URL",
		Short: "List the backups in a folder or a bucket",
		Long: "List the backups in a folder, or under an s3://, gs:// or azblob:// URL, the oldest first, each with " +
			"the last verdict on it.\nIt needs no store and no key.",
		Example: "  statekeep backup list s3://backups/statekeep/",
		Args:    cobra.ExactArgs(1),
	}
	return reporting(cmd, p, func(ctx context.Context, _ upkeep.Operator, args []string) (backup.Listing, error) {
		return backup.List(ctx, args[0])
	}, writeBackups)
}

func writeBackups(w io.Writer, listing backup.Listing) {
	rows := [][]string{{"FILE", "AS OF", "SIZE", "STACKS", "VERDICT", "SINCE"}}
	for _, b := range listing.Backups {
		stacks := "?"
		if b.Stacks != nil {
			stacks = strconv.Itoa(*b.Stacks)
		}
		if b.Partial {
			stacks += " (not all)"
		}
		verdict := string(b.Verdict)
		if b.Cause != "" {
			verdict += " (" + string(b.Cause) + ")"
		}
		size := humanize.IBytes(uint64(max(0, b.Size)))
		rows = append(rows, []string{path.Base(b.File), timeText(b.AsOf), size, stacks, verdict, timeText(b.VerdictAt)})
	}
	writeTableOr(w, rows, "There are no backups there.")
}
