package tfrun

import (
	"context"
	"errors"
	"slices"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
)

// keepAside stores a refused state, unless the stack has it already. It then returns the refusal.
func (w *write) keepAside(ctx context.Context, refusal error) error {
	takeover := w.db.Takeover()
	checked, err := w.candidates(ctx, w.db)
	if err != nil {
		return err
	}
	isKept, err := w.hasIntactCopy(ctx, checked)
	if err != nil {
		return err
	}
	if isKept {
		// The copy may be from an attempt that got no further than the catalog.
		err = w.finder.FlushAt(ctx, takeover)
	} else {
		err = w.commitRefused(ctx, checked)
	}
	if err != nil {
		return err
	}
	if errors.Is(refusal, registry.ErrMoved) {
		// Nobody would think of looking in a store that is about to be retired.
		return fault.Restricted.Errorf("%s This state is kept here as a refused write: `statekeep history %s` "+
			"lists it, so that it can be imported in the other store.", fault.Message(refusal), w.request.Stack.Name)
	}
	return fault.Advise(refusal, "This state is kept aside: `statekeep history %s` lists it.", w.name)
}

// commitRefused keeps the state aside. checked lists the versions that are known to have no intact copy of the state.
func (w *write) commitRefused(ctx context.Context, checked []history.Version) error {
	if err := w.uploadOnce(ctx); err != nil {
		return err
	}
	isNewCopy := func(v history.Version) bool {
		wasChecked := slices.ContainsFunc(checked, func(other history.Version) bool { return other.ID == v.ID })
		return v.State.Digest == w.document.Digest && !wasChecked
	}
	_, err := w.commitAs(ctx, change.KeepRefused, func(current change.Current) (change.Change, error) {
		versions, err := w.candidates(ctx, current.Catalog)
		if err != nil || slices.ContainsFunc(versions, isNewCopy) {
			return change.Change{}, err
		}
		version, err := w.versionOn(ctx, current)
		return change.Change{Refused: &version, Collides: w.isCollision, Upload: w.upload}, err
	})
	return err
}

// candidates returns the versions and refused writes that could be an earlier attempt at this write.
func (w *write) candidates(ctx context.Context, q catalog.Querier) ([]history.Version, error) {
	recent, err := history.Since(ctx, q, w.latest.Keys, w.headOnArrival)
	if err != nil {
		return nil, err
	}
	refused, err := history.ListRefused(ctx, q, w.latest.Keys)
	return slices.Concat(recent, refused), err
}
