package adopt

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

// commit adds the uploaded versions to the store, all or none. before is the stack as it was before the upload.
func (im *stackImport) commit(ctx context.Context, before lookup.Stack) error {
	if im.exists {
		return im.extend(ctx, before)
	}
	return im.create(ctx, before)
}

func (im *stackImport) create(ctx context.Context, empty lookup.Stack) error {
	created, err := im.changeWith(im.versions)
	if err != nil {
		return err
	}
	created.Row = &im.target.Row
	created.Keys = im.target.Keys
	request := change.Request{Op: change.AdoptStack, By: im.caller, Stack: empty}
	if !im.restored.IsZero() {
		request.Op = change.RestoreStack
	}
	_, err = im.store.Committer.Commit(ctx, request, change.Always(created))
	return err
}

// extend has the guard compare the new head with the old one, as for any other import.
func (im *stackImport) extend(ctx context.Context, before lookup.Stack) error {
	isNewHead := func(v history.Version) bool { return v.ID == im.head.ID }
	extension, err := im.changeWith(slices.DeleteFunc(slices.Clone(im.versions), isNewHead))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(im.versions, isNewHead) {
		extension.Next = &im.head
		extension.Verdict, err = im.judge(ctx, before)
		if err != nil {
			return err
		}
	}

	request := change.Request{Op: change.AdoptVersions, By: im.caller, Stack: before}
	result, err := im.store.Committer.Commit(ctx, request, func(current change.Current) (change.Change, error) {
		decided := extension
		decided.Row = im.merged(current.Row)
		return decided, nil
	})
	if err != nil {
		return err
	}
	if trip := extension.Verdict.Trip; trip != nil {
		im.report.Notef("%s lacks %d of the %d resources of version %d, which is now pinned",
			im.head, trip.Dropped, trip.Of, trip.Pinned)
	}
	if result.After.Held() {
		im.report.Notef("%s", result.After.ExplainHolds())
	}
	return nil
}

func (im *stackImport) changeWith(earlier []history.Version) (change.Change, error) {
	c := change.Change{Upload: im.batch.Upload, Detail: fmt.Sprintf("%d versions", im.report.Versions)}
	for _, version := range earlier {
		sealed, err := history.Seal(im.target.Keys, version)
		if err != nil {
			return change.Change{}, err
		}
		c.Earlier = append(c.Earlier, sealed)
	}
	return c, nil
}

func (im *stackImport) judge(ctx context.Context, before lookup.Stack) (guard.Verdict, error) {
	inventory, err := im.store.States.Inventory(ctx, im.caller, before, im.head)
	if err != nil {
		return guard.Verdict{}, err
	}
	switch im.head.Kind {
	case history.KindDestroy:
		return guard.Harmless(before.Head), nil
	case history.KindRefresh:
		return im.store.Guard.Judge(ctx, before, guard.Refresh, inventory)
	case history.KindWrite:
		return im.store.Guard.Judge(ctx, before, guard.Apply, inventory)
	default:
		return im.store.Guard.Judge(ctx, before, guard.Edit, inventory)
	}
}

// merged adds the source's tags to the stack's own, and notes any gap in the source's numbers.
func (im *stackImport) merged(row stack.Row) *stack.Row {
	merged := row.Clone()
	merged.CompleteFrom = max(row.CompleteFrom, im.target.CompleteFrom)
	if len(merged.Tags) == 0 {
		merged.Tags = im.target.Tags
	} else {
		maps.Copy(merged.Tags, im.target.Tags)
	}
	return merged
}
