package export

import (
	"cmp"
	"context"

	"github.com/statekeep/statekeep/export/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
)

// adopted holds a store's stacks, deleted ones too, by the keys that their oldest and newest versions had at the source. That
// recognises one which has since been renamed or removed on either side.
type adopted struct {
	byKey map[string][]adoptedStack
	// places are those that the source has now.
	places map[string]bool
}

type adoptedStack struct {
	catalog.Stack
	place string
}

func findAdopted(ctx context.Context, in *store.Store, found []stream.Stack) (adopted, error) {
	a := adopted{map[string][]adoptedStack{}, map[string]bool{}}
	for _, stack := range found {
		a.places[stack.Place] = true
	}
	if in == nil {
		return a, nil
	}
	stacks, err := catalog.AllStacks(ctx, in.Catalog)
	for _, stack := range stacks {
		ends, err := endsOf(ctx, in, stack)
		if err != nil && !fault.IsDamage(err) {
			return a, err
		}
		for _, version := range ends {
			if source := version.Source; source != nil && version.Number > 0 {
				a.byKey[source.Key] = append(a.byKey[source.Key], adoptedStack{stack, source.Place})
			}
		}
	}
	return a, err
}

func endsOf(ctx context.Context, in *store.Store, stack catalog.Stack) ([]history.Version, error) {
	keys, err := in.Ring.Keys(ctx, stack.ID)
	if err != nil {
		return nil, err
	}
	oldest, err := history.Oldest(ctx, in.Catalog, keys)
	newest, _, newestErr := history.ByID(ctx, in.Catalog, keys, stack.Head.ID)
	return []history.Version{oldest, newest}, cmp.Or(err, newestErr)
}

// checkNew fails for a stack that is here under another name: two stacks would manage the same resources.
func (a adopted) checkNew(source stream.Stack, index []stream.Mark) error {
	for _, mark := range index {
		for _, earlier := range a.byKey[mark.Key] {
			switch {
			case earlier.place != source.Place && a.places[earlier.place]: // another stack that looks alike
			case earlier.Deleted():
				return fault.Conflict.Errorf("it was adopted before, and has been deleted here: `statekeep purge %s` lets it be adopted anew", earlier.Name)
			default:
				return fault.Conflict.Errorf("it was adopted before, and is called %s here: give it one name on both sides", earlier.Name)
			}
		}
	}
	return nil
}
