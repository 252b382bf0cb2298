package journal

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"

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
	// Recovered counts those that only the blobs had.
	Recovered int
}

func entriesLabel(update uuid.UUID) encryption.Label {
	return encryption.Label{Kind: encryption.KindJournalBatch, ID: update}
}

func eventsLabel(update uuid.UUID) encryption.Label {
	return encryption.Label{Kind: encryption.KindEventBatch, ID: update}
}

// SealedEntries returns the batches that the catalog has of a journal, as they are stored.
func SealedEntries(ctx context.Context, q catalog.Querier, update uuid.UUID) ([][]byte, error) {
	return catalog.Values[[]byte](ctx, q,
		`SELECT entries FROM journal_batches WHERE update_id = $1 ORDER BY number`, update)
}

// Entries returns the journal of u, which was read in the same snapshot. spooled are batches from the blobs, of which
// it adds those that the catalog lacks.
func Entries(
	ctx context.Context, q catalog.Querier, keys *encryption.Keys, u Update, spooled [][]byte,
) (Batches, error) {
	sealed, err := SealedEntries(ctx, q, u.ID)
	if err != nil {
		return Batches{}, err
	}
	stored := len(sealed)
	lacking := without(spooled, sealed)
	batches, err := open(keys, entriesLabel(u.ID), append(sealed, lacking...))
	batches.Recovered = len(lacking)
	if stored != u.Batches {
		batches.Damage = fault.Missing.Errorf("the catalog has %d of the journal's %d batches", stored, u.Batches)
	}
	return batches, err
}

func without(batches, others [][]byte) [][]byte {
	if len(batches) == 0 {
		return nil
	}
	known := map[[sha256.Size]byte]bool{}
	for _, other := range others {
		known[sha256.Sum256(other)] = true
	}
	return slices.DeleteFunc(slices.Clone(batches), func(batch []byte) bool { return known[sha256.Sum256(batch)] })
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
