package catalog

import (
	"context"

	"github.com/statekeep/statekeep/internal/fault"
)

// A Filling is the restore or migration that gave a store its contents. It is zero for any other store.
type Filling struct {
	// Origin describes it, in words that tell it from any other.
	Origin     string
	Unfinished bool
}

// ReadFilling returns the store's filling.
func ReadFilling(ctx context.Context, q Querier) (Filling, error) {
	filling, _, err := One(ctx, q, func(f *Filling) []any { return []any{&f.Origin, &f.Unfinished} }, `SELECT origin, unfinished FROM filling`)
	return filling, err
}

// SetFilling records the start or the end of a filling.
func SetFilling(ctx context.Context, tx *Tx, filling Filling) error {
	return tx.Exec(ctx, `
		INSERT INTO filling (singleton, origin, unfinished) VALUES (1, $1, $2)
		ON CONFLICT (singleton) DO UPDATE SET origin = $1, unfinished = $2`, filling.Origin, filling.Unfinished)
}

// CheckFilled fails while a filling other than the given one is unfinished: a stack that is yet to come would read as empty.
func CheckFilled(ctx context.Context, q Querier, own string) error {
	filling, err := ReadFilling(ctx, q)
	if err == nil && filling.Unfinished && filling.Origin != own {
		return fault.Unavailable.Errorf("this store serves nothing until %s has finished: if it was interrupted, run the same command again, or start over in an empty place", filling.Origin)
	}
	return err
}
