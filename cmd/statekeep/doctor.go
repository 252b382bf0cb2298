package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/api"
)

func doctorCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what would lose data or stop a recovery",
		Long: "Look at the keys, backups, drills, standbys, bucket, locks and doubt of a store, and give a remedy " +
			"for each finding.\nThe exit status is 1 if something could lose data. " +
			"With STATEKEEP_URL, and no --data or --database, that server looks instead.",
		Example: "  statekeep doctor",
		Args:    cobra.NoArgs,
	}
	location := addStoreSettings(cmd.Flags(), p.getenv)
	// A store that could not be served is just what the doctor is for.
	options := store.Options{AsSource: true, Policy: store.Policy{LockOverdue: store.DefaultLockOverdue}}
	addSettings(cmd.Flags(), func(f *pflag.FlagSet) { defineLockOverdue(f, &options.Policy) })

	return reporting(cmd, p, func(ctx context.Context, by upkeep.Operator, _ []string) (client.Diagnosis, error) {
		var diagnosis client.Diagnosis
		var err error
		if namesOnlyServer(cmd, p) {
			diagnosis, err = examineServer(ctx, p)
		} else {
			diagnosis, err = examineStore(ctx, p, by, *location, options)
		}
		if slices.ContainsFunc(diagnosis.Findings, func(f client.Finding) bool { return f.Danger }) {
			return diagnosis, withReport{errors.New("this store could lose data: see the findings above")}
		}
		return diagnosis, err
	}, writeDiagnosis)
}

func examineServer(ctx context.Context, p process) (client.Diagnosis, error) {
	server, err := connect(ctx, p)
	if err != nil {
		return client.Diagnosis{}, err
	}
	return server.Examine(ctx)
}

func examineStore(
	ctx context.Context, p process, by upkeep.Operator, location store.Location, options store.Options,
) (client.Diagnosis, error) {
	opened, err := openStore(ctx, p, location, options)
	if err != nil {
		return client.Diagnosis{}, err
	}
	defer opened.Close()
	report, err := opened.Doctor.Examine(ctx, by.Caller())
	return api.DiagnosisOf(report), err
}

func writeDiagnosis(w io.Writer, diagnosis client.Diagnosis) {
	for _, finding := range diagnosis.Findings {
		weight := "Warning"
		if finding.Danger {
			weight = "DANGER"
		}
		fmt.Fprintf(w, "%s (%s): %s\n  %s\n\n",
			weight, finding.Check, printable(finding.Problem, ""), printable(finding.Remedy, ""))
	}
	if len(diagnosis.Findings) == 0 {
		fmt.Fprint(w, "Nothing is wrong.\n\n")
	}
	writeTable(w, [][]string{
		{"Last good backup:", describeRun(diagnosis.Backup.Pass)},
		{"Last good drill:", describeRun(diagnosis.Drill.Pass)},
	})
	writeList(w, "\nNot checked:", diagnosis.Unchecked)
}

func describeRun(run *client.Run) string {
	if run == nil {
		return "none"
	}
	return strings.TrimSuffix(timeText(run.At)+", "+run.File, ", ")
}
