package lookup

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/locks"
)

// A Finder finds the stacks of one store.
type Finder struct {
	db     *catalog.DB
	ring   *encryption.Ring
	ledger *ledger.Ledger
}

// NewFinder returns the finder.
func NewFinder(db *catalog.DB, ring *encryption.Ring, ledger *ledger.Ledger) *Finder {
	return &Finder{db: db, ring: ring, ledger: ledger}
}

// A Ref is how a request names a stack. With a Tool, only that tool's stack will do.
type Ref struct {
	Name stack.Name
	Tool stack.Tool
}

// Pulumi refers to a Pulumi stack.
func Pulumi(name stack.Name) Ref { return Ref{Name: name, Tool: stack.Pulumi} }

// Terraform refers to a Terraform stack.
func Terraform(name stack.Name) Ref { return Ref{Name: name, Tool: stack.Terraform} }

// Either refers to a stack of either tool.
func Either(name stack.Name) Ref { return Ref{Name: name} }

func (r Ref) admits(row stack.Row) bool { return r.Tool == "" || r.Tool == row.Tool }

// Find authorises an action, and returns the stack to take it on. It fails with [fault.NotFound] only if nothing is
// known of the name. Where a deleted or renamed stack had the name, the error is [fault.Gone] and that stack is
// returned too. For Pulumi, though, deleting or renaming a stack frees its name.
func (f *Finder) Find(ctx context.Context, caller auth.Caller, action audit.Action, ref Ref) (Stack, error) {
	if err := auth.Authorize(ctx, f.db, caller, action, ref.Name); err != nil {
		return Stack{}, err
	}
	return f.find(ctx, ref)
}

// FindToRead is [Finder.Find] for a use case that changes nothing, and so is audited on its own.
func (f *Finder) FindToRead(
	ctx context.Context, caller auth.Caller, action audit.Action, ref Ref, detail string,
) (Stack, error) {
	found, err := f.Find(ctx, caller, action, ref)
	if err != nil {
		return Stack{}, err
	}
	return found, audit.WriteAlone(ctx, f.db, audit.About(found.Row, caller.Actor, action, detail))
}

// Refresh returns the stack as it is now.
func (f *Finder) Refresh(ctx context.Context, s Stack) (Stack, error) {
	return catalog.InSnapshot(ctx, f.db, func(q catalog.Querier) (Stack, error) { return s.Reread(ctx, q) })
}

// CheckCurrent fails if the catalog is known to be stale, or has just gone back.
func (f *Finder) CheckCurrent(ctx context.Context) error { return f.ledger.CheckIfStale(ctx) }

// CheckMayBeEmpty comes before any answer that reads as an empty state. The catalog must not be stale, half filled, or
// left behind by a migration.
func (f *Finder) CheckMayBeEmpty(ctx context.Context, s Stack) error {
	if err := f.ledger.Check(ctx); err != nil {
		return err
	}
	if s.ID == uuid.Nil {
		return registry.CheckVacant(ctx, f.db, s.Name)
	}
	return registry.CheckNotMoved(ctx, f.db, s.Name)
}

func (f *Finder) find(ctx context.Context, ref Ref) (Stack, error) {
	if err := f.CheckCurrent(ctx); err != nil {
		return Stack{}, err
	}
	found, err := catalog.InSnapshot(ctx, f.db, func(q catalog.Querier) (Stack, error) { return read(ctx, q, ref) })
	if err != nil {
		return Stack{}, err
	}
	if found.ID == uuid.Nil {
		if err := f.CheckMayBeEmpty(ctx, Stack{Row: stack.Row{Name: ref.Name}}); err != nil {
			return Stack{}, err
		}
		return Stack{}, fault.NotFound.Errorf("stack %s does not exist", ref.Name)
	}
	found.Keys, err = f.ring.Keys(ctx, found.ID)
	switch {
	case err != nil:
		return Stack{}, err
	case found.Name != ref.Name:
		return found, found.ErrRenamed(ref.Name)
	case found.Deleted():
		return found, found.ErrDeleted()
	}
	return found, nil
}

// read returns the stack that has or had the name, or else the zero Stack.
func read(ctx context.Context, q catalog.Querier, ref Ref) (Stack, error) {
	row, found, err := registry.ByName(ctx, q, ref.Name)
	switch {
	case err != nil:
		return Stack{}, err
	case found && !ref.admits(row):
		return Stack{}, fault.Conflict.Errorf(
			"stack %s holds %s state, and a stack belongs to one tool: choose another name", ref.Name, row.Tool)
	case found:
		lock, err := locks.Get(ctx, q, row.ID)
		return Stack{Row: row, Lock: lock}, err
	case ref.Tool == stack.Pulumi:
		return Stack{}, nil
	}
	deleted, err := registry.Deleted(ctx, q, ref.Name)
	if err != nil {
		return Stack{}, err
	}
	if i := slices.IndexFunc(deleted, ref.admits); i >= 0 {
		return Stack{Row: deleted[i]}, nil
	}
	row, _, err = registry.ByFormerName(ctx, q, ref.Name)
	return Stack{Row: row}, err
}
