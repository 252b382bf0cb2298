// Package failover_test runs two real servers and the real clients through failovers and outages.
package failover_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/terraformtest"
	"github.com/statekeep/statekeep/test/tools"
)

func TestMain(m *testing.M) { pulumitest.Main(m) }

// resumesWithin is the promise, counted from the promotion.
const resumesWithin = 10 * time.Second

// modes are the two ways in which the Pulumi CLI saves its work.
var modes = map[string][]string{
	"journal":     nil,
	"checkpoints": {"PULUMI_DISABLE_JOURNALING=true", "PULUMI_DISABLE_BEGIN_UPDATE=true"},
}

// A rig is a store on a cluster.
type rig struct {
	*services.Cluster
	t        *testing.T
	location store.Location
}

func withBlobsInDatabase(t *testing.T) *rig {
	t.Helper()
	cluster := services.StartCluster(t, services.PostgresOptions{NoSync: true})
	return &rig{cluster, t, store.Location{Database: cluster.URL(), Key: storetest.NewKey(t)}}
}

func withBucket(t *testing.T) *rig {
	t.Helper()
	r, minio := withBlobsInDatabase(t), services.SharedMinIO(t)
	r.location.Blobs = minio.URL(minio.Address, rand.Text())
	return r
}

func withFolder(t *testing.T) *rig {
	t.Helper()
	r := withBlobsInDatabase(t)
	r.location.Blobs = "file://" + t.TempDir()
	return r
}

// A replica is a server, and the admin's client of it.
type replica struct {
	servertest.Client
	server *binarytest.Server
}

func serve(t *testing.T, location store.Location, env ...string) replica {
	t.Helper()
	server := binarytest.NewServer(t, pulumitest.Statekeep, location, env...)
	return replica{servertest.NewClient(t, server.URL), server}
}

func (r *rig) serve() replica { return serve(r.t, r.location) }

// serveOn starts a replica with another --database URL.
func (r *rig) serveOn(database string, env ...string) replica {
	location := r.location
	location.Database = database
	return serve(r.t, location, env...)
}

// statekeep returns the binary, set up to work on the store and through a replica.
func (r *rig) statekeep(through replica) *binarytest.Program {
	env := append(binarytest.Settings(r.location),
		"STATEKEEP_URL="+through.server.URL, "STATEKEEP_TOKEN="+servertest.Token)
	return &binarytest.Program{T: r.t, Path: pulumitest.Statekeep, Env: env}
}

func address(stack string) string { return "/tf/acme/net/" + stack }

func stateOf(serial int) string {
	return fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l"}`, serial)
}

func (r replica) read(stack string) servertest.Response {
	return r.WithPassword(servertest.Token).Get(address(stack))
}

func (r replica) write(stack string, serial int) servertest.Response {
	return r.WithPassword(servertest.Token).Post(address(stack), stateOf(serial))
}

func (r replica) lock(stack, id string) servertest.Response {
	info := fmt.Sprintf(`{"ID":%q,"Operation":"OperationTypeApply"}`, id)
	return r.WithPassword(servertest.Token).Do("LOCK", address(stack), info)
}

// An update is a `pulumi up` of a chain, which stops before two of its creates.
type update struct {
	*binarytest.Process
	project       *pulumitest.Project
	first, second *fakecloud.Hold
}

const chainLength = 7

// startUpdate returns once the update has reached its first stop.
func startUpdate(t *testing.T, url, stack string, env ...string) update {
	t.Helper()
	p := pulumitest.NewProject(t, url, env...)
	p.Run("stack", "init", stack)
	p.Declare(fakecloud.Chain(chainLength))
	u := update{project: p, first: p.Cloud.Hold("r1"), second: p.Cloud.Hold("r5")}
	u.Process = p.Start("up", "--skip-preview")
	u.Await(u.first.Reached)
	return u
}

func (u update) goOnToSecondStop() {
	u.first.Release()
	u.Await(u.second.Reached)
}

func (u update) requireWholeState(t *testing.T) {
	t.Helper()
	u.Succeeds()
	state := u.project.State()
	require.Equal(t, chainLength, u.project.Cloud.Creates())
	require.Equal(t, u.project.Cloud.IDs(), state.IDs())
	require.Empty(t, state.Pending())
}

// newModule returns an initialised module with the default retries.
func newModule(t *testing.T, tool tools.Tool, url, stack string) *terraformtest.Module {
	t.Helper()
	m := terraformtest.New(t, tool)
	m.UseDefaultRetries()
	m.UseBackend(url+address(stack), url+address(stack), "")
	m.Run("init")
	return m
}

func requireUnlocked(t *testing.T, r replica, stack string) {
	t.Helper()
	r.lock(stack, "next").Is(http.StatusOK)
}
