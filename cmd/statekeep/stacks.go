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
)

func stacksCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "stacks [PATTERN]",
		Short:   "List the stacks of both tools",
		Long:    "List the stacks of both tools, and say which are held, frozen, locked or protected.",
		Example: "  statekeep stacks\n  statekeep stacks 'shop/*' --deleted",
	}
	deleted := cmd.Flags().Bool("deleted", false, "list deleted stacks instead, with their IDs")
	report := addReport(cmd, p)
	return onPattern(cmd, p, func(ctx context.Context, server *client.Client, pattern string) error {
		list, err := server.Stacks(ctx, pattern, *deleted)
		if err != nil {
			return err
		}
		return show(report, list, func(w io.Writer) { writeStacks(w, list) })
	})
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
		fmt.Fprintf(w, "\nFrozen by %s since %s: %s\n`statekeep unfreeze %s` ends that.\n",
			printable(f.User, ""), timeText(f.Since), printable(f.Reason, ""), s.Name)
	}
	writeAlarms(w, s)
	if s.Doubt != nil {
		fmt.Fprintf(w, "\n%s\n", s.Doubt.Message)
	}
	if s.Interrupted != nil {
		fmt.Fprintf(w, "\n%s\n", s.Interrupted.Message)
	}
}
