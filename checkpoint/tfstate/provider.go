package tfstate

import "strings"

// Each program takes a provider from its own registry, unless the configuration names a host.
var registries = []string{`provider["registry.terraform.io/`, `provider["registry.opentofu.org/`}

// providerName names a provider's configuration alike for both programs, as in "module.m.hashicorp/aws.west".
func providerName(address string) string {
	for _, registry := range registries {
		if module, rest, found := strings.Cut(address, registry); found {
			return module + strings.Replace(rest, `"]`, "", 1)
		}
	}
	return address
}

// withRegistryOf returns a provider's address with the registry that a state uses: for the same provider if it has
// that, and otherwise for any.
func withRegistryOf(s *State, address string) string {
	wanted := ""
	for _, b := range s.Resources {
		if providerName(b.Fields.Provider) == providerName(address) {
			return b.Fields.Provider
		}
		if wanted == "" {
			wanted = registryOf(b.Fields.Provider)
		}
	}
	own := registryOf(address)
	if own == "" || wanted == "" {
		return address
	}
	return strings.Replace(address, own, wanted, 1)
}

func registryOf(address string) string {
	for _, registry := range registries {
		if strings.Contains(address, registry) {
			return registry
		}
	}
	return ""
}
