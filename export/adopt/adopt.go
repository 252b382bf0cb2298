// Package adopt brings histories into a store from outside: all stacks of another backend with [Run], and one stack's
// history file with an [Importer]. Either can be repeated, and then adds only what is new.
package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/export/internal/stackconfig"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/internal/store"
)

// Settings say which other backend to take over.
type Settings struct {
	// Source is a path or a URL.
	Source string
	// Token returns the token for a source that is a server.
	Token func(url string) (string, error)
	// Org, unless empty, is the org that the stacks get.
	Org string
	// URL is where this store is served.
	URL string
	// Terraform looks for Terraform's states even where there is a Pulumi backend.
	Terraform bool
	// LockSource leaves a lock on each stack at the source, which says where the stack went.
	LockSource bool
	ConfigDir  string
	// AcceptLoss goes on without the earlier versions that a server fails to serve.
	AcceptLoss bool
}

type adoption struct {
	export.Options

	settings Settings
	// store is nil in a dry run into a place that has no store yet.
	store   *store.Store
	configs stackconfig.Folder
	earlier earlierAdoptions
	// places has, for each name, where the stacks are that would get that name.
	places map[stack.Name][]string
}

// Run brings in what is new at the source. It opens the store, and so may create it, only if the source has a stack.
func Run(ctx context.Context, options export.Options, open export.Opener, settings Settings) (export.Report, error) {
	report := export.Report{DryRun: options.DryRun}
	source, err := openBackend(ctx, settings)
	if err != nil {
		return report, err
	}
	defer source.Close()
	if err := checkAdoptable(source.stacks, settings); err != nil {
		return report, err
	}
	selected, err := job.Select(options.Pattern, source.stacks, nameOf)
	if err != nil {
		return report, err
	}

	a := &adoption{Options: options, settings: settings, places: placesByName(selected)}
	a.configs, err = stackconfig.Scan(settings.ConfigDir, job.Names(source.stacks, nameOf))
	if err != nil {
		return report, err
	}
	report.Notes = a.configs.Notes
	if isDIY(source.stacks[0]) {
		report.Notes = append(report.Notes, "This is a Pulumi backend. Any Terraform states beside it need "+
			"--terraform, and backends in its subfolders a run each.")
	}

	opened, err := open(ctx, store.Options{Create: true, DryRun: options.DryRun})
	switch {
	case options.DryRun && errors.Is(err, store.ErrNoStore):
	case err != nil:
		return report, err
	default:
		defer opened.Close()
		a.store = opened
	}
	a.earlier, err = findEarlierAdoptions(ctx, a.store, source.stacks)
	if err != nil {
		return report, err
	}
	report.Stacks, err = job.ForEach(ctx, options.Operator, "adopting", selected, a.adoptStack)
	return report, err
}

func nameOf(source stream.Stack) stack.Name { return source.Name }

// isDIY relies on DIY backends being the only ones that can be locked.
func isDIY(source stream.Stack) bool { return source.Lock != nil }

func checkAdoptable(found []stream.Stack, settings Settings) error {
	if len(found) == 0 {
		return fault.NotFound.Errorf("there is nothing to adopt there: no Pulumi stack and no Terraform state")
	}
	if settings.LockSource && !slices.ContainsFunc(found, isDIY) {
		return fault.Invalid.Errorf(
			"--fence works only on a Pulumi DIY backend: take away the old backend's write access instead")
	}
	return nil
}

func placesByName(sources []stream.Stack) map[stack.Name][]string {
	places := map[stack.Name][]string{}
	for _, source := range sources {
		places[source.Name] = append(places[source.Name], source.Place)
	}
	return places
}

func (a *adoption) adoptStack(ctx context.Context, source stream.Stack, report *export.StackReport) error {
	report.Stack = source.Name.String()
	report.Tool = source.Tool
	report.From = source.Place
	if places := a.places[source.Name]; len(places) > 1 {
		return fault.Conflict.Errorf("these would all get the same name, so copy them to a folder under names that "+
			"differ, and adopt that: %s", strings.Join(places, ", "))
	}
	if !a.settings.LockSource || source.Lock == nil || a.DryRun {
		return a.copyStack(ctx, source, report)
	}

	// The lock comes first, so that no update at the source can follow the last read.
	message := fmt.Sprintf("this stack has moved to %s as %s, do not cancel this lock", a.settings.URL, source.Name)
	unlock, err := source.Lock(ctx, message)
	if err != nil {
		return fmt.Errorf("locking it in the old backend: %w", err)
	}
	if err := a.copyStack(ctx, source, report); err != nil {
		return errors.Join(err, unlock(context.WithoutCancel(ctx)))
	}
	return nil
}

// copyStack fails only if the stack did not arrive.
func (a *adoption) copyStack(ctx context.Context, source stream.Stack, report *export.StackReport) error {
	h, err := source.Open(ctx)
	if err != nil {
		return err
	}
	im := &stackImport{
		store:   a.store,
		caller:  auth.Operator(a.Actor),
		origin:  states.Origin{URL: a.settings.URL},
		dryRun:  a.DryRun,
		source:  source,
		earlier: a.earlier,
		report:  report,
	}
	if err := im.run(ctx, h); err != nil {
		return err
	}
	if source.Tool == stack.Terraform {
		report.Address = a.settings.URL + "/tf/" + source.Name.String()
	}
	if h.Reveal != nil && stream.MayUseService(im.head) {
		a.configs.Rekey(ctx, im.target.Name, stackconfig.Rekeying{
			Reveal: h.Reveal,
			Seal:   im.encrypt,
			IsDone: im.canDecrypt,
			Need:   "needs any secrets in it encrypted anew",
			DryRun: a.DryRun,
		}, report)
	}
	return nil
}
