package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func exportCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export STACK",
		Short:   "Write a state to standard output",
		Long:    "Write a stack's current state, an earlier version or a refused write to standard output.",
		Example: "  statekeep export shop/prod --version 12 > state.json",
	}
	version := addVersion(cmd, p, "version", "export version `N`")
	refused := cmd.Flags().String("refused", "", "export the refused write with this `ID`")
	cmd.MarkFlagsMutuallyExclusive("version", "refused")
	return onStack(cmd, p, func(ctx context.Context, server *client.Client, stack string) error {
		return server.Export(ctx, stack, *version, *refused, p.stdout)
	})
}
