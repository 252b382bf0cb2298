package ledger

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/record"
)

// A Recovery is one attempt to bring the catalog up to date. Only the latest can finish.
type Recovery struct {
	// From is where the catalog stood.
	From   Position
	id     uuid.UUID
	ledger *Ledger
}

var errOtherRecovery = fault.Conflict.Errorf("another `statekeep recover` has started on this catalog, and takes over")

// AwaitRecovery makes an empty catalog serve nothing until it has been recovered.
func AwaitRecovery(ctx context.Context, tx *catalog.ChangeTx) error {
	return tx.Exec(ctx, `UPDATE log SET recovery = $1, lost = TRUE`, uuid.New())
}

// BeginRecovery makes the catalog serve nothing until [Recovery.Finish], so that a recovery which is interrupted can
// start again. tx must keep all other commits out.
func (l *Ledger) BeginRecovery(ctx context.Context, tx *catalog.ChangeTx) (Recovery, error) {
	r := Recovery{id: uuid.New(), ledger: l}
	if err := tx.Run(ctx, l.LockingPosition(&r.From)); err != nil {
		return r, err
	}
	return r, tx.Exec(ctx, `UPDATE log SET recovery = $1`, r.id)
}

// CheckLatest fails if another recovery has started since, and otherwise keeps one from starting until tx ends.
func (r Recovery) CheckLatest(ctx context.Context, tx *catalog.Tx) error {
	var at Position
	if err := tx.Run(ctx, r.ledger.LockingPosition(&at)); err != nil {
		return err
	}
	if at.Recovery != r.id {
		return errOtherRecovery
	}
	return nil
}

// TakeOver stops every other catalog on these blobs, reads what they wrote last, and ends the reading with a takeover.
func (r Recovery) TakeOver(ctx context.Context, reading *Reading) error {
	l := r.ledger
	if err := reading.fenceFormat1(ctx); err != nil {
		return err
	}
	earlier, err := Takeovers.List(ctx, l.Blobs)
	if err != nil {
		return err
	}
	fenced := slices.Max(append(earlier, 0))
	takeover := Takeover{Number: max(fenced, reading.takeover, r.From.Takeover) + 1}
	// Only a server on Postgres goes by the fence, and each has left an address.
	hasAddress := func(edit *record.Store) bool { return len(edit.Roster.Addresses) > 0 }
	if err := l.Fence(ctx, fenced, takeover.Number, slices.ContainsFunc(reading.Image.Store, hasAddress)); err != nil {
		return err
	}
	for reading.takeover < takeover.Number {
		if err := l.putTakeover(ctx, reading.Newest+1, takeover); err != nil {
			return err
		}
		segments, err := l.readToEnd(ctx, reading.Newest)
		if err != nil {
			return err
		}
		for _, segment := range segments {
			reading.add(segment)
		}
		if last := segments[len(segments)-1].Takeover; reading.takeover >= takeover.Number && !takeover.is(last) {
			return fault.Conflict.Errorf("another catalog has just taken over these blobs: stop it, and run this again")
		}
	}
	return nil
}

func (t Takeover) is(other *Takeover) bool { return other != nil && *other == t }

// Takeover returns the number of the newest takeover that has been read.
func (r *Reading) Takeover() int { return r.takeover }

// Unpublished returns the catalog's changes of the store that the reading lacks.
func (r Recovery) Unpublished(ctx context.Context, q catalog.Querier, reading *Reading) ([]*record.Store, error) {
	var entries []Entry
	sealed, _, err := catalog.Value[[]byte](ctx, q, `SELECT segment FROM log`)
	if err != nil {
		return nil, err
	}
	if sealed != nil {
		segment, _ := r.ledger.openSegment(r.From.Newest, sealed) // Damage to the catalog must not stop its recovery.
		entries = segment.Entries
	}
	texts, err := catalog.Values[[]byte](ctx, q, `SELECT record FROM commits WHERE record IS NOT NULL ORDER BY place`)
	if err != nil {
		return nil, err
	}
	for _, text := range texts {
		var entry Entry
		if json.Unmarshal(text, &entry) == nil {
			entries = append(entries, entry)
		}
	}
	var changes []*record.Store
	for _, entry := range entries {
		if entry.Store != nil && !reading.has(entry) {
			changes = append(changes, entry.Store)
		}
	}
	return changes, nil
}

// has reports whether the reading has the change that an entry records. A snapshot keeps no commit's ID, but it keeps
// the audit entries.
func (r *Reading) has(entry Entry) bool {
	if _, isRecent := r.recent[entry.ID]; isRecent {
		return true
	}
	isItsOwn := func(read audit.Entry) bool { return read.ID == entry.Audit[0].ID }
	return len(entry.Audit) > 0 && slices.ContainsFunc(r.Image.Audit, isItsOwn)
}

// MoveCatalog puts the catalog at the end of a reading, whose image tx has just written.
func (r Recovery) MoveCatalog(ctx context.Context, tx *catalog.ChangeTx, reading *Reading) error {
	statements := []catalog.Statement{
		// The image has replaced what these commits did.
		catalog.NewStatement(`DELETE FROM commits WHERE segment > (SELECT published FROM log)`),
		catalog.NewStatement(`DELETE FROM snapshots`),
		catalog.NewStatement(`UPDATE log SET snapshots = $1`, reading.newestIndex),
	}
	for _, lost := range reading.Lost {
		statements = append(statements,
			catalog.NewStatement(`INSERT INTO lost_segments (blob_key) VALUES ($1) ON CONFLICT DO NOTHING`, lost.Key))
	}
	if err := tx.ExecAll(ctx, statements); err != nil {
		return err
	}
	for commit, segment := range reading.recent {
		if segment <= r.From.Published {
			continue
		}
		if err := saveReceipt(ctx, tx, commit, segment); err != nil {
			return err
		}
	}
	for _, snapshot := range reading.snapshots {
		if err := snapshot.save(ctx, tx.Tx); err != nil {
			return err
		}
	}
	return moveTo(ctx, tx, reading.Newest, reading.takeover)
}

// Finish writes what the recovery has made of the catalog to the blobs, and lets the catalog serve.
func (r Recovery) Finish(ctx context.Context) error {
	l := r.ledger
	unlock := l.checker.lock()
	l.checker.recovery = r.id
	l.checker.seen = Position{}
	unlock()
	if err := l.TakeBaseSnapshot(ctx); err != nil {
		return err
	}
	return l.spare.Write(ctx, func(tx *catalog.Tx) error {
		if err := r.CheckLatest(ctx, tx); err != nil {
			return err
		}
		if err := l.leaveFormat1(ctx, tx); err != nil {
			return err
		}
		return tx.Exec(ctx, `UPDATE log SET recovery = NULL, lost = FALSE`)
	})
}

// Returned has the records that an earlier recovery went on without, and that are back in the blobs.
type Returned struct {
	Image record.Image
	keys  []string
}

// Any reports whether any record is back.
func (r *Returned) Any() bool { return len(r.keys) > 0 }

// ReadReturned looks for the records that an earlier recovery went on without.
func (l *Ledger) ReadReturned(ctx context.Context) (*Returned, error) {
	keys, err := catalog.Values[string](ctx, l.spare, `SELECT blob_key FROM lost_segments ORDER BY blob_key`)
	if err != nil {
		return nil, err
	}
	contents, err := blobstore.ReadAll(ctx, l.Blobs, keys)
	if err != nil {
		return nil, err
	}
	returned := &Returned{}
	for i, key := range keys {
		records := l.recordsIn(key, contents[i])
		for _, r := range records {
			_ = returned.Image.Add(r)
		}
		if len(records) > 0 {
			returned.keys = append(returned.keys, key)
		}
	}
	return returned, nil
}

// recordsIn returns the records in a segment or a record of format 1. A damaged one has none.
func (l *Ledger) recordsIn(key string, sealed []byte) (records []record.Record) {
	if number, isSegment := Segments.Number(key); isSegment {
		segment, _ := l.openSegment(number, sealed)
		for _, entry := range segment.Entries {
			records = append(records, entry.Record)
		}
		return records
	}
	number, _ := Format1Records.Number(key)
	if old, err := l.openFormat1(number, sealed); err == nil {
		records = append(records, old.converted())
	}
	return records
}

// Forget stops looking for the records, once tx has written them.
func (r *Returned) Forget(ctx context.Context, tx *catalog.ChangeTx) error {
	for _, key := range r.keys {
		if err := tx.Exec(ctx, `DELETE FROM lost_segments WHERE blob_key = $1`, key); err != nil {
			return err
		}
	}
	return nil
}
