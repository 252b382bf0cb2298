package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/record"
)

const (
	partSize = 4 << 20
	// A snapshot is due after this many segments, or after one for each so many items of the last snapshot. That
	// bounds both what a recovery reads, and what all snapshots take together.
	leastSegments   = 1000
	itemsPerSegment = 8
)

// A Snapshot is the manifest of the catalog as it was at one moment. Its JSON is stored format.
type Snapshot struct {
	Index int       `json:"index"`
	At    time.Time `json:"at"`
	// Position is the newest segment at that moment. Includes are the commits that it has, and that come in later ones.
	Position int         `json:"position"`
	Includes []uuid.UUID `json:"includes,omitempty"`
	Takeover int         `json:"takeover,omitempty"`
	Parts    []uuid.UUID `json:"parts"`
	// Items counts its stacks, versions and audit entries.
	Items int `json:"items"`
	// Base is set if it has something that no earlier segment or snapshot says.
	Base bool `json:"base,omitempty"`
}

func (s Snapshot) keyOf(part uuid.UUID) string { return Parts.Key(s.Position) + "/" + part.String() }

func positionOfPart(key string) (int, bool) {
	position, err := strconv.Atoi(path.Base(path.Dir(key)))
	part, _ := uuid.Parse(path.Base(key))
	return position, err == nil && Snapshot{Position: position}.keyOf(part) == key
}

func partLabel(part uuid.UUID) encryption.Label {
	return encryption.Label{Kind: encryption.KindSnapshotPart, ID: part}
}

func (s Snapshot) save(ctx context.Context, tx *catalog.Tx) error {
	return tx.ExecAll(ctx, []catalog.Statement{
		catalog.NewStatement(`INSERT INTO snapshots (number, manifest) VALUES ($1, $2)`, s.Index, catalog.JSON(&s)),
		catalog.NewStatement(`UPDATE log SET snapshots = $1 WHERE snapshots < $1`, s.Index),
	})
}

// snapshotsIn returns the snapshots that no collection has removed, the oldest first.
func snapshotsIn(ctx context.Context, q catalog.Querier) ([]Snapshot, error) {
	return catalog.All(ctx, q, func(s *Snapshot) []any { return []any{catalog.JSON(s)} },
		`SELECT manifest FROM snapshots ORDER BY number`)
}

// SnapshotIfDue takes a snapshot once enough segments have followed the last. Of several servers, the one that put the
// newest segment does.
func (l *Ledger) SnapshotIfDue(ctx context.Context) error {
	at := l.checker.lastSeen()
	if !l.Enabled() || at.Published < leastSegments || int(l.publisher.lastPut.Load()) < at.Published {
		return nil
	}
	snapshots, err := snapshotsIn(ctx, l.spare)
	if err != nil {
		return err
	}
	var last Snapshot
	if len(snapshots) > 0 {
		last = snapshots[len(snapshots)-1]
	}
	if at.Published-last.Position < max(leastSegments, last.Items/itemsPerSegment) {
		return nil
	}
	return l.TakeSnapshot(ctx)
}

// TakeSnapshot writes all that is recorded of the catalog to the blobs. No commit waits for it.
func (l *Ledger) TakeSnapshot(ctx context.Context) error { return l.takeSnapshot(ctx, false) }

// TakeBaseSnapshot is [Ledger.TakeSnapshot] for a catalog that has something which the ledger lacks.
func (l *Ledger) TakeBaseSnapshot(ctx context.Context) error { return l.takeSnapshot(ctx, true) }

func (l *Ledger) takeSnapshot(ctx context.Context, isBase bool) error {
	if !l.Enabled() {
		return nil
	}
	if err := l.Check(ctx); err != nil {
		return err
	}
	snapshot, err := catalog.InSnapshot(ctx, l.main, func(q catalog.Querier) (Snapshot, error) {
		return l.putParts(ctx, q)
	})
	if err != nil {
		return err
	}
	snapshot.Base = isBase
	if err := l.announce(ctx, snapshot); err != nil {
		return err
	}
	return l.putManifests(ctx)
}

func (l *Ledger) putParts(ctx context.Context, q catalog.Querier) (Snapshot, error) {
	at, err := ReadPosition(ctx, q)
	if err != nil {
		return Snapshot{}, err
	}
	includes, err := catalog.Values[uuid.UUID](ctx, q, `SELECT id FROM commits WHERE segment = $1`, uncut)
	if err != nil {
		return Snapshot{}, err
	}
	w := partWriter{ledger: l, snapshot: Snapshot{Position: at.Newest, Includes: includes, Takeover: at.Takeover}}
	if err := record.Capture(ctx, q, func(r record.Record) error { return w.add(ctx, r) }); err != nil {
		return Snapshot{}, err
	}
	if err := w.flush(ctx); err != nil {
		return Snapshot{}, err
	}
	return w.snapshot, nil
}

// A partWriter gathers records into parts.
type partWriter struct {
	ledger   *Ledger
	snapshot Snapshot
	records  [][]byte
	size     int
}

func (w *partWriter) add(ctx context.Context, r record.Record) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	w.records = append(w.records, text)
	w.size += len(text)
	w.snapshot.Items += len(r.Audit)
	if r.Stack != nil {
		w.snapshot.Items += 1 + len(r.Stack.Versions)
	}
	if w.size < partSize {
		return nil
	}
	return w.flush(ctx)
}

func (w *partWriter) flush(ctx context.Context) error {
	if len(w.records) == 0 {
		return nil
	}
	part := uuid.New()
	list := slices.Concat([]byte("["), bytes.Join(w.records, []byte(",")), []byte("]"))
	w.records = nil
	w.size = 0
	w.snapshot.Parts = append(w.snapshot.Parts, part)
	sealed := pack.Column(w.ledger.ring.StoreKeys(), partLabel(part), list)
	return blobstore.Ensure(ctx, w.ledger.Blobs, w.snapshot.keyOf(part), sealed)
}

// announce numbers a snapshot, and sends its manifest through the ledger. Once that is durable, so is all that the
// snapshot includes.
func (l *Ledger) announce(ctx context.Context, snapshot Snapshot) error {
	var view View
	err := l.spare.Write(ctx, func(tx *catalog.Tx) error {
		if err := tx.Run(ctx, l.LockingPosition(&view.Position)); err != nil {
			return err
		}
		if view.Takeover != snapshot.Takeover {
			return ErrTakenOver
		}
		earlier, err := snapshotsIn(ctx, tx)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(earlier, func(other Snapshot) bool { return other.Position > snapshot.Position }) {
			return nil // A later snapshot was faster.
		}
		snapshot.Index = view.Snapshots + 1
		snapshot.At = tx.Now
		entry := Entry{Record: record.Record{ID: uuid.New()}, Snapshot: &snapshot}
		view = view.Only(entry.ID)
		if err := snapshot.save(ctx, tx); err != nil {
			return err
		}
		return l.Queue(ctx, tx, entry)
	})
	if err != nil {
		return err
	}
	return l.Await(ctx, view)
}

// putManifests puts the newest manifests that the blobs lack, also those that a process which died has left out. They
// go in order, since a stale catalog looks only for the one after its own.
func (l *Ledger) putManifests(ctx context.Context) error {
	takeover := l.spare.Takeover()
	snapshots, err := snapshotsIn(ctx, l.spare)
	if err != nil {
		return err
	}
	if err := l.Flush(ctx); err != nil {
		return err
	}
	if err := l.ConfirmAt(ctx, takeover); err != nil {
		return err
	}
	present := len(snapshots)
	for ; present > 0; present-- {
		exists, err := blobstore.Exists(ctx, l.Blobs, Manifests.Key(snapshots[present-1].Index))
		if err != nil {
			return err
		}
		if exists {
			break
		}
	}
	for _, snapshot := range snapshots[present:] {
		sealed, err := pack.JSON(l.ring.StoreKeys(), numbered(encryption.KindManifest, snapshot.Index), snapshot)
		if err != nil {
			return err
		}
		if err := blobstore.Ensure(ctx, l.Blobs, Manifests.Key(snapshot.Index), sealed); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) openManifest(index int, sealed []byte) (Snapshot, error) {
	return open[Snapshot](l, Manifests.Key(index), numbered(encryption.KindManifest, index), sealed)
}

// A Damage is a blob of the ledger that is missing or does not open.
type Damage struct {
	Key string
	Err error
}

// readParts calls take with each record of a snapshot, and returns the parts that are damaged.
func (l *Ledger) readParts(ctx context.Context, snapshot Snapshot, take func(record.Record) error) ([]Damage, error) {
	const together = 4
	var damaged []Damage
	for parts := range slices.Chunk(snapshot.Parts, together) {
		keys := make([]string, len(parts))
		for i, part := range parts {
			keys[i] = snapshot.keyOf(part)
		}
		contents, err := blobstore.ReadAll(ctx, l.Blobs, keys)
		if err != nil {
			return nil, err
		}
		for i, sealed := range contents {
			records, err := open[[]record.Record](l, keys[i], partLabel(parts[i]), sealed)
			if err != nil {
				damaged = append(damaged, Damage{keys[i], err})
			}
			for _, r := range records {
				if err := take(r); err != nil {
					return nil, err
				}
			}
		}
	}
	return damaged, nil
}
