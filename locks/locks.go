// Package locks owns the one lock that a stack can have: a Pulumi update's lease, or Terraform's lock.
//
// A lock changes only while its stack's row is held. A check that a commit makes therefore still holds when the commit
// ends, on any number of servers.
package locks

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/internal/catalog"
)

// LeaseTime is how long a lease lasts after its last heartbeat. The Pulumi CLI assumes this figure, whatever it is
// told.
const LeaseTime = 5 * time.Minute

// Lock is the lock on a stack.
type Lock struct {
	Stack       uuid.UUID
	ID          string // the update's ID, or the one that Terraform chose
	Operation   string
	User        string
	Address     string
	Token       uuid.UUID // the token that took the lock, if that is stored
	Base        int       // the stack's head when the lock was taken
	TakenAt     time.Time
	HeartbeatAt time.Time
	ReportedAt  time.Time // as held for too long
	Note        []byte    // sealed by the caller
}

// Takeable reports whether the holder has been silent for so long that another writer may take the lock. Until one
// does, the lock is as good as ever: a server outage must not end a healthy update. A limit of 0 means never.
func (l *Lock) Takeable(now time.Time, limit time.Duration) bool {
	return limit > 0 && now.Sub(l.HeartbeatAt) > limit
}

// ForPlan reports whether the holder has said that it will not write.
func (l *Lock) ForPlan() bool { return l.Operation == tfstate.PlanOperation }

// Age returns how long the lock has been held, as a person reads it.
func (l *Lock) Age(now time.Time) time.Duration { return max(0, now.Sub(l.TakenAt)).Round(time.Second) }

const columns = `stack_id, id, operation, user_name, address, token_id, base, taken_at, heartbeat_at, reported_at, note`

func find(ctx context.Context, q catalog.Querier, condition string, args ...any) ([]Lock, error) {
	fields := func(l *Lock) []any {
		return []any{
			&l.Stack, &l.ID, &l.Operation, &l.User, &l.Address, &l.Token, &l.Base,
			&l.TakenAt, &l.HeartbeatAt, &l.ReportedAt, &l.Note,
		}
	}
	return catalog.All(ctx, q, fields, `SELECT `+columns+` FROM locks WHERE `+condition, args...)
}

// Get returns the lock on a stack, or nil if the stack is free.
func Get(ctx context.Context, q catalog.Querier, stackID uuid.UUID) (*Lock, error) {
	found, err := find(ctx, q, `stack_id = $1`, stackID)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// All returns every lock, the oldest first.
func All(ctx context.Context, q catalog.Querier) ([]Lock, error) {
	return find(ctx, q, `TRUE ORDER BY taken_at`)
}

// ByStack returns every lock, by the ID of its stack.
func ByStack(ctx context.Context, q catalog.Querier) (map[uuid.UUID]*Lock, error) {
	all, err := All(ctx, q)
	byStack := make(map[uuid.UUID]*Lock, len(all))
	for _, lock := range all {
		byStack[lock.Stack] = &lock
	}
	return byStack, err
}

// TakenWith returns the locks that a token took.
func TakenWith(ctx context.Context, q catalog.Querier, token uuid.UUID) ([]Lock, error) {
	return find(ctx, q, `token_id = $1`, token)
}

// Unreported returns the locks from before a time that have not been reported as overdue.
func Unreported(ctx context.Context, q catalog.Querier, before time.Time) ([]Lock, error) {
	return find(ctx, q, `taken_at < $1 AND reported_at IS NULL`, before)
}

// Save inserts a lock, or stores the times of one that is held already.
func Save(ctx context.Context, tx *catalog.ChangeTx, l Lock) error {
	return tx.Exec(ctx, `
		INSERT INTO locks (`+columns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (stack_id) DO UPDATE SET heartbeat_at = $9, reported_at = $10`,
		l.Stack, l.ID, l.Operation, l.User, l.Address, l.Token, l.Base, l.TakenAt, l.HeartbeatAt, l.ReportedAt, l.Note)
}

// Heartbeat renews the lease of an update. A preview has no lock, and so nothing to renew.
func Heartbeat(stackID, update uuid.UUID) catalog.Statement {
	return catalog.NewStatement(`UPDATE locks SET heartbeat_at = $3 WHERE stack_id = $1 AND id = $2`,
		stackID, update, catalog.TxTime{})
}

// Release frees a stack.
func Release(ctx context.Context, tx *catalog.ChangeTx, stackID uuid.UUID) error {
	return tx.Exec(ctx, `DELETE FROM locks WHERE stack_id = $1`, stackID)
}

// RememberBroken keeps the note of a lock that someone else has ended, in case its holder still writes.
func RememberBroken(ctx context.Context, tx *catalog.ChangeTx, lock Lock) error {
	return tx.Exec(ctx, `
		INSERT INTO broken_locks (stack_id, id, note) VALUES ($1, $2, $3)
		ON CONFLICT (stack_id) DO UPDATE SET id = $2, note = $3`, lock.Stack, lock.ID, lock.Note)
}

// Broken returns the ID and note of a stack's last broken lock if it had the given ID, and otherwise nil.
func Broken(ctx context.Context, q catalog.Querier, stackID uuid.UUID, id string) (*Lock, error) {
	note, found, err := catalog.Value[[]byte](ctx, q,
		`SELECT note FROM broken_locks WHERE stack_id = $1 AND id = $2`, stackID, id)
	if !found {
		return nil, err
	}
	return &Lock{ID: id, Note: note}, nil
}
