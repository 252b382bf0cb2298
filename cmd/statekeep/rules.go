package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
)

func rulesCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "List the standing rules",
		Long: "List the standing rules that bear on stacks which you may see. " +
			"Each rule's kind is the command that sets it.",
		Example: "  statekeep rules",
		Args:    cobra.NoArgs,
	}
	return asking(cmd, p, func(ctx context.Context, server *client.Client, _ []string) (client.RuleList, error) {
		return server.Rules(ctx)
	}, writeRules)
}

func writeRules(w io.Writer, list client.RuleList) {
	rows := [][]string{{"ON", "KIND", "SETTING", "BY", "SINCE"}}
	for _, rule := range list.Rules {
		setting := cmp.Or(settingOf(rule), "-")
		rows = append(rows, []string{rule.On, rule.Kind, setting, rule.CreatedBy, timeText(rule.CreatedAt)})
	}
	writeTableOr(w, rows, "There are no such rules.")
	fmt.Fprintf(w, "\nWhere no rule matches, the guard's mode is %s.\n", list.DefaultGuardMode)
}

func settingOf(rule client.Rule) string {
	if rule.Keep != nil {
		return rule.Keep.Decoded().String()
	}
	return cmp.Or(rule.Mode, rule.Reason)
}

func describeRule(rule client.Rule) string {
	return printable(strings.TrimSuffix(fmt.Sprintf("%s on %s: %s", rule.Kind, rule.On, settingOf(rule)), ": "), "")
}

func describeRules(rules []client.Rule) (lines []string) {
	for _, rule := range rules {
		lines = append(lines, describeRule(rule))
	}
	return lines
}

func firstIsPattern(_ *cobra.Command, args []string) error {
	if args[0] == "" {
		return fmt.Errorf("the pattern is empty: write %q for all stacks", "*")
	}
	_, err := stack.ParsePattern(args[0])
	return err
}

// A ruleReport is a rule that was set or removed, with the stacks that its pattern matches now.
type ruleReport struct {
	Rule    client.Rule    `json:"rule"`
	Removed bool           `json:"removed,omitempty"`
	Stacks  []client.Stack `json:"stacks"`
}

// changeRule sets a rule, or removes the one of its kind and pattern.
func changeRule(ctx context.Context, server *client.Client, rule client.Rule, remove bool) (ruleReport, error) {
	report := ruleReport{Removed: remove}
	var err error
	if remove {
		report.Rule, err = server.RemoveRule(ctx, client.RemoveRuleParams{Kind: rule.Kind, On: rule.On})
	} else {
		report.Rule, err = server.SetRule(ctx, rule)
	}
	if err != nil {
		return report, err
	}
	list, err := server.Stacks(ctx, client.StackQuery{Pattern: rule.On})
	if err != nil {
		return report, fmt.Errorf("the rule is changed, but its stacks could not be listed: %w", err)
	}
	report.Stacks = list.Stacks
	return report, nil
}

func writeRuleChange(w io.Writer, r ruleReport) {
	verb := "Set"
	if r.Removed {
		verb = "Removed"
	}
	fmt.Fprintf(w, "%s the rule %s\nIts pattern matches %s now.\n",
		verb, describeRule(r.Rule), count(len(r.Stacks), "stack"))
	switch kind := stack.RuleKind(r.Rule.Kind); {
	case kind == stack.FreezeRule && r.Removed:
		writeList(w, "These are still frozen:", r.namesOf(func(s client.Stack) bool { return s.Freeze != nil }))
	case kind == stack.FreezeRule:
		writeList(w, "A run may still finish on these:", r.namesOf(func(s client.Stack) bool { return s.Lock != nil }))
	case kind == stack.ProtectRule && r.Removed:
		writeList(w, "These are still protected:", r.namesOf(func(s client.Stack) bool { return s.Protected }))
	}
}

func (r ruleReport) namesOf(isWanted func(client.Stack) bool) (names []string) {
	for _, s := range r.Stacks {
		if isWanted(s) {
			names = append(names, s.Name)
		}
	}
	return names
}

// A restriction is what a command does to one stack, or as a standing rule to the stacks of a pattern.
type restriction struct {
	// rule lacks only its pattern.
	rule    *client.Rule
	removes bool
	onOne   func(ctx context.Context, server *client.Client, name string) (client.Stack, error)
	write   func(io.Writer, client.Stack)
}

// restricting makes cmd apply a restriction to its one argument.
func restricting(cmd *cobra.Command, p process, r restriction) *cobra.Command {
	cmd.Long += "\nWith a * in PATTERN, this is about a standing rule, which covers the stacks to come too."
	report := addReport(cmd, p)
	onPattern(cmd, p, func(ctx context.Context, server *client.Client, pattern string) error {
		if name, err := stack.ParseName(pattern); err == nil {
			changed, err := r.onOne(ctx, server, name.String())
			if err != nil {
				return err
			}
			return show(report, changed, func(w io.Writer) { r.write(w, changed) })
		}
		r.rule.On = pattern
		changed, err := changeRule(ctx, server, *r.rule, r.removes)
		if err != nil {
			return err
		}
		return show(report, changed, func(w io.Writer) { writeRuleChange(w, changed) })
	})
	cmd.Args = cobra.MatchAll(cobra.ExactArgs(1), firstIsPattern, cmd.Args)
	return cmd
}
