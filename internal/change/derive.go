package change

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/webhook"
	"github.com/statekeep/statekeep/locks"
)

// effects are a change together with all that follows from it. No use case works these out, so none can forget one.
type effects struct {
	Change
	actor         audit.Actor
	now           time.Time
	before, after lookup.Stack

	versions []history.Sealed
	amended  *history.Sealed
	entries  []audit.Entry
	events   []webhook.Event
}

// derive works out the effects of the attempt's change.
func (a *attempt) derive(ctx context.Context) (*effects, error) {
	e := &effects{
		Change: a.change, actor: a.By.Actor, now: a.current.Now,
		before: a.current.Stack, after: a.current.Stack, versions: slices.Clone(a.change.Earlier),
	}
	e.Action = cmp.Or(e.Action, a.rules.action)
	if e.Row != nil {
		e.after.Row = *e.Row
	}
	e.after.Row = *e.after.Clone()
	if a.rules.lock == newStack && e.after.CreatedAt.IsZero() {
		e.after.CreatedAt = e.now
	}
	if err := e.keepRefused(); err != nil {
		return nil, err
	}
	if err := e.advanceHead(ctx, a.current.Catalog); err != nil {
		return nil, err
	}
	e.deriveRetention()
	if err := e.changeLock(ctx, a.current.Catalog); err != nil {
		return nil, err
	}
	e.reportVersion()
	e.reportLife()
	if e.Action != noAction {
		e.log(e.Action, e.detail())
	}
	if e.Event != nil {
		e.events = append(e.events, *e.Event)
	}
	return e, nil
}

func (e *effects) log(action audit.Action, detail string) {
	e.entries = append(e.entries, audit.About(e.after.Row, e.actor, action, detail).MadeAt(e.now))
}

func (e *effects) detail() string {
	switch {
	case e.Next == nil || e.Next.Number == 0:
		return e.Detail
	case e.Detail == "":
		return e.Next.String()
	default:
		return e.Next.String() + ", " + e.Detail
	}
}

// completed returns a copy of v that has an ID and times.
func (e *effects) completed(v history.Version) *history.Version {
	if v.ID == uuid.Nil {
		v.ID = uuid.New()
	}
	if v.EndedAt.IsZero() {
		v.EndedAt = e.now
	}
	if v.StartedAt.IsZero() {
		v.StartedAt = v.EndedAt
	}
	v.Flags = slices.Clone(v.Flags)
	if v.Terraform != nil {
		v.Terraform = new(*v.Terraform)
	}
	return &v
}

func (e *effects) seal(v history.Version) error {
	sealed, err := history.Seal(e.after.Keys, v)
	e.versions = append(e.versions, sealed)
	return err
}

func (e *effects) keepRefused() error {
	if e.Refused == nil {
		return nil
	}
	e.Refused = e.completed(*e.Refused)
	e.Refused.Refused = true
	e.Refused.Result = history.Refused
	detail := e.Refused.ID.String()
	if e.Refused.Kind == history.KindJournal {
		detail += ", the journal of " + e.Update.Update.ID.String()
	}
	e.log(audit.KeepRefused, detail)
	e.holdForCollision()
	if e.Next == nil {
		e.Action = noAction // The caller's own action did not happen.
	}
	return e.seal(*e.Refused)
}

// advanceHead makes Next the head.
func (e *effects) advanceHead(ctx context.Context, q catalog.Querier) error {
	if e.Next == nil {
		return nil
	}
	previous, err := e.previous(ctx, q)
	if err != nil {
		return err
	}
	next := e.completed(*e.Next)
	e.Next = next
	if next.Number == 0 && next.Kind != history.KindCreate {
		next.Number = e.before.Head.Number + 1
	}
	next.Follow(previous)
	e.applyVerdict()
	e.after.Head = next.Head()
	return e.seal(*next)
}

// previous returns the version that Next follows.
func (e *effects) previous(ctx context.Context, q catalog.Querier) (history.Version, error) {
	for _, earlier := range slices.Backward(e.Earlier) {
		if !earlier.Version.Refused {
			return earlier.Version, nil
		}
	}
	return history.Head(ctx, q, e.before.Keys, e.before.Row)
}

func (e *effects) deriveRetention() {
	if e.Retention == nil {
		return
	}
	for _, outdated := range e.Retention.Outdated {
		if !outdated.Refused {
			e.after.CompleteFrom = max(e.after.CompleteFrom, outdated.Number+1)
		}
	}
}

func (e *effects) changeLock(ctx context.Context, q catalog.Querier) error {
	ended := e.before.Lock
	if ended == nil {
		e.EndLock = Kept
	}
	if e.EndLock != Kept {
		e.after.Lock = nil
	}
	if e.Lock != nil {
		e.after.Lock = e.Lock
	}
	if e.EndLock == Kept || e.after.Tool != stack.Terraform {
		return nil
	}
	return e.endTerraformRun(ctx, q, ended)
}

// endTerraformRun judges and reports the run's writes. Only the end of its lock says that a run is over.
func (e *effects) endTerraformRun(ctx context.Context, q catalog.Querier, lock *locks.Lock) error {
	if lock.User != e.actor.User {
		e.EndLock = Broken
	}
	result := history.Saved
	if e.EndLock == Broken {
		result = history.Cancelled
		e.log(audit.BreakLock, lock.ID)
		if e.Action == audit.Unlock || e.Action == audit.BreakOwnLock {
			e.Action = noAction // The break is all that there is to say.
		}
	}
	head := e.after.Head
	if head.Number == lock.Base {
		return nil
	}
	if err := e.judgeRun(ctx, q, lock); err != nil {
		return err
	}
	e.events = append(e.events, finishedEvent(e.after.Name, history.Version{
		Number: head.Number, Kind: history.KindWrite, Result: result, Author: lock.User,
		State: history.Content{Resources: head.Resources},
	}))
	return nil
}

// reportVersion reports a new head, unless the Terraform run that wrote it goes on.
func (e *effects) reportVersion() {
	if e.Next != nil && e.Next.Number > 0 && e.after.Lock == nil {
		e.events = append(e.events, finishedEvent(e.after.Name, *e.Next))
	}
}

// reportLife reports what a person has done to the stack as a whole.
func (e *effects) reportLife() {
	user := e.actor.User
	switch {
	case e.Purge:
		e.events = append(e.events, lifeEvent(webhook.StackPurged, e.after.Row, user, "purged"))
	case e.after.Deleted() && !e.before.Deleted():
		e.events = append(e.events, lifeEvent(webhook.StackDeleted, e.after.Row, user, "deleted"))
	case e.before.Deleted() && !e.after.Deleted():
		e.events = append(e.events, lifeEvent(webhook.StackUndeleted, e.after.Row, user, "undeleted"))
	case e.Next != nil && e.Next.Kind == history.KindRollback && e.Next.Source == nil:
		e.events = append(e.events, lifeEvent(webhook.StackRolledBack, e.after.Row, user, "rolled back"))
	}
	if e.after.Name != e.before.Name {
		e.events = append(e.events, renamedEvent(e.before.Name, e.after.Name, user))
	}
}
