package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/client"
)

func acceptCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "accept PATTERN",
		Short: "Take a held stack's state for true, and lift the hold",
		Long: "Take a held stack's state for true, and lift the hold. The next deployment creates whatever that state lacks.\n" +
			"With a * in PATTERN, only the holds of a restore are lifted: one by the guard needs its stack's name.",
		Example: "  statekeep accept shop/prod\n  statekeep accept 'shop/*'",
	}
	report := addReport(cmd, p)
	onPattern(cmd, p, func(ctx context.Context, server *client.Client, pattern string) error {
		all, err := accept(ctx, server, pattern)
		if err != nil {
			return err
		}
		return show(report, all, all.write)
	})
	cmd.Args = cobra.MatchAll(cobra.ExactArgs(1), cmd.Args)
	return cmd
}

type acceptReport struct {
	Accepted []client.Accepted `json:"accepted"`
}

func accept(ctx context.Context, server *client.Client, pattern string) (acceptReport, error) {
	if !strings.Contains(pattern, "*") {
		name, err := catalog.ParseName(pattern)
		if err != nil {
			return acceptReport{}, usageError{err}
		}
		accepted, err := server.Accept(ctx, name.String(), false)
		return acceptReport{[]client.Accepted{accepted}}, err
	}
	report := acceptReport{[]client.Accepted{}}
	list, err := server.Stacks(ctx, pattern, false)
	for i := 0; err == nil && i < len(list.Stacks); i++ {
		accepted := client.Accepted{Stack: list.Stacks[i]}
		if accepted.Stack.Restored != nil {
			accepted, err = server.Accept(ctx, accepted.Stack.Name, true)
		}
		if accepted.LiftedRestore || accepted.Stack.Hold != nil {
			report.Accepted = append(report.Accepted, accepted)
		}
	}
	return report, err
}

func (r acceptReport) write(w io.Writer) {
	if len(r.Accepted) == 0 {
		fmt.Fprintln(w, "No such stack is held.")
	}
	for _, accepted := range r.Accepted {
		switch stack := accepted.Stack; {
		case accepted.Lifted != nil:
			fmt.Fprintf(w, "Accepted version %d of %s. Version %d stays pinned.\n", stack.Version, stack.Name, accepted.Lifted.Good)
		case accepted.LiftedRestore:
			fmt.Fprintf(w, "Accepted version %d of %s.\n", stack.Version, stack.Name)
		case stack.Hold == nil:
			fmt.Fprintf(w, "%s was not held.\n", stack.Name)
		}
		writeObstacles(w, accepted.Stack)
	}
}
