package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

// jobFlags are the flags of a command that copies whole histories.
type jobFlags struct {
	pattern patternFlag
	dryRun  bool
}

func addJobFlags(cmd *cobra.Command, writes bool) *jobFlags {
	j := &jobFlags{}
	cmd.Long += patternHelp
	cmd.Flags().Var(&j.pattern, "stack", "only the stacks that match `PATTERN`")
	if writes {
		cmd.Flags().BoolVar(&j.dryRun, "dry-run", false, "read and check everything, and write nothing")
	}
	return j
}

func (j *jobFlags) options(by upkeep.Operator) export.Options {
	pattern, _ := stack.ParsePattern(string(j.pattern)) // The flag has checked the pattern.
	return export.Options{Operator: by, Pattern: pattern, DryRun: j.dryRun}
}

func opener(p process, location store.Location) export.Opener {
	return func(ctx context.Context, options store.Options) (*store.Store, error) {
		return openStore(ctx, p, location, options)
	}
}

var errIncomplete = withReport{errors.New("not everything was copied: see the problems above")}

// unlessIncomplete turns the problems in a report into the exit status.
func unlessIncomplete(report export.Report, err error) error {
	if err == nil && !report.Complete() {
		return errIncomplete
	}
	return err
}

// writeJob writes a table of the stacks, their problems and notes, and the totals. checked says what was proven of
// the copies.
func writeJob(w io.Writer, report export.Report, checked string) {
	const longestTable = 50
	rows := [][]string{{"STACK", "TOOL", "OUTCOME", "VERSIONS"}}
	var problems, notes, addresses []string
	for _, s := range report.Stacks {
		name := s.Stack
		if s.Deleted {
			name += " (deleted)"
		}
		outcome := string(s.Outcome)
		if s.Outcome == export.Copied && report.DryRun {
			outcome = "to copy"
		}
		if len(report.Stacks) <= longestTable || len(s.Problems) > 0 {
			rows = append(rows, []string{name, cmp.Or(string(s.Tool), "-"), outcome, strconv.Itoa(s.Versions)})
		}
		problems = append(problems, prefixed(name, s.Problems)...)
		notes = append(notes, prefixed(name, s.Notes)...)
		if s.Address != "" {
			addresses = append(addresses, s.From+" -> "+s.Address)
		}
	}
	if len(rows) > 1 {
		writeTable(w, rows)
	}
	writeList(w, "\nThe new address, lock_address and unlock_address of each Terraform state:", addresses)
	writeBackends(w, report.Stacks)
	writeList(w, "\nNotes:", append(notes, report.Notes...))
	writeList(w, "\nProblems:", append(problems, report.Gaps...))
	fmt.Fprintf(w, "\n%s\n", totalsOf(report, checked))
}

// writeBackends writes each block once, below the workspaces that share it.
func writeBackends(w io.Writer, stacks []export.StackReport) {
	users := map[string][]string{}
	for _, s := range stacks {
		if s.Backend != "" {
			users[s.Backend] = append(users[s.Backend], s.From+" -> "+s.Stack)
		}
	}
	for _, block := range slices.Sorted(maps.Keys(users)) {
		writeList(w, "\nThis backend block keeps terraform.workspace as it was, for:", users[block])
		fmt.Fprintf(w, "\n%s\n", block)
	}
}

func prefixed(name string, lines []string) (all []string) {
	for _, line := range lines {
		all = append(all, name+": "+line)
	}
	return all
}

func totalsOf(report export.Report, checked string) string {
	total := report.Total()
	copied := report.Count(export.Copied)
	verb := "Copied"
	if report.DryRun {
		verb = "This was a dry run. It would copy"
	}
	parts := []string{fmt.Sprintf("%s %s of %s", verb, count(total.Versions, "version"), count(copied, "stack"))}
	if total.Objects > 0 {
		size := humanize.IBytes(uint64(max(0, total.Bytes)))
		parts[0] += fmt.Sprintf(" (%s, %s)", count(total.Objects, "object"), size)
	}
	if total.Secrets > 0 {
		parts = append(parts, count(total.Secrets, "secret")+" under a new key")
	}
	for _, outcome := range []export.Outcome{export.Unchanged, export.Skipped, export.Failed} {
		if n := report.Count(outcome); n > 0 {
			parts = append(parts, count(n, "stack")+" "+string(outcome))
		}
	}
	totals := strings.Join(parts, "; ") + "."
	if report.DryRun || copied == 0 {
		return totals
	}
	return totals + " " + checked
}
