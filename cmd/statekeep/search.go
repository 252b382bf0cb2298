package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func searchCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search TEXT",
		Short: "Find the stacks that hold a resource",
		Long: "Find the resources that have TEXT in their ID, name, type or module, or in a value such as an ARN or " +
			"a tag,\nin the current state of every stack. KEY=VALUE finds a tag or attribute by both. " +
			"Case does not matter, and secrets are not searched.\n" +
			"It opens each state, so --stack makes it quicker." + patternHelp,
		Example:           "  statekeep search i-0abc123\n  statekeep search aws_s3_bucket --stack '*/*/prod'",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var pattern patternFlag
	cmd.Flags().Var(&pattern, "stack", "search only the stacks that match this `PATTERN`")
	report := addReport(cmd, p)
	return onServer(cmd, p, func(ctx context.Context, server *client.Client) error {
		bar := &progress{terminal: p.stderr}
		found, err := server.Search(ctx, cmd.Flags().Arg(0), string(pattern), func(done int) {
			bar.show("searching stacks", done, unknownTotal)
		})
		bar.clear()
		if err != nil {
			return err
		}
		if err := show(report, found, func(w io.Writer) { writeFound(w, found) }); err != nil {
			return err
		}
		if slices.ContainsFunc(found.Skipped, func(s client.Skipped) bool { return s.Damaged }) {
			return errors.New("some stacks are damaged, and were not searched: run `statekeep verify`")
		}
		return nil
	})
}

func writeFound(w io.Writer, found client.Found) {
	rows := [][]string{{"STACK", "RESOURCE", "TYPE", "ID", "VALUE"}}
	for _, match := range found.Matches {
		value := "-"
		if match.Path != "" {
			value = match.Path + " = " + match.Value
		}
		rows = append(rows, []string{
			match.Stack, withCopy(match.Address, match.OldCopy), match.Type, cmp.Or(match.ID, "-"), value,
		})
	}
	writeTableOr(w, rows, fmt.Sprintf("Nothing matches in %s.", count(found.Searched, "stack")))
	writeSkipped(w, "\nThese stacks could not be searched:", found.Skipped)
}

func writeSkipped(w io.Writer, title string, skipped []client.Skipped) {
	var lines []string
	for _, s := range skipped {
		lines = append(lines, s.Stack+": "+s.Reason)
	}
	writeList(w, title, lines)
}
