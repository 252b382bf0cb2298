package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
)

func renameCommand(p process) *cobra.Command {
	renaming := &nameChange{question: "Rename it?", write: writeRenamed}
	renaming.commit = func(ctx context.Context, server *client.Client, name string, dryRun bool) (client.Stack, error) {
		return server.RenameStack(ctx, name, client.RenameRequest{To: renaming.to, DryRun: dryRun})
	}
	parseNewName := func(_ *cobra.Command, args []string) error {
		to, err := stack.ParseName(args[1])
		renaming.to = to.String()
		return err
	}
	return changingName(&cobra.Command{
		Use:   "rename STACK NEW",
		Short: "Give a stack another name",
		Long: "Give a stack another name, which is written like STACK. Its history and secrets go with it.\n" +
			"A Terraform stack's old address then answers 410, and names the new one.",
		Example: "  statekeep rename network/production network/prod",
		Args:    cobra.MatchAll(cobra.ExactArgs(2), parseNewName),
	}, p, renaming)
}

func writeRenamed(w io.Writer, before, after client.Stack) {
	fmt.Fprintf(w, "Renamed %s to %s.\n", before.Name, after.Name)
	if after.Tool == string(stack.Terraform) {
		fmt.Fprintf(w, "Point its backend block at /tf/%s, or at that workspace, and run `init -reconfigure`.\n",
			after.Name)
	} else {
		fmt.Fprintln(w, "Rename its Pulumi.<stack>.yaml too. If the project has changed, change it in Pulumi.yaml.")
	}
}
