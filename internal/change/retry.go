package change

import (
	"context"
	"errors"

	"github.com/statekeep/statekeep/internal/fault"
)

// ErrChanged refuses a change that was prepared from a stack which has changed since.
var ErrChanged = fault.Conflict.Errorf("the stack is being changed here: try again")

// Retry repeats attempt, which looks at a stack and commits, for as long as it fails with [ErrChanged].
func Retry[T any](ctx context.Context, attempt func() (T, error)) (T, error) {
	// Each lost round is another writer's success, so this many writers can meet on one stack and all get through.
	const attempts = 100
	for range attempts {
		result, err := attempt()
		if !errors.Is(err, ErrChanged) || ctx.Err() != nil {
			return result, err
		}
	}
	var none T
	return none, fault.Unavailable.Errorf("the stack keeps changing under this request; try again")
}
