package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func unlockCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unlock STACK",
		Short:   "Break a stack's lock",
		Long:    "Break a stack's lock. All that its holder saved is kept, and it can save no more.",
		Example: "  statekeep unlock shop/prod",
	}
	var request client.UnlockRequest
	cmd.Flags().BoolVar(&request.SetAsideJournal, "set-aside-journal", false,
		"if the Pulumi update that holds it is damaged, go on from the state before that update")
	report := addReport(cmd, p)
	return onStack(cmd, p, func(ctx context.Context, server *client.Client, stack string) error {
		unlocked, err := server.Unlock(ctx, stack, request)
		if err != nil {
			return err
		}
		return show(report, unlocked, func(w io.Writer) {
			if unlocked.Broken == nil {
				fmt.Fprintf(w, "%s was not locked.\n", stack)
			} else {
				fmt.Fprintf(w, "Unlocked %s, which was held for %s.\n", stack, describeLock(*unlocked.Broken))
			}
		})
	})
}
