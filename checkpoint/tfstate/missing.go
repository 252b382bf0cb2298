package tfstate

import (
	"fmt"
	"iter"
	"slices"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

// WithMissing adds the instances that earlier had and the state lacks. The state's own instances stay as they are.
func (s *State) WithMissing(earlier *State) (*State, error) {
	for _, state := range []*State{s, earlier} {
		if err := state.checkEditable(); err != nil {
			return nil, err
		}
	}
	missing := checkpoint.GapBetween(earlier.Inventory(), s.Inventory()).Missing
	if len(missing) == 0 {
		return s, nil
	}
	blocks := withoutNulls(s.Resources)
	places := map[string]int{}
	for place, b := range blocks {
		places[b.Fields.address()] = place
	}
	added := map[int][]instance{} // by the place of their block
	for b, i := range earlier.instancesAt(missing) {
		place, present := places[b.Fields.address()]
		if !present {
			place = len(blocks)
			places[b.Fields.address()] = place
			blocks = append(blocks, s.emptyBlockLike(*b))
		}
		if provider := blocks[place].Fields.Provider; providerName(provider) != providerName(b.Fields.Provider) {
			return nil, fault.Conflict.Errorf("%s was managed by %s, and its resource now by %s",
				b.Fields.addressOf(i), b.Fields.Provider, provider)
		}
		added[place] = append(added[place], *i)
	}
	for place, instances := range added {
		b := &blocks[place]
		all := withDistinctDeposedKeys(append(withoutNulls(b.Fields.Instances), instances...))
		b.Text = rawjson.Members(b.Text).Set("instances", rawjson.Array(all)).Text()
	}
	return Parse(rawjson.Members(s.text).Set("resources", rawjson.Array(blocks)).Text())
}

// withDistinctDeposedKeys gives an old copy another key where an earlier copy of the same instance has its own.
func withDistinctDeposedKeys(instances []instance) []instance {
	type slot struct{ index, deposed string }
	taken := map[slot]bool{}
	for at := range instances {
		i := &instances[at]
		own := slot{index: indexOf(i.Fields.Key), deposed: i.Fields.Deposed.Unquoted()}
		for n := 1; own.deposed != "" && taken[own]; n++ {
			own.deposed = fmt.Sprintf("%08x", n)
			i.Text = rawjson.Members(i.Text).Set("deposed", rawjson.Encode(own.deposed)).Text()
		}
		taken[own] = true
	}
	return instances
}

// emptyBlockLike returns another state's block without its instances, for the program that now writes the state.
func (s *State) emptyBlockLike(b block) block {
	b.Fields.Instances = nil
	if provider := withRegistryOf(s, b.Fields.Provider); provider != b.Fields.Provider {
		b.Fields.Provider = provider
		b.Text = rawjson.Members(b.Text).Set("provider", rawjson.Encode(provider)).Text()
	}
	return b
}

// instancesAt yields the instances at some indices into the state's inventory, which must be sorted.
func (s *State) instancesAt(indices []int) iter.Seq2[*block, *instance] {
	return func(yield func(*block, *instance) bool) {
		index := 0
		for b, i := range s.instances() {
			if _, wanted := slices.BinarySearch(indices, index); wanted && !yield(b, i) {
				return
			}
			index++
		}
	}
}

func withoutNulls[T any](items []rawjson.Kept[T]) []rawjson.Kept[T] {
	return slices.DeleteFunc(slices.Clone(items), func(item rawjson.Kept[T]) bool { return item.Text == nil })
}
