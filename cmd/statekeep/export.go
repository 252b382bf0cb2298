package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func exportCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export STACK",
		Short: "Write a state to standard output",
		Long: "Write a stack's current state, an earlier version or a refused write to standard output.\n" +
			"With --history it writes every version, for `statekeep import --history`, " +
			"and service secrets under " + passphraseVariable + ".",
		Example: "  statekeep export shop/prod --version 12 > state.json\n" +
			"  statekeep export shop/prod --history > prod.history",
	}
	version := addVersion(cmd, p, "version", "export version `N`")
	refused := cmd.Flags().String("refused", "", "export the refused write with this `ID`")
	history := cmd.Flags().Bool("history", false, "export every version")
	cmd.MarkFlagsMutuallyExclusive("version", "refused", "history")
	return onStack(cmd, p, func(ctx context.Context, server *client.Client, stack string) error {
		if *history {
			return exportHistory(ctx, p, server, stack)
		}
		return server.Export(ctx, stack, *version, *refused, p.stdout)
	})
}
