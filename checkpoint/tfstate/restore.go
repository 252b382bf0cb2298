package tfstate

import (
	"cmp"
	"slices"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

// Numbered returns the state with another lineage and serial. One that OpenTofu encrypted stays as it is: its client
// goes by the two that are inside.
func (s *State) Numbered(lineage string, serial uint64) *State {
	if s.EncryptedData != nil {
		return s
	}
	numbered := *s
	numbered.Lineage, numbered.Serial = lineage, &serial
	numbered.text = rawjson.Members(s.text).Set("lineage", rawjson.Encode(lineage)).Set("serial", rawjson.Encode(serial)).Text()
	return &numbered
}

// WithMissing returns the state with the instances that earlier had and it lacks. All that it has stays as it is.
func (s *State) WithMissing(earlier *State) (*State, error) {
	if why := cmp.Or(s.opaque(), earlier.opaque()); why != "" {
		return nil, fault.Conflict.Errorf("%s", why)
	}
	missing := checkpoint.GapBetween(earlier.Inventory(), s.Inventory()).Missing
	if len(missing) == 0 {
		return s, nil
	}
	blocks, places := slices.DeleteFunc(slices.Clone(s.Resources), func(b block) bool { return b.Text == nil }), map[string]int{}
	for place, b := range blocks {
		places[b.Fields.address()] = place
	}
	grown, index := map[int][]instance{}, -1
	for b, i := range earlier.instances() {
		if index++; len(missing) == 0 || missing[0] != index {
			continue
		}
		missing = missing[1:]
		place, present := places[b.Fields.address()]
		if !present {
			place, places[b.Fields.address()] = len(blocks), len(blocks)
			blocks = append(blocks, *b)
			blocks[place].Fields.Instances = nil
		}
		if provider := blocks[place].Fields.Provider; provider != b.Fields.Provider {
			return nil, fault.Conflict.Errorf("%s was managed by %s, and its resource now by %s", b.Fields.addressOf(i), b.Fields.Provider, provider)
		}
		grown[place] = append(grown[place], *i)
	}
	for place, added := range grown {
		b := &blocks[place]
		kept := slices.DeleteFunc(slices.Clone(b.Fields.Instances), func(i instance) bool { return i.Text == nil })
		b.Text = rawjson.Members(b.Text).Set("instances", rawjson.Array(append(kept, added...))).Text()
	}
	return Parse(rawjson.Members(s.text).Set("resources", rawjson.Array(blocks)).Text())
}
