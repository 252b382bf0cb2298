package awsurl_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/awsurl"
	"github.com/statekeep/statekeep/internal/storetest"
)

func load(t *testing.T, query string) awsurl.Config {
	t.Helper()
	storetest.UseCloudEnvironment(t)
	values, err := url.ParseQuery(query)
	require.NoError(t, err)
	config, err := awsurl.Load(t.Context(), values)
	require.NoError(t, err)
	return config
}

// A service that gets a client which it can still build on gives that its own dialer and read timeout.
func TestServicesGetAFinishedClient(t *testing.T) {
	require.IsType(t, &http.Client{}, load(t, "region=r").HTTPClient)
}

func TestAnEndpointsOwnSchemeWins(t *testing.T) {
	for query, want := range map[string]string{
		"endpoint=h:1":                            "https://h:1",
		"endpoint=h:1&disableSSL=true":            "http://h:1",
		"endpoint=https://h:1&disableSSL=true":    "https://h:1",
		"endpoint=https://h:1&disable_https=true": "https://h:1",
		"endpoint=http://h:1&disableSSL=false":    "http://h:1",
	} {
		require.Equal(t, want, *load(t, query).EndpointOr(nil), query)
	}
}
