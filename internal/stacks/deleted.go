package stacks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// ErrNameTaken is the cause of the conflict when another stack has the name that a deleted one wants back.
var ErrNameTaken = registry.ErrNameTaken

// A DeletedRef names a deleted stack of either tool. The ID is needed where several had that name.
type DeletedRef struct {
	Name stack.Name
	ID   uuid.UUID
}

// Undelete brings a deleted stack back with its history and secrets, under the given name.
func (s *Service) Undelete(
	ctx context.Context, caller auth.Caller, ref DeletedRef, as stack.Name,
) (lookup.Stack, error) {
	for _, name := range []stack.Name{as, ref.Name} {
		if err := auth.Authorize(ctx, s.db, caller, audit.UndeleteStack, name); err != nil {
			return lookup.Stack{}, err
		}
	}
	result, err := s.undelete(ctx, caller, ref, as)
	if errors.Is(err, registry.ErrNameTaken) {
		return lookup.Stack{}, fault.Conflict.Wrap(ErrNameTaken,
			"another stack is called %s now: give this one another name, as with `statekeep undelete --as`", as)
	}
	return result.After, err
}

func (s *Service) undelete(
	ctx context.Context, caller auth.Caller, ref DeletedRef, as stack.Name,
) (change.Result, error) {
	deleted, err := s.findDeleted(ctx, ref)
	if err != nil {
		return change.Result{}, err
	}
	if err := s.checkMayTakeName(ctx, caller, deleted, as); err != nil {
		return change.Result{}, err
	}
	undeleting := func(current change.Current) (change.Change, error) {
		row := current.Clone()
		row.Rename(as)
		row.DeletedAt = time.Time{}
		return change.Change{Row: row}, checkRetentionUnder(as, current.Caller, current.Stack)
	}
	return s.commitDeleted(ctx, caller, change.UndeleteStack, ref, undeleting)
}

// Purge destroys a deleted stack's history and keys. A collection removes its blobs later.
func (s *Service) Purge(ctx context.Context, caller auth.Caller, ref DeletedRef) (lookup.Stack, error) {
	if err := auth.Authorize(ctx, s.db, caller, audit.PurgeStack, ref.Name); err != nil {
		return lookup.Stack{}, err
	}
	borrowers, err := s.states.Borrowers(ctx)
	if err != nil {
		return lookup.Stack{}, err
	}
	purging := func(current change.Current) (change.Change, error) {
		borrower, lends := borrowers[current.ID]
		if !lends {
			return change.Change{Purge: true}, nil
		}
		which := "another stack"
		if caller.Can(audit.ViewStack, borrower) {
			which = borrower.String()
		}
		return change.Change{}, fault.Conflict.Errorf("the secrets of %s are under the key of %s, and would be lost: "+
			"run `pulumi stack change-secrets-provider default` there first", which, current.Name)
	}
	result, err := s.commitDeleted(ctx, caller, change.PurgeStack, ref, purging)
	return result.Before, err
}

// commitDeleted is for a caller who has been authorised on the name.
func (s *Service) commitDeleted(
	ctx context.Context, caller auth.Caller, op change.Op, ref DeletedRef, decide change.Decision,
) (change.Result, error) {
	return change.Retry(ctx, func() (change.Result, error) {
		row, err := s.findDeleted(ctx, ref)
		if err != nil {
			return change.Result{}, err
		}
		return s.committer.Commit(ctx, change.Request{Op: op, By: caller, Stack: lookup.Stack{Row: row}}, decide)
	})
}

func (s *Service) findDeleted(ctx context.Context, ref DeletedRef) (stack.Row, error) {
	deleted, err := registry.Deleted(ctx, s.db, ref.Name)
	if err != nil {
		return stack.Row{}, err
	}
	deleted = slices.DeleteFunc(deleted, func(row stack.Row) bool { return ref.ID != uuid.Nil && ref.ID != row.ID })
	switch {
	case len(deleted) == 1:
		return deleted[0], nil
	case len(deleted) == 0 && ref.ID != uuid.Nil:
		return stack.Row{}, fault.NotFound.Errorf("no deleted stack called %s has the ID %s", ref.Name, ref.ID)
	case len(deleted) == 0:
		return stack.Row{}, fault.NotFound.Errorf("there is no deleted stack called %s", ref.Name)
	}
	choices := make([]string, len(deleted))
	for i, row := range deleted {
		choices[i] = fmt.Sprintf("%s (deleted %s at version %d)",
			row.ID, row.DeletedAt.Format(time.RFC3339), row.Head.Number)
	}
	return stack.Row{}, fault.Conflict.Errorf("%d deleted stacks were called %s; choose one with --id: %s",
		len(deleted), ref.Name, strings.Join(choices, ", "))
}
