package states

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// InventoryAt returns what the version with that number holds.
func (r *Reader) InventoryAt(
	ctx context.Context, caller auth.Caller, of lookup.Stack, number int,
) (checkpoint.Inventory, error) {
	version, err := r.Version(ctx, of, number)
	if err != nil {
		return checkpoint.Inventory{}, err
	}
	return r.Inventory(ctx, caller, of, version)
}

// InventoryToJudge is [Reader.InventoryAt] without secrets. A write waits for it, so it takes a Terraform state from
// memory where it can.
func (r *Reader) InventoryToJudge(ctx context.Context, of lookup.Stack, number int) (checkpoint.Inventory, error) {
	version, err := r.Version(ctx, of, number)
	if err != nil {
		return checkpoint.Inventory{}, err
	}
	text, isRecent := r.history.Recent(version)
	if !isRecent || of.Tool != stack.Terraform {
		return r.Inventory(ctx, auth.Caller{}, of, version)
	}
	state, err := tfstate.Parse(text)
	if err != nil {
		return checkpoint.Inventory{}, AsDamage(err)
	}
	return state.Inventory(), nil
}

// Inventory returns what a version holds, under the stack's present name. Secrets can be compared in it as far as
// [Reader.Decrypter] opens them for the caller.
func (r *Reader) Inventory(
	ctx context.Context, caller auth.Caller, of lookup.Stack, version history.Version,
) (checkpoint.Inventory, error) {
	if of.Tool == stack.Terraform {
		state, err := r.Terraform(ctx, of, version)
		if err != nil {
			return checkpoint.Inventory{}, err
		}
		return state.Inventory(), nil
	}
	state, err := read(ctx, r, of, version, pulumistate.ParseStored)
	if err != nil {
		return checkpoint.Inventory{}, err
	}
	decrypt, err := r.Decrypter(ctx, caller, of, version.State)
	if err != nil {
		return checkpoint.Inventory{}, err
	}
	return state.Renamed(HomeOf(version.State.Name), HomeOf(of.Name)).Inventory(decrypt), nil
}

// Decrypter returns what opens a state's secrets, or nil if this store has nothing that does for the caller. The
// values are for comparing, and must not reach anyone who may not decrypt.
func (r *Reader) Decrypter(
	ctx context.Context, caller auth.Caller, of lookup.Stack, content history.Content,
) (pulumistate.Decrypter, error) {
	switch content.SecretsStack {
	case uuid.Nil:
		return nil, nil
	case of.ID:
		return of.Keys.DecryptSecret, nil
	}
	err := r.CheckBorrowedKey(ctx, caller, of.Row, content.SecretsStack)
	if errors.Is(err, fault.Forbidden) || errors.Is(err, fault.Unauthenticated) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	keys, err := r.ring.Keys(ctx, content.SecretsStack)
	if fault.IsDamage(err) { // The keys of a purged stack are missing.
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return keys.DecryptSecret, nil
}

// CheckBorrowedKey refuses a caller who may not decrypt with the key of keeper, where a state's secrets are under
// another stack's key. A writer can name any stack as the keeper, so rights on the state's own stack prove nothing.
func (r *Reader) CheckBorrowedKey(ctx context.Context, caller auth.Caller, row stack.Row, keeper uuid.UUID) error {
	if keeper == uuid.Nil || keeper == row.ID {
		return nil
	}
	keeperRow, err := registry.ByID(ctx, r.db, keeper)
	if errors.Is(err, fault.Gone) { // The key is gone too.
		return nil
	}
	if err != nil {
		return err
	}
	err = caller.Check(audit.Decrypt, keeperRow.Name)
	return fault.Within(err, "the secrets of %s are under another stack's key", row.Name)
}
