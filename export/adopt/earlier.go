package adopt

import (
	"context"

	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
)

// An Adopted is a stack whose oldest or newest version came from another backend.
type Adopted struct {
	Name    stack.Name
	Deleted bool
	// Source says where that version came from.
	Source history.Source
}

// earlierAdoptions recognises a stack that was adopted before, even if either side has renamed or removed it since.
type earlierAdoptions struct {
	// byKey has the destination's stacks, deleted ones too, by the source's keys for their oldest and newest versions.
	byKey map[string][]Adopted
	// places has the place of each stack that the source has now.
	places map[string]bool
}

func newEarlierAdoptions(adopted []Adopted, found []stream.Stack) earlierAdoptions {
	earlier := earlierAdoptions{byKey: map[string][]Adopted{}, places: map[string]bool{}}
	for _, source := range found {
		earlier.places[source.Place] = true
	}
	for _, one := range adopted {
		earlier.byKey[one.Source.Key] = append(earlier.byKey[one.Source.Key], one)
	}
	return earlier
}

// adoptedIn looks through the stacks that the caller may read.
func adoptedIn(ctx context.Context, in *store.Store, caller auth.Caller) ([]Adopted, error) {
	rows, err := registry.All(ctx, in.Catalog)
	if err != nil {
		return nil, err
	}
	var adopted []Adopted
	for _, row := range rows {
		if !caller.Can(audit.ViewStack, row.Name) {
			continue
		}
		versions, err := oldestAndNewest(ctx, in, row)
		if err != nil {
			return nil, err
		}
		for _, version := range versions {
			if version.Source != nil && version.Number > 0 {
				adopted = append(adopted, Adopted{Name: row.Name, Deleted: row.Deleted(), Source: *version.Source})
			}
		}
	}
	return adopted, nil
}

// oldestAndNewest passes over damage: one damaged stack must not stop the adoption of others.
func oldestAndNewest(ctx context.Context, in *store.Store, row stack.Row) ([]history.Version, error) {
	keys, err := in.Ring.Keys(ctx, row.ID)
	if fault.IsDamage(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	oldest, err := history.Oldest(ctx, in.Catalog, keys)
	if err != nil && !fault.IsDamage(err) {
		return nil, err
	}
	newest, _, err := history.ByID(ctx, in.Catalog, keys, row.Head.ID)
	if err != nil && !fault.IsDamage(err) {
		return nil, err
	}
	return []history.Version{oldest, newest}, nil
}

// checkNew fails for a stack that is here under another name: two stacks would manage the same resources.
func (e earlierAdoptions) checkNew(source stream.Stack, index []stream.Mark) error {
	for _, mark := range index {
		for _, adopted := range e.byKey[mark.Key] {
			if adopted.Source.Place != source.Place && e.places[adopted.Source.Place] {
				continue // The source has both, so they are two stacks that look alike.
			}
			if adopted.Deleted {
				return fault.Conflict.Errorf(
					"it was adopted before, and has been deleted here: `statekeep purge %s` lets it be adopted anew",
					adopted.Name)
			}
			return fault.Conflict.Errorf(
				"it was adopted before, and is called %s here: give it one name on both sides, "+
					"or if the name here is wrong, delete and purge that stack",
				adopted.Name)
		}
	}
	return nil
}
