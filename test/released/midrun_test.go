package released_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

const (
	// locked has two versions and Terraform's lock. updating has one version, and an update with one journal batch.
	locked     = "acme/net/prod"
	lockedPath = "/tf/" + locked
	updating   = "acme/shop/dev"
	heldLock   = `{"ID":"held","Operation":"OperationTypeApply","Who":"ada@laptop"}`
)

// keptByClients is what the clients of a store had in hand when its server stopped.
type keptByClients struct {
	Token, Revoked, Secret string
	Update                 leasedUpdate
}

// A leasedUpdate is the answer to the start of an update.
type leasedUpdate struct{ UpdateID, Token string }

func beginUpdate(c servertest.Client) leasedUpdate {
	answer := c.Post("/api/stacks/"+updating+"/begin-update", `{"updateKind":"update","journalVersion":2}`)
	return servertest.Decode[leasedUpdate](answer)
}

func (u leasedUpdate) send(c servertest.Client, method, route, body string) servertest.Response {
	leased := c.With("Authorization", "update-token "+u.Token)
	return leased.Do(method, "/api/stacks/"+updating+"/update/"+u.UpdateID+route, body)
}

func (u leasedUpdate) create(c servertest.Client, sequence int, name string) servertest.Response {
	return u.send(c, http.MethodPatch, "/journalentries", fmt.Sprintf(`{"entries":[{"version":1,"kind":1,`+
		`"sequenceID":%d,"operationID":%[1]d,"state":{"urn":%q,"type":"t"}}]}`, sequence, urnOf(name)))
}

func (u leasedUpdate) complete(c servertest.Client) servertest.Response {
	return u.send(c, http.MethodPost, "/complete", `{"status":"succeeded"}`)
}

func urnOf(name string) string { return "urn:pulumi:dev::shop::t::" + name }

func stateWithSerial(serial int) string {
	return fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l"}`, serial)
}

// A midRun is a copy of a store of format 1 whose server stopped in the middle of two runs.
type midRun struct {
	keptByClients
	t        *testing.T
	location store.Location
}

func eachMidRun(t *testing.T, test func(t *testing.T, kind string)) {
	t.Helper()
	t.Parallel()
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

func copyMidRun(t *testing.T, kind string) midRun {
	t.Helper()
	folder, err := filepath.Abs(filepath.Join(midRunFolder, kind))
	require.NoError(t, err)
	s := sample(folder)
	m := midRun{t: t, location: storetest.OverCopyOfBlobs(t, s.copyCatalog(t), store.Location{
		Blobs: "file://" + s.path("blobs"), Key: s.key(),
	})}
	require.NoError(t, json.Unmarshal([]byte(s.read(t, "clients.json")), &m.keptByClients))
	return m
}

func (s sample) copyCatalog(t *testing.T) store.Location {
	t.Helper()
	if filepath.Base(string(s)) == "sqlite" {
		location := store.Location{Data: t.TempDir()}
		sample(location.Data).copyIn(t, "catalog.db", s.path("catalog.db"))
		return location
	}
	location := storetest.Postgres(t)
	connection, err := pgx.Connect(t.Context(), location.Database)
	require.NoError(t, err)
	defer connection.Close(t.Context())
	_, err = connection.Exec(t.Context(), s.read(t, "dump.sql"))
	require.NoError(t, err)
	return location
}

// requireVersions reads what the store had saved before the runs were cut off.
func (m midRun) requireVersions(c servertest.Client) {
	m.t.Helper()
	for number := 1; number <= 2; number++ {
		require.Equal(m.t, stateWithSerial(number), versionOf(c, locked, number))
	}
	require.Contains(m.t, versionOf(c, updating, 1), urnOf("finished"))
	c.Post("/api/stacks/"+updating+"/decrypt", `{"ciphertext":"`+m.Secret+`"}`).
		Is(http.StatusOK, base64.StdEncoding.EncodeToString([]byte(password)))
}

func versionOf(c servertest.Client, name string, number int) string {
	return c.Get(fmt.Sprintf("%s/stacks/%s/state?version=%d", client.Root, name, number)).Is(http.StatusOK).Body
}

// requireRunsFinish checks that each run still keeps others out, and lets it end with nothing lost.
func (m midRun) requireRunsFinish(server *servertest.Server) {
	m.t.Helper()
	// The lease has run out by now, however old the fixture is. Its update may go on until another takes the stack.
	server.Clock.Advance(time.Hour)
	c := server.Client
	m.requireVersions(c)
	c.WithPassword(m.Revoked).Get(lockedPath).Is(http.StatusUnauthorized)
	c.WithPassword(m.Token).Do("LOCK", lockedPath, `{"ID":"other"}`).Is(http.StatusConflict, "ada@laptop")
	tf := c.WithPassword(servertest.Token)
	tf.Post(lockedPath+"?ID=held", stateWithSerial(3)).Is(http.StatusOK)
	tf.Do("UNLOCK", lockedPath, heldLock).Is(http.StatusOK)
	require.Equal(m.t, stateWithSerial(3), versionOf(c, locked, 3))

	m.Update.create(c, 2, "after").Is(http.StatusNoContent)
	m.Update.complete(c).Is(http.StatusNoContent)
	for _, name := range []string{"finished", "before", "after"} {
		require.Contains(m.t, versionOf(c, updating, 2), urnOf(name))
	}
	requireSound(m.t, server)
}

func requireSound(t *testing.T, server *servertest.Server) {
	t.Helper()
	report, err := server.Store.Upkeep.Verify(t.Context(), upkeep.Operator{})
	require.NoError(t, err)
	require.False(t, report.Damaged(), report)
}
