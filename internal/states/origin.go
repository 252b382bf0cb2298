package states

import (
	"net/url"
	"strings"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/internal/stack"
)

// Origin is this server's URL as one client reaches it. A Pulumi state names the URL that decrypts its secrets, and
// the CLI has credentials only for the URL that it logged in to, so each client is served a state that names its own.
type Origin struct {
	URL string
	// Exact is false when only the host is certain: a proxy may have taken off https or a path prefix.
	Exact bool
}

// OriginOf returns the origin of a request that came to host. publicURL, which may be empty, counts only for its own
// host, so that a restored copy of a server never sends clients to the original.
func OriginOf(host string, tls bool, publicURL string) Origin {
	origin := Origin{URL: "http://" + host}
	if tls {
		origin.URL = "https://" + host
	}
	if origin.sharesHost(publicURL) {
		return Origin{URL: strings.TrimRight(publicURL, "/"), Exact: true}
	}
	return origin
}

// ServiceFor returns the secrets service of a stack here. The first of the states that names this host gives the
// scheme and prefix of its URL.
func (o Origin) ServiceFor(name stack.Name, states ...*pulumistate.State) pulumistate.SecretsService {
	service := pulumistate.SecretsService{URL: o.URL, Org: name.Org, Project: name.Project, Stack: name.Stack}
	for _, state := range states {
		if named, _ := state.SecretsService(); o.sharesHost(named.URL) {
			service.URL = o.inPlaceOf(named.URL)
			break
		}
	}
	return service
}

// inPlaceOf returns the URL to serve in place of the one that a state has for this store. The zero Origin is for a
// state that no client will see.
func (o Origin) inPlaceOf(stored string) string {
	if o.URL == "" || (!o.Exact && o.sharesHost(stored)) {
		return stored
	}
	return o.URL
}

func (o Origin) sharesHost(other string) bool {
	host := hostOf(o.URL)
	return host != "" && host == hostOf(other)
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(parsed.Host), ":443"), ":80")
}
