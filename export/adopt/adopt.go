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
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// Settings say which other backend to take over.
type Settings struct {
	// Source is a path or a URL. Kind says what answers at an http or https one, where its host does not.
	Source string
	Kind   Kind
	// Token returns the token for a source that is a server.
	Token func(kind Kind, url string) (string, error)
	// Org, unless empty, is the org that the stacks get.
	Org string
	// Names gives some Terraform states other names than their keys would.
	Names Names
	// WorkspacePrefixes are the S3 backend's workspace_key_prefix, where that is not the usual one.
	WorkspacePrefixes []string
	// URL is where clients reach the destination.
	URL string
	// Terraform looks for Terraform's states even where there is a Pulumi backend.
	Terraform bool
	// LockSource leaves a lock on each stack at the source, which says where the stack went.
	LockSource bool
	ConfigDir  string
	// AcceptLoss goes on without what the source does not give out, other than a current state.
	AcceptLoss bool
}

type adoption struct {
	export.Options

	settings Settings
	into     destination
	configs  stackconfig.Folder
	earlier  earlierAdoptions
	// all has the source's stacks, selected or not.
	all []stream.Stack
	// places has, for each name, where the stacks are that would get that name.
	places map[stack.Name][]string
}

// Run brings in what is new at the source. It opens the destination, and so may create a store, only if the source has
// a stack.
func Run(ctx context.Context, options export.Options, open Destination, settings Settings) (export.Report, error) {
	report := export.Report{DryRun: options.DryRun}
	source, err := openBackend(ctx, settings)
	if err != nil {
		return report, err
	}
	defer source.Close()
	if err := checkAdoptable(source.Found, settings); err != nil {
		return report, err
	}
	if err := settings.Names.apply(source.Stacks); err != nil {
		return report, err
	}
	selected, err := job.Select(options.Pattern, source.Stacks, nameOf)
	if err != nil {
		return report, err
	}

	a := &adoption{Options: options, settings: settings, all: source.Stacks, places: placesByName(selected)}
	a.configs, err = stackconfig.Scan(settings.ConfigDir, job.Names(source.Stacks, nameOf))
	if err != nil {
		return report, err
	}
	a.into, err = open(ctx, options, settings.URL)
	if err != nil {
		return report, err
	}
	defer a.into.Close()
	adopted, err := a.into.adopted(ctx)
	if err != nil {
		return report, err
	}
	a.earlier = newEarlierAdoptions(adopted, source.Stacks)

	report.Notes = slices.Concat(a.configs.Notes, source.Notes, workspaceAdvice(selected, settings.URL))
	a.reportGaps(source.Gaps, &report.Gaps, &report.Notes)
	report.Stacks, err = job.ForEach(ctx, options.Operator, "adopting", selected, a.adoptStack)
	return report, err
}

// reportGaps adds gaps to the problems, or if their loss is accepted, to the notes.
func (a *adoption) reportGaps(gaps []string, problems, notes *[]string) {
	if a.settings.AcceptLoss {
		*notes = append(*notes, gaps...)
		return
	}
	for _, gap := range gaps {
		*problems = append(*problems, gap+" (--accept-loss goes on without it)")
	}
}

func nameOf(source stream.Stack) stack.Name { return source.Name }

func checkAdoptable(found stream.Found, settings Settings) error {
	if len(found.Stacks) == 0 {
		const nothing = "there is nothing to adopt there: no Pulumi stack and no Terraform state"
		reasons := slices.Concat([]string{nothing}, found.Gaps, found.Notes)
		return fault.NotFound.Errorf("%s", strings.Join(reasons, "; "))
	}
	canBeLocked := func(source stream.Stack) bool { return source.Lock != nil }
	if settings.LockSource && !slices.ContainsFunc(found.Stacks, canBeLocked) {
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
		return fault.Conflict.Errorf("these would all get the same name, so tell them apart with --names, or if "+
			"they are Pulumi's, with --org and --stack: %s", strings.Join(places, ", "))
	}
	if !a.settings.Names.has(source) {
		if err := checkWorkspace(source, a.all); err != nil {
			return err
		}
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
	h.Read = a.allowingLoss(h)
	rekeying, err := a.into.add(ctx, source, h, a.earlier, report)
	if err != nil {
		return err
	}
	a.reportGaps(h.Gaps, &report.Problems, &report.Notes)
	if source.Tool == stack.Terraform {
		reportBackend(source, a.settings.URL, report)
	}
	if h.Reveal != nil && rekeying != nil {
		rekeying.Reveal = h.Reveal
		rekeying.Need = "needs any secrets in it encrypted anew"
		rekeying.DryRun = a.DryRun
		a.configs.Rekey(ctx, source.Name, *rekeying, report)
	}
	return nil
}

// allowingLoss returns a Read that decides about the earlier states that the source withholds. Once a stack is here, no
// later run can put a version before those that it has.
func (a *adoption) allowingLoss(h stream.History) func(context.Context, int) (stream.Entry, error) {
	return func(ctx context.Context, index int) (stream.Entry, error) {
		entry, err := h.Read(ctx, index)
		switch {
		case !errors.Is(err, stream.ErrWithheld), index == len(h.Index)-1:
			return entry, err
		case !a.settings.AcceptLoss:
			return entry, fmt.Errorf("%w; try again, or to go on without that version, add --accept-loss", err)
		}
		entry.Problems = append(entry.Problems, err.Error())
		return entry, nil
	}
}
