package webhook

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

// An Edit is what a change does to the hooks. Its JSON is stored format.
type Edit struct {
	// Saved hooks are added, or paused or resumed if they exist. A new one must come from [Service.Seal].
	Saved []Hook `json:"saved,omitempty"`
	// Removed hooks go with what they have yet to get.
	Removed []uuid.UUID `json:"removed,omitempty"`
}

// Apply carries out the edit.
func (e Edit) Apply(ctx context.Context, tx *catalog.ChangeTx) error {
	var statements []catalog.Statement
	add := func(text string, args ...any) { statements = append(statements, catalog.NewStatement(text, args...)) }
	for _, h := range e.Saved {
		add(`DELETE FROM webhooks WHERE name = $1 AND id <> $2`, h.Name, h.ID) // The ledger may have lost its removal.
		add(`INSERT INTO webhooks (`+hookColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
			ON CONFLICT (id) DO UPDATE SET paused = $6, rests_until = NULL`,
			h.ID, h.Name, h.Pattern, catalog.JSON(&h.Events), h.Sealed, h.Paused, h.CreatedBy, h.CreatedAt,
			h.DeliveredAt, h.LastError)
	}
	for _, id := range e.Removed {
		add(`DELETE FROM webhooks WHERE id = $1`, id)
		add(`DELETE FROM webhook_deliveries WHERE webhook_id = $1`, id)
	}
	return tx.ExecAll(ctx, statements)
}

// Queue stores deliveries.
func Queue(ctx context.Context, tx *catalog.ChangeTx, deliveries []Delivery) error {
	for _, d := range deliveries {
		err := tx.Exec(ctx, `
			INSERT INTO webhook_deliveries (id, webhook_id, body, attempts, created_at, due_at)
			VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
			d.ID, d.Hook, d.Body, d.Attempts, d.CreatedAt, d.DueAt)
		if err != nil {
			return err
		}
	}
	return nil
}

// Clear removes all hooks, so that a recovery can put back the recorded ones. Their deliveries stay.
func Clear(ctx context.Context, tx *catalog.ChangeTx) error {
	return tx.Exec(ctx, `DELETE FROM webhooks`)
}
