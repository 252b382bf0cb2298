package pulumi_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

func eachMode(t *testing.T, test func(*testing.T, *servertest.Server, mode)) {
	t.Helper()
	t.Parallel()
	for _, m := range modes {
		t.Run(m.name, func(t *testing.T) {
			servertest.Each(t, func(t *testing.T, s *servertest.Server) { test(t, s, m) })
		})
	}
}

func TestEveryWriterIsToldWhoHoldsTheStack(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		u := begin(s)
		s.Clock.Advance(10 * time.Minute)
		u.renew().Is(http.StatusOK, u.Token)
		s.Clock.Advance(2 * time.Minute)

		want := []string{conflict, "admin (from 127.0.0.1)", "update 12m", "heartbeat was 2m",
			"pulumi cancel --stack " + devName}
		s.Post(dev+"/begin-update", beginRequest(2, false)).Fails(http.StatusConflict, want...)
		s.Post(dev+"/import", stateOf("x")).Fails(http.StatusConflict, want...)
		s.Post(dev+"/rename", `{"newName":"other"}`).Fails(http.StatusConflict, want...)
		s.Do(http.MethodDelete, dev+"?force=true", "").Fails(http.StatusConflict, want...)
		s.Get(dev).Is(http.StatusOK, `"activeUpdate":"`+u.UpdateID, `"currentOperation"`)
		require.Equal(t, 1, s.Count("updates"), "a refused begin leaves nothing behind")
	})
}

func TestAnExpiredLeaseWorksUntilItIsTaken(t *testing.T) {
	eachMode(t, func(t *testing.T, s *servertest.Server, m mode) {
		replica := s.Replica()
		replica.AwaitStart()
		u := m.beginAndSave(s)
		s.Clock.Advance(time.Hour)
		u.renew().Is(http.StatusOK)
		s.Clock.Advance(time.Hour)
		m.save(u).Is(http.StatusNoContent) // a heartbeat too
		s.Clock.Advance(4 * time.Minute)
		s.Post(dev+"/begin-update", beginRequest(2, false)).Fails(http.StatusConflict, conflict)

		s.Clock.Advance(time.Minute)
		next := begin(replica)
		require.Equal(t, 2, next.Version)
		for _, late := range []servertest.Response{m.save(u), u.renew(), u.events(`{"sequence":0}`), u.complete()} {
			late.Fails(http.StatusForbidden, "lost its expired lease")
		}
		require.Equal(t, savedByMode, contents(s.Get(dev+"/export/1")))
		expired := s.History(devName).Versions[1]
		require.Equal(t, []string{"expired", "pending-operations"}, append([]string{expired.Result}, expired.Flags...))
	})
}

func TestNoLeaseIsTakenUntilItsHolderHasHadTimeAfterAnOutage(t *testing.T) {
	eachMode(t, func(t *testing.T, s *servertest.Server, m mode) {
		m.beginAndSave(s)
		s.Stop()
		s.Clock.Advance(time.Hour)
		s.Start()
		s.AwaitStart()
		s.Clock.Advance(4 * time.Minute)
		s.Post(dev+"/begin-update", beginRequest(2, false)).Fails(http.StatusConflict, conflict)
		s.Clock.Advance(time.Minute)
		require.Equal(t, 2, begin(s).Version)
	})
}

func TestCancelKeepsWhatWasSavedAndFencesTheRest(t *testing.T) {
	eachMode(t, func(t *testing.T, s *servertest.Server, m mode) {
		u := m.beginAndSave(s)
		require.Equal(t, savedByMode, contents(s.Get(dev+"/export")), "before the fold")
		require.Equal(t, savedByMode, contents(s.Get(dev+"/export/1")), "before the fold")
		for range 2 {
			s.Post(u.path()+"/cancel", "").Is(http.StatusNoContent)
		}
		for _, late := range []servertest.Response{m.save(u), u.renew(), u.complete()} {
			late.Fails(http.StatusForbidden, "was cancelled")
		}
		require.Equal(t, savedByMode, contents(s.Get(dev+"/export")))
		require.Len(t, s.History(devName).Versions, 1)
		require.Equal(t, 3, s.Count(`audit_entries WHERE action = 'access.deny'`))
		require.Equal(t, 2, begin(s).Version)
	})
}

func TestRepeatsChangeNothing(t *testing.T) {
	eachMode(t, func(t *testing.T, s *servertest.Server, m mode) {
		u := m.beginAndSave(s)
		for range 2 {
			m.save(u).Is(http.StatusNoContent)
			u.events(`{"sequence":1,"summaryEvent":{"resourceChanges":{"create":1}}},{"sequence":0}`).
				Is(http.StatusNoContent)
		}
		for range 2 {
			u.complete().Is(http.StatusNoContent)
		}
		require.Equal(t, savedByMode, contents(s.Get(dev+"/export")))
		require.JSONEq(t, `{"events":[{"sequence":0},{"sequence":1,"summaryEvent":{"resourceChanges":{"create":1}}}]}`,
			s.Get(u.path()+"/events").Body)
		require.Len(t, s.History(devName).Versions, 1)
		s.Post(u.path()+"/cancel", "").Fails(http.StatusConflict, "nothing to cancel")

		require.Zero(t, s.Count("journal_batches")+s.Count("event_batches")+s.Count("locks"))
		require.Len(t, storetest.BlobKeys(t, s.Store.Blobs, "objects/"), 3, "versions 0 and 1, and the events")
	})
}

func TestALeaseIsGoodOnlyForItsOwnUpdate(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		preview, u := beginWith(s, beginRequest(2, true)), begin(s)
		for _, token := range []string{preview.Token, servertest.Token, "guess"} {
			thief := u
			thief.Token = token
			thief.on(s).journal(creating(1, "a")).Fails(http.StatusForbidden, "not the lease")
		}
		s.Post(u.path()+"/complete", `{"status":"failed"}`).Fails(http.StatusUnauthorized)
		s.With("Authorization", "token "+u.Token).Get(dev).Fails(http.StatusUnauthorized)
		require.Empty(t, contents(s.Get(dev+"/export")))
	})
}

func TestPreviewsAndUnstartedUpdatesHoldNothing(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		s.Post(dev+"/destroy", `{}`).Is(http.StatusOK)
		var previews []update
		for route, body := range map[string]string{"/preview": `{}`, "/refresh": `{"options":{"dryRun":true}}`} {
			announced := servertest.Decode[update](s.Post(dev+route, body))
			preview := servertest.Decode[update](s.Post(announced.path(),
				`{"tags":{"from":"preview"},"journalVersion":2}`))
			require.Zero(t, preview.Version)
			preview.UpdateID = announced.UpdateID
			previews = append(previews, preview.on(s))
			s.Post(announced.path(), `{}`).Fails(http.StatusConflict, "started before")
		}
		u := begin(s)
		beginWith(s, beginRequest(2, true)).complete().Is(http.StatusNoContent)
		u.complete().Is(http.StatusNoContent)

		for _, preview := range previews {
			preview.checkpoint(stateOf("x")).Fails(http.StatusBadRequest, "preview")
			preview.journal(creating(1, "x")).Fails(http.StatusBadRequest)
			preview.renew().Is(http.StatusOK)
			preview.events(`{"sequence":7}`).Is(http.StatusNoContent)
			preview.complete().Is(http.StatusNoContent)
			s.Get(preview.path()+"/events").Is(http.StatusOK, `"sequence":7`)
		}
		require.Len(t, s.History(devName).Versions, 1)
		require.NotContains(t, s.Get(dev).Body, "preview")
	})
}

func TestTheJournalVersionIsNeverAboveEitherSides(t *testing.T) {
	s := servertest.New(t, storetest.SQLite(t))
	createStack(s, "dev")
	for offered, want := range map[int]int{-1: 0, 0: 0, 1: 1, 2: 2, 3: 2} {
		u := beginWith(s, beginRequest(offered, false))
		require.Equal(t, want, u.JournalVersion)
		u.complete().Is(http.StatusNoContent)
	}
	s.Post(dev+"/import", `{"version":2,"deployment":{}}`).Is(http.StatusOK)
	require.Zero(t, begin(s).JournalVersion, "only the CLI can upgrade an old state")
}

func TestOfManyWritersOnTwoServersOneStarts(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		servers := []*servertest.Server{s, s.Replica()}
		for round := 1; round <= 3; round++ { // the later rounds race for an expired lease
			statuses := make([]int, 8)
			var writers sync.WaitGroup
			for i := range statuses {
				writers.Go(func() {
					statuses[i] = servers[i%2].Post(dev+"/begin-update", beginRequest(2, false)).Status
				})
			}
			writers.Wait()
			require.ElementsMatch(t, []int{200, 409, 409, 409, 409, 409, 409, 409}, statuses)
			require.Len(t, s.History(devName).Versions, round)
			s.Clock.Advance(time.Hour)
		}
	})
}

func TestEveryAcknowledgedBatchSurvivesARacingCancel(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		u, replica := begin(s), s.Replica()
		acknowledged := make(chan string, 1000)
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() {
				for op := writer + 1; op < cap(acknowledged); op += 4 {
					name := fmt.Sprint("r", op)
					if u.journal(creating(op, name)).Status != http.StatusNoContent {
						return
					}
					acknowledged <- name
				}
			})
		}
		var names []string
		for range 20 {
			names = append(names, <-acknowledged)
		}
		replica.Post(u.path()+"/cancel", "").Is(http.StatusNoContent)
		writers.Wait()
		close(acknowledged)
		for name := range acknowledged {
			names = append(names, name)
		}
		require.ElementsMatch(t, names, contents(s.Get(dev+"/export")))
	})
}

func TestACheckpointThatWasOvertakenDoesNotUndoALaterOne(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		u := beginWith(s, beginRequest(0, false))
		slowBody, feed := io.Pipe()
		slow := make(chan servertest.Response)
		go func() { slow <- u.Stream(http.MethodPatch, u.path()+"/checkpoint", slowBody) }()
		// More than the sockets hold, so this returns only once the server is reading.
		_, err := io.WriteString(feed, strings.Repeat(" ", 32<<20))
		require.NoError(t, err)

		u.checkpoint(stateOf("a", "b")).Is(http.StatusNoContent)
		_, err = io.WriteString(feed, stateOf("a"))
		require.NoError(t, err)
		require.NoError(t, feed.Close())
		(<-slow).Is(http.StatusNoContent)

		u.complete().Is(http.StatusNoContent)
		require.Equal(t, []string{"a", "b"}, contents(s.Get(dev+"/export")))
	})
}

func TestAWriteThatLosesItsLeaseWhileUploadingIsRefused(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		u, replica := modes[1].beginAndSave(s), s.Replica()
		s.Faults.Set(func(method, _ string) error {
			if method == "Put" {
				replica.Post(u.path()+"/cancel", "")
			}
			return nil
		})
		u.checkpoint(stateOf("late")).Fails(http.StatusForbidden, "was cancelled")
		require.Equal(t, savedByMode, contents(s.Get(dev+"/export")))
		require.Len(t, storetest.BlobKeys(t, s.Store.Blobs, "objects/"), 2, "the refused upload is cleaned up")
	})
}

func TestAnImportThatAnUpdateOvertakesDoesNotChangeItsBase(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		replica := s.Replica()
		s.Faults.Set(func(method, _ string) error {
			if method == "Put" {
				replica.Post(dev+"/begin-update", beginRequest(2, false))
			}
			return nil
		})
		s.Post(dev+"/import", stateOf("x")).Fails(http.StatusConflict, conflict)
		require.Empty(t, contents(s.Get(dev+"/export")))
	})
}

func TestAJournalBatchIsOneRowAndTouchesNoBlob(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Stop()
		s.FenceTime = time.Hour // A real server renews its fence beside the requests.
		s.Start()
		createStack(s, "dev")
		u := begin(s)
		audited := s.Count("audit_entries")
		var writes atomic.Int32
		s.Faults.SetAll(func(method, statement string) error {
			isReceipt := strings.Contains(statement, "INTO commits") && s.Store.Ledger.Witnesses()
			if strings.Contains(statement, "INSERT") && !isReceipt {
				writes.Add(1)
			}
			if method == "SQL" {
				return nil
			}
			return errOutage
		})
		u.journal(creating(1, "a"), creating(2, "b")).Is(http.StatusNoContent)
		require.EqualValues(t, 1, writes.Load())
		require.Equal(t, []int{1, audited}, []int{s.Count("journal_batches"), s.Count("audit_entries")})
	})
}

func TestAnUpdateFailsIfItsLastCheckpointWasRefused(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		u := modes[1].beginAndSave(s)
		u.checkpoint("{").Is(http.StatusBadRequest)
		u.complete().Fails(http.StatusBadRequest, "last checkpoint was not saved")
		require.Equal(t, "failed", s.History(devName).Versions[0].Result)
		require.Equal(t, savedByMode, contents(s.Get(dev+"/export")))

		u = beginWith(s, beginRequest(0, false))
		u.checkpoint("{").Is(http.StatusBadRequest)
		modes[1].save(u).Is(http.StatusNoContent)
		u.complete().Is(http.StatusNoContent)
	})
}

func TestAnUpdateByTheCLIFailsIfNoCheckpointArrived(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		u := beginWith(s, `{"updateKind":"update","program":{"metadata":{"environment":{"pulumi.version":"v3.277.0"}}}}`)
		u.complete().Fails(http.StatusBadRequest, "last checkpoint was not saved")
		require.Equal(t, "failed", s.History(devName).Versions[0].Result)
	})
}
