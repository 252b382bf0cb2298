package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func createCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create STACK",
		Short: "Make a Terraform stack that has no state yet",
		Long: "Make a Terraform stack that has no state yet. A first run does that by itself, except at the address " +
			"of a stack that was purged while it had resources. The remote backend with a prefix needs one such " +
			"stack before states can move in.",
		Example:           "  statekeep create network/prod",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	return askingAbout(cmd, p, func(ctx context.Context, server *client.Client, stack string) (client.Stack, error) {
		return server.CreateStack(ctx, stack)
	}, func(w io.Writer, stack client.Stack) { fmt.Fprintf(w, "Created %s, with no state.\n", stack.Name) })
}
