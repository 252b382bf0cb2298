package registry

import (
	"context"
	"fmt"
	"slices"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Doubt keeps the names that a store does not know from reading as empty, since the store may have lost their
// stacks. Its JSON is stored format.
type Doubt struct {
	Doubt stack.Doubt `json:"doubt,omitzero"`
	// Accepted are the names that someone has vouched for since.
	Accepted []stack.Pattern `json:"accepted,omitempty"`
}

// IsZero reports whether there is no doubt.
func (d Doubt) IsZero() bool { return d.Doubt.IsZero() }

// Touches reports whether any name that the pattern could select may still be in doubt.
func (d Doubt) Touches(pattern stack.Pattern) bool {
	covers := func(accepted stack.Pattern) bool { return accepted.Covers(pattern) }
	return !d.IsZero() && !slices.ContainsFunc(d.Accepted, covers)
}

// Accept returns the doubt that is left without the names of a pattern.
func (d Doubt) Accept(pattern stack.Pattern) Doubt {
	if pattern.All() {
		return Doubt{}
	}
	d.Accepted = append(slices.Clone(d.Accepted), pattern)
	return d
}

// Explain says what the doubt does, and how it ends.
func (d Doubt) Explain() string {
	return fmt.Sprintf("The store is in doubt: %s. A stack that it does not know may have been lost, "+
		"so such names are refused. Import any lost stack's state after `statekeep accept STACK`; "+
		"`statekeep accept '*'` ends all doubt.",
		d.Doubt.Reason())
}

func (d Doubt) check(name stack.Name) error {
	if !d.Touches(stack.Only(name)) {
		return nil
	}
	return fault.Restricted.Errorf("Stack %s is unknown here, and the store is in doubt: %s. If the stack had a "+
		"state, a run would create everything again. If it had none, or you will import it, "+
		"run `statekeep accept %[1]s`.", name, d.Doubt.Reason())
}

// ReadDoubt returns the store's doubt about names.
func ReadDoubt(ctx context.Context, q catalog.Querier) (Doubt, error) {
	fields := func(d *Doubt) []any { return []any{&d.Doubt.Cause, &d.Doubt.AsOf, catalog.JSON(&d.Accepted)} }
	doubt, _, err := catalog.One(ctx, q, fields, `SELECT cause, as_of, accepted FROM doubt`)
	return doubt, err
}

// SaveDoubt replaces the store's doubt about names.
func SaveDoubt(ctx context.Context, tx *catalog.ChangeTx, d Doubt) error {
	if err := tx.Exec(ctx, `DELETE FROM doubt`); err != nil || d.IsZero() {
		return err
	}
	return tx.Exec(ctx, `INSERT INTO doubt (singleton, cause, as_of, accepted) VALUES (1, $1, $2, $3)`,
		d.Doubt.Cause, d.Doubt.AsOf, catalog.JSON(&d.Accepted))
}
