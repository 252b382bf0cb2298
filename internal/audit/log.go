package audit

import (
	"context"
	"iter"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

// An Actor is who asked, and from where.
type Actor struct {
	User      string `json:"user"`
	Token     string `json:"token,omitempty"` // the token's name
	Address   string `json:"address,omitempty"`
	RequestID string `json:"requestID,omitempty"`
}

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

// Record writes an entry, at the transaction's time.
func Record(ctx context.Context, tx *catalog.Tx, entry Entry) error {
	entry.At, entry.ID = tx.Now, uuid.Must(uuid.NewV7())
	return Copy(ctx, tx, entry)
}

// Copy writes entries of another log as they are, apart from those that are here already.
func Copy(ctx context.Context, tx *catalog.Tx, entries ...Entry) error {
	for _, e := range entries {
		err := tx.Exec(ctx, `
			INSERT INTO audit_entries (at, id, action, user_name, token_name, address, request_id, stack_id, stack_name, detail)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING`,
			e.At, e.ID, e.Action, e.Actor.User, e.Actor.Token, e.Actor.Address, e.Actor.RequestID, e.StackID, e.StackName, e.Detail)
		if err != nil {
			return err
		}
	}
	return nil
}

// RecordChange writes the entry for a change to the transaction's stack.
func RecordChange(ctx context.Context, tx *catalog.StackTx, actor Actor, action Action, detail string) error {
	return Record(ctx, tx.Tx, About(tx.Stack, actor, action, detail))
}

// RecordAlone writes an entry that goes with no change.
func RecordAlone(ctx context.Context, db *catalog.DB, entry Entry) error {
	return db.Write(ctx, func(tx *catalog.Tx) error { return Record(ctx, tx, entry) })
}

// About returns an entry about one stack.
func About(stack catalog.Stack, actor Actor, action Action, detail string) Entry {
	return Entry{Actor: actor, Action: action, StackID: stack.ID, StackName: stack.Name.String(), Detail: detail}
}

// Pages yields the entries from a time on, oldest first.
func Pages(ctx context.Context, q catalog.Querier, from time.Time) iter.Seq2[[]Entry, error] {
	const pageSize = 2000
	fields := func(e *Entry) []any {
		return []any{&e.At, &e.ID, &e.Action, &e.Actor.User, &e.Actor.Token, &e.Actor.Address, &e.Actor.RequestID, &e.StackID, &e.StackName, &e.Detail}
	}
	return func(yield func([]Entry, error) bool) {
		for at, id := from.UnixMicro(), ""; ; {
			page, err := catalog.All(ctx, q, fields, `
				SELECT at, id, action, user_name, token_name, address, request_id, stack_id, stack_name, detail
				FROM audit_entries WHERE (at, id) > ($1, $2) ORDER BY at, id LIMIT $3`, at, id, pageSize)
			if (err == nil && len(page) == 0) || !yield(page, err) || len(page) < pageSize {
				return
			}
			last := page[len(page)-1]
			at, id = last.At.UnixMicro(), last.ID.String()
		}
	}
}

// Since returns all of [Pages].
func Since(ctx context.Context, q catalog.Querier, from time.Time) (all []Entry, _ error) {
	for page, err := range Pages(ctx, q, from) {
		if err != nil {
			return nil, err
		}
		all = append(all, page...)
	}
	return all, nil
}

// StacksWith returns the stacks that an action has been taken on. It reads the whole log.
func StacksWith(ctx context.Context, q catalog.Querier, action Action) ([]uuid.UUID, error) {
	return catalog.Values[uuid.UUID](ctx, q, `SELECT DISTINCT stack_id FROM audit_entries WHERE action = $1 AND stack_id IS NOT NULL`, action)
}
