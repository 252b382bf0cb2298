package main

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
)

// byPosition completes each argument with a function of its own. A nil function lets the shell offer files.
func byPosition(functions ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		switch {
		case len(args) >= len(functions):
			return nil, cobra.ShellCompDirectiveNoFileComp
		case functions[len(args)] == nil:
			return nil, cobra.ShellCompDirectiveDefault
		}
		return functions[len(args)](cmd, args, typed)
	}
}

// An offerFunc asks a server for all that could follow args.
type offerFunc func(ctx context.Context, server *client.Client, args []string) []cobra.Completion

// fromServer offers nothing if the server is slow or out of reach: a shell is no place for that error.
func fromServer(p process, ask offerFunc) cobra.CompletionFunc {
	const (
		patience  = 3 * time.Second
		directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	)
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), patience)
		defer cancel()
		server, err := connect(ctx, p)
		if err != nil {
			return nil, directive
		}
		offers := ask(ctx, server, args)
		return slices.DeleteFunc(offers, func(offer string) bool { return !strings.HasPrefix(offer, typed) }), directive
	}
}

func completeStack(p process, deleted bool) cobra.CompletionFunc {
	return fromServer(p, func(ctx context.Context, server *client.Client, _ []string) (names []cobra.Completion) {
		list, _ := server.Stacks(ctx, client.StackQuery{Deleted: deleted})
		for _, s := range list.Stacks {
			if short, inDefault := strings.CutPrefix(s.Name, stack.DefaultOrg+"/"); inDefault {
				names = append(names, short)
			}
			names = append(names, s.Name)
		}
		return names
	})
}

func completeVersion(p process) cobra.CompletionFunc {
	const offered = 30
	return fromServer(p, func(ctx context.Context, server *client.Client, args []string) (numbers []cobra.Completion) {
		if len(args) == 0 {
			return nil
		}
		name, err := stack.ParseName(args[0])
		if err != nil {
			return nil
		}
		history, _ := server.History(ctx, name.String(), offered)
		for _, v := range history.Versions {
			description := v.Kind + ", " + timeText(v.StartedAt) + ", " + count(v.Resources, "resource")
			numbers = append(numbers, cobra.CompletionWithDesc(strconv.Itoa(v.Number), description))
		}
		return numbers
	})
}
