package registry

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/stack"
)

// A DirectoryEntry is what a stack is looked for by. A deployment changes none of it, unless it brings new tags.
type DirectoryEntry struct {
	ID   uuid.UUID
	Name stack.Name
	Tool stack.Tool
	Tags stack.Tags
}

// Directory returns an entry for each stack that is not deleted, in the order of their names.
func Directory(ctx context.Context, q catalog.Querier) ([]DirectoryEntry, error) {
	fields := func(e *DirectoryEntry) []any {
		return []any{&e.ID, &e.Name.Org, &e.Name.Project, &e.Name.Stack, &e.Tool, catalog.JSON(&e.Tags)}
	}
	entries, err := catalog.All(ctx, q, fields,
		`SELECT id, org, project, name, tool, tags FROM stacks WHERE deleted_at IS NULL`)
	// The order must be that of [ByIDs], whatever the database's collation.
	slices.SortFunc(entries, func(a, b DirectoryEntry) int { return a.Name.Compare(b.Name) })
	return entries, err
}

// DirectoryStamp returns a value that changes whenever [Directory] does.
func DirectoryStamp(ctx context.Context, q catalog.Querier) (uuid.UUID, error) {
	stamp, _, err := catalog.Value[uuid.UUID](ctx, q, `SELECT stamp FROM directory`)
	return stamp, err
}

func restampDirectory(ctx context.Context, tx *catalog.ChangeTx) error {
	return tx.Later(ctx, catalog.Step{Statement: catalog.NewStatement(`UPDATE directory SET stamp = $1`, uuid.New())})
}

// IsListedAlike reports whether two rows of one stack give it the same entry in the directory.
func IsListedAlike(a, b stack.Row) bool {
	return a.Name == b.Name && a.Deleted() == b.Deleted() && maps.Equal(a.Tags, b.Tags)
}

// ByIDs returns the rows that those IDs have, in the order of their names.
func ByIDs(ctx context.Context, q catalog.Querier, ids []uuid.UUID) ([]stack.Row, error) {
	const idsAtOnce = 500
	var all []stack.Row
	for some := range slices.Chunk(ids, idsAtOnce) {
		places := make([]string, len(some))
		args := make([]any, len(some))
		for i, id := range some {
			places[i] = fmt.Sprint("$", i+1)
			args[i] = id
		}
		statement := selectStacks + `WHERE id IN (` + strings.Join(places, ", ") + `)`
		rows, err := catalog.All(ctx, q, StackFields, statement, args...)
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	slices.SortFunc(all, func(a, b stack.Row) int { return a.Name.Compare(b.Name) })
	return all, nil
}
