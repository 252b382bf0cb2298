package tfstate

import (
	"strings"
	"time"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

// LockInfo is what a client says about its lock. The field names are those on the wire.
type LockInfo struct {
	ID        string
	Operation string
	Info      string
	Who       string
	Version   string
	Created   time.Time
	Path      string
}

// ParseLockInfo reads the body of a lock or unlock request.
func ParseLockInfo(text []byte) (LockInfo, error) {
	info, err := rawjson.Parse[LockInfo](text)
	return info, fault.Within(err, "the lock information")
}

// With PlanOperation a client will not write. `apply -refresh-only` does not say RefreshOperation; only `refresh` does.
const (
	PlanOperation    = "OperationTypePlan"
	RefreshOperation = "OperationTypeRefresh"
)

// The operations of commands that are not runs.
const (
	migrationSource = "migration source state"
	// unnamedOperation is that of `tofu console`, which only reads, and of `import`, which writes.
	unnamedOperation = "OperationTypeInvalid"
)

// OnlyReads reports whether the lock is for a command that will not write.
func (l LockInfo) OnlyReads() bool {
	return l.Operation == PlanOperation || l.Operation == migrationSource
}

// MayOnlyRead also counts a command that changes no cloud, and does not say whether it will write.
func (l LockInfo) MayOnlyRead() bool { return l.OnlyReads() || l.Operation == unnamedOperation }

// Edits reports whether the lock is for a change that a person has spelled out, as with `state rm`.
func (l LockInfo) Edits() bool { return l.Pushes() || strings.HasPrefix(l.Operation, "state-") }

// Pushes reports whether the lock is for replacing the state with one from elsewhere.
func (l LockInfo) Pushes() bool {
	return l.Operation == "state-push" || l.Operation == "migration destination state"
}
