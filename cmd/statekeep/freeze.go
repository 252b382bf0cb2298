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
		Long: "Stop all changes to a stack, and show the reason to whoever tries one. Previews, plans and rollbacks go on,\n" +
			"and a run that holds the lock may finish.",
		Example: "  statekeep freeze shop/prod --reason 'CI has the wrong credentials; ask in #platform'",
	}
	reason, report := cmd.Flags().String("reason", "", "the `TEXT` that blocked users see"), addReport(cmd, p)
	cobra.CheckErr(cmd.MarkFlagRequired("reason"))
	return onStack(cmd, p, func(ctx context.Context, server *client.Client, name string) error {
		stack, err := server.Freeze(ctx, name, *reason)
		if err != nil {
			return err
		}
		return show(report, stack, func(w io.Writer) {
			fmt.Fprintf(w, "%s is frozen.\n", name)
			if stack.Lock != nil {
				fmt.Fprintf(w, "One run may still finish: %s. `statekeep unlock %s` stops it.\n", describeLock(*stack.Lock), name)
			}
		})
	})
}

func unfreezeCommand(p process) *cobra.Command {
	cmd := &cobra.Command{Use: "unfreeze STACK", Short: "End a freeze", Long: "End a freeze.", Example: "  statekeep unfreeze shop/prod"}
	report := addReport(cmd, p)
	return onStack(cmd, p, func(ctx context.Context, server *client.Client, name string) error {
		stack, err := server.Unfreeze(ctx, name)
		if err != nil {
			return err
		}
		return show(report, stack, func(w io.Writer) {
			fmt.Fprintf(w, "%s is not frozen.\n", name)
			writeObstacles(w, stack)
		})
	})
}
