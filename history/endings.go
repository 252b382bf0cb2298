package history

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

// An Ending is how a stack's newest version ended.
type Ending struct {
	Stack  uuid.UUID
	Kind   Kind
	Result Result
	flags  string
}

// Has reports whether the version has a flag.
func (e Ending) Has(flag Flag) bool { return slices.Contains(strings.Fields(e.flags), flag) }

// UncleanEndings returns the endings of the stacks whose newest version did not succeed, or has a flag.
func UncleanEndings(ctx context.Context, q catalog.Querier) ([]Ending, error) {
	return catalog.All(ctx, q, func(e *Ending) []any { return []any{&e.Stack, &e.Kind, &e.Result, &e.flags} }, `
		SELECT stack_id, kind, result, flags FROM stacks JOIN versions ON versions.id = stacks.head_id
		WHERE head_unclean`)
}

// RefusedSinceHead returns the stacks that have refused a write since their newest version.
func RefusedSinceHead(ctx context.Context, q catalog.Querier) ([]uuid.UUID, error) {
	return catalog.Values[uuid.UUID](ctx, q, `
		SELECT DISTINCT stack_id FROM versions
		WHERE number IS NULL AND ended_at > (SELECT COALESCE(head_at, 0) FROM stacks WHERE stacks.id = stack_id)`)
}
