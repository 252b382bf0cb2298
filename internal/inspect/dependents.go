package inspect

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// Dependents are the stacks whose newest versions reference one name.
type Dependents struct {
	Stacks []Dependent
	// Unread are the stacks whose states cannot be looked into.
	Unread []Unread
	// Hidden counts the dependents that the caller may not see. They would break all the same.
	Hidden int
}

// A Dependent is a stack, with the addresses of the resources that hold its references.
type Dependent struct {
	Stack     stack.Row
	Resources []string
}

// Unread says why a stack's state cannot be looked into.
type Unread struct {
	Stack   stack.Name
	Reason  string
	Damaged bool
}

// Dependents finds the references to a name. No stack need have that name, since references outlive a rename.
func (s *Service) Dependents(ctx context.Context, caller auth.Caller, name stack.Name) (Dependents, error) {
	if err := auth.Authorize(ctx, s.db, caller, audit.ListDependents, name); err != nil {
		return Dependents{}, err
	}
	if err := s.finder.CheckCurrent(ctx); err != nil {
		return Dependents{}, err
	}
	rows, err := registry.All(ctx, s.db)
	if err != nil {
		return Dependents{}, err
	}
	entry := audit.Entry{Actor: caller.Actor, Action: audit.ListDependents, StackName: name.String()}
	if err := audit.WriteAlone(ctx, s.db, entry); err != nil {
		return Dependents{}, err
	}
	rows = slices.DeleteFunc(rows, func(row stack.Row) bool { return row.Deleted() || row.Head.Number == 0 })
	all, err := s.referencesOfEach(ctx, rows)
	if err != nil {
		return Dependents{}, err
	}
	var found Dependents
	for _, row := range rows {
		if row.Name != name {
			found.add(row, all[row.Head.ID], name, caller.Can(audit.ViewStack, row.Name))
		}
	}
	return found, nil
}

func (d *Dependents) add(row stack.Row, has references, name stack.Name, isVisible bool) {
	var resources []string
	for _, r := range has.resources {
		if slices.Contains(row.Name.Referenced(r.Reference), name) {
			resources = append(resources, r.address)
		}
	}
	switch {
	case len(resources) > 0 && isVisible:
		d.Stacks = append(d.Stacks, Dependent{Stack: row, Resources: resources})
	case len(resources) > 0:
		d.Hidden++
	case has.opaque != "" && isVisible:
		d.Unread = append(d.Unread, Unread{Stack: row.Name, Reason: has.opaque, Damaged: has.isDamaged})
	}
}

// references are those of one version.
type references struct {
	resources []referrer
	opaque    string
	isDamaged bool
}

type referrer struct {
	checkpoint.Reference
	address string
}

// referencesByHead has them by the ID of each stack's newest version.
type referencesByHead map[uuid.UUID]references

// referencesOfEach opens only the versions that the call before has not. What it learns stays in memory, since an index
// at rest would give away what the sealing hides.
func (s *Service) referencesOfEach(ctx context.Context, rows []stack.Row) (referencesByHead, error) {
	var known referencesByHead
	if last := s.lastReferences.Load(); last != nil {
		known = *last
	}
	found := make([]references, len(rows))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(runtime.GOMAXPROCS(0))
	for i, row := range rows {
		if remembered, isKnown := known[row.Head.ID]; isKnown && !remembered.isDamaged {
			found[i] = remembered
			continue
		}
		reads.Go(func() (err error) {
			found[i], err = s.readReferences(ctx, row)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	all := make(referencesByHead, len(rows))
	for i, row := range rows {
		all[row.Head.ID] = found[i]
	}
	s.lastReferences.Store(&all)
	return all, nil
}

func (s *Service) readReferences(ctx context.Context, row stack.Row) (references, error) {
	inventory, err := s.headInventory(ctx, row)
	if fault.IsDamage(err) || errors.Is(err, fault.Gone) {
		return references{opaque: fault.Message(err), isDamaged: true}, nil
	}
	found := references{opaque: inventory.Opaque}
	for _, r := range inventory.Resources {
		if r.Reference != (checkpoint.Reference{}) {
			found.resources = append(found.resources, referrer{Reference: r.Reference, address: r.Address})
		}
	}
	return found, err
}

func (s *Service) headInventory(ctx context.Context, row stack.Row) (checkpoint.Inventory, error) {
	keys, err := s.ring.Keys(ctx, row.ID)
	if err != nil {
		return checkpoint.Inventory{}, err
	}
	return s.states.InventoryAt(ctx, auth.Caller{}, lookup.Stack{Row: row, Keys: keys}, row.Head.Number)
}
