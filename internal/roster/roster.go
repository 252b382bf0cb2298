// Package roster owns the list of the servers that run on a Postgres catalog, and of the addresses at which they reach
// it. After a failover, the first says whose word is needed, and the second which database may take over.
package roster

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

const (
	// HeartbeatEvery is how often a server says that it still runs.
	HeartbeatEvery = 2 * time.Second
	// LongestSilence is the time after which a server counts as gone, and its absence as an outage.
	LongestSilence = 10 * time.Second
)

// An Edit is what a change does to the roster. Its JSON is stored format.
type Edit struct {
	Entered   []uuid.UUID `json:"entered,omitempty"`
	Left      []uuid.UUID `json:"left,omitempty"`
	Addresses []string    `json:"addresses,omitempty"`
}

// Apply carries out the edit.
func (e Edit) Apply(ctx context.Context, tx *catalog.ChangeTx) error {
	var statements []catalog.Statement
	add := func(text string, args ...any) { statements = append(statements, catalog.NewStatement(text, args...)) }
	for _, server := range e.Entered {
		add(`INSERT INTO servers (id, seen_at) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET seen_at = $2`,
			server, tx.Now)
	}
	for _, server := range e.Left {
		add(`DELETE FROM servers WHERE id = $1`, server)
	}
	for _, address := range e.Addresses {
		add(`INSERT INTO addresses (address) VALUES ($1) ON CONFLICT DO NOTHING`, address)
	}
	return tx.ExecAll(ctx, statements)
}

// Read returns the roster, as the edit that would make it.
func Read(ctx context.Context, q catalog.Querier) (Edit, error) {
	var all Edit
	err := q.Run(ctx,
		catalog.ReadingValues(&all.Entered, catalog.NewStatement(`SELECT id FROM servers ORDER BY id`)),
		catalog.ReadingValues(&all.Addresses, catalog.NewStatement(`SELECT address FROM addresses ORDER BY address`)))
	return all, err
}

// Clear empties the roster, for a recovery. Each server that still runs enters again.
func Clear(ctx context.Context, tx *catalog.ChangeTx) error {
	return tx.ExecAll(ctx, []catalog.Statement{
		catalog.NewStatement(`DELETE FROM servers`), catalog.NewStatement(`DELETE FROM addresses`),
	})
}

// Listed is true if the server in the given parameter is on the roster.
func Listed(parameter string) string {
	return `EXISTS (SELECT 1 FROM servers WHERE servers.id = ` + parameter + `)`
}

// AnyHeardSince reports whether any server has given a heartbeat since a time.
func AnyHeardSince(ctx context.Context, q catalog.Querier, since time.Time) (bool, error) {
	_, found, err := catalog.Value[int](ctx, q, `SELECT 1 FROM servers WHERE seen_at >= $1 LIMIT 1`, since)
	return found, err
}

// Heartbeat says that a server still runs, and reports whether it is on the roster.
func Heartbeat(ctx context.Context, db *catalog.DB, server uuid.UUID) (bool, error) {
	return db.Changed(ctx, `UPDATE servers SET seen_at = $2 WHERE id = $1`, server, catalog.TxTime{})
}

// Expel removes the servers that have been silent for too long. That needs no record: a standby that has the removal
// has all that those servers wrote.
func Expel(ctx context.Context, db *catalog.DB) error {
	return db.Write(ctx, func(tx *catalog.Tx) error {
		return tx.Exec(ctx, `DELETE FROM servers WHERE seen_at < $1`, tx.Now.Add(-LongestSilence))
	})
}

// Report notes that a server has answered an inquiry, and returns the servers that have not.
func Report(ctx context.Context, tx *catalog.ChangeTx, server uuid.UUID, inquiry string) ([]uuid.UUID, error) {
	err := tx.Exec(ctx, `UPDATE servers SET reported = $2, seen_at = $3 WHERE id = $1`, server, inquiry, tx.Now)
	if err != nil {
		return nil, err
	}
	return catalog.Values[uuid.UUID](ctx, tx, `SELECT id FROM servers WHERE reported <> $1`, inquiry)
}
