package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/stack"
)

func stacksCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stacks [PATTERN]",
		Short: "List the stacks of both tools",
		Long:  "List the stacks of both tools, and say which are held, frozen, locked or protected.",
		Example: "  statekeep stacks --status held,frozen --tag team=payments\n" +
			"  statekeep stacks 'shop/pr-*' --status empty --older-than 14d --names",
	}
	var query client.StackQuery
	var olderThan, newerThan periodFlag
	flags := cmd.Flags()
	flags.BoolVar(&query.Deleted, "deleted", false, "list deleted stacks instead, with their IDs")
	flags.Var((*toolFlag)(&query.Tool), "tool", "only the stacks of this `TOOL`: pulumi or terraform")
	flags.StringArrayVar(&query.Tag, "tag", nil, "only those with the tag `KEY[=VALUE]`; given again, with each")
	flags.StringSliceVar(&query.Status, "status", nil,
		"only those with any of these `STATUSES`: held, flagged, in-doubt, frozen, locked, protected, empty")
	flags.Var(&olderThan, "older-than", "only those whose newest version is older than this")
	flags.Var(&newerThan, "newer-than", "only those whose newest version is newer than this")
	onlyNames := flags.Bool("names", false, "print only the names")
	report := addReport(cmd, p)
	cmd.MarkFlagsMutuallyExclusive("names", "json")
	cmd.PreRunE = func(*cobra.Command, []string) error { return asUsage(checkStackQuery(query)) }

	return onPattern(cmd, p, func(ctx context.Context, server *client.Client, pattern string) error {
		query.Pattern = pattern
		query.OlderThan = olderThan.seconds()
		query.NewerThan = newerThan.seconds()
		list, err := server.Stacks(ctx, query)
		if err != nil {
			return err
		}
		write := writeStacks
		if *onlyNames {
			write = writeStackNames
		}
		return show(report, list, func(w io.Writer) { write(w, list) })
	})
}

func checkStackQuery(query client.StackQuery) error {
	for _, status := range query.Status {
		if err := inspect.Status(status).Validate(); err != nil {
			return err
		}
	}
	_, err := stack.ParseTags(query.Tag)
	return err
}

func writeStackNames(w io.Writer, list client.StackList) {
	for _, s := range list.Stacks {
		fmt.Fprintln(w, s.Name)
	}
}

func writeStacks(w io.Writer, list client.StackList) {
	rows := [][]string{{"STACK", "TOOL", "VERSION", "RESOURCES", "UPDATED", "STATUS"}}
	for _, s := range list.Stacks {
		resources := strconv.Itoa(s.Resources)
		if s.Encrypted {
			resources = "encrypted"
		}
		row := []string{s.Name, s.Tool, strconv.Itoa(s.Version), resources, timeText(s.UpdatedAt), statusOf(s)}
		rows = append(rows, row)
	}
	writeTableOr(w, rows, "There are no such stacks.")
	for _, s := range list.Stacks {
		writeAlarms(w, s)
	}
	if list.Doubt != nil {
		fmt.Fprintf(w, "\n%s\n", list.Doubt.Message)
	}
}

func statusOf(s client.Stack) string {
	if !s.DeletedAt.IsZero() {
		return fmt.Sprintf("deleted %s, ID %s", timeText(s.DeletedAt), s.ID)
	}
	var marks []string
	if s.Held() {
		marks = append(marks, "held")
	}
	if s.Flagged != nil {
		marks = append(marks, "flagged")
	}
	if s.Doubt != nil {
		marks = append(marks, "in-doubt")
	}
	if s.Freeze != nil {
		marks = append(marks, "frozen")
	}
	if s.Lock != nil {
		marks = append(marks, "locked")
	}
	if s.Protected {
		marks = append(marks, "protected")
	}
	return cmp.Or(strings.Join(marks, ","), "-")
}

// writeAlarms says, in paragraphs, what the guard has found.
func writeAlarms(w io.Writer, s client.Stack) {
	if alarm := cmp.Or(s.Hold, s.Flagged); alarm != nil {
		fmt.Fprintf(w, "\n%s\n", printable(alarm.Message, ""))
	}
	if s.Collision != nil {
		fmt.Fprintf(w, "\n%s\n", s.Collision.Message)
	}
}

// writeObstacles says, in paragraphs, what keeps writers from a stack.
func writeObstacles(w io.Writer, s client.Stack) {
	if s.Lock != nil {
		fmt.Fprintf(w, "\nLocked: %s.\n", describeLock(*s.Lock))
	}
	if f := s.Freeze; f != nil {
		frozen := s.Name
		if f.Rule != "" {
			frozen = "'" + f.Rule + "'"
		}
		fmt.Fprintf(w, "\nFrozen by %s since %s: %s\n`statekeep unfreeze %s` ends that.\n",
			printable(f.User, ""), timeText(f.Since), printable(f.Reason, ""), frozen)
	}
	writeAlarms(w, s)
	if s.Doubt != nil {
		fmt.Fprintf(w, "\n%s\n", s.Doubt.Message)
	}
	if s.Interrupted != nil {
		fmt.Fprintf(w, "\n%s\n", s.Interrupted.Message)
	}
}
