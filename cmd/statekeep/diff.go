package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/checkpoint/mask"
	"github.com/statekeep/statekeep/internal/client"
)

func diffCommand(p process) *cobra.Command {
	var from, to versionFlag
	cmd := &cobra.Command{
		Use:   "diff STACK FROM [TO]",
		Short: "Compare two versions",
		Long: "Show the resources and outputs that differ between two versions. " +
			"TO is the newest unless it is given.\n" +
			"Secrets are masked. Long values are shortened, except with --json.\n" +
			"The marks are + for added, - for removed, ~ for changed, > for the same ID at another address, and ! " +
			"for another resource at the same address.\n" +
			"The order of resources, Pulumi's timestamps, and null against an empty value are no change.",
		Example: "  statekeep diff shop/prod 41 42",
		Args: cobra.MatchAll(cobra.RangeArgs(2, 3), func(_ *cobra.Command, args []string) error {
			if err := from.Set(args[1]); err != nil {
				return err
			}
			if len(args) == 2 {
				return nil
			}
			return to.Set(args[2])
		}),
		ValidArgsFunction: byPosition(completeStack(p, false), completeVersion(p), completeVersion(p)),
	}
	report := addReport(cmd, p)
	return onStack(cmd, p, func(ctx context.Context, server *client.Client, stack string) error {
		comparison, err := server.Diff(ctx, stack, int(from), int(to))
		if err != nil {
			return err
		}
		return show(report, comparison, func(w io.Writer) {
			fmt.Fprintf(w, "%s, from version %d to %d:\n\n", stack, comparison.From, comparison.To)
			writeDiff(w, client.Diff{
				Resources: comparison.Resources,
				Outputs:   comparison.Outputs,
				Opaque:    comparison.Opaque,
			})
		})
	})
}

var actionMarks = map[string]string{"added": "+", "removed": "-", "changed": "~", "moved": ">", "replaced": "!"}

func writeDiff(w io.Writer, diff client.Diff) {
	switch {
	case diff.Opaque != "":
		fmt.Fprintf(w, "Nothing can be compared: %s.\n", printable(diff.Opaque, ""))
		return
	case len(diff.Resources)+len(diff.Outputs) == 0:
		fmt.Fprintln(w, "No resource or output differs.")
		return
	}
	counts := map[string]int{}
	for _, change := range diff.Resources {
		counts[change.Action]++
		fmt.Fprintln(w, actionMarks[change.Action], describeChange(change))
		writeProperties(w, change.Properties)
	}
	if len(diff.Outputs) > 0 {
		fmt.Fprintln(w, "~ outputs")
		writeProperties(w, diff.Outputs)
	}
	fmt.Fprintf(w, "\nResources: %d added, %d removed, %d changed",
		counts["added"], counts["removed"], counts["changed"])
	for _, action := range []string{"replaced", "moved"} {
		if counts[action] > 0 {
			fmt.Fprintf(w, ", %d %s", counts[action], action)
		}
	}
	fmt.Fprintln(w, ".")
}

func describeChange(c client.ResourceChange) string {
	described := describeResource(withCopy(c.Address, c.OldCopy), c.ID)
	if origin := originOf(c); origin != "" {
		return described + " " + printable(origin, "")
	}
	return described
}

// originOf is empty unless the change is a move or a replacement.
func originOf(c client.ResourceChange) string {
	switch {
	case c.Action == "moved":
		return "moved from " + c.FormerAddress
	case c.Action != "replaced":
		return ""
	case c.FormerID == c.ID:
		return "replaces another with that ID"
	}
	return "replaces " + c.FormerID
}

func withCopy(address string, isOldCopy bool) string {
	if isOldCopy {
		return address + ", old copy"
	}
	return address
}

func describeResource(address, id string) string {
	if id == "" {
		return printable(address, "")
	}
	return printable(address+" ("+id+")", "")
}

func writeProperties(w io.Writer, changes []client.PropertyChange) {
	for _, c := range changes {
		before := shorten(c.Before, c.After)
		after := shorten(c.After, c.Before)
		var line string
		switch {
		case c.Note != "" && string(c.After) == `"`+mask.Text+`"`:
			line = fmt.Sprintf("~ %s: %s", c.Path, c.Note)
		case c.Note != "":
			line = fmt.Sprintf("~ %s: %s in %s", c.Path, c.Note, shorten(c.After, beforeMask(c.After)))
		case c.Before == nil:
			line = fmt.Sprintf("+ %s: %s", c.Path, after)
		case c.After == nil:
			line = fmt.Sprintf("- %s: %s", c.Path, before)
		default:
			line = fmt.Sprintf("~ %s: %s => %s", c.Path, before, after)
		}
		fmt.Fprintln(w, "   ", printable(line, ""))
	}
}

// beforeMask returns a value up to its first secret.
func beforeMask(value json.RawMessage) json.RawMessage {
	before, _, _ := bytes.Cut(value, []byte(mask.Text))
	return before
}

// shorten cuts a long value down to the place where it starts to differ from other.
func shorten(value, other json.RawMessage) string {
	const (
		width = 100
		lead  = 20 // This much is shown before the first difference.
	)
	text, otherText := []rune(string(value)), []rune(string(other))
	if max(len(text), len(otherText)) <= width {
		return string(text)
	}
	same := 0
	for same < min(len(text), len(otherText)) && text[same] == otherText[same] {
		same++
	}
	start := max(0, same-lead)
	shown := string(text[start:min(len(text), start+width)])
	if start > 0 {
		shown = "…" + shown
	}
	if start+width < len(text) {
		shown += "…"
	}
	return shown
}
