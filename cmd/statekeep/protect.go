package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func protectCommand(p process) *cobra.Command {
	return setProtectedCommand(p, "protect",
		"Refuse to delete a stack, even with --force", "is protected from deletion", true)
}

func unprotectCommand(p process) *cobra.Command {
	return setProtectedCommand(p, "unprotect", "Let a protected stack be deleted again", "is not protected", false)
}

func setProtectedCommand(p process, verb, summary, outcome string, protected bool) *cobra.Command {
	cmd := &cobra.Command{
		Use:     verb + " STACK",
		Short:   summary,
		Long:    summary + ".",
		Example: "  statekeep " + verb + " shop/prod",
	}
	return askingAbout(cmd, p, func(ctx context.Context, server *client.Client, stack string) (client.Stack, error) {
		return server.SetProtected(ctx, stack, protected)
	}, func(w io.Writer, stack client.Stack) { fmt.Fprintf(w, "%s %s.\n", stack.Name, outcome) })
}
