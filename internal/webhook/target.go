package webhook

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/statekeep/statekeep/internal/fault"
)

const sendTimeout = 15 * time.Second

// targets are the networks beyond the public internet that the operator allows.
type targets []netip.Prefix

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	// notPublic is what package netip has no test for: shared and reserved space, and tunnels to IPv4.
	notPublic = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"),
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's own services
		netip.MustParsePrefix("2001::/32"), netip.MustParsePrefix("2002::/16"),
	}
)

func (t targets) check(address netip.Addr) error {
	address = address.Unmap().WithZone("")
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	isIn := func(network netip.Prefix) bool { return network.Contains(address) }
	isGlobal := address.IsGlobalUnicast() && (address.Is4() || isIn(globalIPv6))
	isPublic := isGlobal && !address.IsPrivate() && !slices.ContainsFunc(notPublic, isIn)
	if isPublic || slices.ContainsFunc(t, isIn) {
		return nil
	}
	return fault.Invalid.Errorf("%s is not a public address, and the server's --webhook-allow does not list it",
		address)
}

// checkURL refuses what can be seen to fail. A name is checked at each connection, by what it resolves to then.
func (t targets) checkURL(text string) error {
	const longest = 2000
	parsed, err := url.Parse(text)
	isWeb := err == nil && (parsed.Scheme == "https" || parsed.Scheme == "http") && parsed.Hostname() != ""
	if !isWeb || len(text) > longest {
		return fault.Invalid.Errorf(
			"a webhook's URL must look like https://hooks.example.com/path, in at most %d bytes", longest)
	}
	host := parsed.Hostname()
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return t.check(address)
	}
	return nil
}

// client follows no redirect, and uses no proxy: either would get past the check.
func (t targets) client() *http.Client {
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		resolved, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return t.check(resolved.Addr())
	}}
	return &http.Client{
		Timeout: sendTimeout, Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
