package terraform_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/tools"
)

func versionedBucket(t *testing.T) (url, endpoint string) {
	t.Helper()
	minio := services.StartMinIO(t, false)
	minio.TurnOnVersioning(t)
	return minio.URL(minio.Address, ""), "http://" + minio.Address
}

// useS3 writes the block of an S3 backend, with more settings in it.
func (m *module) useS3(endpoint, key, more string) {
	m.Env = slices.Concat(storetest.CloudEnvironment, m.Env)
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

	require.Contains(t, statekeep.Run("adopt", bucket, "--public-url", s.URL), "s3://state/network/prod -> "+name)
	require.Equal(t, 2, s.History("organization/network-prod/staging").Stack.Resources)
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

const namedAfterWorkspace = `resource "terraform_data" "named" { triggers_replace = terraform.workspace }`

func TestEachAdoptedWorkspaceKeepsItsNameAndACleanPlan(t *testing.T) {
	eachSite(t, func(t *testing.T, at *site, m *module) {
		bucket, endpoint := versionedBucket(t)
		m.Write("main.tf", namedAfterWorkspace)
		m.useS3(endpoint, "net.eu/terraform.tfstate", `workspace_key_prefix = "team/spaces"`)
		m.Run("init")
		m.apply()
		for _, workspace := range []string{"qa", "v1.2", "live"} {
			m.Run("workspace", "new", workspace)
			m.apply()
		}
		a := newAdopter(t, at.Server)
		require.Contains(t, strings.Join(a.adopt(bucket, "--dry-run").Notes, " "), "--workspace-prefix team/spaces")
		m.Write("names.yaml", "net.eu/terraform.tfstate: net/main\nteam/spaces/live/net.eu/terraform.tfstate: net/eu-live")
		report := a.adopt(bucket, "--workspace-prefix", "team/spaces", "--names", filepath.Join(m.Dir, "names.yaml"),
			"--public-url", "https://"+at.host)

		workspaces := map[string]string{"net/main": "default", "net-eu/qa": "qa", "net-eu/v1.2": "v1.2", "net/eu-live": "live"}
		require.Len(t, report.Stacks, len(workspaces))
		for _, adopted := range report.Stacks {
			require.Empty(t, adopted.Address)
			m.Write("backend.tf", adopted.Backend)
			moved := m.withEnv("TF_WORKSPACE=" + workspaces[strings.TrimPrefix(adopted.Stack, "organization/")])
			moved.Run("init", "-reconfigure")
			moved.requireNoChanges()
		}
		require.Equal(t, len(workspaces), at.Count("stacks"))
	})
}

func TestABucketThatWithholdsVersionsStillGivesItsCurrentStates(t *testing.T) {
	t.Parallel()
	minio := services.StartMinIO(t, false)
	minio.TurnOnVersioning(t)
	for serial := range 3 {
		minio.Put(t, "net/prod.tfstate", exporttest.TerraformState(serial+1))
	}
	minio.Put(t, "logs/1", "a log")

	for title, c := range map[string]struct {
		// refuses is the part of a URL that the bucket answers with status.
		refuses string
		status  int
		// outcome is that of a run without --accept-loss.
		outcome  export.Outcome
		complete bool
		versions int
	}{
		"no such call":        {"versions", http.StatusNotImplemented, export.Copied, true, 1},
		"no right to list":    {"versions", http.StatusForbidden, export.Copied, false, 1},
		"archived versions":   {"versionId", http.StatusForbidden, export.Failed, false, 1},
		"an unreadable other": {"logs/1", http.StatusForbidden, export.Copied, false, 3},
	} {
		t.Run(title, func(t *testing.T) {
			s := servertest.New(t, storetest.SQLite(t))
			proxy := servertest.Proxy(t, func(w http.ResponseWriter, r *http.Request) string {
				if strings.Contains(r.URL.String(), c.refuses) {
					w.WriteHeader(c.status)
					return ""
				}
				return "http://" + minio.Address
			})
			source := minio.URL(proxy, "")
			a := newAdopter(t, s)
			report := a.adopt(source)
			require.Equal(t, map[string]export.Outcome{"organization/net/prod": c.outcome}, outcomes(report))
			require.Equal(t, c.complete, report.Complete())

			a.adopt(source, "--accept-loss")
			versions := s.History("organization/net/prod").Versions
			require.Len(t, versions, c.versions)
			require.EqualValues(t, 3, versions[0].Terraform.Serial)
		})
	}
}

func TestAStateUnderACustomersKey(t *testing.T) {
	t.Parallel()
	minio, key := services.StartMinIO(t, true), bytes.Repeat([]byte("k"), 32)
	bucket, encoded := minio.URL(minio.Address, ""), base64.StdEncoding.EncodeToString(key)
	m := newModule(t, tools.Terraform).withEnv("AWS_CA_BUNDLE="+minio.CAFile, "AWS_SSE_CUSTOMER_KEY="+encoded)
	m.useS3("https://"+minio.Address, "network/prod.tfstate", "encrypt = true")
	m.Run("init")
	m.apply()

	s := servertest.New(t, storetest.SQLite(t))
	a := newAdopter(t, s)
	a.Env = append(a.Env, "AWS_CA_BUNDLE="+minio.CAFile)
	require.Contains(t, a.adopt(bucket).Problems()[0], "AWS_SSE_CUSTOMER_KEY")
	a.Env = append(a.Env, "AWS_SSE_CUSTOMER_KEY="+encoded)
	require.True(t, a.adopt(bucket).Complete())
	require.Equal(t, 2, s.History(name).Stack.Resources)
}
