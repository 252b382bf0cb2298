package lookup

import (
	"cmp"
	"context"
	"errors"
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

// ErrOtherTool is the cause of the conflict when a name leads to a stack of the other tool.
var ErrOtherTool = errors.New("the stack is the other tool's")

func errOtherTool(row stack.Row) error {
	advice := "choose another name"
	if row.Tool == stack.Terraform {
		advice = "Pulumi can only read its outputs. Use `statekeep rm`, `rename` or `tag` on it, " +
			"and for a new stack of Pulumi's, choose another name"
	}
	return fault.Conflict.Wrap(ErrOtherTool, "stack %s holds %s state, and a stack belongs to one tool: %s",
		row.Name, row.Tool, advice)
}

// Find authorises an action, and returns the stack to take it on. It fails with [fault.NotFound] only if nothing is
// known of the name. Where a deleted or renamed stack had the name, the error is [fault.Gone] and that stack is
// returned too, unless it is purged. For Pulumi, though, deleting or renaming a stack frees its name.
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
func (f *Finder) Refresh(ctx context.Context, s Stack) (Stack, error) { return s.Reread(ctx, f.db) }

// CheckCurrent fails if the catalog is known to be stale, has just gone back, or is an old primary.
func (f *Finder) CheckCurrent(ctx context.Context) error { return f.ledger.CheckCurrent(ctx) }

// FlushAt waits until all that has been read since that takeover is durable.
func (f *Finder) FlushAt(ctx context.Context, takeover int) error {
	return f.ledger.FlushAt(ctx, takeover)
}

// OutlastFailover waits until no failover can undo what has been read of a stack since that takeover.
func (f *Finder) OutlastFailover(ctx context.Context, takeover int, s Stack) error {
	if !f.db.CanFailOver() {
		return nil
	}
	return f.ledger.FlushStackAt(ctx, takeover, registry.RowOf(s.ID))
}

// CheckMayBeEmpty comes before any answer that reads as an empty state. The catalog must not be stale, half filled, in
// doubt, or left behind by a migration.
func (f *Finder) CheckMayBeEmpty(ctx context.Context, s Stack) error {
	if err := f.ledger.Check(ctx); err != nil {
		return err
	}
	if s.ID == uuid.Nil {
		return registry.CheckVacant(ctx, f.db, s.Name)
	}
	if !s.Doubt.IsZero() {
		return fault.Restricted.Errorf("%s", s.Doubt.Explain(s.Name))
	}
	return registry.CheckNotMoved(ctx, f.db, s.Name)
}

func (f *Finder) find(ctx context.Context, ref Ref) (Stack, error) {
	if err := f.ledger.Confirm(ctx); err != nil {
		return Stack{}, err
	}
	found, wrapped, err := f.read(ctx, registry.Named(ref.Name))
	switch {
	case err != nil:
		return Stack{}, err
	case found.ID == uuid.Nil:
		return f.findGone(ctx, ref)
	case !ref.admits(found.Row):
		return Stack{}, errOtherTool(found.Row)
	}
	found.Keys, err = f.ring.KeysFrom(ctx, found.ID, wrapped)
	if err != nil {
		return Stack{}, err
	}
	return found, nil
}

// read returns the selected stack, or the zero Stack, once no failover can undo what it shows.
func (f *Finder) read(ctx context.Context, selected catalog.Statement) (Stack, []encryption.WrappedKey, error) {
	var found Stack
	var wrapped []encryption.WrappedKey
	var view ledger.View
	steps := []catalog.Step{
		registry.ReadingRow(&found.Row, selected),
		locks.Reading(&found.Lock, selected),
		encryption.ReadingKeys(&wrapped, selected),
		registry.ReadingStandingRules(&found.Rules),
	}
	if err := f.db.Run(ctx, append(steps, f.ledger.ViewingStack(&view, selected)...)...); err != nil {
		return Stack{}, nil, err
	}
	if err := f.ledger.CheckIfStaleAt(ctx, view.Position); err != nil {
		return Stack{}, nil, err
	}
	return found, wrapped, f.ledger.Await(ctx, view)
}

// findGone is for a name that no stack has now.
func (f *Finder) findGone(ctx context.Context, ref Ref) (Stack, error) {
	takeover := f.db.Takeover()
	row, err := catalog.InSnapshot(ctx, f.db, func(q catalog.Querier) (stack.Row, error) {
		return lastNamed(ctx, q, ref)
	})
	var tombstone error
	if errors.Is(err, registry.ErrTombstone) {
		tombstone = err
	} else if err != nil {
		return Stack{}, err
	}
	if row.Name == ref.Name && !row.Deleted() {
		return f.find(ctx, ref) // It has just been given the name.
	}
	// The deletion or the renaming that freed the name may not be durable yet.
	if err := f.ledger.FlushAt(ctx, takeover); err != nil {
		return Stack{}, err
	}
	if tombstone != nil {
		return Stack{}, tombstone
	}
	if row.ID == uuid.Nil {
		return Stack{}, f.errUnknown(ctx, ref)
	}
	found := Stack{Row: row}
	found.Keys, err = f.ring.Keys(ctx, found.ID)
	switch {
	case err != nil:
		return Stack{}, err
	case found.Name != ref.Name:
		return found, found.ErrRenamed(ref.Name)
	}
	return found, found.ErrDeleted()
}

// errUnknown returns the error for a name that nothing is known of.
func (f *Finder) errUnknown(ctx context.Context, ref Ref) error {
	if err := f.CheckMayBeEmpty(ctx, Stack{Row: stack.Row{Name: ref.Name}}); err != nil {
		return err
	}
	if ref.Tool == stack.Terraform { // Terraform would go on from an empty state.
		rules, err := registry.StandingRules(ctx, f.db)
		if err != nil {
			return err
		}
		if err := rules.CheckMayAppear(ref.Name); err != nil {
			return err
		}
	}
	absent := fault.NotFound.Errorf("stack %s does not exist", ref.Name)
	if ref.Tool != "" {
		return absent
	}
	return f.withNewName(ctx, absent, ref.Name)
}

// withNewName adds what a Pulumi stack of that name is called now. Only the audit log remembers its former names.
func (f *Finder) withNewName(ctx context.Context, absent error, name stack.Name) error {
	id, err := audit.LastCalled(ctx, f.db, name)
	if err != nil || id == uuid.Nil {
		return cmp.Or(err, absent)
	}
	row, err := registry.ByID(ctx, f.db, id)
	switch {
	case errors.Is(err, fault.Gone):
		return absent
	case err != nil:
		return err
	}
	return fault.Advise(absent, "It has been renamed to %s", row.Name)
}

// lastNamed returns the stack that has or had the name, or else the zero row. It fails for a name with a tombstone.
func lastNamed(ctx context.Context, q catalog.Querier, ref Ref) (stack.Row, error) {
	row, found, err := registry.ByName(ctx, q, ref.Name)
	if err != nil || found || ref.Tool == stack.Pulumi {
		return row, err
	}
	deleted, err := registry.Deleted(ctx, q, ref.Name)
	if err != nil {
		return stack.Row{}, err
	}
	if i := slices.IndexFunc(deleted, ref.admits); i >= 0 {
		return deleted[i], nil
	}
	row, found, err = registry.ByFormerName(ctx, q, ref.Name)
	if err != nil || found {
		return row, err
	}
	return stack.Row{}, registry.CheckNoTombstone(ctx, q, ref.Name)
}
