package failover

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/failpoint"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/roster"
)

func (k *Keeper) healUnlessRefused(ctx context.Context, mark catalog.Mark, at ledger.Position) error {
	if last := k.refusal; last.postmaster == mark.Postmaster && time.Since(last.at) < refusalLife {
		return last.err
	}
	err := k.heal(ctx, mark, at)
	if errors.Is(err, ledger.ErrStale) {
		k.refusal = refusal{postmaster: mark.Postmaster, at: time.Now(), err: err}
	}
	return err
}

// heal stops the old primary's servers, ends the ledger with this database's takeover, and applies what it lacks.
func (k *Keeper) heal(ctx context.Context, mark catalog.Mark, at ledger.Position) error {
	if failpoint.Active(failpoint.NoHealing) {
		return k.committer.Heal(ctx, mark, k.ledger.Tail(at))
	}
	if err := k.ring.Settle(ctx); err != nil {
		return err
	}
	known, err := roster.Read(ctx, k.db)
	if err != nil {
		return err
	}
	tail := k.ledger.Tail(at)
	// The old primary may write until the fence has stood, so the tail is read again between the fence and the append.
	for fenced := 0; ; {
		if err := tail.ReadOn(ctx); err != nil {
			return err
		}
		if endAtOwnTakeover(tail, mark) {
			break
		}
		if err := k.checkMayTakeOver(tail, mark, known); err != nil {
			return err
		}
		takeover := ledger.Takeover{
			Number: max(tail.Takeover()+1, k.db.Takeover()), Postmaster: mark.Postmaster, Lineage: mark.Lineage,
		}
		if takeover.Number > fenced {
			err = k.ledger.Fence(ctx, tail.Takeover(), takeover.Number, true)
			fenced = takeover.Number
		} else {
			err = tail.Append(ctx, takeover)
		}
		if err != nil {
			return err
		}
	}
	if err := k.committer.Heal(ctx, mark, tail); err != nil {
		return err
	}
	zerolog.Ctx(ctx).Warn().Int("takeover", tail.Takeover()).Int("segments", len(tail.Segments)-1).
		Msg("the database has failed over or restarted, and now has all that the blobs have")
	return nil
}

// endAtOwnTakeover cuts the tail after a takeover that any server has put for this database, if there is one.
func endAtOwnTakeover(tail *ledger.Tail, mark catalog.Mark) bool {
	own := slices.IndexFunc(tail.Segments, func(segment ledger.Segment) bool {
		return segment.Takeover != nil && segment.Takeover.Postmaster == mark.Postmaster
	})
	if own >= 0 {
		tail.Segments = tail.Segments[:own+1]
	}
	return own >= 0
}

// checkMayTakeOver tells the successor of the store's database from a copy of it, which must not stop the original.
func (k *Keeper) checkMayTakeOver(tail *ledger.Tail, mark catalog.Mark, known roster.Edit) error {
	for i, segment := range tail.Segments {
		if other := segment.Takeover; other != nil {
			isUnfinished := other.Lineage == mark.Lineage && i == len(tail.Segments)-1
			if !isUnfinished && !mark.Lineage.Follows(other.Lineage) {
				return ledger.ErrStale
			}
		}
	}
	addresses := known.Addresses
	for entry := range tail.Entries() {
		if entry.Store != nil {
			addresses = append(addresses, entry.Store.Roster.Addresses...)
		}
	}
	isKnown := func(address string) bool { return slices.Contains(addresses, address) }
	isIdle := len(tail.Segments) == 0 && len(known.Entered) == 0
	if isIdle || slices.ContainsFunc(k.db.Addresses(), isKnown) {
		return nil
	}
	return fault.Unavailable.Wrap(ledger.ErrStale, "this database is a copy of the store's catalog, which was at %s. "+
		"If the copy is to replace it, stop the servers there and run `statekeep recover`",
		strings.Join(known.Addresses, ", "))
}
