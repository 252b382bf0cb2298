package record

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/webhook"
)

// Replace makes a stack in any catalog equal to w, and returns how many versions that added. The stack's name must be
// free.
func (w *Whole) Replace(ctx context.Context, tx *catalog.ChangeTx, ring encryption.Detached) (int, error) {
	garbage, err := w.garbage(ring)
	if err != nil {
		return 0, err
	}
	// These objects get rows, so that a collection will remove them and not call them unknown.
	if err := history.Revive(ctx, tx, w.Row.ID, garbage); err != nil {
		return 0, err
	}
	if w.Purged {
		return 0, Purge(ctx, tx, w.Row.ID)
	}

	repair, err := history.PlanRepair(ctx, tx, w.keys(ring), w.Versions)
	if err != nil {
		return 0, err
	}
	difference, err := w.differenceOfUpdates(ctx, tx)
	if err != nil {
		return 0, err
	}
	if err := history.Drop(ctx, tx, repair.Drop); err != nil {
		return 0, err
	}
	if err := encryption.DropKeys(ctx, tx, w.Row.ID); err != nil {
		return 0, err
	}
	if err := difference.revive(ctx, tx, repair.Add); err != nil {
		return 0, err
	}
	if err := difference.apply(ctx, tx, Known{Added: repair.Add}); err != nil {
		return 0, err
	}
	var deltasFirst []uuid.UUID
	for _, object := range slices.Backward(garbage) {
		deltasFirst = append(deltasFirst, object.ID)
	}
	return len(repair.Add), history.Retire(ctx, tx, deltasFirst...)
}

// garbage returns the objects of the versions and updates that are gone, a keyframe before its deltas. It leaves out
// those of a version that a restore has brought back.
func (w *Whole) garbage(ring encryption.Detached) ([]history.Object, error) {
	isBack := make(map[uuid.UUID]bool, len(w.Versions))
	for _, version := range w.Versions {
		isBack[version.ID] = true
	}
	gone := slices.DeleteFunc(slices.Clone(w.Removed), func(v history.SealedVersion) bool { return isBack[v.ID] })
	removed, err := w.open(ring, gone)
	if err != nil {
		return nil, err
	}
	objects := objectsOf(removed)
	for _, edit := range w.abandoned {
		if !isBack[edit.Update.ID] { // A version has the ID of the update that made it.
			objects = append(objects, edit.Update.Objects()...)
		}
	}
	return objects, nil
}

// differenceOfUpdates returns the stack with the edits that make the catalog's updates equal to its own.
func (w *Whole) differenceOfUpdates(ctx context.Context, q catalog.Querier) (*Stack, error) {
	var present []journal.Edit
	if err := q.Run(ctx, journal.ReadingEdits(&present, w.Row.ID)); err != nil {
		return nil, err
	}
	difference := w.Stack
	difference.Updates = slices.Clone(w.Updates)
	for _, old := range present {
		at, wanted := w.updateAt[old.Update.ID]
		switch {
		case !wanted:
			difference.Forgotten = append(difference.Forgotten, old.Update.ID)
		case old.Update.Checkpoint != w.Updates[at].Update.Checkpoint:
			difference.Updates[at].Release = old.Update.Checkpoint
		}
	}
	return &difference, nil
}

// ReplaceStore makes all that belongs to no stack equal to the image. A token that the catalog has as revoked stays so.
func (i *Image) ReplaceStore(ctx context.Context, tx *catalog.ChangeTx) error {
	before, err := auth.ReadAccounts(ctx, tx)
	if err != nil {
		return err
	}
	for _, clearTables := range []func(context.Context, *catalog.ChangeTx) error{
		auth.Clear, webhook.Clear, registry.ClearMarks,
	} {
		if err := clearTables(ctx, tx); err != nil {
			return err
		}
	}
	revoked := slices.DeleteFunc(before.Tokens, func(token auth.Token) bool { return token.RevokedAt.IsZero() })
	for _, edit := range append(slices.Clip(i.Store), &Store{Accounts: auth.Edit{ChangedTokens: revoked}}) {
		if err := edit.Apply(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}
