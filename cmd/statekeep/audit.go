package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

const followEvery = time.Second

func auditCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit [PATTERN]",
		Short: "Show who did what",
		Long: "Show the newest entries of the audit log, the oldest first. A stack's entries follow it across " +
			"renames.\nWith --follow and --json, each is one line of JSON.\n" +
			"A TIME is a date, a time such as 2026-01-31T08:00:00Z, or how long ago, such as 36h or 7d.",
		Example: "  statekeep audit 'shop/*' --action secret --since 7d\n  statekeep audit --action access --follow",
	}
	var query client.AuditQuery
	flags := cmd.Flags()
	flags.StringVar(&query.User, "user", "", "only those of the user or token of this `NAME`, in any case")
	flags.StringVar(&query.Token, "token", "", "only this token's, by `NAME`")
	flags.StringVar(&query.Action, "action", "",
		"only this `ACTION`, such as state.read, or all of a kind, such as state or delete")
	flags.Var((*moment)(&query.Since), "since", "only from this `TIME` on")
	flags.Var((*moment)(&query.Until), "until", "only before this `TIME`")
	limit := flags.Uint32("limit", 100, "how many entries to show, or 0 for all")
	follow := flags.BoolP("follow", "f", false, "go on showing new entries")
	report := addReport(cmd, p)
	cmd.MarkFlagsMutuallyExclusive("follow", "until")
	return onPattern(cmd, p, func(ctx context.Context, server *client.Client, pattern string) error {
		query.Pattern = pattern
		if *follow {
			tail := client.AuditTail{Query: query, Limit: int(*limit), OnOutage: func(err error) {
				fmt.Fprintln(p.stderr, "statekeep: trying again:", printable(err.Error(), ""))
			}}
			return tail.Follow(ctx, server, time.Tick(followEvery), func(entries []client.AuditEntry) error {
				return writeEntries(p.stdout, entries, report.asJSON)
			})
		}
		page, err := server.Audit(ctx, query, int(*limit))
		if err != nil {
			return err
		}
		slices.Reverse(page.Entries)
		return show(report, page, func(w io.Writer) { writeAuditPage(w, page) })
	})
}

func writeAuditPage(w io.Writer, page client.AuditPage) {
	rows := [][]string{{"WHEN", "ACTION", "USER", "TOKEN", "FROM", "REQUEST", "STACK", "DETAIL"}}
	rows = append(rows, auditRows(page.Entries)...)
	writeTableOr(w, rows, "There are no such entries.")
	if page.Next != "" {
		fmt.Fprintln(w, "\nThere are older entries: --limit 0 shows all.")
	}
}

// writeEntries writes one line for each entry, with no header.
func writeEntries(w io.Writer, entries []client.AuditEntry, asJSON bool) error {
	if !asJSON {
		writeTable(w, auditRows(entries))
		return nil
	}
	for _, entry := range entries {
		if err := json.NewEncoder(w).Encode(entry); err != nil {
			return err
		}
	}
	return nil
}

func auditRows(entries []client.AuditEntry) (rows [][]string) {
	for _, e := range entries {
		row := []string{timeText(e.At), e.Action, e.User, e.Token, e.Address, e.RequestID, e.Stack, e.Detail}
		for i, cell := range row {
			row[i] = cmp.Or(cell, "-")
		}
		rows = append(rows, row)
	}
	return rows
}
