package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/client"
)

const stackHelp = "\n\nSTACK is org/project/stack, or project/stack in the org \"" + catalog.DefaultOrg + "\". The server is the one in\n" +
	"STATEKEEP_URL and STATEKEEP_TOKEN, else in PULUMI_BACKEND_URL and PULUMI_ACCESS_TOKEN, else Pulumi's current login."

// onStack makes cmd take one STACK, and calls act with a connected client and the stack's full name.
func onStack(cmd *cobra.Command, p process, act func(ctx context.Context, server *client.Client, stack string) error) *cobra.Command {
	cmd.Long += stackHelp
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := catalog.ParseName(args[0])
		if err != nil {
			return usageError{err}
		}
		login, err := client.FindLogin(p.getenv)
		if err != nil {
			return err
		}
		server, err := client.Connect(cmd.Context(), login)
		if err != nil {
			return err
		}
		return act(cmd.Context(), server, name.String())
	}
	return cmd
}
