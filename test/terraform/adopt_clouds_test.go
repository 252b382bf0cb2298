package terraform_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/lease"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/services"
)

func serialsOf(s *servertest.Server, stack string) (serials []uint64) {
	for _, v := range slices.Backward(s.History(stack).Versions) {
		serials = append(serials, v.Terraform.Serial)
	}
	return serials
}

func TestInFromGooglesBackend(t *testing.T) {
	eachSite(t, func(t *testing.T, at *site, m *module) {
		bucket := services.StartFakeGCS(t)
		m.Env = append(m.Env, storetest.CloudEnvironment...)
		m.Write("main.tf", namedAfterWorkspace)
		m.Write("backend.tf", `terraform {
  backend "gcs" {
    bucket       = "state"
    prefix       = "eu/net"
    access_token = "any"
  }
}`)
		m.Env = append(m.Env, "GOOGLE_STORAGE_CUSTOM_ENDPOINT="+fmt.Sprintf("http://%s/storage/v1/", bucket.Address))
		m.Run("init")
		m.apply()
		m.Run("workspace", "new", "qa")
		m.apply()
		a := newAdopter(t, at.Server)
		a.Env = append(a.Env, bucket.Env()...)
		apply, finish := m.StartSlowApply()
		require.Equal(t, map[string]export.Outcome{"organization/eu-net/default": export.Copied, "organization/eu-net/qa": export.Skipped},
			outcomes(a.adopt(bucket.URL(""), "--dry-run")))
		finish()
		apply.Succeeds()
		m.apply()

		require.Equal(t, map[string]export.Outcome{"organization/net/default": export.Copied, "organization/net/qa": export.Copied},
			outcomes(a.adopt(bucket.URL("eu/net"), "--dry-run")), "with the backend's own prefix")
		report := a.adopt(bucket.URL(""), "--public-url", "https://"+at.host)
		require.True(t, report.Complete())
		serials := serialsOf(at.Server, "organization/eu-net/qa")
		require.GreaterOrEqual(t, len(serials), 4, "the empty state, and one for each apply")
		require.IsIncreasing(t, serials[1:])
		require.Len(t, report.Stacks, 2)
		for _, adopted := range report.Stacks {
			m.Write("backend.tf", adopted.Backend)
			moved := m.withEnv("TF_WORKSPACE=" + strings.TrimPrefix(adopted.Stack, "organization/eu-net/"))
			moved.Run("init", "-reconfigure")
			moved.requireNoChanges()
		}
	})
}

// Terraform's own backend for Azure cannot be pointed at Azurite, so this writes what that backend would.
func TestInFromAzureWithSnapshotsAndALease(t *testing.T) {
	t.Parallel()
	bucket, s := services.StartAzurite(t), servertest.New(t, storetest.SQLite(t))
	container := bucket.Container(t)
	object := container.NewBlockBlobClient("net/prod.tfstate")
	_, err := object.UploadBuffer(t.Context(), nil, nil)
	require.NoError(t, err)
	for serial := 1; serial <= 3; serial++ {
		_, err = object.CreateSnapshot(t.Context(), nil)
		require.NoError(t, err)
		_, err = object.UploadBuffer(t.Context(), []byte(exporttest.TerraformState(serial)), nil)
		require.NoError(t, err)
	}
	lock, err := lease.NewBlobClient(object, nil)
	require.NoError(t, err)
	_, err = lock.AcquireLease(t.Context(), -1, nil)
	require.NoError(t, err)
	const stack = "organization/net/prod"
	a := newAdopter(t, s)
	require.Equal(t, map[string]export.Outcome{stack: export.Skipped}, outcomes(a.adopt(bucket.URL(""))))

	_, err = lock.ReleaseLease(t.Context(), nil)
	require.NoError(t, err)
	require.True(t, a.adopt(bucket.URL("")).Complete())
	require.Equal(t, []uint64{1, 2, 3}, serialsOf(s, stack))
}
