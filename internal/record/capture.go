package record

import (
	"context"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/roster"
	"github.com/statekeep/statekeep/internal/webhook"
	"github.com/statekeep/statekeep/locks"
)

// Capture calls take with records that together make all that is recorded of a catalog. q must be a snapshot.
func Capture(ctx context.Context, q catalog.Querier, take func(Record) error) error {
	for _, capture := range []func(context.Context, catalog.Querier, func(Record) error) error{
		captureStore, CaptureStacks, captureRetired, captureAudit,
	} {
		if err := capture(ctx, q, take); err != nil {
			return err
		}
	}
	return nil
}

func captureStore(ctx context.Context, q catalog.Querier, take func(Record) error) error {
	accounts, err := auth.ReadAccounts(ctx, q)
	if err != nil {
		return err
	}
	hooks, err := webhook.All(ctx, q)
	if err != nil {
		return err
	}
	servers, err := roster.Read(ctx, q)
	if err != nil {
		return err
	}
	ownership, err := registry.ReadOwnership(ctx, q)
	if err != nil {
		return err
	}
	transfer, err := registry.ReadTransfer(ctx, q)
	if err != nil {
		return err
	}
	rules, err := registry.StandingRules(ctx, q)
	if err != nil {
		return err
	}
	store := &Store{
		Accounts: auth.Edit{Added: accounts}, Webhooks: webhook.Edit{Saved: hooks}, Roster: servers,
		AddedMoves: ownership.Moves, Doubt: &ownership.Doubt,
		StandingRules: registry.StandingRuleEdit{Saved: rules},
		Tombstones:    registry.TombstoneEdit{Added: ownership.Tombstones},
	}
	if transfer.Origin != "" {
		store.Transfer = &transfer
	}
	return take(Record{Store: store})
}

// CaptureStacks is [Capture] for the stacks alone.
func CaptureStacks(ctx context.Context, q catalog.Querier, take func(Record) error) error {
	rows, err := registry.All(ctx, q)
	if err != nil {
		return err
	}
	for _, row := range rows {
		s := &Stack{Row: row}
		err := q.Run(ctx,
			encryption.ReadingKeys(&s.Keys, catalog.ID(row.ID)),
			locks.Reading(&s.Lock, catalog.ID(row.ID)),
			locks.ReadingBroken(&s.Broken, row.ID),
			history.ReadingSealedVersions(&s.Versions, row.ID),
			journal.ReadingEdits(&s.Updates, row.ID))
		if err != nil {
			return err
		}
		for i, edit := range s.Updates {
			s.Updates[i].DropJournal = edit.Request == nil
		}
		if err := take(Record{Stack: s}); err != nil {
			return err
		}
	}
	return nil
}

func captureRetired(ctx context.Context, q catalog.Querier, take func(Record) error) error {
	retired, err := history.Retired(ctx, q)
	if err != nil {
		return err
	}
	return take(Record{Retired: retired})
}

func captureAudit(ctx context.Context, q catalog.Querier, take func(Record) error) error {
	for page, err := range audit.Pages(ctx, q, audit.Query{OnlyChanges: true}) {
		if err != nil {
			return err
		}
		if err := take(Record{Audit: page}); err != nil {
			return err
		}
	}
	return nil
}
