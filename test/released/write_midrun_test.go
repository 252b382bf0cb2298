package released_test

import (
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
)

// The fixture midRunFolder was written by TestWriteTheMidRunFixture, with the binary of commit 7f95d80:
//
//	git archive 7f95d80 | tar -x -C "$OLD" && go build -C "$OLD" ./cmd/statekeep
//	go test ./released -run MidRunFixture -format-1-binary "$OLD/statekeep"

const midRunFolder = "testdata/mid-run-format-1"

var format1Binary = flag.String("format-1-binary", "", "the `path` of a binary that writes format 1")

func requireFormat1Binary(t *testing.T) string {
	t.Helper()
	if *format1Binary == "" {
		t.Skip("runs only with -format-1-binary")
	}
	return *format1Binary
}

func TestWriteTheMidRunFixture(t *testing.T) {
	binary := requireFormat1Binary(t)
	folder, err := filepath.Abs(midRunFolder)
	require.NoError(t, err)
	if _, err := os.Stat(folder); err == nil {
		t.Skip("the fixture is never written again")
	}
	identity, _ := storetest.NewAgeKey(t) // An age slot has no path in its URL.
	sample(folder).copyIn(t, "identity.txt", strings.TrimPrefix(identity, "age://"))

	embedded := sample(filepath.Join(folder, "sqlite"))
	location := storetest.SQLiteWithLedger(t)
	embedded.stopMidRun(t, binary, location)
	embedded.copyIn(t, "catalog.db", filepath.Join(location.Data, "catalog.db"))

	inPostgres := sample(filepath.Join(folder, "postgres"))
	location = storetest.PostgresWithLedger(t)
	inPostgres.stopMidRun(t, binary, location)
	inPostgres.write(t, "dump.sql", dump(t, location.Database))
}

// stopMidRun fills a store, and stops its server with a Terraform lock held and a Pulumi update running.
func (s sample) stopMidRun(t *testing.T, binary string, location store.Location) {
	t.Helper()
	location.Key = s.key()
	server := binarytest.NewServer(t, binary, location)
	c := servertest.NewClient(t, server.URL)
	kept := keptByClients{Token: lastingToken(t, c, "ci"), Revoked: lastingToken(t, c, "gone")}
	c.Revoke("gone")

	tf := c.WithPassword(servertest.Token)
	tf.Post(lockedPath, stateWithSerial(1)).Is(http.StatusOK)
	tf.Do("LOCK", lockedPath, heldLock).Is(http.StatusOK)
	tf.Post(lockedPath+"?ID=held", stateWithSerial(2)).Is(http.StatusOK)

	c.Post("/api/stacks/acme/shop", `{"stackName":"dev"}`).Is(http.StatusOK)
	kept.Secret = exporttest.Encrypt(c, updating, password)
	first := beginUpdate(c)
	first.create(c, 1, "finished").Is(http.StatusNoContent)
	first.complete(c).Is(http.StatusNoContent)
	kept.Update = beginUpdate(c)
	kept.Update.create(c, 1, "before").Is(http.StatusNoContent)

	server.Signal(syscall.SIGTERM)
	server.Succeeds()
	text, err := json.MarshalIndent(kept, "", "  ") //nolint:gosec // They open only the fixture.
	require.NoError(t, err)
	s.write(t, "clients.json", string(text)+"\n")
	require.NoError(t, os.CopyFS(s.path("blobs"), os.DirFS(store.FilePath(location.Blobs))))
}

func lastingToken(t *testing.T, c servertest.Client, name string) string {
	t.Helper()
	token, err := c.API().CreateToken(t.Context(), client.TokenRequest{Name: name, Role: "writer", On: "acme/*/*"})
	require.NoError(t, err)
	return token.Secret
}
