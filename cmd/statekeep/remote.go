package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
)

const (
	nameForms   = "org/project/stack, or project/stack in the org \"" + stack.DefaultOrg + "\""
	stackHelp   = "\n\nSTACK is " + nameForms + "."
	patternHelp = "\n\nPATTERN is " + nameForms + ", with * for any text within a part."
	serverHelp  = "\nThe server is the one in STATEKEEP_URL and STATEKEEP_TOKEN, " +
		"else in PULUMI_BACKEND_URL and PULUMI_ACCESS_TOKEN,\nelse Pulumi's current login."
)

func connect(ctx context.Context, p process) (*client.Client, error) {
	login, err := client.FindLogin(p.getenv)
	if err != nil {
		return nil, err
	}
	return client.Connect(ctx, login)
}

// onServer makes cmd call act with a connected client.
func onServer(cmd *cobra.Command, p process, act func(context.Context, *client.Client) error) *cobra.Command {
	cmd.Long += serverHelp
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		server, err := connect(cmd.Context(), p)
		if err != nil {
			return err
		}
		return act(cmd.Context(), server)
	}
	return cmd
}

// A serverAction is the work of a command whose first argument, a stack or a pattern, has been checked.
type serverAction func(ctx context.Context, server *client.Client, argument string) error

// onStack is [onServer] for a command whose first argument is a STACK, whose full name act gets. Unless cmd says
// otherwise, there is no other argument.
func onStack(cmd *cobra.Command, p process, act serverAction) *cobra.Command {
	var name stack.Name
	parseName := func(_ *cobra.Command, args []string) (err error) {
		name, err = stack.ParseName(args[0])
		return err
	}
	if cmd.Args == nil {
		cmd.Args = cobra.ExactArgs(1)
	}
	cmd.Args = cobra.MatchAll(cmd.Args, parseName)
	cmd.Long += stackHelp
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = byPosition(completeStack(p, false))
	}
	return onServer(cmd, p, func(ctx context.Context, server *client.Client) error {
		return act(ctx, server, name.String())
	})
}

// onPattern is [onServer] for a command that may be given a PATTERN.
func onPattern(cmd *cobra.Command, p process, act serverAction) *cobra.Command {
	var pattern patternFlag
	parsePattern := func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return pattern.Set(args[0])
	}
	cmd.Args = cobra.MatchAll(cobra.MaximumNArgs(1), parsePattern)
	cmd.Long += patternHelp
	cmd.ValidArgsFunction = byPosition(completeStack(p, false))
	return onServer(cmd, p, func(ctx context.Context, server *client.Client) error {
		return act(ctx, server, string(pattern))
	})
}

// asking is [onServer] for a command that asks one thing, and prints the answer as JSON or with asText.
func asking[Answer any](
	cmd *cobra.Command,
	p process,
	ask func(ctx context.Context, server *client.Client, args []string) (Answer, error),
	asText func(io.Writer, Answer),
) *cobra.Command {
	report := addReport(cmd, p)
	return onServer(cmd, p, func(ctx context.Context, server *client.Client) error {
		answer, err := ask(ctx, server, cmd.Flags().Args())
		if err != nil {
			return err
		}
		return show(report, answer, func(w io.Writer) { asText(w, answer) })
	})
}

// askingAbout is [asking] for a command whose first argument is a STACK.
func askingAbout[Answer any](
	cmd *cobra.Command,
	p process,
	ask func(ctx context.Context, server *client.Client, name string) (Answer, error),
	asText func(io.Writer, Answer),
) *cobra.Command {
	report := addReport(cmd, p)
	return onStack(cmd, p, func(ctx context.Context, server *client.Client, name string) error {
		answer, err := ask(ctx, server, name)
		if err != nil {
			return err
		}
		return show(report, answer, func(w io.Writer) { asText(w, answer) })
	})
}

// addVersion adds a flag for a version of the command's STACK.
func addVersion(cmd *cobra.Command, p process, name, usage string) *int {
	number := new(int)
	cmd.Flags().Var((*versionFlag)(number), name, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, completeVersion(p)))
	return number
}
