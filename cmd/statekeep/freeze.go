package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
)

func freezeCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "freeze PATTERN --reason TEXT",
		Short: "Stop all changes to a stack, or to many",
		Long: "Stop all changes to a stack, and show the reason to whoever tries one. " +
			"Previews, plans and rollbacks go on,\n" +
			"and a run that holds the lock may finish.\n" +
			"The reason of a standing rule is not encrypted, and one stack cannot be unfrozen out of a rule.",
		Example: "  statekeep freeze shop/prod --reason 'CI has the wrong credentials; ask in #platform'\n" +
			"  statekeep freeze '*/*/prod' --reason 'No releases until January 4'",
	}
	rule := &client.Rule{Kind: string(stack.FreezeRule)}
	cmd.Flags().StringVar(&rule.Reason, "reason", "", "the `TEXT` that blocked users see")
	cobra.CheckErr(cmd.MarkFlagRequired("reason"))
	return restricting(cmd, p, restriction{
		rule: rule,
		onOne: func(ctx context.Context, server *client.Client, name string) (client.Stack, error) {
			return server.Freeze(ctx, name, rule.Reason)
		},
		write: func(w io.Writer, s client.Stack) {
			fmt.Fprintf(w, "%s is frozen.\n", s.Name)
			if s.Lock != nil {
				fmt.Fprintf(w, "One run may still finish: %s. `statekeep unlock %s` stops it.\n",
					describeLock(*s.Lock), s.Name)
			}
		},
	})
}

func unfreezeCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unfreeze PATTERN",
		Short:   "End a freeze",
		Long:    "End the freeze that was set with exactly this name or pattern.",
		Example: "  statekeep unfreeze shop/prod\n  statekeep unfreeze '*/*/prod'",
	}
	return restricting(cmd, p, restriction{
		rule: &client.Rule{Kind: string(stack.FreezeRule)}, removes: true,
		onOne: func(ctx context.Context, server *client.Client, name string) (client.Stack, error) {
			return server.Unfreeze(ctx, name)
		},
		write: func(w io.Writer, s client.Stack) {
			if s.Freeze == nil {
				fmt.Fprintf(w, "%s is no longer frozen.\n", s.Name)
			} else {
				fmt.Fprintf(w, "The freeze of %s alone has ended, but a standing rule still freezes it.\n", s.Name)
			}
			writeObstacles(w, s)
		},
	})
}
