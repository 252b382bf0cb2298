package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func historyCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history STACK",
		Short:   "List a stack's versions and refused writes",
		Long:    "List a stack's versions and refused writes, the newest first.",
		Example: "  statekeep history shop/prod --limit 5",
	}
	limit := cmd.Flags().Uint16("limit", 50, "how many versions to list, or 0 for all")
	report := addReport(cmd, p)
	return onStack(cmd, p, func(ctx context.Context, server *client.Client, stack string) error {
		history, err := server.History(ctx, stack, int(*limit))
		if err != nil {
			return err
		}
		return show(report, history, func(w io.Writer) { writeHistory(w, history) })
	})
}

func writeHistory(w io.Writer, history client.History) {
	rows := [][]string{{"VERSION", "KIND", "RESULT", "WHO", "WHEN", "RESOURCES", "FLAGS", "DETAIL"}}
	for _, v := range interleave(history.Versions, history.Refused) {
		number, resources, who, detail := strconv.Itoa(v.Number), strconv.Itoa(v.Resources), v.Author, strings.SplitN(v.Message, "\n", 2)[0]
		if t := v.Terraform; t != nil {
			detail = strings.TrimSpace(fmt.Sprintf("serial %d %s", t.Serial, t.Operation))
			if t.Encrypted {
				resources = "encrypted"
			}
			if t.Who != "" {
				who += " (" + t.Who + ")"
			}
		}
		if v.Number == 0 {
			number, detail = "-", strings.TrimPrefix(detail+", ID "+v.ID, ", ")
		}
		rows = append(rows, []string{
			number, v.Kind, v.Result, who, timeText(v.StartedAt), resources, cmp.Or(strings.Join(v.Flags, ","), "-"), detail,
		})
	}
	if len(rows) == 1 {
		fmt.Fprintf(w, "%s has no versions yet.\n", history.Stack.Name)
	} else {
		writeTable(w, rows)
	}
	if n := len(history.Versions); n > 0 && history.Versions[n-1].Number > 1 {
		fmt.Fprintln(w, "\nThere are older versions: --limit 0 lists all.")
	}
	if history.Lock != nil {
		fmt.Fprintf(w, "\nLocked: %s.\n", describeLock(*history.Lock))
	}
}

// interleave puts each refused write among the versions by its time. The versions keep their order, whatever the clock did.
func interleave(versions, refused []client.Version) []client.Version {
	all := slices.Clone(versions)
	for _, write := range refused {
		at := slices.IndexFunc(all, func(v client.Version) bool { return v.StartedAt.Before(write.StartedAt) })
		if at < 0 {
			at = len(all)
		}
		all = slices.Insert(all, at, write)
	}
	return all
}

func describeLock(lock client.Lock) string {
	who := lock.User
	if lock.Who != "" {
		who = lock.Who + ", as " + who
	}
	text := fmt.Sprintf("%s by %s (from %s) since %s, lock %s", cmp.Or(lock.Operation, "an operation"), who, lock.Address, timeText(lock.TakenAt), lock.ID)
	return printable(text, "")
}

func timeText(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05Z") }
