package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/upkeep"
)

// retainReport has no result after a dry run.
type retainReport struct {
	Plan   client.RetentionPlan `json:"plan"`
	Result *ruleReport          `json:"result,omitempty"`
}

func retainCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retain PATTERN",
		Short: "Say which versions the stacks of a pattern keep",
		Long: "Set a standing rule of retention, which the servers apply at once and then every hour. The narrowest " +
			"rule that matches a stack counts.\nA version stays if either flag names it, and current and pinned " +
			"ones always do. It first shows what would go now, and asks.\n" +
			"The servers leave alone a stack that is in doubt. Only an admin can rename or undelete a stack to a " +
			"name that keeps fewer versions." + patternHelp,
		Example: "  statekeep retain '*/*/prod' --keep-all\n  statekeep retain '*' --keep-versions 100 --keep-for 90d",
		Args:    cobra.MatchAll(cobra.ExactArgs(1), firstIsPattern),
	}
	var keep stack.Retention
	defineRetention(cmd.Flags(), &keep)
	cmd.Flags().Bool("keep-all", false, "keep every version, as an exception to a wider rule")
	remove := cmd.Flags().Bool("remove", false, "remove the rule with exactly that pattern")
	asking := addConfirmation(cmd, p)
	cmd.MarkFlagsOneRequired("keep-versions", "keep-for", "keep-all", "remove")
	cmd.MarkFlagsMutuallyExclusive("keep-versions", "keep-all", "remove")
	cmd.MarkFlagsMutuallyExclusive("keep-for", "keep-all", "remove")
	cmd.PreRunE = func(*cobra.Command, []string) error { return checkRetention(cmd.Flags(), keep) }

	return onServer(cmd, p, func(ctx context.Context, server *client.Client) error {
		rule := client.Rule{Kind: string(stack.RetainRule), On: cmd.Flags().Arg(0)}
		if !*remove {
			rule.Keep = new(client.RetentionOf(keep))
		}
		plan, err := server.PlanRetention(ctx, client.RetentionRequest{On: rule.On, Keep: rule.Keep})
		if err != nil {
			return err
		}
		losses := describeLosses(plan)
		writePlan := func(w io.Writer) { writeList(w, "This removes at once, and for good:", losses) }
		if asking.dryRun {
			return show(asking.report, retainReport{Plan: plan}, func(w io.Writer) {
				writePlan(w)
				fmt.Fprintf(w, "This was a dry run. %s would lose something.\n", count(len(losses), "stack"))
			})
		}
		if err := asking.confirm(len(losses) > 0, "Go ahead?", writePlan); err != nil {
			return err
		}
		changed, err := changeRule(ctx, server, rule, *remove)
		if err != nil {
			return err
		}
		done := retainReport{Plan: plan, Result: &changed}
		return show(asking.report, done, func(w io.Writer) { writeRuleChange(w, changed) })
	})
}

func describeLosses(plan client.RetentionPlan) (lines []string) {
	for _, loss := range plan.Stacks {
		if losses := lossesOf(upkeep.StackPlan(loss)); losses != "" {
			lines = append(lines, loss.Stack+": "+losses)
		}
	}
	return lines
}
