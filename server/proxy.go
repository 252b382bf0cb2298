package server

import (
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/server/internal/web"
)

// proxies are the networks whose word about a client is believed.
type proxies []netip.Prefix

func (p proxies) include(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

var hostAndPort = regexp.MustCompile(`^[\w.:\[\]-]{1,260}$`)

// visitOf says where a request came from, and how its client reached us.
func (p proxies) visitOf(r *http.Request) web.Visit {
	client := parseAddress(r.RemoteAddr)
	visit := web.Visit{Host: r.Host, TLS: r.TLS != nil}
	if p.include(client) {
		if proto := forwarded(r, "X-Forwarded-Proto"); proto[0] != "" {
			visit.TLS = strings.EqualFold(proto[0], "https")
		}
		if host := forwarded(r, "X-Forwarded-Host"); hostAndPort.MatchString(host[0]) {
			visit.Host = host[0]
		}
	}
	// Each proxy appends its peer. So the last untrusted address is the client, who may have made up all before it.
	for _, hop := range slices.Backward(forwarded(r, "X-Forwarded-For")) {
		before := parseAddress(hop)
		if !p.include(client) || !before.IsValid() {
			break
		}
		client = before
	}
	visit.Address = client.String()
	return visit
}

// forwarded returns the items of a header's lists. There is always one, which may be empty.
func forwarded(r *http.Request, header string) []string {
	items := strings.Split(strings.Join(r.Header.Values(header), ","), ",")
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return items
}

func parseAddress(text string) netip.Addr {
	address, _ := netip.ParseAddr(text)
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		address = withPort.Addr()
	}
	return address.Unmap().WithZone("")
}
