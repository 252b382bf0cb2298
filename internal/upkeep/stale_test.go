package upkeep_test

import (
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

// serveCopyOfCatalog returns a second server on the same blobs, which goes stale with the first one's next write.
func serveCopyOfCatalog(t *testing.T, s *servertest.Server) *servertest.Server {
	t.Helper()
	return servertest.New(t, copyCatalog(t, s))
}

// copyCatalog returns the place of a copy of the server's catalog, beside the same blobs.
func copyCatalog(t *testing.T, s *servertest.Server) store.Location {
	t.Helper()
	s.Stop()
	location := s.Location
	location.Data = t.TempDir()
	require.NoError(t, os.CopyFS(location.Data, os.DirFS(s.Location.Data)))
	s.Start()
	return location
}

func writeSerial(s *servertest.Server, serial string) servertest.Response {
	return s.WithPassword(servertest.Token).Post("/tf/a/b/c", `{"version":4,"lineage":"l","serial":`+serial+`}`)
}

func TestAStaleCatalogCannotTakeTheKeyOfACollectedSegment(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, storetest.SQLiteWithLedger(t))
	writeSerial(s, "1").Is(http.StatusOK)
	stale := serveCopyOfCatalog(t, s)
	for _, serial := range []string{"2", "3", "4", "5"} {
		writeSerial(s, serial).Is(http.StatusOK)
		_, err := s.Store.Upkeep.Collect(t.Context(), upkeep.Operator{}, upkeep.Collection{})
		require.NoError(t, err)
	}
	writeSerial(stale, "9").Is(http.StatusServiceUnavailable)
	writeSerial(s, "6").Is(http.StatusOK)
}

func TestRecoverKeepsWhatWasRemovedFromAStaleCatalog(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, storetest.SQLiteWithLedger(t))
	narrowed, revoked := s.NewToken("narrowed", auth.Reader, "*"), s.NewToken("revoked", auth.Reader, "*")
	stale := serveCopyOfCatalog(t, s)
	writeSerial(s, "1").Is(http.StatusOK)
	s.Stop()
	removed, err := stale.API().RemoveGrant(t.Context(), client.Grant{Subject: "token:narrowed", Role: "reader", On: "*"})
	require.NoError(t, err)
	require.NotEmpty(t, removed.Warnings)
	stale.Revoke("revoked")

	_, err = stale.Store.Upkeep.Recover(t.Context(), upkeep.Operator{}, upkeep.RecoverOptions{})
	require.NoError(t, err)
	stale.WithPassword(servertest.Token).Get("/tf/a/b/c").Is(http.StatusOK)
	stale.WithPassword(narrowed).Get("/tf/a/b/c").Is(http.StatusForbidden)
	stale.WithPassword(revoked).Get("/tf/a/b/c").Is(http.StatusUnauthorized)
}

func TestRecoverDoesNotRepeatARemovalThatTheLedgerHas(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, storetest.SQLiteWithLedger(t))
	token := s.NewToken("ci", auth.Reader, "*")
	s.NewToken("other", auth.Reader, "*")
	s.Faults.SetAll(storetest.Failing("Put", string(ledger.Segments), fault.Unavailable.Errorf("an injected outage")))
	s.Revoke("other") // Its segment is stuck, so the next record stays in the outbox.
	_, err := s.API().RemoveGrant(t.Context(), client.Grant{Subject: "token:ci", Role: "reader", On: "*"})
	require.NoError(t, err)
	copied := copyCatalog(t, s)
	s.Faults.SetAll(nil)
	s.Grant("token:ci", auth.Reader, "*")
	writeSerial(s, "1").Is(http.StatusOK)
	_, err = s.Store.Upkeep.Collect(t.Context(), upkeep.Operator{}, upkeep.Collection{})
	require.NoError(t, err)
	s.Stop()

	stale := servertest.New(t, copied)
	_, err = stale.Store.Upkeep.Recover(t.Context(), upkeep.Operator{}, upkeep.RecoverOptions{})
	require.NoError(t, err)
	stale.WithPassword(token).Get("/tf/a/b/c").Is(http.StatusOK)
}
