package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func rmCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rm STACK",
		Short: "Delete a stack",
		Long: "Delete a stack. Its history stays for `statekeep undelete`, and nothing in the cloud changes.\n" +
			"A stack that has cloud resources is refused. A writer may delete only one that is empty.",
		Example: "  statekeep rm shop/pr-12",
	}
	force := cmd.Flags().Bool("force", false, "delete it although it has cloud resources")
	return changingName(cmd, p, &nameChange{
		question: "Delete it?",
		commit: func(ctx context.Context, server *client.Client, name string, dryRun bool) (client.Stack, error) {
			return server.DeleteStack(ctx, name, client.DeleteStackParams{Force: *force, DryRun: dryRun})
		},
		write: func(w io.Writer, _, deleted client.Stack) {
			fmt.Fprintf(w, "Deleted %s. `statekeep undelete %[1]s` brings it back.\n", deleted.Name)
		},
	})
}
