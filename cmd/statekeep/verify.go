package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func verifyCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check every version in the store",
		Long: "Open every version, check its digest and its secrets, and check that its client would load it.\n" +
			"The exit status is 1 if anything is damaged.\n" +
			"A state that was unsound when it was written counts as damage only while it is current.",
		Example: "  statekeep verify",
		Args:    cobra.NoArgs,
	}
	asText := func(w io.Writer, report upkeep.VerifyReport) { writeFindings(w, report, report.Damaged()) }
	return onStore(cmd, p, store.Options{}, verifyStore, asText)
}

func verifyStore(ctx context.Context, s *store.Store, by upkeep.Operator, _ []string) (upkeep.VerifyReport, error) {
	report, err := s.Upkeep.Verify(ctx, by)
	if err == nil && report.Damaged() {
		return report, errDamage
	}
	return report, err
}

func writeFindings(w io.Writer, report upkeep.VerifyReport, damaged bool) {
	for _, findings := range report.Findings {
		name := findings.Stack
		if findings.Deleted {
			name += " (deleted)"
		}
		writeList(w, name+" is damaged:", findings.Damage)
		if len(findings.Damage) > 0 && findings.LastGood > 0 {
			fmt.Fprintf(w, "  The last good version is %d.\n", findings.LastGood)
		} else if len(findings.Damage) > 0 {
			fmt.Fprintln(w, "  No version is good.")
		}
		writeList(w, name+" has earlier versions that were unsound when they were written:", findings.Warnings)
	}
	writeList(w, "These records are missing or corrupt; `statekeep recover` writes them again from the catalog:",
		report.DamagedRecords)
	fmt.Fprintf(w, "Checked %s and %s in %s.",
		count(report.Versions, "version"), count(report.Secrets, "secret"), count(report.Stacks, "stack"))
	if !damaged {
		fmt.Fprint(w, " Nothing is damaged.")
	}
	fmt.Fprintln(w)
}
