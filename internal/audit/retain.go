package audit

import (
	"context"
	"time"

	"github.com/statekeep/statekeep/internal/catalog"
)

// CountReads counts the entries of reads from before a time.
func CountReads(ctx context.Context, q catalog.Querier, before time.Time) (int, error) {
	count, _, err := catalog.Value[int](ctx, q, `SELECT COUNT(*) FROM audit_entries WHERE at < $1 AND `+isRead, before)
	return count, err
}

// RemoveReads removes the entries of reads from before a time. It goes a stretch at a time, so that no request waits
// long for its own entry.
func RemoveReads(ctx context.Context, db *catalog.DB, before time.Time) error {
	const entriesAtOnce = 2000
	for from := time.UnixMicro(0); from.Before(before); {
		until, hasMore, err := catalog.Value[time.Time](ctx, db,
			`SELECT at FROM audit_entries WHERE at > $1 AND at < $2 AND `+isRead+` ORDER BY at LIMIT 1 OFFSET $3`,
			from, before, entriesAtOnce)
		if err != nil {
			return err
		}
		if !hasMore {
			until = before
		}
		err = db.Exec(ctx, `DELETE FROM audit_entries WHERE at >= $1 AND at < $2 AND `+isRead, from, until)
		if err != nil {
			return err
		}
		from = until
	}
	return nil
}

var isRead = isAmong(reads)
