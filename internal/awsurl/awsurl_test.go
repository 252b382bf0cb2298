package awsurl_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/awsurl"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/storetest"
)

func load(t *testing.T, query string, env ...string) awsurl.Config {
	t.Helper()
	storetest.UseCloudEnvironment(t, env...)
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

func TestARetrievalThatHangsDoesNotHoldUpTheNext(t *testing.T) {
	impatient, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if impatient.Err() == nil {
			giveUp()
			<-t.Context().Done()
			return
		}
		fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId>
			<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>
			</Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	}))
	t.Cleanup(sts.Close)
	config := load(t, "region=r&role=arn:aws:iam::123456789012:role/r", "AWS_ENDPOINT_URL_STS="+sts.URL)
	_, err := config.Credentials.Retrieve(impatient)
	require.Error(t, err)
	found, err := config.Credentials.Retrieve(t.Context())
	require.NoError(t, err)
	require.Equal(t, "assumed", found.AccessKeyID)
}

func TestAMisspeltParameterOfTheRoleIsRefused(t *testing.T) {
	storetest.UseCloudEnvironment(t)
	for _, name := range []string{"rolee", "role_external_id"} {
		_, err := awsurl.Load(t.Context(), url.Values{"region": {"r"}, name: {"x"}})
		require.ErrorIs(t, err, fault.Invalid, name)
	}
}
