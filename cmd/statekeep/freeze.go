package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func freezeCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "freeze STACK --reason TEXT",
		Short: "Stop all changes to a stack",
		Long: "Stop all changes to a stack, and show the reason to whoever tries one. " +
			"Previews, plans and rollbacks go on,\n" +
			"and a run that holds the lock may finish.",
		Example: "  statekeep freeze shop/prod --reason 'CI has the wrong credentials; ask in #platform'",
	}
	reason := cmd.Flags().String("reason", "", "the `TEXT` that blocked users see")
	cobra.CheckErr(cmd.MarkFlagRequired("reason"))
	return askingAbout(cmd, p, func(ctx context.Context, server *client.Client, stack string) (client.Stack, error) {
		return server.Freeze(ctx, stack, *reason)
	}, func(w io.Writer, stack client.Stack) {
		fmt.Fprintf(w, "%s is frozen.\n", stack.Name)
		if stack.Lock != nil {
			fmt.Fprintf(w, "One run may still finish: %s. `statekeep unlock %s` stops it.\n",
				describeLock(*stack.Lock), stack.Name)
		}
	})
}

func unfreezeCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unfreeze STACK",
		Short:   "End a freeze",
		Long:    "End a freeze.",
		Example: "  statekeep unfreeze shop/prod",
	}
	return askingAbout(cmd, p, func(ctx context.Context, server *client.Client, stack string) (client.Stack, error) {
		return server.Unfreeze(ctx, stack)
	}, func(w io.Writer, stack client.Stack) {
		fmt.Fprintf(w, "%s is no longer frozen.\n", stack.Name)
		writeObstacles(w, stack)
	})
}
