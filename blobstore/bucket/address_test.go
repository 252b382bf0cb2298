package bucket

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/fault"
)

// recorder keeps the request that would have been sent.
type recorder struct{ request *http.Request }

func (r *recorder) Do(request *http.Request) (*http.Response, error) {
	r.request = request
	return nil, errors.New("only recorded")
}

func isolate(t *testing.T) {
	t.Helper()
	for _, name := range []string{"AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "AZURE_STORAGE_ACCOUNT"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_CONFIG_FILE", t.TempDir()+"/none")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
}

// placeOf returns the URL at which a store in S3 has the key "k".
func placeOf(t *testing.T, store *Store) string {
	t.Helper()
	var sent recorder
	_, _ = store.cloud.(amazon).client.HeadObject(context.Background(),
		&s3.HeadObjectInput{Bucket: &store.address.name, Key: new(store.address.prefix + "k")},
		func(options *s3.Options) {
			options.HTTPClient, options.Retryer, options.Credentials = &sent, aws.NopRetryer{}, nil
		})
	require.NotNil(t, sent.request)
	return sent.request.URL.String()
}

func TestEachS3URLLeadsWhereItAlwaysDid(t *testing.T) {
	isolate(t)
	const role = "role=arn:aws:iam::123456789012:role/r"
	for url, want := range map[string]string{
		"s3://bkt/a/path/?region=eu-west-1&awssdk=v2":                         "https://bkt.s3.eu-west-1.amazonaws.com/a/path/k",
		"s3://bkt?region=us-east-1&fips=true&dualstack=true":                  "https://bkt.s3-fips.dualstack.us-east-1.amazonaws.com/k",
		"s3://bkt?region=us-east-1&fips=true&role_external_id=x&" + role:      "https://bkt.s3-fips.us-east-1.amazonaws.com/k",
		"s3://bkt?region=us-east-1&accelerate=true":                           "https://bkt.s3-accelerate.amazonaws.com/k",
		"s3://bkt?region=us-east-1&disableSSL=true":                           "https://bkt.s3.us-east-1.amazonaws.com/k",
		"s3://bkt?endpoint=minio:9000&disableSSL=true&s3ForcePathStyle=true":  "http://minio:9000/bkt/k",
		"s3://bkt?endpoint=minio:9000&hostname_immutable=true&" + role:        "https://minio:9000/bkt/k",
		"s3://bkt?endpoint=h&request_checksum_calculation=when_required":      "https://bkt.h/k",
		"s3://bkt?endpoint=http://10.0.0.1:9000&disableSSL=false":             "http://10.0.0.1:9000/bkt/k",
		"s3://bkt?endpoint=https://h&disableSSL=true&use_path_style=1":        "https://h/bkt/k",
		"s3://bkt/y?endpoint=https://h&disable_https=true&prefix=x/":          "https://bkt.h/x/y/k",
		"s3://bkt?endpoint=h&prefix=team-":                                    "https://bkt.h/team-/k",
		"s3://bkt?endpoint=h&anonymous=true&rate_limiter_capacity=5&profile=": "https://bkt.h/k",
	} {
		store, err := Open(t.Context(), url)
		require.NoError(t, err, url)
		require.Equal(t, want, placeOf(t, store), url)
	}
}

func TestAURLThatCannotWorkIsRefusedWithItsCause(t *testing.T) {
	isolate(t)
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "")
	for url, want := range map[string]string{
		"s3://": "looks like", "s3://minio:9000/b": "endpoint=HOST:PORT", "s3://key:hunter2@b": "takes no credentials",
		"s3://b?endpiont=h": `"endpiont"`, "s3://b?disableSSL=yes": "true or false", "s3://b": "region",
		"gs://b?endpoint=h": `"endpoint"`, "gs://b?grpc=true": "grpc",
		"azblob://b": "storage_account", "azblob://b?storage_account=a&sig=hunter2": `"sig"`,
	} {
		_, err := Open(t.Context(), url)
		require.ErrorIs(t, err, fault.Invalid, url)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestOneAccountsCredentialsDoNotOverruleTheURLsAccount(t *testing.T) {
	isolate(t)
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING",
		"DefaultEndpointsProtocol=https;AccountName=data;AccountKey=a2V5;EndpointSuffix=core.windows.net")
	for _, url := range []string{"azblob://b", "azblob://b?storage_account=data"} {
		store, err := Open(t.Context(), url)
		require.NoError(t, err)
		require.True(t, strings.HasPrefix(store.cloud.(azure).client.URL(), "https://data.blob.core.windows.net/b"))
	}
	_, err := Open(t.Context(), "azblob://b?storage_account=backups")
	require.ErrorIs(t, err, fault.Invalid)

	t.Setenv("AZURE_STORAGE_ACCOUNT", "data")
	t.Setenv("AZURE_STORAGE_KEY", "a2V5")
	_, err = Open(t.Context(), "azblob://b?storage_account=backups")
	require.ErrorIs(t, err, fault.Invalid)
}
