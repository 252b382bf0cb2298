package storage_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

// findings runs `doctor` on a store that has no stack yet, so that only its storage can be at fault.
func findings(t *testing.T, location store.Location, env ...string) (checks []string) {
	t.Helper()
	doctor := statekeep(t, location, env...).Start("doctor", "--json")
	failed := doctor.Wait() != nil
	for _, finding := range pulumitest.Decode[client.Diagnosis](t, doctor.Stdout()).Findings {
		checks = append(checks, finding.Check)
	}
	require.Equal(t, len(checks) > 0, failed, doctor.Stderr())
	return checks
}

func TestDoctorFindsARuleThatExpiresTheStoresObjects(t *testing.T) {
	t.Parallel()
	minio := services.StartMinIO(t, false)
	location := store.Location{Data: t.TempDir(), Blobs: minio.URL(minio.Address, "store"), Key: storetest.NewKey(t)}
	statekeep(t, location).Run("init")
	require.Empty(t, findings(t, location))

	month := &types.LifecycleExpiration{Days: aws.Int32(30)}
	under := func(prefix string) *types.LifecycleRuleFilter { return &types.LifecycleRuleFilter{Prefix: &prefix} }
	minio.SetLifecycle(t,
		types.LifecycleRule{Status: "Enabled", Filter: under("logs/"), Expiration: month},
		types.LifecycleRule{Status: "Disabled", Filter: under(""), Expiration: month},
		types.LifecycleRule{Status: "Enabled", Filter: under(""),
			NoncurrentVersionExpiration: &types.NoncurrentVersionExpiration{NoncurrentDays: aws.Int32(30)}})
	require.Empty(t, findings(t, location))
	for _, prefix := range []string{"", "store/objects/"} {
		minio.SetLifecycle(t, types.LifecycleRule{Status: "Enabled", Filter: under(prefix), Expiration: month})
		require.Equal(t, []string{"bucket-expiry"}, findings(t, location), prefix)
	}
}

// fake-gcs-server keeps no lifecycle, so a proxy answers for the bucket.
func TestDoctorReadsGooglesLifecycle(t *testing.T) {
	t.Parallel()
	bucket := services.StartFakeGCS(t)
	var condition atomic.Value
	condition.Store(`{"age":30,"isLive":false}`)
	asksForBucket := regexp.MustCompile(`^/storage/v1/b/[^/]+$`)
	proxied := bucket
	proxied.Address = strings.TrimPrefix(servertest.Proxy(t, func(w http.ResponseWriter, r *http.Request) string {
		if !asksForBucket.MatchString(r.URL.Path) {
			return "http://" + bucket.Address
		}
		fmt.Fprintf(w, `{"lifecycle":{"rule":[{"action":{"type":"Delete"},"condition":%s}]}}`, condition.Load())
		return ""
	}), "http://")
	location := store.Location{Data: t.TempDir(), Blobs: proxied.URL("store"), Key: storetest.NewKey(t)}
	statekeep(t, location, proxied.Env()...).Run("init")
	require.Empty(t, findings(t, location, proxied.Env()...))
	condition.Store(`{"age":30}`)
	require.Equal(t, []string{"bucket-expiry"}, findings(t, location, proxied.Env()...))
}

func TestDoctorFindsBlobsBehindAnAsynchronousStandby(t *testing.T) {
	t.Parallel()
	location := storetest.Postgres(t)
	statekeep(t, location).Run("init")
	require.Empty(t, findings(t, location))

	location.Database = services.StartCluster(t, services.PostgresOptions{NoSync: true}).URL()
	statekeep(t, location).Run("init")
	require.Equal(t, []string{"async-standby"}, findings(t, location))
}
