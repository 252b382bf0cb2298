package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func blameCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "blame STACK RESOURCE",
		Short: "List the versions that touched one resource",
		Long: "List the versions that added, changed, moved, replaced or removed one resource, " +
			"and who made them, the newest first.\n" +
			"RESOURCE is a URN or a Terraform address, a name or an ID. It reads every version of the stack.",
		Example: "  statekeep blame shop/prod orders-db\n  statekeep blame network/prod 'aws_subnet.private[0]'",
		Args:    cobra.ExactArgs(2),
	}
	report := addReport(cmd, p)
	return onStack(cmd, p, func(ctx context.Context, server *client.Client, stack string) error {
		resource := cmd.Flags().Arg(1)
		bar := &progress{terminal: p.stderr}
		blame, err := server.Blame(ctx, stack, resource, func(done, total int) {
			bar.show("reading versions", done, total)
		})
		bar.clear()
		if err != nil {
			return err
		}
		if len(blame.Entries) == 0 {
			return fmt.Errorf("no version of %s has a resource with the address, name or ID %q: "+
				"`statekeep search` finds one by a part of those", stack, resource)
		}
		return show(report, blame, func(w io.Writer) { writeBlame(w, blame) })
	})
}

func writeBlame(w io.Writer, blame client.Blame) {
	rows := [][]string{{"VERSION", "KIND", "WHO", "WHEN", "COMMIT", "CHANGE", "RESOURCE", "DETAIL"}}
	for _, entry := range blame.Entries {
		v := entry.Version
		number := strconv.Itoa(v.Number)
		if entry.Since < v.Number-1 {
			number = fmt.Sprintf("%d-%d", entry.Since+1, v.Number)
		}
		made := []string{number, v.Kind, authorOf(v), timeText(v.StartedAt), commitOf(v)}
		if entry.Unreadable != "" {
			rows = append(rows, slices.Concat(made, []string{"unknown", "-", entry.Unreadable}))
		}
		for _, change := range entry.Changes {
			detail := cmp.Or(originOf(change), pathsOf(change.Properties), change.ID)
			address := withCopy(change.Address, change.OldCopy)
			rows = append(rows, slices.Concat(made, []string{change.Action, address, detail}))
		}
	}
	writeTable(w, rows)
}

func pathsOf(changes []client.PropertyChange) string {
	const shown = 4
	var paths []string
	for _, change := range changes[:min(shown, len(changes))] {
		if change.Note != "" {
			change.Path += " (" + change.Note + ")"
		}
		paths = append(paths, change.Path)
	}
	if len(changes) > shown {
		paths = append(paths, fmt.Sprintf("and %d more", len(changes)-shown))
	}
	return strings.Join(paths, ", ")
}
