package ledger

import (
	"bytes"
	"context"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
)

// Compare returns the keys of the published records that are missing from the blobs or differ there. With repair, it
// puts the catalog's copies in their place.
func (l *Ledger) Compare(ctx context.Context, repair bool) ([]string, error) {
	if !l.Enabled() {
		return nil, nil
	}
	var keys []string
	for after := 0; ; {
		page, err := entries(ctx, l.db, `
			retired_at IS NULL AND number > $1 AND number <= (SELECT published FROM ledger) ORDER BY number LIMIT $2`,
			after, pageSize)
		if err != nil || len(page) == 0 {
			return keys, err
		}
		after = page[len(page)-1].number
		damaged, err := l.damagedAmong(ctx, page)
		if err != nil {
			return keys, err
		}
		for _, e := range damaged {
			keys = append(keys, Records.Key(e.number))
			if !repair {
				continue
			}
			if err := l.rewrite(ctx, e); err != nil {
				return keys, err
			}
		}
	}
}

func (l *Ledger) damagedAmong(ctx context.Context, page []entry) ([]entry, error) {
	numbers := make([]int, len(page))
	for i, e := range page {
		numbers[i] = e.number
	}
	stored, err := l.readAll(ctx, numbers)
	if err != nil {
		return nil, err
	}
	var damaged []entry
	for i, e := range page {
		if bytes.Equal(stored[i], e.sealed) {
			continue
		}
		// A collection may have retired the record and removed it since the page was read.
		counting, err := entries(ctx, l.db, `retired_at IS NULL AND number = $1`, e.number)
		if err != nil {
			return nil, err
		}
		damaged = append(damaged, counting...)
	}
	return damaged, nil
}

func (l *Ledger) rewrite(ctx context.Context, e entry) error {
	if _, err := pack.OpenColumn(l.ring.StoreKeys(), labelOf(e.number), e.sealed); err != nil {
		return fault.Within(err, "the catalog's copy of %s", Records.Key(e.number))
	}
	if err := l.blobs.Delete(ctx, Records.Key(e.number)); err != nil {
		return err
	}
	return l.put(ctx, e)
}
