package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func initCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Make a store, unless there is one",
		Long: "Make a store, unless there is one. Run it once, when you install a server with --no-init.\n" +
			"Never run it before each start: a volume that failed to mount would become a new, empty store.",
		Example: "  statekeep init --data /var/lib/statekeep",
		Args:    cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return checkStoreIsMeant(cmd, p) },
	}
	type initReport struct {
		Store   string `json:"store"`
		Created bool   `json:"created"`
	}
	act := func(ctx context.Context, opened *store.Store, _ upkeep.Operator, _ []string) (initReport, error) {
		if opened.Created {
			warnOfOnlyKey(ctx, p, opened)
		}
		return initReport{Store: opened.ID.String(), Created: opened.Created}, opened.Probe(ctx)
	}
	return onStore(cmd, p, store.Options{Create: true}, act, func(w io.Writer, report initReport) {
		if report.Created {
			fmt.Fprintln(w, "The store is ready. The first `statekeep serve` shows how to log in.")
		} else {
			fmt.Fprintln(w, "There is a store already, and it stays as it is.")
		}
	})
}
