// Package spool takes the journal batches that a server has acknowledged to the blobs, where they outlive a catalog
// that loses them. It works behind the answers, since those set the speed of the Pulumi CLI.
package spool

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/patience"
)

// Where the spool writes.
const (
	Prefix        = "journals/"
	FlushedPrefix = "flushed/"
)

const (
	// FlushEvery leaves most of a second for the put itself.
	FlushEvery = 400 * time.Millisecond
	// mostWaiting is the size at which a batch waits for the blobs after all.
	mostWaiting = 64 << 20
)

// A Spool is one server's.
type Spool struct {
	blobs  blobstore.Store // nil if the store spools nothing
	server uuid.UUID

	// flushing lets a flush know that no earlier one is still under way.
	flushing sync.Mutex

	mutex   sync.Mutex
	waiting map[uuid.UUID][][]byte
	size    int
	folded  []uuid.UUID
}

// New returns a server's spool. With nil for blobs, it does nothing.
func New(blobs blobstore.Store, server uuid.UUID) *Spool {
	return &Spool{blobs: blobs, server: server, waiting: map[uuid.UUID][][]byte{}}
}

// Enabled reports whether the store spools its journals.
func (s *Spool) Enabled() bool { return s.blobs != nil }

// Add takes sealed batches of an update, for the next [Spool.Flush].
func (s *Spool) Add(update uuid.UUID, batches ...[]byte) {
	if !s.Enabled() {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, batch := range batches {
		s.waiting[update] = append(s.waiting[update], batch)
		s.size += len(batch)
	}
}

// MakeRoom flushes a spool that is full.
func (s *Spool) MakeRoom(ctx context.Context) error {
	s.mutex.Lock()
	isFull := s.size >= mostWaiting
	s.mutex.Unlock()
	if !isFull {
		return nil
	}
	return s.Flush(ctx)
}

// Flush puts every batch that was added before it. What fails stays for the next flush.
func (s *Spool) Flush(ctx context.Context) error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	ctx = patience.With(ctx, nil) // Others wait for the lock.
	var puts errgroup.Group
	puts.SetLimit(blobstore.InFlight)
	for update, batches := range s.take() {
		puts.Go(func() error {
			err := s.put(ctx, update, batches)
			if err != nil {
				s.Add(update, batches...)
			}
			return err
		})
	}
	return puts.Wait()
}

func (s *Spool) take() map[uuid.UUID][][]byte {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	taken := s.waiting
	s.waiting = map[uuid.UUID][][]byte{}
	s.size = 0
	return taken
}

// Vouch flushes, and then says that every batch which this server acknowledged before a takeover is in the blobs.
func (s *Spool) Vouch(ctx context.Context, takeover int) error {
	if err := s.Flush(ctx); err != nil {
		return err
	}
	return blobstore.Ensure(ctx, s.blobs, flushedKey(takeover, s.server), nil)
}

// HasVouched reports whether a server has called [Spool.Vouch] for a takeover.
func (s *Spool) HasVouched(ctx context.Context, server uuid.UUID, takeover int) (bool, error) {
	if server == s.server {
		return true, s.Flush(ctx)
	}
	return blobstore.Exists(ctx, s.blobs, flushedKey(takeover, server))
}

func flushedKey(takeover int, server uuid.UUID) string {
	return blobstore.Series(FlushedPrefix).Key(takeover) + "/" + server.String()
}

// Forget gives up the batches of an update whose fold is durable, for the next [Spool.Sweep] to delete.
func (s *Spool) Forget(update uuid.UUID) {
	if !s.Enabled() {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, batch := range s.waiting[update] {
		s.size -= len(batch)
	}
	delete(s.waiting, update)
	s.folded = append(s.folded, update)
}

// Sweep deletes the batches of forgotten updates. What fails is left for a collection.
func (s *Spool) Sweep(ctx context.Context) error {
	s.mutex.Lock()
	folded := s.folded
	s.folded = nil
	s.mutex.Unlock()
	for _, update := range folded {
		keys, err := blobstore.Keys(ctx, s.blobs, prefixOf(update))
		if err != nil {
			return err
		}
		if err := blobstore.DeleteAll(ctx, s.blobs, keys); err != nil {
			return err
		}
	}
	return nil
}
