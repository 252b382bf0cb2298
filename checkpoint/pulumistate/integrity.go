package pulumistate

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// magic is the check value that a manifest carries for its CLI version.
func magic(version string) string {
	if version == "" {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(version)))
}

// Integrity says why the CLI would refuse to load the state. It is nil for a sound one.
func (s *State) Integrity() error {
	if _, err := rawjson.Decode[loadable](s.text); err != nil {
		return err
	}
	for i, op := range s.body().Pending {
		if err := checkOperation(op); err != nil {
			return fmt.Errorf("the resource of pending operation %d: %w", i, err)
		}
	}
	return checkIntegrity(s.body())
}

// checkIntegrity applies the CLI's rules on a state's contents and their order, and returns the first that is broken.
func checkIntegrity(d deployment) error {
	if d.Manifest.Magic != magic(d.Manifest.Version) {
		return errors.New("the manifest's magic does not match its version")
	}
	earlier := earlierResources{live: map[urn]bool{}, providers: map[providerRef]bool{}}
	for i, r := range d.Resources {
		if err := earlier.admit(r); err != nil {
			return fmt.Errorf("resource %d (%q) %w", i, r.Fields.URN, err)
		}
	}
	ids := map[string]bool{}
	for i, s := range d.Snippets {
		if s.Fields.UUID == "" || ids[s.Fields.UUID] {
			return fmt.Errorf("snippet %d has no uuid of its own", i)
		}
		ids[s.Fields.UUID] = true
	}
	return nil
}

// earlierResources is what a resource may refer to: those that come before it.
type earlierResources struct {
	live      map[urn]bool // false if every copy so far is marked for deletion
	providers map[providerRef]bool
}

func (e earlierResources) admit(next resource) error {
	if err := checkAlone(next); err != nil {
		return err
	}
	r := next.Fields
	if e.live[r.URN] && !r.Delete {
		return errors.New("appears twice")
	}
	if isProviderType(r.Type) {
		if !isProviderURN(r.URN) {
			return errors.New("is a provider without a provider's URN")
		}
		e.providers[referTo(r.URN, r.ID)] = true
	}
	if r.Provider != "" && !e.providers[r.Provider] && (!r.PendingReplacement || !r.Provider.wellFormed()) {
		return fmt.Errorf("uses the provider %q, which does not come before it", r.Provider)
	}
	for _, needed := range r.needs() {
		if _, present := e.live[needed]; !present {
			return fmt.Errorf("refers to %q, which does not come before it", needed)
		}
	}
	e.live[r.URN] = e.live[r.URN] || !r.Delete
	return nil
}

// needs returns the resources that must come before this one.
func (l links) needs() []urn {
	needed := slices.Clone(l.Dependencies)
	for _, property := range slices.Sorted(maps.Keys(l.PropertyDependencies)) {
		needed = append(needed, l.PropertyDependencies[property]...)
	}
	needed = append(needed, l.Parent, l.DeletedWith)
	return slices.DeleteFunc(needed, func(u urn) bool { return u == "" })
}
