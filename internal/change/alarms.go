package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/locks"
)

// applyVerdict acts on the guard's verdict on Next. A Terraform run is judged as a whole, so while its lock lasts the
// verdict only goes with the version: halfway through, a destroy looks like a loss.
func (e *effects) applyVerdict() {
	if e.Next.Kind == history.KindWrite && e.Next.Terraform != nil {
		e.Next.Terraform.Finding = e.Verdict.Finding
		if e.before.Lock != nil {
			return
		}
	}
	e.applyFinding(e.Next, e.Verdict.Finding)
}

// judgeRun acts on what the guard made of the last write of a Terraform run that ends.
func (e *effects) judgeRun(ctx context.Context, q catalog.Querier, lock *locks.Lock) error {
	last, err := history.Head(ctx, q, e.before.Keys, e.before.Row)
	if err != nil || last.Terraform == nil || last.Terraform.LockID != lock.ID {
		return err
	}
	e.applyFinding(&last, last.Terraform.Finding)
	if last.Trip == nil {
		return nil
	}
	e.after.Head = last.Head()
	amended, err := history.Seal(e.after.Keys, last)
	e.amended = &amended
	return err
}

func (e *effects) applyFinding(v *history.Version, finding history.Finding) {
	if alarm := e.after.OpenAlarm(); alarm != nil && finding.Lifts {
		e.after.Hold = nil
		e.after.Flagged = nil
		e.log(audit.LiftHold, fmt.Sprintf("%s ends the alarm about version %d", v, alarm.Bad))
	}
	trip := finding.Trip
	if trip == nil {
		return
	}
	v.Trip = trip
	if !slices.Contains(v.Flags, history.FlagGuard) {
		v.Flags = append(v.Flags, history.FlagGuard)
	}
	e.after.Pin(trip.Pinned)
	switch {
	case e.after.Hold != nil:
	case finding.Holds:
		e.after.Hold = new(trip.Alarm(v.Number, e.now))
		e.after.Flagged = nil
	case e.after.Flagged != nil: // The first alarm has the version from before both losses.
	case v.Kind != history.KindRollback: // Whoever rolls back has just been shown the loss.
		e.after.Flagged = new(trip.Alarm(v.Number, e.now))
	}
	e.events = append(e.events, trippedEvent(e.after.Row, *v))
	e.log(audit.TripGuard, fmt.Sprintf("%d of the %d resources of version %d", trip.Dropped, trip.Of, trip.Pinned))
}

// holdForCollision keeps the later writes of a run from winning where its first was refused.
func (e *effects) holdForCollision() {
	if !e.Collides || e.after.Collision != nil {
		return
	}
	e.after.Collision = &stack.Collision{
		Refused: e.Refused.ID, Head: e.after.Head.Number, User: e.Refused.Author, Since: e.now,
	}
	e.events = append(e.events, collidedEvent(e.after.Row))
	e.log(audit.TripGuard, fmt.Sprintf("%s had not seen version %d", e.Refused, e.after.Head.Number))
}
