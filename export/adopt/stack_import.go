package adopt

import (
	"context"
	"errors"
	"maps"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/internal/store"
)

// A stackImport brings one history into a store.
type stackImport struct {
	// store is nil in a dry run into a place that has no store yet.
	store   *store.Store
	caller  auth.Caller
	origin  states.Origin
	dryRun  bool
	source  stream.Stack
	earlier earlierAdoptions
	report  *export.StackReport
	// restored is zero unless the history is from a backup.
	restored stack.Doubt

	// exists is set if the store has the stack already. overlap is zero if not.
	exists  bool
	overlap overlap

	// target is the stack as it will be, and head is its newest version so far.
	target lookup.Stack
	head   history.Version
	batch  *history.Batch
	// versions are the ones to add.
	versions []history.Version
	// lastProject is the one in the URNs of the last version that had any.
	lastProject string
	// resealed has the last version's new ciphertexts by the old, so that an unchanged secret is no change here either.
	resealed map[string]string
}

// run adds the entries that the stack does not have yet, in one commit.
func (im *stackImport) run(ctx context.Context, h stream.History) error {
	im.report.Notes = append(im.report.Notes, h.Notes...)
	if err := im.findTarget(ctx, h); err != nil {
		return err
	}
	if im.dryRun {
		return im.addNewEntries(ctx, h)
	}
	im.batch = im.store.History.NewBatch(im.target.Keys)
	defer im.batch.Upload.Discard(ctx)
	before := im.target
	if err := im.addNewEntries(ctx, h); err != nil {
		return err
	}
	if im.report.Outcome == export.Unchanged {
		return nil
	}
	return im.commit(ctx, before)
}

func (im *stackImport) addNewEntries(ctx context.Context, h stream.History) error {
	for i := im.overlap.firstNew; i < len(h.Index); i++ {
		entry, err := h.Read(ctx, i)
		if err != nil {
			return err
		}
		isCurrent := i == len(h.Index)-1
		if err := im.addEntry(ctx, entry, h.Index[i].Key, isCurrent); err != nil {
			return err
		}
	}
	if im.exists && len(im.versions) == 0 {
		im.report.Outcome = export.Unchanged
	}
	if problem := im.head.State.Problem; problem != "" && im.head.Source != nil {
		im.report.Problemf("its current state was copied as it is, and its tool will refuse to load it: %s", problem)
	}
	return nil
}

// findTarget sets the target to the store's stack of that name, or to a new one.
func (im *stackImport) findTarget(ctx context.Context, h stream.History) error {
	tags := im.validTags(h.Tags)
	if im.store == nil {
		return im.startNew(h.Index, tags)
	}
	if !im.restored.IsZero() {
		return im.startRestored(ctx, h.Index, tags)
	}
	ref := lookup.Ref{Name: im.source.Name, Tool: im.source.Tool}
	existing, err := im.store.Finder.Find(ctx, im.caller, audit.ImportHistory, ref)
	if errors.Is(err, fault.NotFound) {
		return im.startNew(h.Index, tags)
	}
	if err != nil {
		return err
	}
	versions, err := history.All(ctx, im.store.Catalog, existing.Keys)
	if err != nil {
		return err
	}
	im.overlap, err = findOverlap(existing.Row, versions, im.source.Place, h.Index)
	if err != nil {
		return err
	}
	im.exists = true
	im.head = im.overlap.head
	im.target = existing
	im.target.Tags = tags
	return nil
}

func (im *stackImport) startNew(index []stream.Mark, tags stack.Tags) error {
	if len(index) == 0 && im.source.Tool == stack.Pulumi {
		return fault.Invalid.Errorf("the history has no versions")
	}
	if err := im.source.Name.Validate(); err != nil {
		return err
	}
	if err := im.earlier.checkNew(im.source, index); err != nil {
		return err
	}
	im.target = lookup.NewStack(im.source.Name, im.source.Tool, tags)
	return nil
}

// validTags notes each tag that it leaves out.
func (im *stackImport) validTags(all stack.Tags) stack.Tags {
	valid := maps.Clone(all)
	for tag, value := range all {
		if err := (stack.Tags{tag: value}).Validate(); err != nil {
			im.report.Notef("a tag was left out: %v", err)
			delete(valid, tag)
		}
	}
	return valid
}
