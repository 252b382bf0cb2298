package released_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/blobstore/disk"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
)

// lastRecord is the number of the newest record in the fixture.
const lastRecord = 7

func TestRunsGoOnAcrossAnUpgrade(t *testing.T) {
	eachMidRun(t, func(t *testing.T, kind string) {
		m := copyMidRun(t, kind)
		server := servertest.New(t, m.location)
		requireUpgraded(t, server.Store)
		m.requireRunsFinish(server)
	})
}

func TestSeveralProcessesUpgradeAtOnce(t *testing.T) {
	eachMidRun(t, func(t *testing.T, kind string) {
		m := copyMidRun(t, kind)
		var processes errgroup.Group
		for range 3 {
			processes.Go(func() error { return openAndClose(t, m.location, store.Options{}) })
		}
		require.NoError(t, processes.Wait())
		server := servertest.New(t, m.location)
		requireUpgraded(t, server.Store)
		m.requireRunsFinish(server)
	})
}

func openAndClose(t *testing.T, location store.Location, options store.Options) error {
	t.Helper()
	options.FenceTime = new(time.Duration)
	opened, err := store.Open(t.Context(), location, options)
	if err != nil {
		return err
	}
	return opened.Close()
}

func requireUpgraded(t *testing.T, s *store.Store) {
	t.Helper()
	at, err := ledger.ReadPosition(t.Context(), s.Catalog)
	require.NoError(t, err)
	require.Equal(t, ledger.Format, at.Format)
	require.Equal(t, ledger.Format, formatOf(t, s.Blobs))
	// A server of format 1 on a copy of the catalog would put this record next.
	require.Equal(t, "format 2", string(storetest.ReadBlob(t, s.Blobs, ledger.Format1Records.Key(lastRecord+1))))
}

func formatOf(t *testing.T, blobs blobstore.Store) int {
	t.Helper()
	var marker struct{ Format int }
	require.NoError(t, json.Unmarshal(storetest.ReadBlob(t, blobs, blobstore.MarkerKey), &marker))
	return marker.Format
}

func recoverInto(t *testing.T, location store.Location) upkeep.RecoverReport {
	t.Helper()
	opened, err := store.Open(t.Context(), location, store.Options{Recover: true, FenceTime: new(time.Duration)})
	require.NoError(t, err)
	defer opened.Close()
	report, err := opened.Upkeep.Recover(t.Context(), upkeep.Operator{}, upkeep.RecoverOptions{BlobsAreCurrent: true})
	require.NoError(t, err)
	return report
}

func emptyCatalog(t *testing.T, kind string) store.Location {
	t.Helper()
	if kind == "sqlite" {
		return storetest.SQLite(t)
	}
	return storetest.Postgres(t)
}

func interruptedIn(report upkeep.RecoverReport) (names []string) {
	for _, run := range report.Interrupted {
		names = append(names, run.Stack)
	}
	return names
}

func TestBlobsOfFormat1RecoverWithoutTheirCatalog(t *testing.T) {
	eachMidRun(t, func(t *testing.T, kind string) {
		m := copyMidRun(t, kind)
		location := storetest.OverCopyOfBlobs(t, emptyCatalog(t, kind), m.location)
		report := recoverInto(t, location)
		require.Equal(t, []string{updating}, interruptedIn(report), "format 1 has no record of Terraform's locks")

		server := servertest.New(t, location)
		requireUpgraded(t, server.Store)
		m.requireVersions(server.Client)
		server.Post("/api/stacks/"+updating+"/begin-update", `{"updateKind":"update"}`).
			Is(http.StatusPreconditionFailed)
		server.Post(client.Root+"/stacks/"+updating+"/accept", "").Is(http.StatusOK)
		beginUpdate(server.Client).complete(server.Client).Is(http.StatusNoContent)
		server.WithPassword(servertest.Token).Post(lockedPath, stateWithSerial(3)).Is(http.StatusOK)
		requireSound(t, server)
	})
}

func TestAnUpgradePutsLocksTokensAndJournalsInTheBlobs(t *testing.T) {
	t.Parallel()
	m := copyMidRun(t, "postgres") // SQLite with a folder keeps its journals to itself.
	require.NoError(t, openAndClose(t, m.location, store.Options{}))

	location := storetest.OverCopyOfBlobs(t, storetest.Postgres(t), m.location)
	require.Equal(t, []string{locked, updating}, interruptedIn(recoverInto(t, location)))
	server := servertest.New(t, location)
	server.Post(client.Root+"/stacks/"+locked+"/accept", "").Is(http.StatusOK)
	m.requireRunsFinish(server)
}

func TestAnUpgradeThatIsKilledAtAnyBlobCallResumes(t *testing.T) {
	eachMidRun(t, func(t *testing.T, kind string) {
		killedAt := int32(1)
		for finished := false; !finished && !t.Failed(); killedAt++ {
			finished = true // A subtest that does not run ends the loop.
			// Each kill gets a new copy, since a resumed upgrade makes other calls than a first one.
			t.Run(fmt.Sprint(killedAt), func(t *testing.T) {
				m := copyMidRun(t, kind)
				finished = !m.killUpgrade(killedAt)
				m.requireBlobsAloneRecover()
				server := servertest.New(t, m.location)
				requireUpgraded(t, server.Store)
				m.requireRunsFinish(server)
			})
		}
	})
}

// killUpgrade fails a blob call and all that follows, as after kill -9. It reports whether the upgrade came that far.
func (m midRun) killUpgrade(at int32) (killed bool) {
	var faults storetest.Faults
	var calls atomic.Int32
	faults.SetAll(func(method, _ string) error {
		if method != "SQL" {
			calls.Add(1)
		}
		if calls.Load() >= at {
			return fault.Unavailable.Errorf("an injected crash")
		}
		return nil
	})
	options := store.Options{WrapBlobs: faults.Wrap}
	options.Catalog.Intercept = faults.Intercept
	err := openAndClose(m.t, m.location, options)
	if calls.Load() >= at {
		return true
	}
	require.NoError(m.t, err)
	require.Greater(m.t, at, int32(20), "the hook saw the calls")
	return false
}

// requireBlobsAloneRecover is for an upgrade that the catalog does not outlive.
func (m midRun) requireBlobsAloneRecover() {
	m.t.Helper()
	location := storetest.OverCopyOfBlobs(m.t, storetest.SQLite(m.t), m.location)
	require.Contains(m.t, interruptedIn(recoverInto(m.t, location)), updating)
	server := servertest.New(m.t, location)
	defer server.Stop()
	requireUpgraded(m.t, server.Store)
	m.requireVersions(server.Client)
}

func TestACatalogOfFormat1ThatIsBehindItsBlobsIsNotUpgraded(t *testing.T) {
	eachMidRun(t, func(t *testing.T, kind string) {
		m := copyMidRun(t, kind)
		blobs := disk.New(store.FilePath(m.location.Blobs))
		next := ledger.Format1Records.Key(lastRecord + 1)
		require.NoError(t, blobs.Put(t.Context(), next, strings.NewReader("a record from another copy")))

		server := servertest.New(t, m.location)
		server.WithPassword(servertest.Token).Get(lockedPath).Is(http.StatusServiceUnavailable)
		require.Equal(t, 1, formatOf(t, blobs))
		require.Empty(t, storetest.BlobKeys(t, blobs, string(ledger.Segments)))
	})
}

func TestAnUpgradePutsTheRecordThatWasStillQueued(t *testing.T) {
	eachMidRun(t, func(t *testing.T, kind string) {
		m := copyMidRun(t, kind)
		blobs := disk.New(store.FilePath(m.location.Blobs))
		last := ledger.Format1Records.Key(lastRecord)
		want := storetest.ReadBlob(t, blobs, last)
		require.NoError(t, blobs.Delete(t.Context(), last))
		require.NoError(t, blobs.Delete(t.Context(), blobstore.Series("heads/").Key(lastRecord)))
		_, err := m.connect().ExecContext(t.Context(), `UPDATE ledger SET published = newest - 1`)
		require.NoError(t, err)

		server := servertest.New(t, m.location)
		requireUpgraded(t, server.Store)
		require.Equal(t, want, storetest.ReadBlob(t, blobs, last))
	})
}

func TestACatalogFromBeforeTheUpgradeServesNothingUntilItIsRecovered(t *testing.T) {
	eachMidRun(t, func(t *testing.T, kind string) {
		m := copyMidRun(t, kind)
		upgraded := servertest.New(t, m.location)
		m.requireRunsFinish(upgraded)
		upgraded.Stop()

		restored := storetest.OverCopyOfBlobs(t, copyMidRun(t, kind).location, m.location)
		server := servertest.New(t, restored)
		tf := server.WithPassword(servertest.Token)
		tf.Get(lockedPath).Is(http.StatusServiceUnavailable)
		server.Stop()
		require.Empty(t, recoverInto(t, restored).Interrupted)
		server.Start()
		tf.Get(lockedPath).Is(http.StatusOK, stateWithSerial(3))
		require.Contains(t, versionOf(server.Client, updating, 2), urnOf("after"))
		requireSound(t, server)
	})
}

func TestTheStatementsOfFormat1FailOnAnUpgradedCatalog(t *testing.T) {
	eachMidRun(t, func(t *testing.T, kind string) {
		m := copyMidRun(t, kind)
		old := m.connect()
		// Each change of format 1 uses one of these columns. The next test tries the server itself.
		reads := []string{`SELECT former_name FROM stacks`, `SELECT address FROM audit_entries`}
		for _, read := range reads {
			_, err := old.ExecContext(t.Context(), read)
			require.NoError(t, err)
		}
		require.NoError(t, openAndClose(t, m.location, store.Options{}))
		for _, read := range reads {
			_, err := old.ExecContext(t.Context(), read)
			require.Error(t, err, read)
		}
	})
}

// connect opens the catalog without migrating it.
func (m midRun) connect() *sql.DB {
	m.t.Helper()
	driver, source := "pgx", m.location.Database
	if source == "" {
		driver, source = "sqlite", filepath.Join(m.location.Data, "catalog.db")
	}
	db, err := sql.Open(driver, source)
	require.NoError(m.t, err)
	m.t.Cleanup(func() { require.NoError(m.t, db.Close()) })
	return db
}

func TestARealServerOfFormat1FailsItsNextWrite(t *testing.T) {
	binary := requireFormat1Binary(t)
	eachMidRun(t, func(t *testing.T, kind string) {
		m := copyMidRun(t, kind)
		old := servertest.NewClient(t, binarytest.NewServer(t, binary, m.location).URL)
		m.requireVersions(old)
		server := servertest.New(t, m.location)
		for name, answer := range map[string]servertest.Response{
			"write":    old.WithPassword(servertest.Token).Post(lockedPath+"?ID=held", stateWithSerial(3)),
			"unlock":   old.WithPassword(servertest.Token).Do("UNLOCK", lockedPath, heldLock),
			"create":   old.Post("/api/stacks/acme/shop", `{"stackName":"new"}`),
			"token":    old.Post("/api/statekeep/v1/tokens", `{"name":"late","role":"reader","on":"*"}`),
			"journal":  m.Update.create(old, 2, "stray"),
			"complete": m.Update.complete(old),
		} {
			assert.GreaterOrEqual(t, answer.Status, http.StatusInternalServerError, name)
		}
		m.requireRunsFinish(server)
	})
}
