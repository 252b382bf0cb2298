package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func gcCommand(p process) *cobra.Command {
	collection := upkeep.Collection{Grace: upkeep.DefaultGrace}
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Remove old versions, and blobs that nothing needs",
		Long: "Remove previews older than 30 days, and blobs that nothing has needed for the grace period.\n" +
			"Versions go by their stack's rule from `statekeep retain`, and without one, only with --keep-versions " +
			"or --keep-for.\nCurrent and pinned ones always stay, and so does a deleted stack that has resources.",
		Example: "  statekeep gc --keep-versions 100 --keep-for 90d --dry-run",
		Args:    cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			return checkRetention(cmd.Flags(), collection.Retention)
		},
	}
	addSettings(cmd.Flags(), func(f *pflag.FlagSet) {
		defineRetention(f, &collection.Retention)
		defineCollection(f, &collection)
	})
	cmd.Flags().BoolVar(&collection.DryRun, "dry-run", false, "print the plan and change nothing")

	collect := func(ctx context.Context, s *store.Store, by upkeep.Operator, _ []string) (upkeep.CollectReport, error) {
		report, err := s.Upkeep.Collect(ctx, by, collection)
		if err != nil && len(report.Stacks)+report.Objects > 0 {
			err = withReport{fmt.Errorf("stopped after the above: %w", err)}
		}
		return report, err
	}
	asText := func(w io.Writer, report upkeep.CollectReport) {
		writeCollection(w, report, periodFlag(collection.Grace))
	}
	return onStore(cmd, p, store.Options{}, collect, asText)
}

func defineRetention(f *pflag.FlagSet, keep *stack.Retention) {
	f.IntVar(&keep.Versions, "keep-versions", 0, "keep each stack's newest `N` versions")
	f.Var((*periodFlag)(&keep.For), "keep-for", "keep versions, refused writes and deleted stacks for this long")
}

// defineCollection has the settings that gc shares with serve.
func defineCollection(f *pflag.FlagSet, collection *upkeep.Collection) {
	f.Var((*periodFlag)(&collection.Grace), "grace", "how long blobs stay after nothing needs them")
	f.Var((*periodFlag)(&collection.KeepReads), "audit-keep-reads",
		"how long the audit entries of reads stay; by default, for ever")
}

// checkRetention refuses zero, which could mean "keep none" or "no limit". The first cannot be undone.
func checkRetention(flags *pflag.FlagSet, keep stack.Retention) error {
	noVersions := flags.Changed("keep-versions") && keep.Versions == 0
	noTime := flags.Changed("keep-for") && keep.For == 0
	if keep.Versions < 0 || noVersions || noTime {
		const problem = "--keep-versions and --keep-for must be above zero; leave out the one that you do not need"
		return usageError{errors.New(problem)}
	}
	return nil
}

func writeCollection(w io.Writer, report upkeep.CollectReport, grace periodFlag) {
	removed, deleted := "Removed", "Deleted"
	if report.DryRun {
		removed, deleted = "Would remove", "Would delete"
	}
	var lines []string
	for _, plan := range report.Stacks {
		if losses := lossesOf(plan); losses != "" {
			lines = append(lines, plan.Stack+": "+losses)
		}
	}
	if len(lines) == 0 {
		fmt.Fprintln(w, "No history is due for removal.")
	}
	writeList(w, fmt.Sprintf("%s from history, with a grace period of %s for the blobs:", removed, &grace), lines)
	writeList(w, "These stacks have moved to another store, and were left alone:", report.MovedStacks)
	writeList(w, "These deleted stacks stay, for their resources, pins or keys:", report.KeptStacks)
	size := humanize.IBytes(uint64(max(0, report.Bytes)))
	fmt.Fprintf(w, "%s %s (%s) whose grace period is over.\n", deleted, count(report.Objects, "object"), size)
	if report.AuditEntries > 0 {
		fmt.Fprintf(w, "%s %s of reads.\n", deleted, count(report.AuditEntries, "audit entry"))
	}
	writeList(w, "These objects are unknown to the catalog, and were left alone:", report.Unknown)
}

func lossesOf(plan upkeep.StackPlan) string {
	var losses []string
	if plan.Purge {
		losses = append(losses, "the whole deleted stack")
	}
	if len(plan.Versions) > 0 {
		losses = append(losses, fmt.Sprintf("%s (%s)", count(len(plan.Versions), "version"), ranges(plan.Versions)))
	}
	if plan.Refused > 0 {
		losses = append(losses, count(plan.Refused, "refused write"))
	}
	if plan.Previews > 0 {
		losses = append(losses, count(plan.Previews, "preview"))
	}
	return strings.Join(losses, ", ")
}
