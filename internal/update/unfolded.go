package update

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/states"
)

// State returns a Pulumi stack's state after a version, or for 0 the newest that anyone has saved. An update that holds
// the stack counts as the version that it will become.
func (r *Replayer) State(
	ctx context.Context, on lookup.Stack, number int, origin states.Origin,
) (*pulumistate.State, history.Content, error) {
	update, err := on.LockingUpdate(ctx, r.db)
	if err != nil {
		return nil, history.Content{}, err
	}
	if update == nil || (number != 0 && number != update.Number) {
		state, version, err := r.states.Pulumi(ctx, on, cmp.Or(number, on.Head.Number), origin)
		return state, version.State, err
	}
	s, err := r.durablySaved(ctx, on, update.ID)
	switch {
	case err != nil:
		return nil, history.Content{}, err
	case s.update.Status == journal.Folded:
		return r.State(ctx, s.stack, number, origin) // The stack has a new head.
	case s.state == nil:
		state, version, err := r.states.Pulumi(ctx, s.stack, s.stack.Head.Number, origin)
		return state, version.State, err
	}
	state, err := r.states.Adapt(ctx, s.stack.Row, s.state, s.content, origin)
	return state, s.content, err
}

// durablySaved is [Replayer.saved] for a reader. A checkpoint or a fold may have been committed since the stack was
// found, and a failover could still undo that.
func (r *Replayer) durablySaved(ctx context.Context, on lookup.Stack, id uuid.UUID) (saved, error) {
	takeover := r.db.Takeover()
	s, err := r.saved(ctx, on, id)
	if err != nil {
		return s, err
	}
	return s, r.finder.OutlastFailover(ctx, takeover, on)
}

// Unfolded is the version that an update would become if it were cancelled now.
type Unfolded struct {
	// Version is a refused write with the journal, if damage keeps the update from being folded.
	Version history.Version
	// Payload has no state if the update has saved nothing.
	Payload history.Payload
	// Overtaken is set, and nothing else, if the update has been folded meanwhile.
	Overtaken bool
}

// Unfolded folds an update in memory.
func (r *Replayer) Unfolded(ctx context.Context, on lookup.Stack, id uuid.UUID) (Unfolded, error) {
	var u Unfolded
	s, err := r.saved(ctx, on, id)
	switch {
	case errors.Is(err, fault.Blocked):
		u.Version, u.Payload, err = s.asRefused()
	case err != nil:
		return u, err
	case s.update.Status == journal.Folded:
		return Unfolded{Overtaken: true}, nil
	default:
		u.Version, u.Payload, err = r.asVersion(ctx, s)
		u.Version.Result = cmp.Or(s.update.Result, history.Cancelled)
	}
	u.Version.ID = id
	u.Version.EndedAt = cmp.Or(s.update.EndedAt, s.update.StartedAt)
	return u, err
}

// asVersion returns the version that an update becomes with what it has saved, and what that puts in the blobs.
func (r *Replayer) asVersion(ctx context.Context, s saved) (history.Version, history.Payload, error) {
	events, err := r.sentEvents(ctx, s.stack, s.update.ID)
	if err != nil {
		return history.Version{}, history.Payload{}, err
	}
	version := s.update.Version(s.request)
	version.State = s.content
	version.Flags = s.flags
	version.Changes = events.Changes()

	var payload history.Payload
	if s.state != nil {
		payload.State = history.NewDocument(s.state.Text())
	}
	if events.Len() > 0 {
		payload.Events = events.Text()
	}
	return version, payload, nil
}

// asRefused returns what still opens of a damaged update's journal, as a refused write.
func (s saved) asRefused() (history.Version, history.Payload, error) {
	entries, err := pulumistate.JoinJournal(s.journal.Intact)
	if err != nil {
		return history.Version{}, history.Payload{}, err
	}
	version := history.Version{
		Refused: true, Kind: history.KindJournal, Result: history.Refused, Author: s.update.User,
		StartedAt: s.update.StartedAt, State: history.Content{Name: s.stack.Name}, Program: s.request.Program,
	}
	return version, history.Payload{State: history.NewDocument(entries)}, nil
}
