package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
)

func requireCreateCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "require-create PATTERN",
		Short: "Let only the command create make stacks there",
		Long: "Set the standing rule that only `statekeep create` makes the stacks of a pattern. A mistyped " +
			"Terraform address is then an error,\nand not an empty state. `pulumi stack init` and `statekeep adopt` " +
			"make no stack there either." + patternHelp,
		Example: "  statekeep require-create '*'\n  statekeep require-create '*' --remove",
		Args:    cobra.MatchAll(cobra.ExactArgs(1), firstIsPattern),
	}
	remove := cmd.Flags().Bool("remove", false, "remove the rule with exactly that pattern")
	return asking(cmd, p, func(ctx context.Context, server *client.Client, args []string) (ruleReport, error) {
		return changeRule(ctx, server, client.Rule{Kind: string(stack.RequireCreateRule), On: args[0]}, *remove)
	}, writeRuleChange)
}
