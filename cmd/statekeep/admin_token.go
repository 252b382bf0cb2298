package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/store"
)

func adminTokenCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "admin-token",
		Short:   "Make a new token for the admin",
		Long:    "Make a new token for the admin. This needs the store and its key, and no running server.",
		Example: `  export PULUMI_ACCESS_TOKEN="$(statekeep admin-token)"`,
		Args:    cobra.NoArgs,
	}
	location, report := addStoreSettings(cmd.Flags(), p.getenv), addReport(cmd, p)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		opened, err := openStore(cmd.Context(), p, *location, store.Options{})
		if err != nil {
			return err
		}
		defer opened.Close()
		var made struct {
			Token string `json:"token"`
		}
		if made.Token, err = opened.Access.NewAdminToken(cmd.Context(), operator(p)); err != nil {
			return err
		}
		return show(report, made, func(w io.Writer) { fmt.Fprintln(w, made.Token) })
	}
	return cmd
}
