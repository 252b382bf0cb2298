package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/stack"
)

// firstNumber returns the number with which a stack's history starts.
func firstNumber(row stack.Row) int {
	if row.Tool == stack.Pulumi {
		return 0
	}
	return 1
}

// Get returns a version of a stack. One that the stack's head promises and the catalog lacks is [fault.Missing].
func Get(ctx context.Context, q catalog.Querier, keys *encryption.Keys, row stack.Row, number int) (Version, error) {
	if number < firstNumber(row) || number > row.Head.Number {
		return Version{}, fault.NotFound.Errorf("stack %s has no version %d; its newest is %d",
			row.Name, number, row.Head.Number)
	}
	found, err := selectVersions(ctx, q, keys, `number = $2`, number)
	if err != nil {
		return Version{}, err
	}
	if len(found) == 0 && number < row.CompleteFrom {
		return Version{}, fault.Gone.Errorf("version %d of stack %s was removed by `statekeep gc`", number, row.Name)
	}
	if len(found) == 0 {
		return Version{}, fault.Missing.Errorf("version %d of stack %s is missing from the catalog", number, row.Name)
	}
	return found[0], nil
}

// Head returns a stack's newest version. It is zero if the stack has none yet, or if the catalog has lost it, since a
// new version is how a lost one is repaired.
func Head(ctx context.Context, q catalog.Querier, keys *encryption.Keys, row stack.Row) (Version, error) {
	if row.Head.ID == uuid.Nil {
		return Version{}, nil
	}
	head, _, err := ByID(ctx, q, keys, row.Head.ID)
	return head, err
}

// ByID returns a version or a refused write, and whether the stack has one with that ID.
func ByID(ctx context.Context, q catalog.Querier, keys *encryption.Keys, id uuid.UUID) (Version, bool, error) {
	return selectVersion(ctx, q, keys, `id = $2`, id)
}

// Newest returns the newest version from 1 up to a number, and whether there is one.
func Newest(ctx context.Context, q catalog.Querier, keys *encryption.Keys, upTo int) (Version, bool, error) {
	return selectVersion(ctx, q, keys, `number > 0 AND number <= $2 ORDER BY number DESC LIMIT 1`, upTo)
}

// Oldest returns the first version from 1 on that is still kept. It is zero if there is none.
func Oldest(ctx context.Context, q catalog.Querier, keys *encryption.Keys) (Version, error) {
	version, _, err := selectVersion(ctx, q, keys, `number > 0 ORDER BY number LIMIT 1`)
	return version, err
}

func selectVersion(
	ctx context.Context, q catalog.Querier, keys *encryption.Keys, condition string, args ...any,
) (Version, bool, error) {
	found, err := selectVersions(ctx, q, keys, condition, args...)
	if len(found) == 0 {
		return Version{}, false, err
	}
	return found[0], true, nil
}

// List returns up to limit versions from 1 on, the newest first, after passing over skip of them.
func List(ctx context.Context, q catalog.Querier, keys *encryption.Keys, skip, limit int) ([]Version, error) {
	return selectVersions(ctx, q, keys, `number > 0 ORDER BY number DESC LIMIT $2 OFFSET $3`, limit, skip)
}

// Since returns the versions from a number on, the newest first.
func Since(ctx context.Context, q catalog.Querier, keys *encryption.Keys, number int) ([]Version, error) {
	return selectVersions(ctx, q, keys, `number >= $2 ORDER BY number DESC`, number)
}

// ListRefused returns the writes that were kept aside, the newest first.
func ListRefused(ctx context.Context, q catalog.Querier, keys *encryption.Keys) ([]Version, error) {
	return selectVersions(ctx, q, keys, `number IS NULL ORDER BY ended_at DESC`)
}

// All returns a stack's versions and refused writes, the oldest first.
func All(ctx context.Context, q catalog.Querier, keys *encryption.Keys) ([]Version, error) {
	return selectVersions(ctx, q, keys, `TRUE ORDER BY number NULLS LAST, ended_at`)
}

// A versionRow is a version as the catalog has it.
type versionRow struct {
	plain    Version
	number   sql.NullInt64
	flags    string
	metadata []byte
}

func selectVersions(
	ctx context.Context, q catalog.Querier, keys *encryption.Keys, condition string, args ...any,
) ([]Version, error) {
	fields := func(r *versionRow) []any {
		v := &r.plain
		return []any{
			&v.ID, &r.number, &v.Kind, &v.Result, &v.Author, &v.StartedAt, &v.EndedAt, &v.State.Resources,
			&r.flags, &r.metadata,
		}
	}
	rows, err := catalog.All(ctx, q, fields, `
		SELECT id, number, kind, result, author, started_at, ended_at, resources, flags, record
		FROM versions WHERE stack_id = $1 AND `+condition, append([]any{keys.Stack()}, args...)...)
	versions := make([]Version, len(rows))
	for i, r := range rows {
		versions[i] = r.open(keys)
		if errors.Is(versions[i].Damage, fault.Unavailable) {
			return nil, versions[i].Damage
		}
	}
	return versions, err
}

// open does not fail: damaged metadata must not hide the versions around it, nor stop a repair by import.
func (r versionRow) open(keys *encryption.Keys) Version {
	plain := r.plain
	plain.Number = int(r.number.Int64)
	plain.Refused = !r.number.Valid
	plain.Flags = strings.Fields(r.flags)
	version, err := pack.OpenJSON[Version](keys, metadataLabel(plain.ID), r.metadata)
	if err == nil && (version.Number != plain.Number || version.Refused != plain.Refused) {
		err = fault.Corrupt.Errorf("it belongs to %s", version)
	}
	if err != nil {
		plain.Damage = fault.Within(err, "the metadata of %s", plain)
		version = plain
	}
	if version.Kind == KindWrite && version.Result == Succeeded {
		version.Result = Saved // Format 1 stored a result that nobody knew.
	}
	return version
}

// Missing names the versions that a stack should have, and that are not among the given ones.
func Missing(row stack.Row, versions []Version) (missing []string) {
	present := map[int]bool{}
	for _, version := range versions {
		present[version.Number] = present[version.Number] || !version.Refused
	}
	for number := firstNumber(row); number <= row.Head.Number; number++ {
		if !present[number] && (number >= row.CompleteFrom || slices.Contains(row.Pins, number)) {
			missing = append(missing, fmt.Sprintf("version %d is missing from the catalog", number))
		}
	}
	return missing
}
