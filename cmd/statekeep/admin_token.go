package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func adminTokenCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "admin-token",
		Short:   "Make a new token for the admin",
		Long:    "Make a new token for the admin. This needs the store and its key, and no running server.",
		Example: `  export PULUMI_ACCESS_TOKEN="$(statekeep admin-token)"`,
		Args:    cobra.NoArgs,
	}
	type made struct {
		Token string `json:"token"`
	}
	mint := func(ctx context.Context, opened *store.Store, by upkeep.Operator, _ []string) (made, error) {
		token, err := opened.Access.NewAdminToken(ctx, by.Actor)
		return made{token}, err
	}
	return onStore(cmd, p, store.Options{}, mint, func(w io.Writer, m made) { fmt.Fprintln(w, m.Token) })
}

// writeAdminToken shows the token, if any, with which to go on in a store whose own may not work.
func writeAdminToken(w io.Writer, token string) {
	if token != "" {
		fmt.Fprintf(w, "\nThis new token for the admin is shown only once:\n  %s\n", token)
	}
}
