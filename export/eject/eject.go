// Package eject takes histories out of a store, in forms that need no Statekeep: all stacks as their tools' own files
// with [Run], and one stack as a history file with an [Exporter].
package eject

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/diy"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/export/internal/passphrase"
	"github.com/statekeep/statekeep/export/internal/sealed"
	"github.com/statekeep/statekeep/export/internal/stackconfig"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/export/internal/tffiles"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/store"
)

// Settings say where to write stacks so that their tools can do without a server.
type Settings struct {
	Folder string
	// Passphrase is what service secrets are encrypted under.
	Passphrase string
	ConfigDir  string
	// Freeze freezes each stack in the store before it is written.
	Freeze bool
}

type ejection struct {
	export.Options

	settings Settings
	store    *store.Store
	configs  stackconfig.Folder
	// key derives the passphrase's key when it is first needed.
	key func() (*passphrase.Key, error)
}

// Run writes every stack that is not deleted. It never replaces a state that it did not write.
func Run(ctx context.Context, options export.Options, from *store.Store, settings Settings) (export.Report, error) {
	return RunOnCopy(ctx, options, from, from.ID, settings)
}

// RunOnCopy is [Run] for a copy of the store with the given ID. It writes the bytes that the original would.
func RunOnCopy(
	ctx context.Context, options export.Options, from *store.Store, original uuid.UUID, settings Settings,
) (export.Report, error) {
	report := export.Report{DryRun: options.DryRun}
	all, err := sealed.Source{Store: from}.Stacks(ctx)
	if err != nil {
		return report, err
	}
	all = slices.DeleteFunc(all, stack.Row.Deleted)
	selected, err := job.Select(options.Pattern, all, job.RowName)
	if err != nil {
		return report, err
	}
	names := job.Names(all, job.RowName)
	configs, err := stackconfig.Scan(settings.ConfigDir, names)
	if err != nil {
		return report, err
	}

	e := &ejection{
		Options:  options,
		settings: settings,
		store:    from,
		configs:  configs,
		key:      sync.OnceValues(func() (*passphrase.Key, error) { return deriveKey(settings.Passphrase, original) }),
	}
	report.Notes = slices.Concat(configs.Notes, e.notesOnUnknownStacks(ctx, names))
	report.Stacks, err = job.ForEach(ctx, options.Operator, "writing", selected, e.ejectStack)
	return report, err
}

func (e *ejection) folderOf(org string) tree.Folder {
	if org == stack.DefaultOrg {
		return tree.Folder(e.settings.Folder)
	}
	return tree.Folder(filepath.Join(e.settings.Folder, "orgs", org))
}

// notesOnUnknownStacks names the folder's Pulumi stacks that the store lacks. A stack that was renamed since an earlier
// run would be in the folder twice.
func (e *ejection) notesOnUnknownStacks(ctx context.Context, names []stack.Name) []string {
	known := map[stack.Name]bool{}
	orgs := map[string]bool{stack.DefaultOrg: true}
	for _, name := range names {
		known[name] = true
		orgs[name.Org] = true
	}
	var notes []string
	for _, org := range slices.Sorted(maps.Keys(orgs)) {
		// If the folder cannot be read, writing there will fail too, and say why.
		all, _ := diy.Stacks(ctx, e.folderOf(org), org)
		for _, found := range all {
			if !known[found.Name] {
				notes = append(notes, fmt.Sprintf("The folder also has %s, which is no stack here. "+
					"If that was renamed or deleted, remove it there.", found.Name))
			}
		}
	}
	return notes
}

func (e *ejection) ejectStack(ctx context.Context, listed stack.Row, report *export.StackReport) error {
	report.Describe(listed)
	// Opening comes first, so that only a stack which can be written out is frozen.
	source, sink, err := e.open(ctx, listed.Name)
	if err != nil {
		return err
	}
	if e.settings.Freeze && !e.DryRun && source.opened.Freeze == nil {
		if err := freeze(ctx, e.store, e.Actor, listed.Name); err != nil {
			return err
		}
		report.Notef("it is frozen here now")
		// A writer may have got in before the freeze.
		source, sink, err = e.open(ctx, listed.Name)
		if err != nil {
			return err
		}
	}
	if len(source.versions) == 0 {
		report.Outcome = export.Unchanged
		report.Notef("it has never had a state")
		return nil
	}
	report.Notes = append(report.Notes, source.notes()...)
	if err := sink.write(ctx, report); err != nil {
		return err
	}
	if source.opened.Tool == stack.Pulumi {
		e.rekeyConfig(ctx, source, report)
	}
	return nil
}

func freeze(ctx context.Context, in *store.Store, actor audit.Actor, name stack.Name) error {
	const reason = "it has been ejected, and lives in another backend now"
	_, err := in.Stacks.Freeze(ctx, auth.Operator(actor), name, reason, stacks.Seen{})
	return err
}

// open fails for a stack that could not be written.
func (e *ejection) open(ctx context.Context, name stack.Name) (*stackSource, *folderSink, error) {
	source, err := openStack(ctx, e.store, auth.Operator(e.Actor), name)
	if err != nil {
		return nil, nil, err
	}
	source.dropRefused() // The tools' own backends have no place for refused writes.
	h := source.history()
	if h.HasSecrets {
		if _, err := e.key(); err != nil {
			return nil, nil, err
		}
	}
	sink := &folderSink{
		folder:  e.folderOf(name.Org),
		layout:  tffiles.LayoutOf(name),
		entries: len(h.Index),
		read: func(ctx context.Context, index int) (stream.Entry, error) {
			return e.readUnderPassphrase(ctx, h, index)
		},
		dryRun: e.DryRun,
	}
	if source.opened.Tool == stack.Pulumi {
		sink.layout = diy.LayoutOf(name, h)
	}
	sink.existing, err = sink.readExisting(ctx)
	if err != nil {
		return nil, nil, err
	}
	return source, sink, nil
}
