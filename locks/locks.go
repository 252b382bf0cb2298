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
	"github.com/statekeep/statekeep/internal/stack"
)

// LeaseTime is how long a lease lasts after its last heartbeat. The Pulumi CLI assumes this figure, whatever it is
// told.
const LeaseTime = 5 * time.Minute

// Lock is the lock on a stack. Its JSON is stored format.
type Lock struct {
	Stack       uuid.UUID `json:"stack"`
	ID          string    `json:"id"` // the update's ID, or the one that Terraform chose
	Operation   string    `json:"operation,omitempty"`
	User        string    `json:"user,omitempty"`
	Address     string    `json:"address,omitempty"`
	Token       uuid.UUID `json:"token,omitzero"` // the token that took the lock, if that is stored
	Base        int       `json:"base,omitempty"` // the stack's head when the lock was taken
	TakenAt     time.Time `json:"takenAt,omitzero"`
	HeartbeatAt time.Time `json:"heartbeatAt,omitzero"`
	ReportedAt  time.Time `json:"reportedAt,omitzero"` // as held for too long
	Note        []byte    `json:"note,omitempty"`      // sealed by the caller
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

func fields(l *Lock) []any {
	return []any{
		&l.Stack, &l.ID, &l.Operation, &l.User, &l.Address, &l.Token, &l.Base,
		&l.TakenAt, &l.HeartbeatAt, &l.ReportedAt, &l.Note,
	}
}

func find(ctx context.Context, q catalog.Querier, condition string, args ...any) ([]Lock, error) {
	return catalog.All(ctx, q, fields, `SELECT `+columns+` FROM locks WHERE `+condition, args...)
}

// Get returns the lock on a stack, or nil if the stack is free.
func Get(ctx context.Context, q catalog.Querier, stackID uuid.UUID) (*Lock, error) {
	var lock *Lock
	err := q.Run(ctx, Reading(&lock, catalog.ID(stackID)))
	return lock, err
}

// Reading returns the step of [Get], for the selected stack.
func Reading(lock **Lock, stack catalog.Statement) catalog.Step {
	return catalog.ReadingIfAny(lock, fields, stack.Within(`SELECT `+columns+` FROM locks WHERE stack_id = `, ""))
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

// A Named is a lock, with the name of its stack.
type Named struct {
	Lock
	Name stack.Name
}

// ReadingTakenWith returns the step that reads the locks which a token took.
func ReadingTakenWith(taken *[]Named, token uuid.UUID) catalog.Step {
	namedFields := func(n *Named) []any { return append(fields(&n.Lock), &n.Name.Org, &n.Name.Project, &n.Name.Stack) }
	return catalog.Reading(taken, namedFields, catalog.NewStatement(`
		SELECT taken.*, org, project, name FROM (SELECT `+columns+` FROM locks WHERE token_id = $1) AS taken
		JOIN stacks ON stacks.id = stack_id`, token))
}

// Unreported returns the locks from before a time that have not been reported as overdue.
func Unreported(ctx context.Context, q catalog.Querier, before time.Time) ([]Lock, error) {
	return find(ctx, q, `taken_at < $1 AND reported_at IS NULL`, before)
}

// Save inserts or replaces the lock on a stack.
func Save(ctx context.Context, tx *catalog.ChangeTx, l Lock) error {
	return tx.Exec(ctx, `
		INSERT INTO locks (`+columns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (stack_id) DO UPDATE SET id = $2, operation = $3, user_name = $4, address = $5, token_id = $6,
			base = $7, taken_at = $8, heartbeat_at = $9, reported_at = $10, note = $11`,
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

// ReadingBroken returns the step that reads the ID and note of a stack's last broken lock, if any.
func ReadingBroken(lock **Lock, stackID uuid.UUID) catalog.Step {
	return catalog.ReadingIfAny(lock, func(l *Lock) []any { return []any{&l.Stack, &l.ID, &l.Note} },
		catalog.NewStatement(`SELECT stack_id, id, note FROM broken_locks WHERE stack_id = $1`, stackID))
}
