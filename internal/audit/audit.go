// Package audit records who did what. An entry is written in the transaction of the change that it describes.
package audit

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

// An Action is something that a caller can ask for. Access is decided, and entries are written, in these terms.
type Action string

// Reading.
const (
	ViewUser      Action = "user.view"
	ListStacks    Action = "stack.list"
	ViewStack     Action = "stack.view"
	ReadHistory   Action = "history.read"
	ReadEvents    Action = "events.read"
	ReadState     Action = "state.read"
	CompareStates Action = "state.compare"
	SearchStates  Action = "state.search"
	ReadOutputs   Action = "outputs.read"
	Encrypt       Action = "secret.encrypt"
	Decrypt       Action = "secret.decrypt"
)

// Changing a stack.
const (
	CreateStack   Action = "stack.create"
	TagStack      Action = "stack.tag"
	PinVersion    Action = "version.pin"
	RenameStack   Action = "stack.rename"
	DeleteStack   Action = "stack.delete"
	UndeleteStack Action = "stack.undelete"
	PurgeStack    Action = "stack.purge"
	ImportState   Action = "state.import"
	RollBack      Action = "state.rollback"
	WriteState    Action = "state.write"
	KeepRefused   Action = "state.keep-refused"
	Lock          Action = "lock.take"
	Unlock        Action = "lock.release"
	BreakLock     Action = "lock.break"
)

// Restricting a stack.
const (
	Freeze    Action = "stack.freeze"
	Unfreeze  Action = "stack.unfreeze"
	Protect   Action = "stack.protect"
	TripGuard Action = "guard.trip"
	LiftHold  Action = "guard.lift"
	Accept    Action = "guard.accept"
)

// The life of a Pulumi update.
const (
	CreateUpdate   Action = "update.create"
	StartPreview   Action = "update.preview"
	StartUpdate    Action = "update.start"
	CompleteUpdate Action = "update.complete"
	CancelUpdate   Action = "update.cancel"
	ExpireUpdate   Action = "update.expire"
	FoldUpdate     Action = "update.fold"
)

// Running the store.
const (
	CreateToken Action = "token.create"
	ListKeys    Action = "keys.list"
	AddKey      Action = "keys.add"
	RemoveKey   Action = "keys.remove"
	RotateKeys  Action = "keys.rotate"
	Verify      Action = "store.verify"
	Collect     Action = "store.collect"
	Recover     Action = "store.recover"
	Deny        Action = "access.deny"
)

// An Actor is who asked, and from where.
type Actor struct {
	User      string
	Token     string // the token's name
	Address   string
	RequestID string
}

// Entry is one line of the log. It is not sealed, so Detail must hold nothing from a state or its config.
type Entry struct {
	At        time.Time
	Actor     Actor
	Action    Action
	StackID   uuid.UUID
	StackName string
	Detail    string
}

// Record writes an entry, at the transaction's time.
func Record(ctx context.Context, tx *catalog.Tx, entry Entry) error {
	return tx.Exec(ctx, `
		INSERT INTO audit_entries (at, id, action, user_name, token_name, address, request_id, stack_id, stack_name, detail)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		tx.Now, uuid.Must(uuid.NewV7()), entry.Action, entry.Actor.User, entry.Actor.Token, entry.Actor.Address,
		entry.Actor.RequestID, entry.StackID, entry.StackName, entry.Detail)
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

// Since returns the entries from a time on, oldest first.
func Since(ctx context.Context, q catalog.Querier, from time.Time) ([]Entry, error) {
	fields := func(e *Entry) []any {
		return []any{
			&e.At, &e.Action, &e.Actor.User, &e.Actor.Token, &e.Actor.Address, &e.Actor.RequestID,
			&e.StackID, &e.StackName, &e.Detail,
		}
	}
	return catalog.All(ctx, q, fields, `
		SELECT at, action, user_name, token_name, address, request_id, stack_id, stack_name, detail
		FROM audit_entries WHERE at >= $1 ORDER BY at, id`, from.UnixMicro())
}
