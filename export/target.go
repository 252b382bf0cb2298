package export

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/statekeep/statekeep/export/stream"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
)

// A Destination is where a restore or a migration goes.
type Destination struct {
	// Open opens the store there, with these options and any of its own.
	Open func(context.Context, store.Options) (*store.Store, error)
	// SameKey says that its key is one of the source's. A new store then opens with all of those.
	SameKey bool
	// AcceptLoss goes on without whatever is damaged at the source.
	AcceptLoss bool
}

// A target is an open destination. In a dry run it may have no store.
type target struct {
	*store.Store
	Destination

	run     Run
	action  audit.Action
	filling catalog.Filling
	// heldAsOf, unless zero, holds each stack that arrives.
	heldAsOf time.Time
	// arrived has the size of each object that was copied and compared, by its ID.
	arrived   sizes
	installed atomic.Int64
}

// openTarget starts to fill a store that has no stacks. One that has some is only added to.
func openTarget(ctx context.Context, run Run, to Destination, source stream.Sealed, action audit.Action, origin string) (*target, error) {
	options := store.Options{Create: !run.DryRun, Fill: origin}
	if to.SameKey {
		options.Ring = source.Ring().Text()
	}
	opened, err := to.Open(ctx, options)
	t := &target{Store: opened, Destination: to, run: run, action: action, filling: catalog.Filling{Origin: origin, Unfinished: true}}
	switch {
	case run.DryRun && errors.Is(err, store.ErrNoStore):
		return t, nil
	case err != nil:
		return nil, err
	}
	if err := t.begin(ctx); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (t *target) begin(ctx context.Context) error {
	present, err := catalog.AllStacks(ctx, t.Catalog)
	if err != nil {
		return err
	}
	earlier, err := catalog.ReadFilling(ctx, t.Catalog)
	if err != nil || len(present) > 0 || earlier.Origin == t.filling.Origin {
		t.filling = earlier
		return err
	}
	return t.saveFilling(ctx)
}

func (t *target) saveFilling(ctx context.Context) error {
	if t.run.DryRun {
		return nil
	}
	return t.Catalog.Write(ctx, func(tx *catalog.Tx) error { return catalog.SetFilling(ctx, tx, t.filling) })
}

func (t *target) Close() error {
	if t.Store == nil {
		return nil
	}
	return t.Store.Close()
}

// has reports whether the stack is there already, and fails if it could not be added.
func (t *target) has(ctx context.Context, stack catalog.Stack) (bool, error) {
	if t.Store == nil {
		return false, nil
	}
	if err := catalog.CheckNotMoved(ctx, t.Catalog, stack.Name); err != nil {
		return false, fault.Within(err, "the target")
	}
	if _, err := catalog.StackByID(ctx, t.Catalog, stack.ID); !errors.Is(err, fault.Gone) {
		return err == nil, err
	}
	_, taken, err := catalog.StackByName(ctx, t.Catalog, stack.Name)
	if err == nil && taken && !stack.Deleted() {
		err = fault.Conflict.Errorf("another stack has its name in the target, and nothing is overwritten: rename or remove that one")
	}
	return false, err
}

func (t *target) copyAudit(ctx context.Context, source stream.Sealed, stacks []catalog.Stack, from time.Time) error {
	unwanted := auditFilter(t.run, stacks, t.filling.Unfinished)
	for page, err := range source.Audit(ctx, from) {
		if err == nil {
			err = t.Catalog.Write(ctx, func(tx *catalog.Tx) error { return audit.Copy(ctx, tx, slices.DeleteFunc(page, unwanted)...) })
		}
		if err != nil && (!fault.IsDamage(err) || !t.AcceptLoss) {
			return err
		}
	}
	return nil
}

func (t *target) keyNotes() []string {
	if !t.filling.Unfinished || t.SameKey {
		return nil
	}
	return []string{"The new store opens only with its own key. Give it an offline one with `statekeep keys add`."}
}

// finish lets a store that was being filled serve, and returns the names of the tokens that it took over.
func (t *target) finish(ctx context.Context, source stream.Sealed) (tokens []string, _ error) {
	if !t.filling.Unfinished {
		return nil, nil
	}
	accounts, err := source.Accounts(ctx)
	if err != nil && (!fault.IsDamage(err) || !t.AcceptLoss) {
		return nil, err
	}
	for _, token := range accounts.Tokens {
		tokens = append(tokens, token.Name)
	}
	if t.run.DryRun {
		return tokens, nil
	}
	return tokens, t.Catalog.Write(ctx, func(tx *catalog.Tx) error {
		if err := accounts.Install(ctx, tx); err != nil {
			return err
		}
		if err := audit.Record(ctx, tx, audit.Entry{Actor: t.run.Actor, Action: t.action, Detail: "finished " + t.filling.Origin}); err != nil {
			return err
		}
		return catalog.SetFilling(ctx, tx, catalog.Filling{Origin: t.filling.Origin})
	})
}
