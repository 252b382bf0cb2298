package main

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
)

func createCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create STACK",
		Short: "Make a stack that has no state yet",
		Long: "Make a stack that has no state yet. A first Terraform run or `pulumi stack init` does that too, " +
			"except under\n`statekeep require-create`, and at a Terraform address that another stack has had.",
		Example:           "  statekeep create network/prod\n  statekeep create shop/pr-12 --tool pulumi --if-missing",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	tool := toolFlag(stack.Terraform)
	cmd.Flags().Var(&tool, "tool", "the `TOOL` whose state it will hold: pulumi, or terraform for OpenTofu too")
	ifMissing := cmd.Flags().Bool("if-missing", false, "succeed if that tool has the stack already")
	verb := "Created"
	return askingAbout(cmd, p, func(ctx context.Context, server *client.Client, name string) (client.Stack, error) {
		created, err := server.CreateStack(ctx, name, client.CreateStackParams{Tool: string(tool)})
		if !*ifMissing || client.StatusOf(err) != http.StatusConflict {
			return created, err
		}
		present, unread := server.GetStack(ctx, name)
		if unread != nil || present.Tool != string(tool) {
			return created, err
		}
		verb = "There is already"
		return present, nil
	}, func(w io.Writer, s client.Stack) { fmt.Fprintf(w, "%s the %s stack %s.\n", verb, s.Tool, s.Name) })
}
