package storage_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/blobstore/blobtest"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/services"
)

func TestEachCloudConforms(t *testing.T) {
	for scheme, start := range services.Clouds {
		t.Run(scheme, func(t *testing.T) {
			bucket := start(t)
			runBeside(t, bucket.Env())
			blobtest.Run(t, openBucket(t, bucket.URL("team/a")))
			require.Empty(t, storetest.BlobKeys(t, openBucket(t, bucket.URL("team/ab")), ""))

			_, err := openBucket(t, strings.Replace(bucket.URL(""), "state", "typo", 1)).Open(t.Context(), "k")
			require.Equal(t, fault.Unavailable, fault.KindOf(err), "%v", err)
		})
	}
}

// runBeside runs a test in parallel, unless it needs settings in this process's environment.
func runBeside(t *testing.T, env []string) {
	t.Helper()
	if len(env) == 0 {
		t.Parallel()
		return
	}
	storetest.UseCloudEnvironment(t, env...)
}

// The test of S3 is with the released fixtures, on a server of its own, since S3 signs the condition.
func TestABucketThatIgnoresTheConditionIsNoticedOnTheOtherClouds(t *testing.T) {
	for _, bucket := range []services.Bucket{services.StartFakeGCS(t), services.StartAzurite(t)} {
		t.Run(bucket.Scheme, func(t *testing.T) {
			careless := bucket
			careless.Address = strings.TrimPrefix(servertest.Proxy(t, func(_ http.ResponseWriter, r *http.Request) string {
				r.Header.Del("If-None-Match")
				r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "ifGenerationMatch=0", "", 1)
				return "http://" + bucket.Address
			}), "http://")
			storetest.UseCloudEnvironment(t, append(careless.Env(), services.AzureSAS(t)...)...)

			sqlite := servertest.New(t, store.Location{Data: t.TempDir(), Blobs: careless.URL("a"), Key: storetest.NewKey(t)})
			diagnosis, err := sqlite.API().Examine(t.Context())
			require.NoError(t, err)
			require.Equal(t, "create-only", diagnosis.Findings[0].Check)
			sqlite.WithPassword(servertest.Token).Post(address, state).Is(http.StatusOK)
			err = sqlite.Store.Blobs.Put(t.Context(), blobstore.MarkerKey, strings.NewReader("another"))
			require.ErrorIs(t, err, blobstore.ErrExists)

			postgres := storetest.Postgres(t)
			postgres.Blobs = careless.URL("b")
			_, err = store.Open(t.Context(), postgres, store.Options{Create: true})
			require.ErrorIs(t, err, blobstore.ErrNotCreateOnly)
			require.Empty(t, storetest.BlobKeys(t, openBucket(t, postgres.Blobs), ""))
		})
	}
}
