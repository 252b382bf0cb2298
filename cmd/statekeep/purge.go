package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func purgeCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "purge STACK",
		Short: "Destroy a deleted stack's history and keys",
		Long: "Destroy a deleted stack's history and keys. This cannot be undone.\n" +
			"Its blobs go with the first `statekeep gc` after the grace period.\n" +
			"It refuses while another stack's secrets are under this stack's key.",
		Example: "  statekeep purge shop/test --yes",

		ValidArgsFunction: byPosition(completeStack(p, true)),
	}
	var request client.DeletedRequest
	cmd.Flags().StringVar(&request.ID, "id", "", deletedIDHelp)
	yes := cmd.Flags().Bool("yes", false, "do not ask")
	return askingAbout(cmd, p, func(ctx context.Context, server *client.Client, stack string) (client.Stack, error) {
		if !*yes {
			if err := confirm(p, "This destroys every version of the deleted stack, and its keys.", stack); err != nil {
				return client.Stack{}, err
			}
		}
		return server.Purge(ctx, stack, request)
	}, func(w io.Writer, stack client.Stack) { fmt.Fprintf(w, "Purged %s (%s).\n", stack.Name, stack.ID) })
}
