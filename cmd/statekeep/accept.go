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

func acceptCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "accept PATTERN",
		Short: "Take a held stack's state for true, and lift the hold",
		Long: "Take a held stack's state for true, and lift the hold. " +
			"The next deployment creates whatever that state lacks.\n" +
			"With a * in PATTERN, only the holds of a restore are lifted: " +
			"one by the guard or by `recover` needs its stack's name.",
		Example: "  statekeep accept shop/prod\n  statekeep accept 'shop/*'",
	}
	report := addReport(cmd, p)
	onPattern(cmd, p, func(ctx context.Context, server *client.Client, pattern string) error {
		accepted, err := accept(ctx, server, pattern)
		if err != nil {
			return err
		}
		all := acceptReport{Accepted: accepted}
		return show(report, all, all.write)
	})
	cmd.Args = cobra.MatchAll(cobra.ExactArgs(1), cmd.Args)
	return cmd
}

type acceptReport struct {
	Accepted []client.Accepted `json:"accepted"`
}

func accept(ctx context.Context, server *client.Client, pattern string) ([]client.Accepted, error) {
	if strings.Contains(pattern, "*") {
		return server.AcceptRestored(ctx, pattern)
	}
	name, err := stack.ParseName(pattern)
	if err != nil {
		return nil, usageError{err}
	}
	accepted, err := server.Accept(ctx, name.String(), false)
	if err != nil {
		return nil, err
	}
	return []client.Accepted{accepted}, nil
}

func (r acceptReport) write(w io.Writer) {
	if len(r.Accepted) == 0 {
		fmt.Fprintln(w, "No such stack is held.")
	}
	for _, accepted := range r.Accepted {
		s := accepted.Stack
		switch {
		case accepted.Lifted != nil:
			fmt.Fprintf(w, "Accepted version %d of %s. Version %d stays pinned.\n",
				s.Version, s.Name, accepted.Lifted.Good)
		case accepted.LiftedRestore || accepted.LiftedInterruption:
			fmt.Fprintf(w, "Accepted version %d of %s.\n", s.Version, s.Name)
		case !s.Held():
			fmt.Fprintf(w, "%s was not held.\n", s.Name)
		}
		writeObstacles(w, s)
	}
}
