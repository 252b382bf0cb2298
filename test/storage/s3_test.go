package storage_test

import (
	"bytes"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/blobstore/blobtest"
	"github.com/statekeep/statekeep/blobstore/bucket"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/services"
)

func openBucket(t *testing.T, url string) *bucket.Store {
	t.Helper()
	opened, err := bucket.Open(t.Context(), url)
	require.NoError(t, err)
	return opened
}

func TestMotosS3Conforms(t *testing.T) {
	t.Parallel()
	moto := services.StartMoto(t)
	servertest.NewClient(t, moto).
		With("Authorization", "AWS4-HMAC-SHA256 Credential=testkey/20260101/us-east-1/s3/aws4_request").
		Do(http.MethodPut, "/state", "").Is(http.StatusOK)
	blobtest.Run(t, openBucket(t, "s3://state?use_path_style=true&endpoint="+moto))
}

func TestALargeObjectOverTLS(t *testing.T) {
	minio := services.StartMinIO(t, true)
	t.Setenv("AWS_CA_BUNDLE", minio.CAFile)
	blobs, content := openBucket(t, minio.URL(minio.Address, "")), make([]byte, 20<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	require.NoError(t, blobs.Put(t.Context(), "large", bytes.NewReader(content)))
	require.True(t, bytes.Equal(content, storetest.ReadBlob(t, blobs, "large")))
}

func TestAStartOnTheWrongBucketSaysWhy(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) {
		minio := services.StartMinIO(t, false)
		location.Blobs, location.Key = minio.URL(minio.Address, "ours"), storetest.NewKey(t)
		servertest.New(t, location).WithPassword(servertest.Token).Post(address, state).Is(http.StatusOK)
		storetest.Open(t, store.Location{Data: t.TempDir(), Blobs: minio.URL(minio.Address, "theirs"),
			Key: location.Key}, store.Options{})

		for setting, want := range map[string]string{
			"STATEKEEP_BLOBS=" + minio.URL(minio.Address, "theirs"):                  "the blobs belong to store",
			"STATEKEEP_BLOBS=" + minio.URL(minio.Address, "empty"):                   "the blobs hold no store",
			"STATEKEEP_BLOBS=" + strings.Replace(location.Blobs, "state", "typo", 1): "NoSuchBucket",
			"AWS_SECRET_ACCESS_KEY=wrong":                                            "SignatureDoesNotMatch",
			"STATEKEEP_KEY=":                                                         "needs --key",
		} {
			require.Contains(t, statekeep(t, location, setting).Fail("serve", "--listen", "127.0.0.1:0"), want)
		}

		readOnly := servertest.Proxy(t, func(w http.ResponseWriter, r *http.Request) string {
			if r.Method == http.MethodGet {
				return "http://" + minio.Address
			}
			w.WriteHeader(http.StatusForbidden)
			return ""
		})
		location.Blobs = minio.URL(readOnly, "ours")
		require.Contains(t, statekeep(t, location).Fail("serve", "--listen", "127.0.0.1:0"),
			"cannot write to the blobs")
	})
}
