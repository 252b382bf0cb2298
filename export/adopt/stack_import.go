package adopt

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/store"
)

// A stackImport brings one history into a store.
type stackImport struct {
	// store is nil in a dry run into a place that has no store yet.
	store   *store.Store
	caller  access.Caller
	origin  stacks.Origin
	dryRun  bool
	source  stream.Stack
	earlier earlierAdoptions
	report  *export.StackReport

	// exists is set if the store has the stack already. overlap is zero if not.
	exists  bool
	overlap overlap

	// target is the stack as it will be, and head is its newest version so far.
	target stacks.Stack
	head   history.Version
	batch  *history.Batch
	added  int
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
	if err := im.addAndCommit(ctx, h); err != nil {
		im.batch.Abandon(ctx)
		return err
	}
	return nil
}

func (im *stackImport) addAndCommit(ctx context.Context, h stream.History) error {
	before := im.target
	if err := im.addNewEntries(ctx, h); err != nil {
		return err
	}
	if im.report.Outcome == export.Unchanged {
		return nil
	}
	imported := importedVersions{
		caller:       im.caller,
		batch:        im.batch,
		head:         im.target.Head,
		completeFrom: im.target.CompleteFrom,
		tags:         im.target.Tags,
		detail:       fmt.Sprintf("%d versions", im.report.Versions),
	}
	if im.exists {
		return extendStack(ctx, im.store, before, imported)
	}
	return createStack(ctx, im.store, before, imported)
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
	if im.exists && im.added == 0 {
		im.report.Outcome = export.Unchanged
	}
	return nil
}

// findTarget sets the target to the store's stack of that name, or to a new one.
func (im *stackImport) findTarget(ctx context.Context, h stream.History) error {
	tags := im.validTags(h.Tags)
	if im.store == nil {
		return im.startNew(h.Index, tags)
	}
	ref := stacks.Ref{Name: im.source.Name, Tool: im.source.Tool}
	existing, err := im.store.Stacks.Open(ctx, im.caller, audit.ImportHistory, ref)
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
	if im.overlap, err = findOverlap(existing.Stack, versions, im.source.Place, h.Index); err != nil {
		return err
	}
	im.exists = true
	im.head = im.overlap.head
	im.target = existing
	im.target.Tags = tags
	return nil
}

func (im *stackImport) startNew(index []stream.Mark, tags catalog.Tags) error {
	if len(index) == 0 && im.source.Tool == catalog.Pulumi {
		return fault.Invalid.Errorf("the history has no versions")
	}
	if err := im.source.Name.Validate(); err != nil {
		return err
	}
	if err := im.earlier.checkNew(im.source, index); err != nil {
		return err
	}
	row := catalog.Stack{ID: uuid.New(), Name: im.source.Name, Tool: im.source.Tool, Tags: tags}
	im.target = stacks.Stack{Stack: row, Keys: encryption.NewKeys(row.ID)}
	return nil
}

// validTags notes each tag that it leaves out.
func (im *stackImport) validTags(all catalog.Tags) catalog.Tags {
	valid := maps.Clone(all)
	for tag, value := range all {
		if err := (catalog.Tags{tag: value}).Validate(); err != nil {
			im.report.Notef("a tag was left out: %v", err)
			delete(valid, tag)
		}
	}
	return valid
}
