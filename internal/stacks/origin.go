package stacks

import (
	"net/url"
	"strings"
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

// inPlaceOf returns the URL to serve in place of one that a state recorded for this store.
func (o Origin) inPlaceOf(recorded string) string {
	if !o.Exact && o.sharesHost(recorded) {
		return recorded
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
