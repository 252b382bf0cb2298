package pulumistate

import (
	"cmp"
	"slices"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

// WithMissing returns the state with the resources that earlier had and it lacks. All that it has stays as it is.
func (s *State) WithMissing(earlier *State) (*State, error) {
	missing := earlier.missingFrom(s)
	if len(missing) == 0 {
		return s, nil
	}
	if err := s.pointAtProviders(missing, earlier); err != nil {
		return nil, err
	}
	body := s.body()
	if body.Secrets.Text == nil {
		body.Secrets = earlier.body().Secrets
	} else if i := slices.IndexFunc(missing, func(r resource) bool { return holdsSecret(r.Text) }); i >= 0 && s.SecretsProvider() != earlier.SecretsProvider() {
		return nil, fault.Conflict.Errorf("%q holds secrets, and the stack has changed its secrets provider since", missing[i].Fields.URN)
	}
	// The refresh that dropped a resource also cut the links to it, so nothing in front needs it.
	body.Resources = slices.Concat(body.Resources, missing)
	restored, _ := s.mergedWith(earlier, body).Reordered()
	if err := checkIntegrity(restored.body()); err != nil {
		return nil, fault.Conflict.Errorf("the result would fail Pulumi's integrity check: %v", err)
	}
	return restored, nil
}

// missingFrom leaves out providers that nothing missing uses, and points links at resources that have moved since.
func (s *State) missingFrom(current *State) (missing []resource) {
	gap, needed := checkpoint.GapBetween(s.Inventory(nil), current.Inventory(nil)), map[urn]bool{}
	follow := func(u urn) urn { return cmp.Or(urn(gap.Moved[string(u)]), u) }
	for _, i := range slices.Backward(gap.Missing) {
		r := s.body().Resources[i]
		if isProviderType(r.Fields.Type) && !needed[r.Fields.URN] {
			continue
		}
		for _, u := range append(r.Fields.needs(), r.Fields.Provider.provider()) {
			needed[u] = true
		}
		missing = append(missing, withLinks(r, r.Fields.mapURNs(follow)))
	}
	slices.Reverse(missing)
	return missing
}

// pointAtProviders follows a provider that was made again under a new ID, as long as it is configured as it was.
func (s *State) pointAtProviders(missing []resource, earlier *State) error {
	before, now := earlier.providers(), s.providers()
	for i, r := range missing {
		was, existed := before[r.Fields.Provider]
		if _, exists := now[r.Fields.Provider]; exists || !existed {
			continue
		}
		for ref, successor := range now {
			if successor.Fields.URN != was.Fields.URN || successor.Fields.Delete {
				continue
			}
			if !checkpoint.Same(inputsOf(was), inputsOf(successor)) {
				return fault.Conflict.Errorf("the provider of %q has been replaced since by one with other settings", r.Fields.URN)
			}
			to := r.Fields.links
			to.Provider = ref
			missing[i] = withLinks(r, to)
		}
	}
	return nil
}

func (s *State) providers() map[providerRef]resource {
	providers := map[providerRef]resource{}
	for _, r := range s.body().Resources {
		if isProviderType(r.Fields.Type) {
			providers[referTo(r.Fields.URN, r.Fields.ID)] = r
		}
	}
	return providers
}

func inputsOf(r resource) *checkpoint.Property {
	return Decrypter(nil).read(rawjson.Members(r.Text).Get("inputs"))
}

// mergedWith returns the state with a body that holds parts of other, and the extensions and features that those need.
func (s *State) mergedWith(other *State, body deployment) *State {
	own, theirs := rawjson.Members(body.Extensions.Text), rawjson.Members(other.body().Extensions.Text)
	adopt := func(r resource) {
		if ref := r.Fields.ExtensionRef; own.Get(ref) == nil && theirs.Get(ref) != nil {
			body.Extensions.Text = own.Set(ref, theirs.Get(ref)).Text()
		}
	}
	for _, r := range body.Resources {
		adopt(r)
	}
	for _, op := range body.Pending {
		adopt(op.Fields.Resource)
	}
	features := featureTracker{inherited: slices.Concat(s.Features, other.Features)}.of(body)
	version := s.Version
	if len(features) > 0 {
		version = NewestSchema
	}
	return assemble(s.text, version, features, body, rawjson.Members(s.Deployment.Text))
}
