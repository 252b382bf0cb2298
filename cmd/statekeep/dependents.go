package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func dependentsCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dependents STACK",
		Short: "List the stacks that read a stack's outputs",
		Long: "List the stacks whose newest versions reference STACK, by a StackReference, terraform_remote_state or " +
			"tfe_outputs.\nSTACK may be a name from before a rename.\n" +
			"A reference to the same name on another server is listed too. A program that has not been deployed " +
			"since it gained a reference is not.",
		Example: "  statekeep dependents network/prod",
	}
	ask := func(ctx context.Context, server *client.Client, name string) (client.Dependents, error) {
		return server.Dependents(ctx, name)
	}
	return askingAbout(cmd, p, ask, func(w io.Writer, found client.Dependents) {
		if len(found.Dependents)+found.Hidden == 0 {
			fmt.Fprintln(w, "No stack references that name.")
		}
		writeDependents(w, found)
	})
}

func writeDependents(w io.Writer, found client.Dependents) {
	var lines []string
	for _, dependent := range found.Dependents {
		lines = append(lines, dependent.Stack+": "+strings.Join(dependent.Resources, ", "))
	}
	if found.Hidden > 0 {
		lines = append(lines, count(found.Hidden, "stack")+" that you may not see")
	}
	writeList(w, "These stacks reference it:", lines)
	writeSkipped(w, "These stacks could not be looked into:", found.Skipped)
}
