// Package ledger keeps the record of every commit among the blobs. With the ledger and a key, a lost catalog can be
// rebuilt, one that a failover has set back is healed, and a stale one is noticed.
//
// The catalog orders and the blobs remember. A commit queues its record in its own transaction. Whoever waits for one
// cuts all queued records into the next segment, and puts that create-only. docs/internals/storage-format.md has the
// steps.
//
// What a caller learns from each method, if that succeeds:
//
//	Flush                   All commits that the catalog has now are in the blobs. After a read, use FlushAt.
//	Await, FlushAt          The commits that were read are in the blobs, and no failover can undo them.
//	Confirm, ConfirmAt      No other catalog has taken over, so this one is no old primary.
//	CheckIfStale            Nothing that this process has seen shows the catalog to be stale.
//	CheckCurrent            Both Confirm and CheckIfStale hold.
//	Check                   The blobs were asked, and agree with the catalog.
//	CheckBeforeWriting      Check holds, or else the create-only put will refuse the commit's segment.
//
// Journal batches have no record, so none of this covers them. In a store without a ledger, each succeeds at once.
package ledger

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
)

// Where the ledger is kept.
const (
	Segments   blobstore.Series = "log/"
	Watermarks blobstore.Series = "watermarks/"
	Manifests  blobstore.Series = "snapshots/"
	Takeovers  blobstore.Series = "takeovers/"
	// Parts starts the key of each part of a snapshot, and the snapshot's position follows.
	Parts blobstore.Series = "parts/"
)

// Format is the layout of the blobs that this program writes.
const Format = 2

// Options say how a store's ledger works.
type Options struct {
	// Blobs is nil if the blobs are in the catalog's database, and live and die with it. There is no ledger then.
	Blobs blobstore.Store
	// CheckEachCommit is for blobs that could take a segment which they should refuse: a folder, which can be
	// unmounted, and a bucket without a create-only put.
	CheckEachCommit bool
	// FenceTime is how long a server trusts a probe that found no takeover.
	FenceTime time.Duration
	// MarkFormat makes the blobs say that they have [Format].
	MarkFormat func(context.Context) error
}

// Ledger is one process's hold on a store's ledger.
type Ledger struct {
	Options
	// spare has connections that requests cannot use up, since every commit waits for the ledger. main is for
	// snapshots, which take long.
	spare, main *catalog.DB
	ring        *encryption.Ring
	// Server tells this process from the others on the store.
	Server uuid.UUID

	checker   checker
	fence     fence
	publisher publisher
	witness   witness
}

// New returns the ledger of a store. The caller must close it.
func New(db *catalog.DB, ring *encryption.Ring, options Options) *Ledger {
	l := &Ledger{Options: options, spare: db.Spare(), main: db, ring: ring, Server: uuid.New()}
	l.publisher.life, l.publisher.end = context.WithCancel(context.Background())
	return l
}

// Enabled reports whether the store keeps a ledger.
func (l *Ledger) Enabled() bool { return l.Blobs != nil }

// Close stops publishing, and leaves a watermark for what this process has published.
func (l *Ledger) Close() error {
	const patience = 5 * time.Second
	l.publisher.end()
	l.publisher.running.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_ = l.PutWatermark(ctx) // The segments are durable without one.
	return nil
}

// Tend checks the ledger, publishes what another server left behind, and removes old receipts.
func (l *Ledger) Tend(ctx context.Context) error {
	if err := l.Check(ctx); err != nil {
		return err
	}
	if err := l.Flush(ctx); err != nil {
		return err
	}
	if err := l.PutWatermark(ctx); err != nil {
		return err
	}
	return l.prune(ctx)
}

// Owns reports whether a key in the blobs is the ledger's.
func Owns(key string) bool {
	_, isPart := positionOfPart(key)
	isMember := func(series blobstore.Series) bool {
		_, isMember := series.Number(key)
		return isMember
	}
	return isPart || slices.ContainsFunc(
		[]blobstore.Series{Segments, Watermarks, Manifests, Takeovers, Format1Records, format1Watermarks}, isMember)
}

// numbered binds a sealed object to its number.
func numbered(kind encryption.Kind, number int) encryption.Label {
	label := encryption.Label{Kind: kind}
	binary.BigEndian.PutUint64(label.ID[8:], uint64(number)) //nolint:gosec // Numbers count from 1.
	return label
}

// open reads the JSON of a blob, whose content is nil if it is missing.
func open[T any](l *Ledger, key string, label encryption.Label, sealed []byte) (T, error) {
	if sealed == nil {
		var none T
		return none, blobstore.Missing(key)
	}
	value, err := pack.OpenJSON[T](l.ring.Detached().StoreKeys(), label, sealed)
	return value, fault.Within(err, "%s", key)
}
