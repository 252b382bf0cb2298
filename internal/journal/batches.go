package journal

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
)

// Batches are the batches of an update that open.
type Batches struct {
	Intact [][]byte
	// Damage is set if any other batch is corrupt or missing.
	Damage error
}

func entriesLabel(update uuid.UUID) encryption.Label {
	return encryption.Label{Kind: encryption.KindJournalBatch, ID: update}
}

func eventsLabel(update uuid.UUID) encryption.Label {
	return encryption.Label{Kind: encryption.KindEventBatch, ID: update}
}

// Entries returns the journal of u, which was read in the same snapshot.
func Entries(ctx context.Context, q catalog.Querier, keys *encryption.Keys, u Update) (Batches, error) {
	sealed, err := catalog.Values[[]byte](ctx, q,
		`SELECT entries FROM journal_batches WHERE update_id = $1 ORDER BY number`, u.ID)
	if err != nil {
		return Batches{}, err
	}
	batches, err := open(keys, entriesLabel(u.ID), sealed)
	if len(sealed) != u.Batches {
		batches.Damage = fault.Missing.Errorf("the catalog has %d of the journal's %d batches", len(sealed), u.Batches)
	}
	return batches, err
}

// Events returns the event batches of an update that is not folded yet.
func Events(ctx context.Context, q catalog.Querier, keys *encryption.Keys, update uuid.UUID) (Batches, error) {
	sealed, err := catalog.Values[[]byte](ctx, q, `SELECT events FROM event_batches WHERE update_id = $1`, update)
	if err != nil {
		return Batches{}, err
	}
	return open(keys, eventsLabel(update), sealed)
}

func open(keys *encryption.Keys, label encryption.Label, sealed [][]byte) (Batches, error) {
	var batches Batches
	for i, column := range sealed {
		content, err := pack.OpenColumn(keys, label, column)
		sealed[i] = nil // This frees the batch before the rest are open.
		switch {
		case err == nil:
			batches.Intact = append(batches.Intact, content)
		case errors.Is(err, fault.Unavailable):
			return batches, err
		case batches.Damage == nil:
			batches.Damage = fault.Within(err, "batch %d", i+1)
		}
	}
	return batches, nil
}
