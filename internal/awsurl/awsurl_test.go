package awsurl_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/awsurl"
	"github.com/statekeep/statekeep/internal/storetest"
)

// A service that gets a client which it can still build on gives that its own dialer and read timeout.
func TestServicesGetAFinishedClient(t *testing.T) {
	storetest.UseAWSEnvironment(t)
	config, err := awsurl.Settings{Region: "r"}.Load(t.Context())
	require.NoError(t, err)
	require.IsType(t, &http.Client{}, config.HTTPClient)
}

func TestAnEndpointsOwnSchemeWins(t *testing.T) {
	for query, want := range map[string]string{
		"endpoint=h:1":                            "https://h:1",
		"endpoint=h:1&disableSSL=true":            "http://h:1",
		"endpoint=https://h:1&disableSSL=true":    "https://h:1",
		"endpoint=https://h:1&disable_https=true": "https://h:1",
		"endpoint=http://h:1&disableSSL=false":    "http://h:1",
	} {
		values, err := url.ParseQuery(query)
		require.NoError(t, err)
		settings, err := awsurl.Parse(values, nil)
		require.NoError(t, err)
		require.Equal(t, want, settings.Endpoint, query)
	}
}
