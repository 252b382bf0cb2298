package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
)

func protectCommand(p process) *cobra.Command {
	return setProtectedCommand(p, "protect", "Refuse to delete a stack, even with --force", true)
}

func unprotectCommand(p process) *cobra.Command {
	return setProtectedCommand(p, "unprotect", "Let a protected stack be deleted again", false)
}

func setProtectedCommand(p process, verb, summary string, protects bool) *cobra.Command {
	cmd := &cobra.Command{
		Use:     verb + " PATTERN",
		Short:   summary,
		Long:    summary + ".",
		Example: "  statekeep " + verb + " shop/prod\n  statekeep " + verb + " '*/*/prod'",
	}
	return restricting(cmd, p, restriction{
		rule: &client.Rule{Kind: string(stack.ProtectRule)}, removes: !protects,
		onOne: func(ctx context.Context, server *client.Client, name string) (client.Stack, error) {
			return server.SetProtected(ctx, name, protects)
		},
		write: func(w io.Writer, s client.Stack) {
			switch {
			case protects:
				fmt.Fprintf(w, "%s is protected from deletion.\n", s.Name)
			case s.Protected:
				fmt.Fprintf(w, "%s is still protected by a standing rule: see `statekeep rules`.\n", s.Name)
			default:
				fmt.Fprintf(w, "%s is not protected.\n", s.Name)
			}
		},
	})
}
