package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Transfer is the restore or migration that gave a store its contents. It is zero for any other store. Its JSON is
// stored format.
type Transfer struct {
	// Origin describes the transfer, in words that tell it from any other.
	Origin string `json:"origin"`
	// Pattern selects the stacks that the transfer was asked to bring.
	Pattern    stack.Pattern `json:"pattern"`
	Unfinished bool          `json:"unfinished,omitempty"`
	// Only, unless empty, has the patterns that have moved here. Every other name is still the source's.
	Only []stack.Pattern `json:"only,omitempty"`
	// FormerNames are the former names of the stacks that the transfer left behind.
	FormerNames stack.FormerNames `json:"formerNames,omitempty"`
}

// ReadTransfer returns the store's transfer.
func ReadTransfer(ctx context.Context, q catalog.Querier) (Transfer, error) {
	fields := func(t *Transfer) []any {
		return []any{&t.Origin, &t.Pattern, &t.Unfinished, catalog.JSON(&t.Only), catalog.JSON(&t.FormerNames)}
	}
	transfer, _, err := catalog.One(ctx, q, fields,
		`SELECT origin, pattern, unfinished, only_patterns, former_names FROM filling`)
	return transfer, err
}

// SaveTransfer stores the start or the end of a transfer.
func SaveTransfer(ctx context.Context, tx *catalog.ChangeTx, t Transfer) error {
	return tx.Exec(ctx, `
		INSERT INTO filling (singleton, origin, pattern, unfinished, only_patterns, former_names)
		VALUES (1, $1, $2, $3, $4, $5) ON CONFLICT (singleton) DO UPDATE
		SET origin = $1, pattern = $2, unfinished = $3, only_patterns = $4, former_names = $5`,
		t.Origin, t.Pattern, t.Unfinished, catalog.JSON(&t.Only), catalog.JSON(&t.FormerNames))
}

// CheckTransferred fails while a transfer is unfinished, unless its origin is the given one. A stack that is yet to
// come would read as empty.
func CheckTransferred(ctx context.Context, q catalog.Querier, own string) error {
	transfer, err := ReadTransfer(ctx, q)
	if err != nil {
		return err
	}
	if transfer.Unfinished && transfer.Origin != own {
		return transfer.errUnfinished()
	}
	return nil
}

func (t Transfer) errUnfinished() error {
	return fault.Unavailable.Errorf("this store serves nothing until %s has finished: if it was interrupted, "+
		"run the same command again, or start over in an empty place", t.Origin)
}

// Partial describes a transfer that has left some names with its source. It is empty for any other.
func (t Transfer) Partial() string {
	if len(t.Only) == 0 {
		return ""
	}
	return fmt.Sprintf("%s has brought only %s so far", t.Origin, strings.Trim(fmt.Sprint(t.Only), "[]"))
}

func (t Transfer) brought(name stack.Name) bool {
	return len(t.Only) == 0 || slices.ContainsFunc(t.Only, func(p stack.Pattern) bool { return p.Matches(name) })
}

// CheckVacant fails if a name that no stack has here may be a stack's in another store, or a lost stack's. Such a name
// must neither read as empty, nor be given out.
func CheckVacant(ctx context.Context, q catalog.Querier, name stack.Name) error {
	if err := CheckOwnName(ctx, q, name); err != nil {
		return err
	}
	doubt, err := ReadDoubt(ctx, q)
	if err != nil {
		return err
	}
	return doubt.check(name)
}

// CheckOwnName fails if a name that no stack has here may be a stack's in another store.
func CheckOwnName(ctx context.Context, q catalog.Querier, name stack.Name) error {
	transfer, err := ReadTransfer(ctx, q)
	switch {
	case err != nil:
		return err
	case transfer.Unfinished:
		return transfer.errUnfinished()
	case !transfer.brought(name):
		return fault.Restricted.Errorf("Stack %s is not this store's: %s. If no other store will serve the rest, "+
			"`statekeep migrate --claim-names` ends that.", name, transfer.Partial())
	case slices.Contains(transfer.FormerNames, name.String()):
		return fault.Restricted.Errorf("Stack %s has been renamed, and %s left it behind under its new name. "+
			"If nothing uses the old name any more, `statekeep migrate --claim-names` frees it.", name, transfer.Origin)
	}
	return CheckNotMoved(ctx, q, name)
}

// Ownership lists the names that are in doubt or purged, or that other stores answer for. Backups and migrations copy
// it, so that those names do not read as empty. Its JSON is stored format, in backups.
type Ownership struct {
	Moves []Move `json:"moves,omitempty"`
	// Only and FormerNames are those of the store's [Transfer].
	Only        []stack.Pattern   `json:"only,omitempty"`
	FormerNames stack.FormerNames `json:"formerNames,omitempty"`
	Doubt       Doubt             `json:"doubt,omitzero"`
	Tombstones  []string          `json:"tombstones,omitempty"`
}

// ReadOwnership returns which names are other stores'.
func ReadOwnership(ctx context.Context, q catalog.Querier) (Ownership, error) {
	moves, err := Moves(ctx, q)
	if err != nil {
		return Ownership{}, err
	}
	transfer, err := ReadTransfer(ctx, q)
	if err != nil {
		return Ownership{}, err
	}
	doubt, err := ReadDoubt(ctx, q)
	if err != nil {
		return Ownership{}, err
	}
	tombstones, err := Tombstones(ctx, q)
	return Ownership{
		Moves: moves, Only: transfer.Only, FormerNames: transfer.FormerNames, Doubt: doubt, Tombstones: tombstones,
	}, err
}

// ClearMarks removes all but the stacks and the identity, so that a recovery can put back what is recorded.
func ClearMarks(ctx context.Context, tx *catalog.ChangeTx) error {
	return tx.ExecAll(ctx, []catalog.Statement{
		catalog.NewStatement(`DELETE FROM moves`),
		catalog.NewStatement(`DELETE FROM filling`),
		catalog.NewStatement(`DELETE FROM doubt`),
		catalog.NewStatement(`DELETE FROM standing_rules`),
		catalog.NewStatement(`DELETE FROM tombstones`),
	})
}
