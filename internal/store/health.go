package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/registry"
)

// Probe proves that the blobs take, return, list and delete an object.
func (s *Store) Probe(ctx context.Context) error {
	key := blobstore.ProbePrefix + uuid.NewString()
	if err := s.Blobs.Put(ctx, key, strings.NewReader(key)); err != nil {
		return fmt.Errorf("cannot write to the blobs (%s): %w", s.Location, err)
	}
	unreadable := s.readProbe(ctx, key)
	undeletable := s.Blobs.Delete(ctx, key)
	if err := errors.Join(unreadable, undeletable); err != nil {
		return fmt.Errorf("the blobs do not work as Statekeep needs (%s): %w", s.Location, err)
	}
	return journal.LoseAllIfBroken(ctx, s.Catalog)
}

func (s *Store) readProbe(ctx context.Context, key string) error {
	content, err := blobstore.Read(ctx, s.Blobs, key)
	if err != nil {
		return err
	}
	if string(content) != key {
		return errors.New("an object came back changed")
	}
	for _, err := range s.Blobs.List(ctx, key) {
		return err
	}
	return errors.New("an object that was just written is not listed")
}

// Ready fails unless the catalog and the blobs answer and agree, and the root key is at hand. It does not ask a key
// service: one that is down does not stop a running server.
func (s *Store) Ready(ctx context.Context) error {
	if err := s.Catalog.Spare().CheckSchema(ctx); err != nil {
		return err
	}
	if err := s.Ring.Refresh(ctx); err != nil {
		return err
	}
	if _, err := readMarker(ctx, s.Blobs); err != nil {
		return err
	}
	if err := s.checkLedger(ctx); err != nil {
		return err
	}
	return registry.CheckTransferred(ctx, s.Catalog.Spare(), "")
}

func (s *Store) checkLedger(ctx context.Context) error {
	if s.Catalog.HasFormat1View() && !s.Location.blobsInDatabase() {
		return ledger.CheckFormat1(ctx, s.Catalog, s.Blobs)
	}
	if err := s.Ledger.Confirm(ctx); err != nil {
		return err
	}
	return s.Ledger.Check(ctx)
}

// Tend is what a server does every few seconds. It follows a rotation while the key service is up, publishes records
// that another server left behind, notices a stale or upgraded catalog, and keeps the key service's login alive.
func (s *Store) Tend(ctx context.Context) error {
	var unrenewed error
	if renewer, expires := s.provider.(encryption.Renewer); expires {
		unrenewed = renewer.Renew(ctx, time.Now())
	}
	if err := s.Catalog.CheckSchema(ctx); err != nil {
		return errors.Join(err, unrenewed)
	}
	// Neither failure is a reason to skip the other chore.
	unrefreshed := s.Ring.Refresh(ctx)
	untended := s.Ledger.Tend(ctx)
	return errors.Join(unrefreshed, untended, unrenewed)
}

// Notify reports the locks that are overdue, and delivers what webhooks are owed. A stale catalog sends nothing: it
// may be a copy of one that is in use.
func (s *Store) Notify(ctx context.Context) error {
	if err := s.Ledger.CheckIfStale(ctx); err != nil {
		return err
	}
	unreported := s.Upkeep.ReportOverdueLocks(ctx, s.Inspect.LockOverdue())
	undelivered := s.Webhooks.Deliver(ctx)
	return errors.Join(unreported, undelivered)
}
