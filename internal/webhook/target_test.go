package webhook

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The check is pure, so nothing is sent to any of these.
func TestOnlyPublicAndAllowedAddressesPass(t *testing.T) {
	allowed := targets{netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("fd00:1::/32")}
	for text := range strings.FieldsSeq(`127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.2.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200
		192.0.0.192 168.63.129.16 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff02::1
		::ffff:127.0.0.1 ::ffff:169.254.169.254 ::127.0.0.1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1:: 2001:0:1::1`) {
		require.ErrorContains(t, allowed.check(netip.MustParseAddr(text)), "--webhook-allow", text)
	}
	for text := range strings.FieldsSeq(
		`203.0.113.7 172.32.0.1 2001:db8::1 64:ff9b::cb00:7107 10.1.2.3 ::ffff:10.1.2.3 fd00:1::5`) {
		require.NoError(t, allowed.check(netip.MustParseAddr(text)), text)
	}
	for address := range strings.FieldsSeq(
		`http://localhost/x http://[::1]:80 https://user@10.2.0.1 ftp://example.com example.com https:///x`) {
		require.Error(t, allowed.checkURL(address), address)
	}
}

func TestANameIsCheckedByWhatItResolvesTo(t *testing.T) {
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	get := func(allowed targets) error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet,
			strings.Replace(receiver.URL, "127.0.0.1", "localhost", 1), nil)
		require.NoError(t, err)
		response, err := allowed.client().Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	require.ErrorContains(t, get(nil), "not a public address")
	require.NoError(t, get(targets{netip.MustParsePrefix("127.0.0.1/32")}))
}
