package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
)

func guardCommand(p process) *cobra.Command {
	return withSubcommands(&cobra.Command{Use: "guard", Short: "Set, list or unset the guard's standing rules"},
		guardSetCommand(p), guardListCommand(p), guardUnsetCommand(p))
}

func guardSetCommand(p process) *cobra.Command {
	var mode guardMode
	cmd := &cobra.Command{
		Use:   "set PATTERN MODE",
		Short: "Choose what the guard does for the stacks of a pattern",
		Long: "Choose what the guard does for the stacks of a pattern, and for those to come. " +
			"MODE is hold, flag or off.\n" +
			"The narrowest rule that matches a stack counts, or the strictest of several such." + patternHelp,
		Example: "  statekeep guard set 'shop/pr-*' off\n  statekeep guard set '*/*/prod' hold",
		Args: cobra.MatchAll(cobra.ExactArgs(2), firstIsPattern,
			func(_ *cobra.Command, args []string) error { return mode.Set(args[1]) }),
	}
	return asking(cmd, p, func(ctx context.Context, server *client.Client, args []string) (ruleReport, error) {
		rule := client.Rule{Kind: string(stack.GuardRule), On: args[0], Mode: string(mode)}
		return changeRule(ctx, server, rule, false)
	}, writeRuleChange)
}

func guardUnsetCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unset PATTERN",
		Short:   "Remove the rule with exactly that pattern",
		Long:    "Remove the rule with exactly that pattern." + patternHelp,
		Example: "  statekeep guard unset 'shop/pr-*'",
		Args:    cobra.MatchAll(cobra.ExactArgs(1), firstIsPattern),
	}
	return asking(cmd, p, func(ctx context.Context, server *client.Client, args []string) (ruleReport, error) {
		return changeRule(ctx, server, client.Rule{Kind: string(stack.GuardRule), On: args[0]}, true)
	}, writeRuleChange)
}

func guardListCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the guard's standing rules",
		Long:    "List the guard's standing rules that bear on stacks which you may see.",
		Example: "  statekeep guard list",
		Args:    cobra.NoArgs,
	}
	return asking(cmd, p, func(ctx context.Context, server *client.Client, _ []string) (client.RuleList, error) {
		list, err := server.Rules(ctx)
		isOtherKind := func(r client.Rule) bool { return r.Kind != string(stack.GuardRule) }
		list.Rules = slices.DeleteFunc(list.Rules, isOtherKind)
		return list, err
	}, writeRules)
}

// A guardMode is a flag's value.
type guardMode stack.GuardMode

func (m *guardMode) Set(text string) error {
	mode, err := stack.ParseGuardMode(text)
	*m = guardMode(mode)
	return err
}

func (m *guardMode) String() string { return string(*m) }
func (*guardMode) Type() string     { return "mode" }
