package terraform_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/blobstore/s3"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/tools"
)

func versionedBucket(t *testing.T) (url, endpoint string) {
	t.Helper()
	minio := services.StartMinIO(t, false)
	address, err := s3.Parse(minio.URL(minio.Address, ""))
	require.NoError(t, err)
	bucket, err := s3.New(t.Context(), address)
	require.NoError(t, err)
	_, err = bucket.Client().PutBucketVersioning(t.Context(), &sdk.PutBucketVersioningInput{
		Bucket:                  &address.Bucket,
		VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	require.NoError(t, err)
	return minio.URL(minio.Address, ""), "http://" + minio.Address
}

// useS3 writes the block of an S3 backend, with more settings in it.
func (m *module) useS3(endpoint, key, more string) {
	m.Env = append(m.Env, storetest.AWSEnvironment...)
	m.Write("backend.tf", fmt.Sprintf(`terraform {
  backend "s3" {
    bucket                      = "state"
    key                         = %q
    region                      = "us-east-1"
    endpoints                   = { s3 = %q }
    use_path_style              = true
    use_lockfile                = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    skip_metadata_api_check     = true
    %s
  }
}`, key, endpoint, more))
}

func TestInFromAnS3BackendAndOutToAFile(t *testing.T) {
	t.Parallel()
	binary := tools.RequireStatekeep(t)
	bucket, endpoint := versionedBucket(t)
	s, m := servertest.New(t, storetest.SQLite(t)), newModule(t, tools.Terraform)
	m.useS3(endpoint, "network/prod", "")
	m.Run("init")
	m.Run("workspace", "new", "staging")
	m.apply()
	m.Run("workspace", "select", "default")
	m.apply()
	m.declare(3)
	apply, finish := m.StartSlowApply()
	statekeep := &binarytest.Program{T: t, Path: binary, Env: binarytest.Settings(s.Location)}
	require.Contains(t, statekeep.Fail("adopt", bucket), name+": it is locked there")
	finish()
	apply.Succeeds()
	m.apply()

	said := statekeep.Run("adopt", bucket, "--public-url", s.URL)
	require.Contains(t, said, "s3://state/network/prod -> "+s.URL+address)
	require.Contains(t, said, "s3://state/env:/staging/network/prod -> "+s.URL+"/tf/organization/network-prod/staging")
	versions := s.History(name).Versions
	require.Equal(t, []int{3, 4, 2},
		[]int{versions[0].Resources, versions[1].Resources, versions[len(versions)-1].Resources})
	m.UseBackend(s.URL+address, s.URL+address, "")
	m.Run("init", "-reconfigure")
	m.requireNoChanges()
	m.declare(4)
	m.apply()

	out := t.TempDir()
	statekeep.Run("eject", out)
	m.Write("backend.tf", fmt.Sprintf("terraform {\n backend \"local\" { path = %q }\n}",
		filepath.Join(out, "terraform", "network", "prod.tfstate")))
	m.Run("init", "-reconfigure")
	m.requireNoChanges()
	kept, err := os.ReadDir(filepath.Join(out, "terraform", "network", "prod.tfstate.history"))
	require.NoError(t, err)
	require.Len(t, kept, s.History(name).Stack.Version)
}
