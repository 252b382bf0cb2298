package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/statekeep/statekeep/export/migrate"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func migrateCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Move everything to a store of another kind",
		Long: "Copy the store while it serves, stop its writes, copy the rest, and compare every object. " +
			"It then answers only reads.\n" +
			"The --to settings default as a store's do, and never to the source's; only the key carries over.\n" +
			"If it is interrupted, run it again. --undo goes back, as long as the target has taken no write.",
		Example: "  statekeep migrate --to-database postgres://statekeep@db/statekeep --to-blobs s3://state " +
			"--to-key hashivault://statekeep",
		Args: cobra.NoArgs,
	}
	flags := addMigrateFlags(cmd, p)
	cmd.PreRunE = func(*cobra.Command, []string) error { return asUsage(flags.check()) }

	act := func(ctx context.Context, source *store.Store, by upkeep.Operator, _ []string) (migrate.Report, error) {
		report, err := flags.run(ctx, source, by)
		if errors.Is(err, migrate.ErrSameCatalog) {
			return report, usageError{err}
		}
		return report, unlessIncomplete(report.Report, err)
	}
	return onStore(cmd, p, store.Options{AsSource: true}, act, flags.write)
}

type migrateFlags struct {
	job      *jobFlags
	settings migrate.Settings

	undo, targetLost, claimNames bool
}

func addMigrateFlags(cmd *cobra.Command, p process) *migrateFlags {
	m := &migrateFlags{settings: migrate.Settings{Wait: 10 * time.Minute}}
	m.settings.Target.Open = func(ctx context.Context, at store.Location, options store.Options) (*store.Store, error) {
		return openStore(ctx, p, at, options)
	}
	f := cmd.Flags()
	addSettings(f, func(f *pflag.FlagSet) {
		target := &m.settings.Target.Location
		f.StringVar(&target.Data, "to-data", defaultDataFolder(p.getenv), "the target's data `DIR`")
		f.StringVar(&target.Database, "to-database", "", "the target's postgres:// `URL`")
		f.StringVar(&target.Blobs, "to-blobs", "",
			"the target's s3://, gs://, azblob:// or file:// `URL`, or \"database\"")
		f.StringVar(&target.Key, "to-key", "", "the `URL` of the target's key, in place of all the source's")
	})
	m.job = addJobFlags(cmd, true)
	f.StringVar(&m.settings.URL, "to-url", "",
		"the `URL` where the target will be served, which refused writers are told")
	f.Var((*periodFlag)(&m.settings.Wait), "wait", "how long to wait for running updates")
	f.BoolVar(&m.settings.AcceptLoss, "accept-loss", false, "go on without what is damaged")
	f.BoolVar(&m.undo, "undo", false, "make the source take writes again, and the target refuse them")
	f.BoolVar(&m.targetLost, "target-lost", false, "with --undo, do not look at the target: it is gone for good")
	f.BoolVar(&m.claimNames, "claim-names", false,
		"move nothing, and let this store give out the names that a partial migration left behind")
	cmd.MarkFlagsMutuallyExclusive("claim-names", "undo")
	return m
}

func (m *migrateFlags) check() error {
	if m.targetLost && !m.undo {
		return errors.New("--target-lost needs --undo")
	}
	if key := m.settings.Target.Location.Key; key != "" {
		if err := store.CheckKeyURL(key); err != nil {
			return fault.Within(err, "--to-key")
		}
	}
	return checkServerURL("--to-url", m.settings.URL)
}

func (m *migrateFlags) run(ctx context.Context, source *store.Store, by upkeep.Operator) (migrate.Report, error) {
	options := m.job.options(by)
	switch {
	case m.claimNames:
		return migrate.ClaimNames(ctx, options, source)
	case m.undo:
		return migrate.Undo(ctx, options, source, m.settings.Target, m.targetLost)
	default:
		return migrate.Run(ctx, options, source, m.settings)
	}
}

func (m *migrateFlags) write(w io.Writer, report migrate.Report) {
	switch {
	case m.claimNames:
		writeClaimedNames(w, report)
	case m.undo:
		writeUndoneMigration(w, report)
	default:
		writeMigration(w, report)
	}
}

func writeClaimedNames(w io.Writer, report migrate.Report) {
	switch {
	case !report.Claimed:
		fmt.Fprintln(w, "This store has every name already.")
	case report.DryRun:
		fmt.Fprintln(w, "This was a dry run. This store would give out every name.")
	default:
		fmt.Fprintln(w, "This store now gives out every name. A stack that stayed behind reads as empty here.")
	}
}

func writeUndoneMigration(w io.Writer, report migrate.Report) {
	switch {
	case !report.Undone:
		fmt.Fprintln(w, "Nothing has moved from this store.")
	case report.DryRun:
		fmt.Fprintln(w, "This was a dry run. The migration can be undone.")
	default:
		fmt.Fprintln(w, "The source takes writes again. Point the clients back at it, and discard the target.")
	}
}

func writeMigration(w io.Writer, report migrate.Report) {
	if report.Moved || report.DryRun {
		writeJob(w, report.Report, "Each object was read back from the target and compared.")
	} else {
		writeList(w, "Problems:", report.Problems())
	}
	switch {
	case report.Moved:
		fmt.Fprintf(w, "The source now refuses writes to these stacks. "+
			"Stop its servers, and run `statekeep serve` with the target's settings:\n  %s\n", report.Target)
	case report.Stopped:
		fmt.Fprintln(w, "Nothing more has moved. "+
			"The source takes no writes since an earlier run: finish that, or go back with --undo.")
	case report.DryRun:
		fmt.Fprintf(w, "The target would be: %s\n", report.Target)
	default:
		fmt.Fprintln(w, "Nothing has moved, and the source serves as before. "+
			"Resolve the problems, or for damage, add --accept-loss.")
	}
}
