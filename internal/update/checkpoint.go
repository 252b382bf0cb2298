package update

import (
	"context"
	"errors"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/states"
)

// Older CLIs, and current ones with journaling turned off, save whole states in place of a journal.

// SaveCheckpoint replaces the update's working state, unless a request that arrived later has done so.
func (l *Lease) SaveCheckpoint(ctx context.Context, body states.Body) error {
	if l.found.Update.DryRun {
		return fault.Invalid.Errorf("update %s is a preview, which saves no state", l.found.Update.ID)
	}
	ticket, err := l.drawTicket(ctx)
	if err != nil {
		return err
	}
	text, err := body()
	if err != nil {
		return err
	}
	state, err := pulumistate.ParseCheckpoint(text)
	if err != nil {
		return err
	}
	screened, err := l.screenCheckpoint(ctx, state)
	if err != nil {
		return err
	}
	replaced, err := l.replaceCheckpoint(ctx, screened, ticket)
	if err != nil || !replaced {
		return err
	}
	l.service.history.Sweep(ctx, l.found.Stack.ID)
	if !screened.verdict.Holds {
		return nil
	}
	if err := l.fold(ctx); err != nil {
		return err
	}
	return l.errStopped(screened.verdict)
}

// drawTicket gives a request its place in line, and counts as a heartbeat. Checkpoints carry no sequence number, and an
// attempt that the CLI gave up on can still be at work when later ones have finished.
func (l *Lease) drawTicket(ctx context.Context) (journal.Ticket, error) {
	result, err := l.commit(ctx, change.DrawTicket, func(current change.Current) (change.Change, error) {
		drawn := change.Change{Update: &journal.Edit{Update: *current.Update}}
		drawn.Update.Update.Tickets = current.Update.NextTicket()
		if current.Lock != nil {
			drawn.Lock = new(*current.Lock)
			drawn.Lock.HeartbeatAt = current.Now
		}
		return drawn, nil
	})
	if err != nil {
		return 0, err
	}
	return result.Change.Update.Update.Tickets, nil
}

// A screenedCheckpoint is what to keep of a checkpoint. If the verdict holds, the request must then be refused.
type screenedCheckpoint struct {
	state   *pulumistate.State
	watch   journal.Watch
	verdict guard.Verdict
}

// screenCheckpoint is [Lease.screenBatch] for checkpoints, which do not say why a resource is gone. But nothing has
// been deleted up to the first checkpoint that begins a change.
func (l *Lease) screenCheckpoint(ctx context.Context, state *pulumistate.State) (screenedCheckpoint, error) {
	update := l.found.Update
	screened := screenedCheckpoint{state: state, watch: update.Watch}
	if update.Kind == history.KindRefresh || update.Watch.Counted || !state.HasPending() {
		return screened, nil
	}
	base, _, err := l.service.states.Pulumi(ctx, l.found.Stack, update.Number-1, states.Origin{})
	if fault.IsDamage(err) {
		return screened, nil
	}
	if err != nil {
		return screened, err
	}
	unchanged, beginsChange := state.WithoutChangesSince(base)
	if !beginsChange {
		return screened, nil
	}
	loss := checkpoint.Lost(base.Inventory(nil), state.Inventory(nil))
	screened.watch.Vanished = loss.Dropped
	screened.watch.Sign = loss.Sign
	screened.watch.Counted = true
	screened.verdict, err = l.service.guard.JudgeLoss(ctx, l.found.Stack, guard.Refresh, loss)
	if screened.verdict.Holds {
		screened.state = unchanged
	}
	return screened, err
}

// replaceCheckpoint reports false if a request with a later ticket has been saved.
func (l *Lease) replaceCheckpoint(
	ctx context.Context, screened screenedCheckpoint, ticket journal.Ticket,
) (bool, error) {
	upload := l.service.history.NewUpload(l.found.Stack.Keys)
	defer upload.Discard(ctx)
	object, err := upload.AddObject(ctx, encryption.KindState, screened.state.Text())
	if err != nil {
		return false, err
	}
	watch, holds := screened.watch, screened.verdict.Holds
	result, err := l.commit(ctx, change.SaveCheckpoint, func(current change.Current) (change.Change, error) {
		update := *current.Update
		if update.Batches > 0 {
			return change.Change{}, errMixedModes
		}
		if ticket < update.Checkpoints {
			return change.Change{}, nil
		}
		update.Checkpoint = object
		update.Checkpoints = ticket
		update.Tickets = max(update.Tickets, ticket) // A failover may have lost the draw.
		update.Watch = watch
		saved := change.Change{Update: &journal.Edit{Update: update}}
		if holds {
			// A CLI whose checkpoint is refused leaves without completing, and its lock would block the rollback.
			saved = Closing(update, history.Failed, current.Now)
			saved.Action = audit.CancelUpdate
		}
		saved.Upload = upload
		saved.Update.Release = current.Update.Checkpoint
		return saved, nil
	})
	return result.Changed, err
}

// lostLastCheckpoint reports whether an update without a journal has failed to save its final state. The CLI passes
// over the failure of that request, and would report a success.
func (l *Lease) lostLastCheckpoint(ctx context.Context) (bool, error) {
	update := l.found.Update
	if update.DryRun || update.JournalVersion > 0 || update.Status != journal.Running {
		return false, nil
	}
	if update.Tickets > 0 {
		return update.Checkpoints < update.Tickets, nil
	}
	request, err := journal.GetRequest(ctx, l.service.db, l.found.Stack.Keys, update.ID)
	if errors.Is(err, fault.Unavailable) {
		return false, err
	}
	isCLI := request.Program.CLIVersion() != ""
	return isCLI, nil // The CLI always sends a checkpoint.
}

func (l *Lease) errLastCheckpointLost() error {
	return fault.Invalid.Errorf("the update's last checkpoint was not saved, so it counts as failed, and the state "+
		"may lack what it did last. The log of the server or its proxy has the cause. "+
		"Run `pulumi preview --stack %s` before the next update", l.found.Stack.Name)
}
