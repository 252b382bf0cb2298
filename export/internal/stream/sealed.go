package stream

import (
	"context"
	"iter"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/webhook"
)

// Sealed is a store or a backup, read as it is stored.
type Sealed interface {
	// Stacks lists every stack at one moment, deleted ones too.
	Stacks(ctx context.Context) ([]stack.Row, error)
	// Bundle returns a listed stack, under the name that it had in the list.
	Bundle(ctx context.Context, listed stack.Row) (Bundle, error)
	// Ring opens the keys of every bundle that has been returned.
	Ring() encryption.Detached
	// Ownership says which names the source leaves to other stores.
	Ownership(ctx context.Context) (registry.Ownership, error)
	Team(ctx context.Context) (Team, error)
	// Audit yields pages of the log that hold at least its entries from a time on.
	Audit(ctx context.Context, from time.Time) iter.Seq2[[]audit.Entry, error]
}

// Team is what a store holds besides its stacks and its audit log. Its JSON is stored format, in backups.
type Team struct {
	auth.Accounts
	Webhooks      []webhook.Saved     `json:"webhooks,omitempty"`
	Outcomes      []outcome.Outcome   `json:"outcomes,omitempty"`
	StandingRules stack.StandingRules `json:"standingRules,omitempty"`
}

// A Bundle is one stack at one moment. Its JSON is stored format, in backups.
type Bundle struct {
	Stack    stack.Row               `json:"stack"`
	Keys     []encryption.WrappedKey `json:"keys"`
	Versions []history.SealedVersion `json:"versions"`
	// Notes are for the report of whatever copies the bundle.
	Notes []string `json:"notes,omitempty"`
	// Read returns one of the versions' objects.
	Read func(ctx context.Context, object uuid.UUID) ([]byte, error) `json:"-"`
}
