package migrate

import (
	"context"
	"errors"
	"fmt"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/export/internal/sealed"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
)

// A Target is the store that stacks move to.
type Target struct {
	// Location gets the source's key if it names none.
	Location store.Location
	Open     func(context.Context, store.Location, store.Options) (*store.Store, error)
}

// ErrSameCatalog is the error for a target that names the source's catalog.
var ErrSameCatalog = errors.New(
	"the target is the source: even to move only the blobs, name an empty --to-data or --to-database")

func (t Target) checkDiffersFrom(source *store.Store) error {
	if t.Location.SharesCatalog(source.Location) {
		return ErrSameCatalog
	}
	return nil
}

// A resolvedTarget is a target whose key is settled.
type resolvedTarget struct {
	Target

	source  *store.Store
	sameKey bool
}

// resolve gives the target the source's key, unless it names another. Only with copyKeyFile is a file written for that.
func (t Target) resolve(source *store.Store, copyKeyFile bool) (resolvedTarget, error) {
	if t.Location.Key != "" && t.Location.Key != source.Location.Key {
		return resolvedTarget{Target: t, source: source}, nil
	}
	location, err := source.Location.ShareKeyWith(t.Location, copyKeyFile)
	if err != nil {
		return resolvedTarget{}, err
	}
	t.Location = location
	return resolvedTarget{Target: t, source: source, sameKey: true}, nil
}

// open opens the target, and fails if that turns out to be the source under another spelling.
func (t resolvedTarget) open(ctx context.Context, options store.Options) (*store.Store, error) {
	opened, err := t.Open(ctx, t.Location, options)
	switch {
	case errors.Is(err, store.ErrCatalogLost):
		return nil, fault.Conflict.Errorf("the target's blobs hold another store, and a migration needs empty ones")
	case err != nil:
		return nil, fmt.Errorf("the target: %w", err)
	case opened.ID == t.source.ID:
		same := fault.Invalid.Errorf("the target is the source: name another with --to-data or --to-database")
		return nil, errors.Join(same, opened.Close())
	}
	return opened, nil
}

// openEmpty opens or creates a target that has no stacks but the ones which this source has given it.
func (t resolvedTarget) openEmpty(
	ctx context.Context, options export.Options, acceptLoss bool,
) (*sealed.Target, error) {
	from := sealed.Source{Store: t.source}
	all, err := from.Stacks(ctx)
	if err != nil {
		return nil, err
	}
	// A pattern that matches nothing fails here, before a store is made for nothing.
	if _, err := job.Select(options.Pattern, all, job.RowName); err != nil {
		return nil, err
	}
	target, err := sealed.OpenTarget(ctx, sealed.Job{
		Options: options,
		From:    from,
		To:      export.Destination{Open: t.open, SameKey: t.sameKey, AcceptLoss: acceptLoss},
		Action:  audit.Migrate,
		Origin:  t.origin(),
	})
	if err != nil {
		return nil, err
	}
	if target.Transfer.Origin != t.origin() {
		defer target.Close()
		return nil, fault.Conflict.Errorf("the target has stacks of its own, and a migration needs an empty store. " +
			"To add stacks to one that is in use, see `statekeep backup restore --stack`")
	}
	if target.Store != nil {
		target.From = sealed.Source{Store: t.source, MovingTo: target.Store.ID}
	}
	return target, nil
}

// origin is stored in the target, which knows a second run of the same migration by it.
func (t resolvedTarget) origin() string { return "the migration from store " + t.source.ID.String() }
