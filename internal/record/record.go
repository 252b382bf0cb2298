// Package record says what a commit did, in a form that can be applied to any catalog. A live commit applies its record
// as it makes it. Healing and recovery apply the same record from the ledger.
package record

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/webhook"
)

// A Record is one commit, or one piece of a snapshot. Its JSON is stored format.
type Record struct {
	// ID is the commit's. It is nil in a snapshot.
	ID    uuid.UUID `json:"id,omitzero"`
	Stack *Stack    `json:"stack,omitempty"`
	Store *Store    `json:"store,omitempty"`

	Audit      []audit.Entry      `json:"audit,omitempty"`
	Deliveries []webhook.Delivery `json:"deliveries,omitempty"`
	// Retired is in snapshots only.
	Retired []history.Garbage `json:"retired,omitempty"`
}

// Known is what a live commit has at hand, and so need not be read or written again.
type Known struct {
	// Was is the stack before the commit. It is nil for a new one.
	Was *Stack
	// Added are the record's versions, opened. Their objects must be live.
	Added []history.Sealed
	// Amended is the record's amended version, opened.
	Amended *history.Sealed
}

// Apply writes the record into a catalog that has all which came before it.
func (r Record) Apply(ctx context.Context, tx *catalog.ChangeTx, known Known) error {
	if r.Stack != nil {
		if err := r.Stack.apply(ctx, tx, known); err != nil {
			return err
		}
	}
	if r.Store != nil {
		if err := r.Store.Apply(ctx, tx); err != nil {
			return err
		}
	}
	if err := audit.Insert(ctx, tx.Tx, r.Audit...); err != nil {
		return err
	}
	return webhook.Queue(ctx, tx, r.Deliveries)
}

// Replay is [Record.Apply] for a record from the ledger, whose objects the catalog may never have heard of.
func (r Record) Replay(ctx context.Context, tx *catalog.ChangeTx, ring encryption.Detached) error {
	if r.Stack == nil {
		return r.Apply(ctx, tx, Known{})
	}
	added, err := r.Stack.open(ring, r.Stack.Versions)
	if err != nil {
		return err
	}
	if err := r.Stack.revive(ctx, tx, added); err != nil {
		return err
	}
	known := Known{Added: added}
	if r.Stack.Amended != nil {
		amended, err := r.Stack.open(ring, []history.SealedVersion{*r.Stack.Amended})
		if err != nil {
			return err
		}
		known.Amended = &amended[0]
	}
	return r.Apply(ctx, tx, known)
}
