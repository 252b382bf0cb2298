package pulumistate

import (
	"slices"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

func changesCloud(op operation) bool {
	return slices.Contains([]string{"creating", "updating", "deleting"}, op.Fields.Type)
}

// HasPending reports whether any operation is pending.
func (s *State) HasPending() bool { return len(s.body().Pending) > 0 }

// splitPending sorts the state's pending operations into those that other has too, and the rest.
func (s *State) splitPending(other *State) (shared, own []operation) {
	type task struct {
		kind string
		urn  urn
	}
	theirs := map[task]int{}
	for _, op := range other.body().Pending {
		theirs[task{op.Fields.Type, op.Fields.Resource.Fields.URN}]++
	}
	for _, op := range s.body().Pending {
		t := task{op.Fields.Type, op.Fields.Resource.Fields.URN}
		if theirs[t] > 0 {
			theirs[t]--
			shared = append(shared, op)
		} else {
			own = append(own, op)
		}
	}
	return shared, own
}

// WithoutChangesSince is [Batch.WithoutChanges] for a checkpoint of an update that started from base. It also
// reports whether the checkpoint begins any change.
func (s *State) WithoutChangesSince(base *State) (*State, bool) {
	shared, own := s.splitPending(base)
	if !slices.ContainsFunc(own, changesCloud) {
		return s, false
	}
	body := s.body()
	body.Pending = slices.Concat(shared, slices.DeleteFunc(own, changesCloud))
	return s.withBody(body), true
}

// WithPendingOf returns the state with other's pending operations beside its own. Each may be the only trace of
// something that was created. One that the CLI could not load is left behind.
func (s *State) WithPendingOf(other *State) *State {
	_, carried := other.splitPending(s)
	carried = slices.DeleteFunc(carried, isBroken)
	if len(carried) == 0 {
		return s
	}
	body := s.body()
	if body.Secrets.Text == nil {
		body.Secrets = other.body().Secrets
	} else if s.SecretsProvider() != other.SecretsProvider() {
		carried = mapSlice(carried, withoutSecrets)
	}
	body.Pending = slices.Concat(body.Pending, carried)
	return s.mergedWith(other, body)
}

func isBroken(op operation) bool { return checkOperation(op) != nil }

// WithoutBrokenPending returns the state without the pending operations that would keep the CLI from loading it, and
// the URN of each, which may be empty.
func (s *State) WithoutBrokenPending() (sound *State, urns []string) {
	body := s.body()
	for _, op := range body.Pending {
		if isBroken(op) {
			urns = append(urns, string(op.Fields.Resource.Fields.URN))
		}
	}
	if len(urns) == 0 {
		return s, nil
	}
	body.Pending = slices.DeleteFunc(slices.Clone(body.Pending), isBroken)
	return s.withBody(body), urns
}

// withoutSecrets keeps an operation's URN and type where its secrets would make the whole state fail to decrypt.
func withoutSecrets(op operation) operation {
	members := rawjson.Members(op.Fields.Resource.Text)
	for _, name := range []string{"inputs", "outputs", "replacementTrigger"} {
		if holdsSecret(members.Get(name)) {
			members.Set(name, nil)
		}
	}
	op.Fields.Resource.Text = members.Text()
	op.Text = rawjson.Members(op.Text).Set("resource", op.Fields.Resource.Text).Text()
	return op
}
