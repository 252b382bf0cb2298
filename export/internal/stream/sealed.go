package stream

import (
	"context"
	"iter"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/internal/webhook"
)

// Sealed is a store or a backup, read as it is stored.
type Sealed interface {
	// Stacks lists every stack at one moment, deleted ones too.
	Stacks(ctx context.Context) ([]catalog.Stack, error)
	// Bundle returns a listed stack, under the name that it had in the list.
	Bundle(ctx context.Context, listed catalog.Stack) (Bundle, error)
	// Ring opens the keys of every bundle that has been returned.
	Ring() encryption.Detached
	// Bounds says which names the source leaves to other stores.
	Bounds(ctx context.Context) (catalog.Bounds, error)
	Team(ctx context.Context) (Team, error)
	// Audit yields pages of the log that hold at least its entries from a time on.
	Audit(ctx context.Context, from time.Time) iter.Seq2[[]audit.Entry, error]
}

// Team is what a store holds besides its stacks and its audit log. Its JSON is stored format, in backups.
type Team struct {
	access.Accounts
	Webhooks []webhook.Saved  `json:"webhooks,omitempty"`
	Outcomes []upkeep.Outcome `json:"outcomes,omitempty"`
}

// A Bundle is one stack at one moment. Its JSON is stored format, in backups.
type Bundle struct {
	Stack    catalog.Stack           `json:"stack"`
	Keys     []encryption.WrappedKey `json:"keys"`
	Versions []ledger.SealedVersion  `json:"versions"`
	// Notes are for the report of whatever copies the bundle.
	Notes []string `json:"notes,omitempty"`
	// Read returns one of the versions' objects.
	Read func(ctx context.Context, object uuid.UUID) ([]byte, error) `json:"-"`
}
