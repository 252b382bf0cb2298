package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func acceptCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "accept STACK",
		Short:   "Take a held stack's state for true, and lift the hold",
		Long:    "Take a held stack's state for true, and lift the hold. The next `pulumi up` creates what was dropped again.",
		Example: "  statekeep accept shop/prod",
	}
	report := addReport(cmd, p)
	return onStack(cmd, p, func(ctx context.Context, server *client.Client, stack string) error {
		accepted, err := server.Accept(ctx, stack)
		if err != nil {
			return err
		}
		return show(report, accepted, func(w io.Writer) {
			if accepted.Lifted == nil {
				fmt.Fprintf(w, "%s was not held.\n", stack)
			} else {
				fmt.Fprintf(w, "Accepted version %d of %s. Version %d stays pinned.\n", accepted.Stack.Version, stack, accepted.Lifted.Good)
			}
			writeObstacles(w, accepted.Stack)
		})
	})
}
