package store

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/ledger"
)

func (s *Store) prepareSchema(ctx context.Context) error {
	if s.options.AsSource && s.Catalog.HasFormat1() {
		s.Catalog.ViewFormat1()
		return nil
	}
	return s.Catalog.Migrate(ctx)
}

// upgradeAndCheck brings a store of format 1 to today's, and fails unless its catalog and its blobs agree. Its first
// look at a Postgres heals that, if need be.
func (s *Store) upgradeAndCheck(ctx context.Context) error {
	at, err := ledger.ReadPosition(ctx, s.Catalog)
	if err != nil {
		return err
	}
	s.Ledger.Inherit(at)
	if at.Format < ledger.Format && at.Recovery == uuid.Nil {
		if err := s.Ledger.AsUpgrade(func() error { return s.upgrade(ctx) }); err != nil {
			return err
		}
	}
	return s.Ledger.CheckWithWatermarks(ctx)
}

// upgrade can be killed at any call, and run by several processes at once. docs/internals/storage-format.md has its
// steps.
func (s *Store) upgrade(ctx context.Context) error {
	if err := s.Ledger.EndFormat1(ctx); err != nil {
		return err
	}
	running, err := journal.Unfolded(ctx, s.Catalog)
	if err != nil {
		return err
	}
	for _, update := range running {
		batches, err := journal.SealedEntries(ctx, s.Catalog, update.ID)
		if err != nil {
			return err
		}
		s.Spool.Add(update.ID, batches...)
		if err := s.Spool.Flush(ctx); err != nil {
			return err
		}
	}
	return s.Ledger.BeginFormat2(ctx)
}
