package change_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server"
	"github.com/statekeep/statekeep/server/servertest"
)

// A world is a served store in which a test can step in just before a commit.
type world struct {
	location store.Location
	store    *store.Store
	url      string
	clock    storetest.Clock
	faults   storetest.Faults
	window   atomic.Pointer[window]
	projects int
}

// A window is the moment after a use case has looked at the store, and before its commit begins.
type window struct {
	op        change.Op
	interfere func()
}

// eachWorld runs test on SQLite and on Postgres, both with a ledger.
func eachWorld(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	t.Parallel()
	storetest.EachWithLedger(t, func(t *testing.T, location store.Location) { test(t, newWorld(t, location)) })
}

// another returns an empty world on the same kind of catalog.
func (w *world) another(t *testing.T) *world {
	t.Helper()
	if w.location.Database == "" {
		return newWorld(t, storetest.SQLiteWithLedger(t))
	}
	return newWorld(t, storetest.PostgresWithLedger(t))
}

func newWorld(t *testing.T, location store.Location) *world {
	t.Helper()
	w := serveWorld(t, location)
	servertest.NewClient(t, w.url).Post(client.Root+"/webhooks", `{"name":"all","url":"http://127.0.0.1:1/"}`).
		Is(http.StatusOK)
	return w
}

func serveWorld(t *testing.T, location store.Location) *world {
	t.Helper()
	w := &world{location: location}
	w.store = storetest.Open(t, location, w.options(store.Options{}))
	config := server.Config{MaxStateSize: server.DefaultMaxStateSize, Log: zerolog.Nop()}
	served := httptest.NewServer(server.Handler(w.store, config))
	t.Cleanup(served.Close)
	w.url = served.URL
	return w
}

func (w *world) options(options store.Options) store.Options {
	options.AdminToken = servertest.Token
	options.WebhookTargets = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	options.Catalog = catalog.Options{ClockOffset: w.clock.Offset, Intercept: w.faults.Intercept}
	options.WrapBlobs = w.faults.Wrap
	options.FenceTime = new(time.Duration)
	options.BeforeCommit = w.beforeCommit
	return options
}

// open opens the store once more, as a command does.
func (w *world) open(ctx context.Context, options store.Options) (*store.Store, error) {
	return store.Open(ctx, w.location, w.options(options))
}

// before has interfere run once, just before the next commit of op.
func (w *world) before(op change.Op, interfere func()) { w.window.Store(&window{op, interfere}) }

func (w *world) beforeCommit(op change.Op) {
	open := w.window.Load()
	if open != nil && open.op == op && w.window.CompareAndSwap(open, nil) {
		open.interfere()
	}
}

// A scene is one stack in a project of its own, and the clients that work on it.
type scene struct {
	*world
	t     *testing.T
	admin servertest.Client
	// user holds the token of whoever runs the operation under test.
	user    servertest.Client
	role    string
	token   string
	project string
	name    string

	terraform, deleted bool
	// lock is the ID of the user's Terraform lock, and update the user's Pulumi update.
	lock   string
	update update
	serial int
	// toLift is a restriction that the stack gets last, for the operation to lift.
	toLift       string
	restrictions []string
}

func (w *world) newScene(t *testing.T, role string) *scene {
	t.Helper()
	w.projects++
	s := &scene{world: w, t: t, admin: servertest.NewClient(t, w.url), role: role, project: fmt.Sprint("p", w.projects)}
	s.name = "acme/" + s.project + "/dev"
	request := fmt.Sprintf(`{"name":%q,"role":%q,"on":%q}`, s.project, role, s.pattern())
	s.token = servertest.Decode[client.Token](s.admin.Post(client.Root+"/tokens", request)).Secret
	s.user = s.admin.As(s.token)
	s.user.Get("/api/user").Is(http.StatusOK) // A token's first use is a write of its own.
	return s
}

func (s *scene) pattern() string { return "acme/" + s.project + "/*" }
func (s *scene) api() string     { return client.Root + "/stacks/" + s.name }
func (s *scene) pulumi() string  { return "/api/stacks/" + s.name }
func (s *scene) address() string { return "/tf/" + s.name }

func (s *scene) userTerraform() servertest.Client  { return s.user.WithPassword(s.token) }
func (s *scene) adminTerraform() servertest.Client { return s.admin.WithPassword(servertest.Token) }

// state returns a new state of the scene's tool with that many resources.
func (s *scene) state(count int) string {
	s.serial++
	resources := make([]string, count)
	if s.terraform {
		for i := range resources {
			resources[i] = fmt.Sprintf(
				`{"mode":"managed","type":"t","name":"r%d","provider":"provider.t",`+
					`"instances":[{"attributes":{"id":"id-%[1]d"}}]}`, i)
		}
		return fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l","resources":[%s]}`,
			s.serial, strings.Join(resources, ","))
	}
	for i := range resources {
		resources[i] = fmt.Sprintf(
			`{"urn":"urn:pulumi:dev::%s::t:m:T::r%d","custom":true,"id":"id-%[2]d","type":"t:m:T"}`,
			s.project, i)
	}
	return `{"version":3,"deployment":{"resources":[` + strings.Join(resources, ",") + `]}}`
}

// stateAhead is [scene.state] with a serial above those that come next, and an output, which no destroy leaves.
func (s *scene) stateAhead(count int) string {
	serial := fmt.Sprintf(`"serial":%d`, s.serial+1)
	return strings.Replace(s.state(count), serial, `"serial":1000,"outputs":{"o":{"value":1,"type":"number"}}`, 1)
}

// write has the admin add a version.
func (s *scene) write(resources int) {
	s.admin.Post(s.api()+"/state", s.state(resources)).Is(http.StatusOK)
}

// withPulumi makes a stack whose version 1 is empty, and whose version 2 has three resources.
func (s *scene) withPulumi() *scene {
	s.admin.Post("/api/stacks/acme/"+s.project, `{"stackName":"dev"}`).Is(http.StatusOK)
	s.write(0)
	s.write(3)
	return s
}

// withTerraform is withPulumi for the other tool.
func (s *scene) withTerraform() *scene {
	s.terraform = true
	s.write(0)
	s.write(3)
	return s
}

func (s *scene) withDeleted() *scene {
	s.withTerraform().adminTerraform().Do(http.MethodDelete, s.address()+"?force=true", "").Is(http.StatusOK)
	s.deleted = true
	return s
}

func lockInfo(id, operation string) string {
	return fmt.Sprintf(`{"ID":%q,"Operation":%q,"Who":"ci@runner"}`, id, operation)
}

const apply = "OperationTypeApply"

// withLock makes a Terraform stack whose lock the user holds.
func (s *scene) withLock() *scene {
	s.lock = "mine"
	s.withTerraform().userTerraform().Do("LOCK", s.address(), lockInfo(s.lock, apply)).Is(http.StatusOK)
	return s
}

func (s *scene) withWorkspaceLock() servertest.Workspace {
	workspace := s.withTerraform().user.Workspace(s.token, s.name)
	workspace.Lock().Is(http.StatusOK)
	s.lock = s.admin.History(s.name).Stack.Lock.ID
	return workspace
}

// An update is a running one, with a client that sends its lease.
type update struct {
	servertest.Client
	path string
}

func beginRequest(kind string, journalVersion int) string {
	return fmt.Sprintf(`{"updateKind":%q,"journalVersion":%d,"program":{}}`, kind, journalVersion)
}

func (s *scene) begin(by servertest.Client, kind string, journalVersion int) update {
	answer := by.Post(s.pulumi()+"/begin-update", beginRequest(kind, journalVersion))
	started := servertest.Decode[struct{ UpdateID, Token string }](answer)
	return update{by.With("Authorization", "update-token "+started.Token), s.pulumi() + "/update/" + started.UpdateID}
}

// withUpdate makes a Pulumi stack on which the user runs an update.
func (s *scene) withUpdate(kind string, journalVersion int) *scene {
	s.update = s.withPulumi().begin(s.user, kind, journalVersion)
	return s
}

func (u update) complete() servertest.Response {
	return u.Post(u.path+"/complete", `{"status":"failed"}`)
}

func (u update) journal() servertest.Response {
	const entry = `{"version":1,"kind":1,"sequenceID":1,"operationID":1,"state":{"urn":"urn:pulumi:a::b::t::c",` +
		`"type":"t"}}`
	return u.Do(http.MethodPatch, u.path+"/journalentries", `{"entries":[`+entry+`]}`)
}

// exec changes the catalog behind the server's back.
func (s *scene) exec(statement string, args ...any) {
	s.t.Helper()
	ctx := context.Background() // A cleanup calls this too.
	err := s.store.Catalog.Write(ctx, func(tx *catalog.Tx) error { return tx.Exec(ctx, statement, args...) })
	require.NoError(s.t, err)
}

// count returns the number of rows in a table, or in a table followed by a condition.
func (s *scene) count(from string, args ...any) int {
	s.t.Helper()
	count, _, err := catalog.Value[int](s.t.Context(), s.store.Catalog, `SELECT COUNT(*) FROM `+from, args...)
	require.NoError(s.t, err)
	return count
}

// events counts the webhook events of a type that are queued about the scene's project.
func (s *scene) events(kind string) int {
	return s.count(`webhook_deliveries WHERE body LIKE $1`, `%"`+kind+`"%"acme/`+s.project+`/%`)
}

// durable returns the rows that only a commit may change, apart from refused writes.
func (s *scene) durable() []string {
	s.t.Helper()
	rows, err := catalog.Values[string](s.t.Context(), s.store.Catalog, `
		SELECT id || name || tags || head || pins || restrictions || COALESCE(deleted_at, 0) FROM stacks
		UNION ALL SELECT stack_id || generation FROM stack_keys
		UNION ALL SELECT id FROM versions WHERE number IS NOT NULL
		UNION ALL SELECT stack_id || id || COALESCE(reported_at, 0) FROM locks
		UNION ALL SELECT id || status || journal_batches || tickets || working_ticket FROM updates
		UNION ALL SELECT id || COALESCE(revoked_at, 0) || suspended FROM tokens
		UNION ALL SELECT subject || role || pattern FROM grants
		UNION ALL SELECT name FROM trust_rules
		UNION ALL SELECT id || paused FROM webhooks
		UNION ALL SELECT id FROM webhook_deliveries
		UNION ALL SELECT action || at FROM outcomes
		UNION ALL SELECT target || pattern FROM moves
		UNION ALL SELECT origin || only_patterns FROM filling
		UNION ALL SELECT accepted FROM doubt
		UNION ALL SELECT kind || pattern || setting FROM standing_rules
		UNION ALL SELECT name FROM tombstones
		UNION ALL SELECT id FROM servers
		UNION ALL SELECT CAST(revision AS TEXT) FROM key_ring
		ORDER BY 1`)
	require.NoError(s.t, err)
	return rows
}
