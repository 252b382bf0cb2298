package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
)

func guardCommand(p process) *cobra.Command {
	return withSubcommands(&cobra.Command{Use: "guard", Short: "Set, list or unset the guard's standing rules"},
		guardSetCommand(p), guardListCommand(p), guardUnsetCommand(p))
}

func firstIsPattern(_ *cobra.Command, args []string) error {
	_, err := stack.ParsePattern(args[0])
	if args[0] == "" {
		return fmt.Errorf("the pattern is empty: write %q for all stacks", "*")
	}
	return err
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
	return asking(cmd, p, func(ctx context.Context, server *client.Client, args []string) (client.GuardRule, error) {
		return server.SetGuardRule(ctx, client.GuardRule{On: args[0], Mode: string(mode)})
	}, func(w io.Writer, rule client.GuardRule) {
		fmt.Fprintf(w, "The guard's mode on %s is %s.\n", rule.On, rule.Mode)
	})
}

func guardUnsetCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unset PATTERN",
		Short:   "Remove the rule with exactly that pattern",
		Long:    "Remove the rule with exactly that pattern." + patternHelp,
		Example: "  statekeep guard unset 'shop/pr-*'",
		Args:    cobra.MatchAll(cobra.ExactArgs(1), firstIsPattern),
	}
	return asking(cmd, p, func(ctx context.Context, server *client.Client, args []string) (client.GuardRule, error) {
		return server.UnsetGuardRule(ctx, client.UnsetGuardRuleParams{On: args[0]})
	}, func(w io.Writer, rule client.GuardRule) {
		fmt.Fprintf(w, "The guard has no rule on %s now.\n", rule.On)
	})
}

func guardListCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the guard's standing rules",
		Long:    "List the guard's standing rules that bear on stacks which you may read.",
		Example: "  statekeep guard list",
		Args:    cobra.NoArgs,
	}
	return asking(cmd, p, func(ctx context.Context, server *client.Client, _ []string) (client.GuardRuleList, error) {
		return server.GuardRules(ctx)
	}, func(w io.Writer, list client.GuardRuleList) {
		rows := [][]string{{"ON", "MODE", "BY", "SINCE"}}
		for _, rule := range list.Rules {
			rows = append(rows, []string{rule.On, rule.Mode, rule.CreatedBy, timeText(rule.CreatedAt)})
		}
		writeTableOr(w, rows, "The guard has no rules.")
		fmt.Fprintf(w, "\nWhere no rule matches, its mode is %s.\n", list.Default)
	})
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
