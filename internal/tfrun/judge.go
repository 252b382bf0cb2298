package tfrun

import (
	"context"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/guard"
)

// judge compares the write with the state that its run locked, or without a lock with the head. recent has the head.
func (w *write) judge(ctx context.Context, recent []history.Version) (guard.Verdict, error) {
	run := guard.Run{Intent: guard.Apply, Base: w.latest.Head.Number}
	if head := writeAt(recent, w.latest.Head.Number); head != nil {
		run.FollowsDestroy = head.Finding.Destroying
	}
	if lock := w.latest.Lock; lock != nil && lock.ID == w.request.LockID {
		run.Base = lock.Base
		run.Intent = intentOf(tfstate.LockInfo{Operation: lock.Operation})
	}
	if w.isForced {
		run.Intent = guard.Edit
	}
	// Most writes have the same resources as the state before, and so spare the reading of that.
	base := writeAt(recent, run.Base)
	if base != nil && base.Roster == w.facts.Roster && w.latest.Flagged == nil {
		return guard.Harmless(w.latest.Head), nil
	}
	return w.guard.JudgeRun(ctx, w.latest, run, w.state.Inventory())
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

// isPush reports whether the write shows by itself that it replaces the head. A run that has read the head keeps its
// lineage and raises its serial, though after an interrupt it may repeat a serial of its own.
func (w *write) isPush(recent []history.Version) bool {
	head := writeAt(recent, w.latest.Head.Number)
	switch {
	case !w.mayBePush:
		return false
	case w.isForced:
		return true
	case head == nil:
		return false
	case w.facts.Serial == head.Serial && w.lockID != head.LockID:
		return true
	}
	return w.facts.Serial < head.Serial || !w.facts.SharesLineageWith(head.Summary)
}

// collides reports whether a write without a lock may not have seen the head, and would drop a resource of that.
func (w *write) collides(ctx context.Context, recent []history.Version) (bool, error) {
	head := versionAt(recent, w.latest.Head.Number)
	if w.request.LockID != "" || head.Terraform == nil || w.follows(head) {
		return false, nil
	}
	return w.guard.Drops(ctx, w.latest, w.state.Inventory())
}

// follows reports whether the write's serial shows that its run has seen the head.
func (w *write) follows(head history.Version) bool {
	last := head.Terraform
	if !w.facts.SharesLineageWith(last.Summary) || w.facts.Serial <= last.Serial {
		return false
	}
	// If the head came out of turn, the run that it overtook goes on from its own last serial.
	mayHaveOvertaken := head.Kind == history.KindWrite && last.LockID == "" && head.Number > 1
	return !mayHaveOvertaken || w.facts.Serial != last.HighestBefore+1
}

// writeAt returns nil if none of the versions has that number, or if its metadata is damaged.
func writeAt(versions []history.Version, number int) *history.TerraformWrite {
	return versionAt(versions, number).Terraform
}

// versionAt returns the zero version if none has that number.
func versionAt(versions []history.Version, number int) history.Version {
	for _, v := range versions {
		if v.Number == number {
			return v
		}
	}
	return history.Version{}
}
