package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
)

// patternCaution is for the report of a command that has put a store in doubt.
const patternCaution = "A pattern with a * also accepts the unknown names in it, so import any lost stack first."

func acceptCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "accept PATTERN",
		Short: "Take a stack's state for true, and end its hold or alarm",
		Long: "Take a stack's state for true, and end its hold or alarm. " +
			"The next deployment creates whatever that state lacks.\n" +
			"With a * in PATTERN, only doubt is lifted: any other hold, and an alarm of the guard, needs its " +
			"stack's name.\nDoubt also stops refusing the unknown names in PATTERN, so import any lost stack first.",
		Example: "  statekeep accept shop/prod\n  statekeep accept 'shop/*'",
	}
	report := addReport(cmd, p)
	onPattern(cmd, p, func(ctx context.Context, server *client.Client, pattern string) error {
		accepted, err := accept(ctx, server, pattern)
		if err != nil {
			return err
		}
		return show(report, accepted, func(w io.Writer) { accepted.write(w, pattern) })
	})
	cmd.Args = cobra.MatchAll(cobra.ExactArgs(1), cmd.Args)
	return cmd
}

type acceptReport struct {
	Accepted []client.Accepted `json:"accepted"`
	// Names is set if the store is or was in doubt about the names that it does not know.
	Names *client.AcceptedNames `json:"names,omitempty"`
}

// accept does the stacks first, so that no name is free while a stack that a user meant to accept has refused.
func accept(ctx context.Context, server *client.Client, pattern string) (acceptReport, error) {
	stacks, stacksErr := acceptStacks(ctx, server, pattern)
	report := acceptReport{Accepted: stacks}
	isUnknown := client.StatusOf(stacksErr) == http.StatusPreconditionFailed
	if stacksErr != nil && !isUnknown {
		return report, stacksErr
	}
	names, err := server.AcceptNames(ctx, client.AcceptNamesParams{Pattern: pattern})
	switch {
	case client.StatusOf(err) == http.StatusForbidden: // The pattern reaches further than the caller's role.
		return report, stacksErr
	case err != nil:
		return report, err
	case names.Accepted || names.Doubt != nil:
		report.Names = &names
	}
	if names.Accepted {
		return report, nil
	}
	return report, stacksErr
}

func acceptStacks(ctx context.Context, server *client.Client, pattern string) ([]client.Accepted, error) {
	if strings.Contains(pattern, "*") {
		return server.AcceptDoubted(ctx, pattern)
	}
	name, err := stack.ParseName(pattern)
	if err != nil {
		return nil, usageError{err}
	}
	accepted, err := server.Accept(ctx, name.String(), false)
	if err != nil {
		return []client.Accepted{}, err
	}
	return []client.Accepted{accepted}, nil
}

func (r acceptReport) write(w io.Writer, pattern string) {
	hasAcceptedNames := r.Names != nil && r.Names.Accepted
	if len(r.Accepted) == 0 && !hasAcceptedNames {
		fmt.Fprintln(w, "No such stack is held or flagged.")
	}
	for _, accepted := range r.Accepted {
		s := accepted.Stack
		switch {
		case accepted.Lifted != nil:
			fmt.Fprintf(w, "Accepted version %d of %s. Version %d stays pinned.\n",
				s.Version, s.Name, accepted.Lifted.Good)
		case accepted.LiftedDoubt || accepted.LiftedInterruption || accepted.LiftedCollision:
			fmt.Fprintf(w, "Accepted version %d of %s.\n", s.Version, s.Name)
		case !s.Held() && s.Flagged == nil:
			fmt.Fprintf(w, "%s was not held or flagged.\n", s.Name)
		}
		writeObstacles(w, s)
	}
	if hasAcceptedNames && (len(r.Accepted) == 0 || strings.Contains(pattern, "*")) {
		fmt.Fprintf(w, "Doubt no longer stops a run from starting empty on an unknown name in %s.\n", pattern)
	}
	switch names := r.Names; {
	case names == nil:
	case names.Doubt == nil:
		fmt.Fprintln(w, "Doubt no longer refuses any name. Suspended tokens need `statekeep token resume`.")
	default:
		fmt.Fprintln(w, "Names outside this pattern that the store does not know are still refused, "+
			"until `statekeep accept '*'`.")
	}
}
