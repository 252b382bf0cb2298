// Package ledger keeps, among the blobs, a numbered record of every change to a stack's row, keys or versions, and of
// each update's start. With the records and a key, a lost catalog can be rebuilt, and a stale one is noticed.
//
// A record is queued in the transaction of its change, and reaches the blobs before the change is acknowledged.
// Records are numbered across the whole store, so that a catalog which lacks a whole stack is noticed too.
package ledger

import (
	"context"
	"encoding/binary"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/stack"
)

// Where the ledger is kept. A watermark is an empty object which says that all records up to its number were written.
const (
	Records    blobstore.Series = "records/"
	Watermarks blobstore.Series = "heads/"
)

// Ledger is one store's ledger.
type Ledger struct {
	db    *catalog.DB
	blobs blobstore.Store // nil if the blobs are in the catalog's database, and live and die with it
	ring  *encryption.Ring

	stale atomic.Bool
	// seen is the newest number that the catalog has shown. A catalog that shows less has gone back.
	seen       atomic.Int64
	publishing chan struct{}
}

// New returns the ledger of a store. With nil for blobs, it records nothing.
func New(db *catalog.DB, blobs blobstore.Store, ring *encryption.Ring) *Ledger {
	return &Ledger{db: db, blobs: blobs, ring: ring, publishing: make(chan struct{}, 1)}
}

// Enabled reports whether the store keeps a ledger.
func (l *Ledger) Enabled() bool { return l.blobs != nil }

// A Record is one change, and the stack's row and keys after it. Its JSON is stored format.
type Record struct {
	Stack stack.Row               `json:"stack"`
	Keys  []encryption.WrappedKey `json:"keys,omitempty"`
	// Versions are the versions and refused writes that the change added, or took over from records that it retires.
	Versions []SealedVersion `json:"versions,omitempty"`
	// Started is the update that the change started. If no version follows, its journal was lost with the catalog.
	Started *StartedUpdate `json:"started,omitempty"`
	Purged  bool           `json:"purged,omitempty"`
	// Retires lists all of this stack's records that no longer count, and so may be absent.
	Retires []int `json:"retires,omitempty"`
}

// A SealedVersion is a version's metadata, under its stack's key.
type SealedVersion struct {
	ID       uuid.UUID `json:"id"`
	Metadata []byte    `json:"record"`
}

// StartedUpdate says enough of an update for a person to find out what it did.
type StartedUpdate struct {
	ID   uuid.UUID `json:"id"`
	Kind string    `json:"kind"`
	User string    `json:"user"`
	At   time.Time `json:"at"`
}

// Queue numbers a record, for [Ledger.Publish] to put in the blobs. It must come last in its transaction, which from
// here on holds the one row that numbers all records.
func (l *Ledger) Queue(ctx context.Context, tx *catalog.ChangeTx, record Record) error {
	number, _, err := catalog.Value[int](ctx, tx, `UPDATE ledger SET newest = newest + 1 RETURNING newest`)
	if err != nil {
		return err
	}
	sealed, err := pack.JSON(l.ring.StoreKeys(), labelOf(number), record)
	if err != nil {
		return err
	}
	return insert(ctx, tx.Tx, number, record, sealed)
}

func insert(ctx context.Context, tx *catalog.Tx, number int, record Record, sealed []byte) error {
	var version uuid.UUID
	if len(record.Versions) == 1 {
		version = record.Versions[0].ID
	}
	return tx.Exec(ctx, `INSERT INTO stack_records (number, stack_id, version_id, record) VALUES ($1, $2, $3, $4)`,
		number, record.Stack.ID, version, sealed)
}

// labelOf binds a record to its number.
func labelOf(number int) encryption.Label {
	label := encryption.Label{Kind: encryption.KindStackRecord}
	binary.BigEndian.PutUint64(label.ID[8:], uint64(number)) //nolint:gosec // Records count from 1.
	return label
}

func (l *Ledger) open(number int, sealed []byte) (Record, error) {
	return pack.OpenJSON[Record](l.ring.StoreKeys(), labelOf(number), sealed)
}

// An entry is a record as the catalog has it.
type entry struct {
	number    int
	sealed    []byte
	retiredAt time.Time
}

func entries(ctx context.Context, q catalog.Querier, condition string, args ...any) ([]entry, error) {
	return catalog.All(ctx, q, func(e *entry) []any { return []any{&e.number, &e.sealed, &e.retiredAt} },
		`SELECT number, record, retired_at FROM stack_records WHERE record IS NOT NULL AND `+condition, args...)
}

// Of returns a stack's records in order: those that count, and the retired ones that have not been removed yet.
func (l *Ledger) Of(ctx context.Context, q catalog.Querier, stackID uuid.UUID) (counting, retired []Record, _ error) {
	all, err := entries(ctx, q, `stack_id = $1 ORDER BY number`, stackID)
	if err != nil {
		return nil, nil, err
	}
	for _, e := range all {
		record, err := l.open(e.number, e.sealed)
		switch {
		case err != nil:
			return nil, nil, fault.Within(err, "the catalog's copy of %s", Records.Key(e.number))
		case e.retiredAt.IsZero():
			counting = append(counting, record)
		default:
			retired = append(retired, record)
		}
	}
	return counting, retired, nil
}

// Stacks returns every stack that the ledger knows, purged ones too, the one that changed last first.
func Stacks(ctx context.Context, q catalog.Querier) ([]uuid.UUID, error) {
	return catalog.Values[uuid.UUID](ctx, q,
		`SELECT stack_id FROM stack_records GROUP BY stack_id ORDER BY MAX(number) DESC`)
}
