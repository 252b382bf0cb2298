package pulumistate

import (
	"cmp"
	"slices"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

// WithMissing adds the resources that earlier had and the state lacks. The state's own resources stay as they are.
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
	} else if s.SecretsProvider() != earlier.SecretsProvider() {
		for _, r := range missing {
			if holdsSecret(r.Text) {
				return nil, fault.Conflict.Errorf(
					"%q holds secrets, and the stack has changed its secrets provider since", r.Fields.URN)
			}
		}
	}
	// The refresh that dropped a resource also cut the links to that resource, so the missing ones can go last.
	body.Resources = slices.Concat(body.Resources, missing)
	merged, _ := s.mergedWith(earlier, body).Reordered()
	if err := merged.Integrity(); err != nil {
		return nil, fault.Conflict.Errorf("the result would fail Pulumi's integrity check: %v", err)
	}
	return merged, nil
}

// missingFrom leaves out providers that no missing resource uses, and follows links to resources renamed since.
func (s *State) missingFrom(current *State) (missing []resource) {
	gap := checkpoint.GapBetween(s.Inventory(nil), current.Inventory(nil))
	follow := func(u urn) urn { return cmp.Or(urn(gap.Readdressed[string(u)]), urn(gap.Namesakes[string(u)]), u) }
	needed := map[urn]bool{}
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
	before := earlier.providers()
	now := s.providers()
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
				return fault.Conflict.Errorf(
					"the provider of %q has been replaced since by one with other settings", r.Fields.URN)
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

// mergedWith returns the state with a body that holds parts of other, and the extensions and features of those parts.
func (s *State) mergedWith(other *State, body deployment) *State {
	own := rawjson.Members(body.Extensions.Text)
	theirs := rawjson.Members(other.body().Extensions.Text)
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
