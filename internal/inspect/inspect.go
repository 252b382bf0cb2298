// Package inspect holds the use cases that read a store: listings, states, histories, diffs, blame and search. Each
// takes a caller, authorises and audits, so that the protocols cannot disagree. A read that cannot be audited fails.
package inspect

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/internal/update"
)

// Service runs the use cases on one store.
type Service struct {
	db       *catalog.DB
	ring     *encryption.Ring
	history  *history.History
	finder   *lookup.Finder
	states   *states.Reader
	replayer *update.Replayer
	guard    *guard.Guard
	// lockOverdue is the age at which a lock counts as held for too long.
	lockOverdue time.Duration
	// lastReferences is what the last look for dependents found.
	lastReferences atomic.Pointer[referencesByHead]
	lastDirectory  atomic.Pointer[directory]
}

// New returns the service.
func New(
	db *catalog.DB, ring *encryption.Ring, history *history.History, finder *lookup.Finder, states *states.Reader,
	replayer *update.Replayer, guard *guard.Guard, lockOverdue time.Duration,
) *Service {
	return &Service{
		db: db, ring: ring, history: history, finder: finder, states: states, replayer: replayer, guard: guard,
		lockOverdue: lockOverdue,
	}
}

// LockOverdue returns the age at which a lock counts as held for too long.
func (s *Service) LockOverdue() time.Duration { return s.lockOverdue }

// Now returns the time by the clock that the store goes by.
func (s *Service) Now(ctx context.Context) (time.Time, error) { return s.db.Now(ctx) }

// Stack returns a stack of either tool.
func (s *Service) Stack(ctx context.Context, caller auth.Caller, name stack.Name) (lookup.Stack, error) {
	return s.finder.FindToRead(ctx, caller, audit.ViewStack, lookup.Either(name), "")
}

// FindForPulumi is [Service.Stack] for the Pulumi CLI, which asks before anything else, even to read only outputs.
func (s *Service) FindForPulumi(ctx context.Context, caller auth.Caller, name stack.Name) (lookup.Stack, error) {
	found, err := s.findForPulumi(ctx, caller, audit.FindStack, name)
	if err != nil {
		return lookup.Stack{}, err
	}
	return found, audit.WriteAlone(ctx, s.db, audit.About(found.Row, caller.Actor, audit.FindStack, ""))
}

// findForPulumi also finds a Terraform stack, for a StackReference. A name that no stack has now is free for Pulumi,
// whatever stack once had it.
func (s *Service) findForPulumi(
	ctx context.Context, caller auth.Caller, action audit.Action, name stack.Name,
) (lookup.Stack, error) {
	found, err := s.finder.Find(ctx, caller, action, lookup.Pulumi(name))
	if errors.Is(err, lookup.ErrOtherTool) {
		return s.finder.Find(ctx, caller, action, lookup.Terraform(name))
	}
	return found, err
}

// DeletedStack returns the deleted stack with that name and ID, or for a nil ID the one that was deleted last.
func (s *Service) DeletedStack(
	ctx context.Context, caller auth.Caller, name stack.Name, id uuid.UUID,
) (lookup.Stack, error) {
	if err := auth.Authorize(ctx, s.db, caller, audit.ViewStack, name); err != nil {
		return lookup.Stack{}, err
	}
	if err := s.finder.CheckCurrent(ctx); err != nil {
		return lookup.Stack{}, err
	}
	deleted, err := registry.Deleted(ctx, s.db, name)
	if err != nil {
		return lookup.Stack{}, err
	}
	at := slices.IndexFunc(deleted, func(row stack.Row) bool { return id == uuid.Nil || id == row.ID })
	if at < 0 {
		return lookup.Stack{}, fault.NotFound.Errorf("there is no such deleted stack called %s", name)
	}
	row := deleted[at]
	return lookup.Stack{Row: row}, audit.WriteAlone(ctx, s.db, audit.About(row, caller.Actor, audit.ViewStack, ""))
}

// RuleList has standing rules, and the guard's mode where none matches.
type RuleList struct {
	Rules            stack.StandingRules
	DefaultGuardMode stack.GuardMode
}

// Rules returns the standing rules that could bear on a stack which the caller may see.
func (s *Service) Rules(ctx context.Context, caller auth.Caller) (RuleList, error) {
	if err := s.Admit(ctx, caller, audit.ListRules); err != nil {
		return RuleList{}, err
	}
	takeover := s.db.Takeover()
	rules, err := registry.StandingRules(ctx, s.db)
	if err != nil {
		return RuleList{}, err
	}
	isHidden := func(rule stack.StandingRule) bool { return !caller.CanWithin(audit.ViewStack, rule.Pattern) }
	visible := RuleList{Rules: slices.DeleteFunc(rules, isHidden), DefaultGuardMode: s.guard.DefaultMode()}
	return visible, s.finder.FlushAt(ctx, takeover)
}

// Admit authorises and audits an action that is about no one stack. Its answer must have only what the caller may see.
func (s *Service) Admit(ctx context.Context, caller auth.Caller, action audit.Action) error {
	if err := auth.LogDenial(ctx, s.db, caller.CheckSignedIn(action)); err != nil {
		return err
	}
	if err := s.finder.CheckCurrent(ctx); err != nil {
		return err
	}
	return audit.WriteAlone(ctx, s.db, audit.Entry{Actor: caller.Actor, Action: action})
}
