package adopt

import (
	"context"

	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
)

// earlierAdoptions recognises a stack that was adopted before, even if either side has renamed or removed it since.
type earlierAdoptions struct {
	// byKey has the store's stacks, deleted ones too, by the source's keys for their oldest and newest versions.
	byKey map[string][]adoptedStack
	// places has the place of each stack that the source has now.
	places map[string]bool
}

type adoptedStack struct {
	row   stack.Row
	place string
}

// findEarlierAdoptions takes a nil store for an empty one.
func findEarlierAdoptions(ctx context.Context, in *store.Store, found []stream.Stack) (earlierAdoptions, error) {
	earlier := earlierAdoptions{byKey: map[string][]adoptedStack{}, places: map[string]bool{}}
	for _, source := range found {
		earlier.places[source.Place] = true
	}
	if in == nil {
		return earlier, nil
	}
	rows, err := registry.All(ctx, in.Catalog)
	if err != nil {
		return earlier, err
	}
	for _, row := range rows {
		versions, err := oldestAndNewest(ctx, in, row)
		if err != nil {
			return earlier, err
		}
		for _, version := range versions {
			if source := version.Source; source != nil && version.Number > 0 {
				earlier.byKey[source.Key] = append(earlier.byKey[source.Key], adoptedStack{row, source.Place})
			}
		}
	}
	return earlier, nil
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
			if adopted.place != source.Place && e.places[adopted.place] {
				continue // The source has both, so they are two stacks that look alike.
			}
			if adopted.row.Deleted() {
				return fault.Conflict.Errorf(
					"it was adopted before, and has been deleted here: `statekeep purge %s` lets it be adopted anew",
					adopted.row.Name)
			}
			return fault.Conflict.Errorf(
				"it was adopted before, and is called %s here: give it one name on both sides", adopted.row.Name)
		}
	}
	return nil
}
