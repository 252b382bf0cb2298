package tfrun

import (
	"context"
	"slices"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/guard"
)

// judge compares the write with the state that its run locked, or without a lock with the head. recent has the head.
func (w *write) judge(ctx context.Context, recent []history.Version) (guard.Verdict, error) {
	base, intent := w.latest.Head.Number, guard.Apply
	if lock := w.latest.Lock; lock != nil && lock.ID == w.request.LockID {
		base = lock.Base
		intent = intentOf(tfstate.LockInfo{Operation: lock.Operation})
	}
	// Most writes have the same resources as the state before, and so spare the reading of that.
	if before := writeAt(recent, base); before != nil && before.Roster == w.facts.Roster && w.latest.Flagged == nil {
		return guard.Harmless(w.latest.Head), nil
	}
	return w.guard.JudgeSince(ctx, w.latest, base, intent, w.state.Inventory())
}

func intentOf(lock tfstate.LockInfo) guard.Intent {
	switch {
	case lock.Operation == tfstate.RefreshOperation:
		return guard.Refresh
	case lock.Edits():
		return guard.Edit
	}
	return guard.Apply
}

// collides reports whether a write without a lock has not seen the head, and would drop a resource of that.
func (w *write) collides(ctx context.Context, recent []history.Version) (bool, error) {
	head := writeAt(recent, w.latest.Head.Number)
	if w.request.LockID != "" || head == nil || (w.facts.Lineage == head.Lineage && w.facts.Serial > head.Serial) {
		return false, nil
	}
	return w.guard.Drops(ctx, w.latest, w.state.Inventory())
}

// writeAt returns nil if none of the versions has that number, or if its metadata is damaged.
func writeAt(versions []history.Version, number int) *history.TerraformWrite {
	i := slices.IndexFunc(versions, func(v history.Version) bool { return v.Number == number })
	if i < 0 {
		return nil
	}
	return versions[i].Terraform
}
