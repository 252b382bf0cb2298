package console

import (
	"context"
	"errors"
	"fmt"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/undo"
	"github.com/statekeep/statekeep/server/internal/web"
)

type rollbackOffer struct {
	undo.Rollback
	Stack    header
	Changes  changes
	Orphans  paged[checkpoint.Orphan]
	Warnings paged[string]

	Displaced int

	// Trip is that of the version to go back to.
	Trip         *history.Trip
	GuardWarning string

	Impossible, Needless, LiftsHold bool
}

// StaysHeld allows for the holds that no rollback lifts.
func (o rollbackOffer) StaysHeld() bool {
	after := o.Stack.Restrictions
	if o.LiftsHold {
		after.Hold = nil
	}
	return after.Held()
}

var rollbackPage = newPage[rollbackOffer]("rollback")

func (v *visit) readRollback() (undo.Rollback, error) {
	to, err := web.ParseVersion(v.field("to"))
	return undo.Rollback{To: to, OnlyMissing: v.field("only") == "missing", Origin: v.Origin()}, err
}

func (v *visit) offerRollback() error {
	request, err := v.readRollback()
	if err != nil {
		return err
	}
	plan, err := v.Undo.PlanRollback(v.Context(), v.Caller, v.StackName(), request)
	impossible := errors.Is(err, fault.Conflict) // the other choice may still work
	if impossible {
		v.rejected = err
		plan.Stack, err = v.currentStack()
	}
	if err != nil {
		return err
	}
	title := fmt.Sprintf("Roll back %s to version %d", plan.Stack.Name, request.To)
	return rollbackPage.show(v, title, rollbackOffer{
		Rollback: request, Stack: v.header(plan.Stack, ""),
		Impossible: impossible, Needless: plan.Needless || plan.IsInvisible, LiftsHold: plan.LiftsHold,
		Displaced: plan.Displaced, Trip: plan.Trip, GuardWarning: plan.GuardWarning(),
		Changes:  v.changes(plan.Diff, 15, pageText/2),
		Orphans:  paging[checkpoint.Orphan]{parameter: "unmanaged", items: 10}.page(v, plan.Orphans),
		Warnings: paging[string]{parameter: "warnings", items: 10}.page(v, plan.Warnings),
	})
}

func (v *visit) rollBack() error {
	request, err := v.readRollback()
	if err != nil {
		return err
	}
	planned, err := v.id("head")
	if err != nil {
		return err
	}
	err = v.onceWithReason(func(ctx context.Context) error {
		_, err := v.Undo.Rollback(ctx, v.Caller, v.StackName(), request, planned, v.field("reason"))
		return err
	})
	if err != nil {
		return v.showAgain(err, (*visit).offerRollback)
	}
	done := success("You rolled back to version %d, and that added a version.", request.To)
	if request.OnlyMissing {
		done = success("You put back what was missing from version %d. The later work stays.", request.To)
	}
	return v.redirectWith(done, stackLink(v.StackName()))
}
