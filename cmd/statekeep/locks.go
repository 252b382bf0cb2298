package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
)

func locksCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "locks [PATTERN]",
		Short: "List who holds each lock",
		Long: "List who holds each lock. " +
			"A healthy Pulumi update sends a heartbeat about every three minutes; Terraform sends none.",
		Example: "  statekeep locks",
	}
	report := addReport(cmd, p)
	return onPattern(cmd, p, func(ctx context.Context, server *client.Client, pattern string) error {
		list, err := server.Locked(ctx, pattern)
		if err != nil {
			return err
		}
		return show(report, list, func(w io.Writer) { writeLocks(w, list) })
	})
}

func writeLocks(w io.Writer, list client.StackList) {
	since := func(t time.Time) string { return max(0, list.Now.Sub(t)).Round(time.Second).String() }
	rows := [][]string{{"STACK", "HOLDER", "FROM", "OPERATION", "AGE", "HEARTBEAT", "ID"}}
	for _, s := range list.Stacks {
		lock := s.Lock
		heartbeat := "-"
		if s.Tool == string(stack.Pulumi) {
			heartbeat = since(lock.HeartbeatAt) + " ago"
		}
		rows = append(rows, []string{
			s.Name, withWho(lock.User, lock.Who), lock.Address, cmp.Or(lock.Operation, "-"),
			since(lock.TakenAt), heartbeat, lock.ID,
		})
	}
	writeTableOr(w, rows, "Nothing is locked.")
}

// withWho adds who Terraform says that a user is.
func withWho(user, who string) string {
	if who == "" {
		return user
	}
	return user + " (" + who + ")"
}

func describeLock(lock client.Lock) string {
	who := lock.User
	if lock.Who != "" {
		who = lock.Who + ", as " + who
	}
	text := fmt.Sprintf("%s by %s (from %s) since %s, lock %s",
		cmp.Or(lock.Operation, "an operation"), who, lock.Address, timeText(lock.TakenAt), lock.ID)
	return printable(text, "")
}
