package pulumi_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

var errOutage = fault.Unavailable.Errorf("the blobs are unavailable")

func TestADamagedStateIsAnErrorAndAnImportRepairsIt(t *testing.T) {
	blob := func(change func([]byte) []byte) func(*testing.T, *servertest.Server) {
		return func(t *testing.T, s *servertest.Server) { storetest.Damage(t, s.Store.Blobs, s.StateKey(2), change) }
	}
	row := func(statement string) func(*testing.T, *servertest.Server) {
		return func(_ *testing.T, s *servertest.Server) { s.Exec(statement) }
	}
	for name, c := range map[string]struct {
		damage func(*testing.T, *servertest.Server)
		want   string
	}{
		"blob deleted": {blob(func([]byte) []byte { return nil }), "missing from the blobs"},
		"blob emptied": {blob(func(b []byte) []byte { return b[:0] }), "corrupt"},
		"blob cut":     {blob(func(b []byte) []byte { return b[:len(b)-1] }), "corrupt"},
		"blob swapped": {func(t *testing.T, s *servertest.Server) {
			blob(func([]byte) []byte { return storetest.ReadBlob(t, s.Store.Blobs, s.StateKey(0)) })(t, s)
		}, "another object"},
		"row deleted": {row(`DELETE FROM versions WHERE number = 2`), "missing from the catalog"},
		"record swapped": {row(
			`UPDATE versions SET record = (SELECT record FROM versions WHERE number = 1) WHERE number = 2`), "corrupt"},
	} {
		t.Run(name, func(t *testing.T) {
			servertest.Each(t, func(t *testing.T, s *servertest.Server) {
				createStack(s, "dev")
				s.Post(dev+"/import", stateOf("a")).Is(http.StatusOK)
				s.Post(dev+"/import", stateOf("a", "b")).Is(http.StatusOK)
				c.damage(t, s)

				for _, path := range []string{"/export", "/export/2", "/outputs"} {
					s.Get(dev+path).Fails(http.StatusInternalServerError, "version 2", c.want)
				}
				s.Post(dev+"/begin-update", beginRequest(2, false)).Fails(http.StatusInternalServerError, c.want)
				announced := servertest.Decode[update](s.Post(dev+"/update", `{}`))
				s.Post(announced.path(), `{}`).Fails(http.StatusInternalServerError, c.want)
				require.Zero(t, s.Count("locks"))
				s.Get(dev + "/updates").Is(http.StatusOK)

				s.Post(dev+"/import", s.Get(dev+"/export/1").Body).Is(http.StatusOK)
				require.Equal(t, []string{"a"}, contents(s.Get(dev+"/export")))
			})
		})
	}
}

func TestALostStackKeyIsAnErrorAndIsNotReplaced(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		s.Exec(`DELETE FROM stack_keys`)
		s.Get(dev+"/export").Fails(http.StatusInternalServerError, "key", "missing")
		s.Post(dev+"/encrypt", `{"plaintext":"eA=="}`).Fails(http.StatusInternalServerError, "key", "missing")
		require.Zero(t, s.Count("stack_keys"))
	})
}

func TestAnOutageDuringTheFoldLosesNothing(t *testing.T) {
	for name, finish := range map[string]func(*servertest.Server, update){
		"by a repeat":        func(_ *servertest.Server, u update) { u.complete().Is(http.StatusNoContent) },
		"by the next writer": func(s *servertest.Server, _ update) { begin(s) },
	} {
		t.Run(name, func(t *testing.T) {
			eachMode(t, func(t *testing.T, s *servertest.Server, m mode) {
				u := m.beginAndSave(s)
				s.Faults.Set(func(string, string) error { return errOutage })
				u.complete().Fails(http.StatusServiceUnavailable)
				s.Faults.SetAll(func(method, _ string) error {
					if method == "SQL" {
						return nil
					}
					return errOutage
				})
				s.Get(dev + "/export").Fails(http.StatusServiceUnavailable)
				s.Get("/readyz").Fails(http.StatusServiceUnavailable, "blobs")
				s.Stop()
				s.Faults.Set(nil)
				s.Start()

				m.save(u).Fails(http.StatusForbidden, "has ended")
				require.Equal(t, savedByMode, contents(s.Get(dev+"/export")), "folded on the fly")
				finish(s, u)
				require.Equal(t, savedByMode, contents(s.Get(dev+"/export/1")))
				versions := s.History(devName).Versions
				require.Equal(t, "succeeded", versions[len(versions)-1].Result)
			})
		})
	}
}

func TestAJournalThatCannotBeFoldedIsKeptUntilItIsSetAside(t *testing.T) {
	claiming := func(op, name string) string {
		return `{"version":1,"kind":1,"sequenceID":` + op + `,"operationID":` + op + `,"state":{"urn":"` + name +
			`","aliases":["same"]}}`
	}
	for name, c := range map[string]struct {
		damage func(*servertest.Server, update)
		want   string
	}{
		"batch lost": {func(s *servertest.Server, _ update) {
			s.Exec(`DELETE FROM journal_batches WHERE number = 2`)
		}, "1 of the journal's 2"},
		"batch corrupt": {func(s *servertest.Server, _ update) {
			s.Exec(`UPDATE journal_batches SET entries = $1 WHERE number = 2`, []byte("garbage"))
		}, "batch 2"},
		"replay fails": {func(_ *servertest.Server, u update) {
			u.journal(claiming("8", "x"), claiming("9", "y")).Is(http.StatusNoContent)
		}, "claim the alias"},
	} {
		t.Run(name, func(t *testing.T) {
			servertest.Each(t, func(t *testing.T, s *servertest.Server) {
				createStack(s, "dev")
				s.Post(dev+"/import", stateOf("old")).Is(http.StatusOK)
				u := begin(s)
				u.journal(creating(1, "kept")).Is(http.StatusNoContent)
				u.journal(creating(2, "second")).Is(http.StatusNoContent)
				c.damage(s, u)
				batches := s.Count("journal_batches")

				for _, blocked := range []servertest.Response{
					u.complete(), s.Get(dev + "/export"), s.Post(dev+"/begin-update", beginRequest(2, false)),
					s.Post(dev+"/import", stateOf("x")), s.Post(devAPI+"/unlock", `{}`),
				} {
					blocked.Fails(http.StatusPreconditionFailed, c.want,
						"statekeep unlock "+devName+" --set-aside-journal")
				}
				require.Regexp(t, `"level":"error".*"refusal":"blocked"`, s.Log())
				s.Post(devAPI+"/unlock", `{"setAsideJournal":true}`).Is(http.StatusOK)

				require.Equal(t, []string{"old"}, contents(s.Get(dev+"/export")))
				history := s.History(devName)
				require.Equal(t, []string{"journal-set-aside"}, history.Versions[0].Flags)
				s.Get(devAPI+"/state?refused="+history.Refused[0].ID).Is(http.StatusOK, resource("kept"))
				require.Equal(t, batches, s.Count("journal_batches"))
				require.Equal(t, 3, begin(s).Version)
			})
		})
	}
}

func TestALostCheckpointBlocksTheStackAndIsNotSkipped(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		u := modes[1].beginAndSave(s)
		keys := slices.DeleteFunc(storetest.BlobKeys(t, s.Store.Blobs, "objects/"), func(key string) bool {
			return key == s.StateKey(0)
		})
		require.NoError(t, s.Store.Blobs.Delete(t.Context(), keys[0]))

		s.Get(dev+"/export").Fails(http.StatusPreconditionFailed, "missing")
		u.complete().Fails(http.StatusPreconditionFailed, "missing")
		s.Post(devAPI+"/unlock", `{"setAsideJournal":true}`).Is(http.StatusOK)
		require.Equal(t, 2, begin(s).Version)
	})
}

func TestAnExportFollowsACheckpointThatIsReplacedUnderIt(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		u := modes[1].beginAndSave(s).on(s.Replica())
		s.Faults.Set(func(string, string) error {
			s.Faults.Set(nil)
			return u.checkpoint(stateOf("a", "b")).Err
		})
		require.Equal(t, []string{"a", "b"}, contents(s.Get(dev+"/export")))
	})
}

func TestDamagedEventsDoNotHoldUpTheState(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		u := modes[0].beginAndSave(s)
		u.events(`{"sequence":0}`).Is(http.StatusNoContent)
		s.Exec(`UPDATE event_batches SET events = $1`, []byte("garbage"))
		u.complete().Is(http.StatusNoContent)
		require.Equal(t, savedByMode, contents(s.Get(dev+"/export")))
		require.Contains(t, s.Log(), "events are lost")
	})
}

func TestAWriteAndItsAuditEntryCommitTogether(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		rename := func(from, to string) {
			require.NoError(t, s.Store.Catalog.Write(t.Context(), func(tx *catalog.Tx) error {
				return tx.Exec(t.Context(), `ALTER TABLE `+from+` RENAME TO `+to)
			}))
		}
		rename("audit_entries", "away")
		s.Post(dev+"/import", stateOf("a")).Fails(http.StatusServiceUnavailable)
		s.Get(dev + "/export").Fails(http.StatusServiceUnavailable)
		rename("away", "audit_entries")
		require.Empty(t, s.History(devName).Versions)
	})
}

func TestALostBatchOfUnchangedResourcesLeavesASoundState(t *testing.T) {
	link := func(name, needs string) string {
		return strings.TrimSuffix(resource(name),
			"}") + `,"dependencies":["urn:pulumi:dev::shop::t:m:T::` + needs + `"]}`
	}
	chain := []string{resource("a"), link("b", "a"), link("c", "b"), link("d", "c")}
	same := func(i int) string {
		return fmt.Sprintf(`{"version":1,"kind":1,"sequenceID":%d,"operationID":%[1]d,"removeOld":%d,"state":%s}`,
			i+1, i, chain[i])
	}
	s := servertest.New(t, storetest.SQLite(t))
	createStack(s, "dev")
	s.Post(dev+"/import", `{"version":3,"deployment":{"resources":[`+strings.Join(chain, ",")+`]}}`).Is(http.StatusOK)
	u := begin(s)
	u.journal(same(0), same(3)).Is(http.StatusNoContent)
	u.complete().Is(http.StatusNoContent)

	require.Equal(t, []string{"a", "b", "c", "d"}, contents(s.Get(dev+"/export")))
	require.Equal(t, []string{"journal-gap"}, s.History(devName).Versions[0].Flags)
}
