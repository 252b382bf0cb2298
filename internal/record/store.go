package record

import (
	"context"
	"slices"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/roster"
	"github.com/statekeep/statekeep/internal/webhook"
)

// A Store is what a commit did to that which belongs to no stack. Its JSON is stored format.
type Store struct {
	Accounts auth.Edit    `json:"accounts,omitzero"`
	Webhooks webhook.Edit `json:"webhooks,omitzero"`
	Roster   roster.Edit  `json:"roster,omitzero"`

	StandingRules registry.StandingRuleEdit `json:"standingRules,omitzero"`
	Tombstones    registry.TombstoneEdit    `json:"tombstones,omitzero"`

	AddedMoves   []registry.Move    `json:"addedMoves,omitempty"`
	RemovedMoves []registry.Move    `json:"removedMoves,omitempty"`
	Transfer     *registry.Transfer `json:"transfer,omitempty"`
	// Doubt, unless nil, replaces the store's doubt about names.
	Doubt *registry.Doubt `json:"doubt,omitempty"`
}

// Removals returns the edits that take access away or silence a webhook.
func (s *Store) Removals() *Store {
	isActive := func(hook webhook.Hook) bool { return !hook.Paused }
	return &Store{
		Accounts: auth.Edit{
			ChangedTokens: s.Accounts.Revoked(), ClearedSubjects: s.Accounts.ClearedSubjects,
			RemovedGrants: s.Accounts.RemovedGrants, RemovedRules: s.Accounts.RemovedRules,
		},
		Webhooks: webhook.Edit{
			Saved: slices.DeleteFunc(slices.Clone(s.Webhooks.Saved), isActive), Removed: s.Webhooks.Removed,
		},
	}
}

// Apply carries out the edits.
func (s *Store) Apply(ctx context.Context, tx *catalog.ChangeTx) error {
	steps := []func(context.Context, *catalog.ChangeTx) error{
		s.Accounts.Apply, s.Webhooks.Apply, s.Roster.Apply, s.StandingRules.Apply, s.Tombstones.Apply, s.applyMarks,
	}
	for _, step := range steps {
		if err := step(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) applyMarks(ctx context.Context, tx *catalog.ChangeTx) error {
	for _, move := range s.RemovedMoves {
		if err := registry.RemoveMove(ctx, tx, move); err != nil {
			return err
		}
	}
	for _, move := range s.AddedMoves {
		if err := registry.AddMove(ctx, tx, move); err != nil {
			return err
		}
	}
	if s.Transfer != nil {
		if err := registry.SaveTransfer(ctx, tx, *s.Transfer); err != nil {
			return err
		}
	}
	if s.Doubt == nil {
		return nil
	}
	return registry.SaveDoubt(ctx, tx, *s.Doubt)
}
