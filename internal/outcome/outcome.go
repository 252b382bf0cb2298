// Package outcome owns the table that remembers how the last backups, drills and verifications went.
package outcome

import (
	"context"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
)

// An Outcome is how a backup, a drill or a verify went. Its JSON is stored format, in backups.
type Outcome struct {
	Action audit.Action `json:"action"`
	Passed bool         `json:"passed"`
	At     time.Time    `json:"at"`
	// Detail is not sealed, so it must hold nothing from a state.
	Detail string `json:"detail"`
}

// Save remembers the outcome, unless there is a later one of its kind.
func (o Outcome) Save(ctx context.Context, tx *catalog.ChangeTx) error {
	return tx.Exec(ctx, `
		INSERT INTO outcomes (action, passed, at, detail) VALUES ($1, $2, $3, $4)
		ON CONFLICT (action, passed) DO UPDATE SET at = $3, detail = $4 WHERE outcomes.at <= $3`,
		o.Action, o.Passed, o.At, o.Detail)
}

// Latest returns the last pass and the last failure of each kind, the newest first.
func Latest(ctx context.Context, q catalog.Querier) ([]Outcome, error) {
	return catalog.All(ctx, q, func(o *Outcome) []any { return []any{&o.Action, &o.Passed, &o.At, &o.Detail} },
		`SELECT action, passed, at, detail FROM outcomes ORDER BY at DESC`)
}
