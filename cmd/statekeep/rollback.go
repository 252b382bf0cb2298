package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
)

// rollbackReport has no result if nothing was done.
type rollbackReport struct {
	Plan   client.RollbackPlan `json:"plan"`
	Result *client.Committed   `json:"result,omitempty"`
}

func rollbackCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback STACK --to N",
		Short: "Go back to an earlier version's state",
		Long: "Show what going back to version N would change, ask, and add a version with that state.\n" +
			"It changes the state only, and nothing in the cloud. " +
			"It works on a held or frozen stack, and fails on a locked one.\n" +
			"Pulumi's pending operations are kept. A Terraform state gets a new serial, so saved plans go stale. " +
			"One that OpenTofu encrypted keeps its old serial, so throw away saved plans.\n" +
			"--only-missing refuses a result that the client could not load, or that would mix two secrets " +
			"providers.",
		Example: "  statekeep rollback shop/prod --to 41 --reason 'refreshed in the wrong account'\n" +
			"  statekeep rollback shop/prod --to 41 --only-missing --dry-run",
	}
	to := addVersion(cmd, p, "to", "go back to version `N`")
	asking := addConfirmation(cmd, p)
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	onlyMissing := cmd.Flags().Bool("only-missing", false,
		"put back only the resources that are missing, and leave later work alone")
	reason := cmd.Flags().String("reason", "", "the `TEXT` to keep with the new version")
	cmd.PreRunE = func(*cobra.Command, []string) error { return asUsage(stack.ValidateReason(*reason)) }

	return onStack(cmd, p, func(ctx context.Context, server *client.Client, stack string) error {
		plan, err := server.PlanRollback(ctx, stack, *to, *onlyMissing)
		if err != nil {
			return err
		}
		isLocked := plan.Stack.Lock != nil
		asText := func(w io.Writer) { writePlan(w, plan) }
		if asking.dryRun || (plan.Needless && !isLocked) {
			return show(asking.report, rollbackReport{Plan: plan}, asText)
		}
		if err := asking.confirm(!isLocked, "Roll back?", asText); err != nil {
			return err
		}
		if isLocked {
			return fmt.Errorf("the stack is locked, so nothing was rolled back: "+
				"wait, or if that run is dead, run `statekeep unlock %s`", plan.Stack.Name)
		}
		result, err := server.Rollback(ctx, plan, *reason)
		if err != nil {
			return err
		}
		done := rollbackReport{Plan: plan, Result: &result}
		return show(asking.report, done, func(w io.Writer) { writeCommitted(w, "\nRolled back.", result) })
	})
}

func writePlan(w io.Writer, plan client.RollbackPlan) {
	stack := plan.Stack
	switch {
	case plan.Needless && plan.Displaced > 0:
		fmt.Fprintf(w, "%s lacks %s of version %d, and none can be put back: their addresses or IDs are in use.\n",
			stack.Name, count(plan.Displaced, "resource"), plan.To)
	case plan.Needless && plan.OnlyMissing:
		fmt.Fprintf(w, "Nothing that version %d of %s had is missing, so there is nothing to do.\n",
			plan.To, stack.Name)
	case plan.Needless:
		fmt.Fprintf(w, "%s is at version %d, so there is nothing to do.\n", stack.Name, plan.To)
	default:
		verb := "Going back to"
		if plan.OnlyMissing {
			verb = "Putting back what is missing from"
		}
		fmt.Fprintf(w, "%s is at version %d. %s version %d changes its state, and nothing in the cloud:\n\n",
			stack.Name, stack.Version, verb, plan.To)
		writeDiff(w, plan.Diff)
	}
	var unmanaged []string
	for _, r := range plan.Unmanaged {
		fate := "drops out of the state"
		switch {
		case r.Place != "":
			fate = "in " + r.Place + " gives way to " + r.Successor + " elsewhere"
		case r.Successor != "":
			fate = "gives way to the ID " + r.Successor
		}
		unmanaged = append(unmanaged, describeResource(r.Address, r.ID)+" "+fate)
	}
	writeList(w, "\nIf these still exist in the cloud, nothing will manage them:", unmanaged)
	writeList(w, "\nTake care:", plan.Warnings)
	switch {
	case plan.LiftsHold && stack.Hold != nil:
		fmt.Fprintln(w, "\nThis lifts the hold.")
	case plan.LiftsHold:
		fmt.Fprintln(w, "\nThis ends the guard's alarm.")
	case stack.Hold != nil:
		fmt.Fprintf(w, "\nThe hold stays: too much of version %d would still be missing.\n", stack.Hold.Good)
	}
	if stack.Collision != nil {
		fmt.Fprintf(w, "\n%s\n", stack.Collision.Message)
	}
	if stack.Doubt != nil {
		fmt.Fprintf(w, "\n%s\n", stack.Doubt.Message)
	}
	if stack.Interrupted != nil {
		fmt.Fprintf(w, "\n%s\n", stack.Interrupted.Message)
	}
	if stack.Lock != nil {
		fmt.Fprintf(w, "\nLocked: %s.\n", describeLock(*stack.Lock))
	}
}

func writeCommitted(w io.Writer, what string, c client.Committed) {
	fmt.Fprintf(w, "%s %s is at version %d", what, c.Stack.Name, c.Version.Number)
	if t := c.Version.Terraform; t == nil || !t.Encrypted {
		fmt.Fprintf(w, ", with %s", count(c.Version.Resources, "resource"))
	}
	fmt.Fprintln(w, ".")
	if len(c.Version.Flags) > 0 {
		fmt.Fprintf(w, "It is flagged: %s.\n", strings.Join(c.Version.Flags, ", "))
	}
	if c.Version.Problem != "" {
		fmt.Fprintf(w, "The client will refuse to load it: %s.\n", printable(c.Version.Problem, ""))
	}
	if trip := c.Version.Guard; trip != nil {
		fmt.Fprintf(w, "It dropped %d of %d resources, so version %d is pinned.\n", trip.Dropped, trip.Of, trip.Pinned)
	}
	writeObstacles(w, c.Stack)
}
