package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func purgeCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "purge STACK",
		Short:   "Destroy a deleted stack's history and keys",
		Long:    "Destroy a deleted stack's history and keys. This cannot be undone.\nIts blobs go with the first `statekeep gc` after the grace period.",
		Example: "  statekeep purge shop/test --yes",
	}
	var request client.DeletedRequest
	cmd.Flags().StringVar(&request.ID, "id", "", deletedIDHelp)
	yes := cmd.Flags().Bool("yes", false, "do not ask")
	report := addReport(cmd, p)
	return onStack(cmd, p, func(ctx context.Context, server *client.Client, name string) error {
		if !*yes {
			if err := confirmPurge(p, name); err != nil {
				return err
			}
		}
		stack, err := server.Purge(ctx, name, request)
		if err != nil {
			return err
		}
		return show(report, stack, func(w io.Writer) { fmt.Fprintf(w, "Purged %s (%s).\n", stack.Name, stack.ID) })
	})
}

func confirmPurge(p process, name string) error {
	if !isTerminal(p.stdin) {
		return usageError{errors.New("a purge cannot be undone: confirm it with --yes")}
	}
	fmt.Fprintf(p.stderr, "This destroys every version of the deleted stack %s, and its keys. Type that name to go on: ", name)
	if typed, _ := bufio.NewReader(p.stdin).ReadString('\n'); strings.TrimSpace(typed) != name {
		return errors.New("that is not the name, so nothing was purged")
	}
	return nil
}
