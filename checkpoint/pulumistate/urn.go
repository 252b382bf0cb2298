package pulumistate

import "strings"

// urn names a resource: urn:pulumi:<stack>::<project>::<parent types$><type>::<name>.
type urn string

const (
	urnPrefix      = "urn:pulumi:"
	urnSeparator   = "::"
	rootType       = "pulumi:pulumi:Stack"
	providerPrefix = "pulumi:providers:"
	// unknownID is how a reference spells a provider that has no ID yet.
	unknownID = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
)

type urnParts struct{ stack, project, qualifiedType, name string }

func (u urn) parts() (urnParts, bool) {
	rest, prefixed := strings.CutPrefix(string(u), urnPrefix)
	parts := strings.SplitN(rest, urnSeparator, 4)
	if !prefixed || len(parts) < 4 {
		return urnParts{}, false
	}
	return urnParts{parts[0], parts[1], parts[2], parts[3]}, true
}

func (p urnParts) urn() urn {
	return urn(urnPrefix + strings.Join([]string{p.stack, p.project, p.qualifiedType, p.name}, urnSeparator))
}

// ownType is the type without those of the parents.
func (p urnParts) ownType() string {
	return p.qualifiedType[strings.LastIndex(p.qualifiedType, "$")+1:]
}

func isProviderType(token string) bool {
	pkg, isProvider := strings.CutPrefix(token, providerPrefix)
	return isProvider && pkg != ""
}

func isProviderURN(u urn) bool {
	parts, valid := u.parts()
	return valid && isProviderType(parts.ownType())
}

// providerRef points to a provider: <URN>::<ID>.
type providerRef string

func referTo(provider urn, id string) providerRef {
	if id == "" {
		id = unknownID
	}
	return providerRef(string(provider) + urnSeparator + id)
}

// provider returns the URN in the reference, or the empty one.
func (r providerRef) provider() urn {
	return urn(r[:max(0, strings.LastIndex(string(r), urnSeparator))])
}

// name leaves out the version in the name of a default provider, as in "aws (default)".
func (r providerRef) name() string {
	parts, valid := r.provider().parts()
	if !valid {
		return ""
	}
	if strings.HasPrefix(parts.name, "default_") {
		parts.name = "default"
	}
	return strings.TrimPrefix(parts.ownType(), providerPrefix) + " (" + parts.name + ")"
}

func (r providerRef) wellFormed() bool { return isProviderURN(r.provider()) }

func (r providerRef) mapURN(change func(urn) urn) providerRef {
	provider := r.provider()
	return providerRef(change(provider)) + r[len(provider):]
}
