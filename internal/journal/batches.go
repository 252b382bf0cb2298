package journal

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
)

// A Batch is journal entries or events, sealed ahead of the transaction that stores them.
type Batch struct {
	sealed []byte
	size   int
}

// SealEntries prepares a journal batch for [AddEntries].
func SealEntries(keys *encryption.Keys, update uuid.UUID, entries []byte) Batch {
	return Batch{pack.Column(keys, encryption.Label{Kind: encryption.KindJournalBatch, ID: update}, entries), len(entries)}
}

// SealEvents prepares an event batch for [AddEvents].
func SealEvents(keys *encryption.Keys, update uuid.UUID, events []byte) Batch {
	return Batch{pack.Column(keys, encryption.Label{Kind: encryption.KindEventBatch, ID: update}, events), len(events)}
}

// AddEntries appends to the journal of u, which was read in this transaction.
func AddEntries(ctx context.Context, tx *catalog.StackTx, u Update, batch Batch) error {
	err := tx.Exec(ctx, `UPDATE updates SET journal_batches = $2, sent_bytes = sent_bytes + $3 WHERE id = $1`, u.ID, u.Batches+1, batch.size)
	if err != nil {
		return err
	}
	return tx.Exec(ctx, `INSERT INTO journal_batches (update_id, number, entries) VALUES ($1, $2, $3)`, u.ID, u.Batches+1, batch.sealed)
}

// AddEvents appends to an update's events.
func AddEvents(ctx context.Context, tx *catalog.StackTx, update uuid.UUID, batch Batch) error {
	if err := tx.Exec(ctx, `UPDATE updates SET sent_bytes = sent_bytes + $2 WHERE id = $1`, update, batch.size); err != nil {
		return err
	}
	return tx.Exec(ctx, `INSERT INTO event_batches (update_id, id, events) VALUES ($1, $2, $3)`, update, uuid.New(), batch.sealed)
}

// Batches are the batches of an update that open.
type Batches struct {
	Intact [][]byte
	// Damage is set if any other is corrupt or missing.
	Damage error
}

// Entries returns the journal of u, which was read in the same snapshot.
func Entries(ctx context.Context, q catalog.Querier, keys *encryption.Keys, u Update) (Batches, error) {
	sealed, err := catalog.Values[[]byte](ctx, q, `SELECT entries FROM journal_batches WHERE update_id = $1 ORDER BY number`, u.ID)
	if err != nil {
		return Batches{}, err
	}
	batches, err := open(keys, encryption.Label{Kind: encryption.KindJournalBatch, ID: u.ID}, sealed)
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
	return open(keys, encryption.Label{Kind: encryption.KindEventBatch, ID: update}, sealed)
}

func open(keys *encryption.Keys, label encryption.Label, sealed [][]byte) (batches Batches, _ error) {
	for i, column := range sealed {
		content, err := pack.OpenColumn(keys, label, column)
		sealed[i] = nil // to be freed before the rest is open
		if errors.Is(err, fault.Unavailable) {
			return batches, err
		} else if err != nil {
			batches.Damage = cmp.Or(batches.Damage, fault.Within(err, "batch %d", i+1))
			continue
		}
		batches.Intact = append(batches.Intact, content)
	}
	return batches, nil
}
