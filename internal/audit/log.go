package audit

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/stack"
)

// An Actor is who asked, and from where.
type Actor struct {
	User      string `json:"user"`
	Token     string `json:"token,omitempty"` // the token's name
	Address   string `json:"address,omitempty"`
	RequestID string `json:"requestID,omitempty"`
	// Reason is why the user asked, if the user said. It goes at the end of the entry's detail.
	Reason string `json:"-"`
}

// Server is the actor of what a server does by itself.
var Server = Actor{User: "operator:server"}

// Entry is one line of the log. It is not sealed, so Detail must hold nothing from a state or its config. Its JSON is
// stored format, in backups.
type Entry struct {
	At        time.Time `json:"at"`
	ID        uuid.UUID `json:"id"`
	Actor     Actor     `json:"actor"`
	Action    Action    `json:"action"`
	StackID   uuid.UUID `json:"stackID,omitzero"`
	StackName string    `json:"stackName,omitempty"`
	Detail    string    `json:"detail,omitempty"`
}

// columns are in the table's order. An insert names none, so that it also fits a catalog of format 1.
const columns = `at, id, action, user_name, token_name, client_address, request_id, stack_id, stack_name, detail`

// Write adds an entry, at the transaction's time.
func Write(ctx context.Context, tx *catalog.Tx, entry Entry) error {
	return Insert(ctx, tx, entry.MadeAt(tx.Now))
}

// MadeAt returns a new entry as it is stored, with its ID and time.
func (e Entry) MadeAt(now time.Time) Entry {
	e.At = now
	e.ID = uuid.Must(uuid.NewV7())
	if reason := e.Actor.Reason; reason != "" {
		e.Detail = strings.TrimPrefix(e.Detail+"; reason: "+reason, "; ")
	}
	e.Actor.User = Storable(e.Actor.User)
	e.Detail = Storable(e.Detail)
	return e
}

// Storable bounds a text that came from outside, and replaces what Postgres would refuse.
func Storable(text string) string {
	return fmt.Sprintf("%.2000s", strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD"))
}

// Copy writes entries of another log as they are, apart from those that are here already.
func Copy(ctx context.Context, db *catalog.DB, entries []Entry) error {
	return db.Write(ctx, func(tx *catalog.Tx) error { return Insert(ctx, tx, entries...) })
}

// Insert is [Copy] inside a transaction.
func Insert(ctx context.Context, tx *catalog.Tx, entries ...Entry) error {
	for _, e := range entries {
		err := tx.Exec(ctx, `
			INSERT INTO audit_entries
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING`,
			e.At, e.ID, e.Action, e.Actor.User, e.Actor.Token, e.Actor.Address, e.Actor.RequestID,
			e.StackID, e.StackName, e.Detail)
		if err != nil {
			return err
		}
	}
	return nil
}

// WriteAlone adds an entry that goes with no change.
func WriteAlone(ctx context.Context, db *catalog.DB, entry Entry) error {
	return db.WriteShort(ctx, func(tx *catalog.Tx) error { return Write(ctx, tx, entry) })
}

// About returns an entry about one stack.
func About(row stack.Row, actor Actor, action Action, detail string) Entry {
	return Entry{Actor: actor, Action: action, StackID: row.ID, StackName: row.Name.String(), Detail: detail}
}
