package upkeep_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

const day = 24 * time.Hour

func keep(versions int, age time.Duration) upkeep.Collection {
	return upkeep.Collection{Retention: stack.Retention{Versions: versions, For: age}}
}

func (w *world) numbers(name string) (numbers []int) {
	for _, version := range w.History(name).Versions {
		numbers = append([]int{version.Number}, numbers...)
	}
	return numbers
}

func (w *world) blobs() []string { return storetest.BlobKeys(w.t, w.Store.Blobs, "objects/") }

func TestByDefaultOnlyOldPreviewsGo(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		w := newWorld(t, s.Location)
		finished, killed := w.mustBegin(true), w.mustBegin(true)
		finished.complete().Is(http.StatusNoContent)
		w.tf.Do(http.MethodDelete, net+"?force=true", "").Is(http.StatusOK)
		w.Clock.Advance(29 * day)
		require.Empty(t, w.collect(upkeep.Collection{}).Stacks)

		w.Clock.Advance(1000 * day)
		report := w.collect(upkeep.Collection{})
		require.Equal(t, []int{1, 2, 1}, []int{len(report.Stacks), report.Stacks[0].Previews, report.Objects})
		w.Get(finished.path + "/events").Is(http.StatusNotFound)
		killed.complete().Is(http.StatusForbidden)
		w.Post(api+netName+"/undelete", `{}`).Is(http.StatusOK)
		w.requireIntact(w.Client)
	})
}

func TestAVersionStaysIfAnyRuleNamesIt(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.tf.Post(net+"?ID=lost", w.terraformState("refused")).Is(http.StatusConflict)
		w.grow(2)
		w.Clock.Advance(10 * day)
		w.grow(3)
		w.Do(http.MethodPut, api+netName+"/pins/2", "").Is(http.StatusOK)

		plan := keep(4, 0)
		plan.DryRun = true
		require.Equal(t, []int{1, 3}, w.collect(plan).Stacks[0].Versions)
		require.Len(t, w.numbers(netName), 7)

		for _, step := range []struct {
			rule    upkeep.Collection
			left    []int
			refused int
		}{
			{keep(6, 0), []int{2, 3, 4, 5, 6, 7}, 1},
			{keep(4, 5*day), []int{2, 4, 5, 6, 7}, 0},
			{keep(1, 5*day), []int{2, 5, 6, 7}, 0},
			{keep(0, time.Nanosecond), []int{2, 7}, 0},
		} {
			w.collect(step.rule)
			require.Equal(t, step.left, w.numbers(netName))
			require.Len(t, w.History(netName).Refused, step.refused)
			require.False(t, w.verify().Damaged(), "the keyframe outlives version 1")
		}
		w.Get(versionPath(netName, 1)).Fails(http.StatusGone, "statekeep gc")
		require.Len(t, w.blobs(), 5, "two keyframes and three deltas")

		recovered, report := w.recovered()
		require.Equal(t, everything(t, w.Server), everything(t, recovered))
		require.Empty(t, report.Unconfirmed)
	})
}

func TestBlobsOutliveTheirVersionsByTheGracePeriod(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		const stranger = "objects/somebody/elses"
		require.NoError(t, w.Store.Blobs.Put(t.Context(), stranger, strings.NewReader("?")))
		w.tf.Do(http.MethodDelete, net+"?force=true", "").Is(http.StatusOK)
		w.Clock.Advance(2 * day)
		before, rule := w.blobs(), keep(1, day)
		rule.Grace = 7 * day

		require.True(t, w.collect(rule).Stacks[0].Purge)
		w.tf.Get(net).Is(http.StatusNotFound)
		w.Clock.Advance(6 * day)
		require.Zero(t, w.collect(rule).Objects)
		require.ElementsMatch(t, before, w.blobs())
		recovered, report := w.recovered()
		require.Equal(t, everything(t, w.Server), everything(t, recovered), "what was removed stays removed")
		require.Equal(t, []string{stranger}, report.Unconfirmed)

		w.Clock.Advance(2 * day)
		last := w.collect(rule)
		require.Equal(t, 3, last.Objects, "Terraform's two, and Pulumi's version 0")
		require.Equal(t, []string{stranger}, last.Unknown)
		require.Contains(t, w.blobs(), stranger)
		require.Len(t, storetest.BlobKeys(t, w.Store.Blobs, "log/"), 2, "those of the two snapshots since the purge")
	})
}

func TestACommitLosesCleanlyToACollectionThatTookItsReservation(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		collector := w.Replica().Store.Upkeep
		w.Faults.SetAll(func(method, key string) (err error) {
			if method == "Did Put" && strings.HasPrefix(key, "objects/") {
				w.Faults.SetAll(nil)
				w.Clock.Advance(2 * day)
				_, err = collector.Collect(t.Context(), operator, upkeep.Collection{})
			}
			return err
		})
		w.tf.Post(net, w.terraformState("slow")).Fails(http.StatusServiceUnavailable, "try again")
		require.Equal(t, []int{1, 2}, w.numbers(netName))
		require.False(t, w.verify().Damaged())
	})
}

func TestADeltaDoesNotCommitOnAKeyframeThatWasRetiredMeanwhile(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		replica := w.Replica()
		w.Faults.Set(func(method, _ string) (err error) {
			if method == "Put" {
				w.Faults.Set(nil)
				replica.WithPassword(servertest.Token).Post(net, `{"version":4,"serial":9,"lineage":"unrelated"}`)
				_, err = replica.Store.Upkeep.Collect(t.Context(), operator, keep(1, 0))
			}
			return err
		})
		w.tf.Post(net, w.terraformState("slow")).Fails(http.StatusServiceUnavailable, "try again")
		w.tf.Post(net, w.terraformState("slow")).Is(http.StatusOK)
		w.collect(keep(1, 0))
		require.False(t, w.verify().Damaged())
	})
}

func TestCollectionAndRotationBesideWritersAndVerification(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		other, done := w.command(), make(chan struct{})
		var background sync.WaitGroup
		for _, work := range []func() error{
			func() error {
				_, err := other.Collect(t.Context(), operator, keep(2, 0))
				return err
			},
			func() error {
				_, err := other.RotateKeys(t.Context(), operator)
				return err
			},
			func() error {
				report, err := other.Verify(t.Context(), operator)
				if report.Damaged() {
					err = fmt.Errorf("%+v", report)
				}
				return err
			},
		} {
			background.Go(func() {
				for range 200 {
					select {
					case <-done:
						return
					default:
						if err := work(); err != nil {
							t.Error(err)
						}
					}
				}
			})
		}
		func() {
			defer background.Wait()
			defer close(done)
			for range 15 {
				clear(w.saved)
				w.grow(1)
				w.requireIntact(w.Client)
			}
		}()
		recovered, _ := w.recovered()
		require.Equal(t, everything(t, w.Server), everything(t, recovered))
		w.requireIntact(recovered.Client)
	})
}

func TestARecordThatIsCollectedDuringAVerifyIsNoDamage(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		other := w.Replica().Store.Upkeep
		collect := sync.OnceValue(func() error {
			_, err := other.Collect(t.Context(), operator, keep(1, 0))
			w.Clock.Advance(day)
			_, again := other.Collect(t.Context(), operator, keep(1, 0))
			return errors.Join(err, again)
		})
		w.Faults.SetAll(func(method, key string) error {
			if method == "Open" && key == ledger.Segments.Key(1) {
				return collect()
			}
			return nil
		})
		require.Empty(t, w.verify().DamagedRecords)
		require.NotContains(t, storetest.BlobKeys(t, w.Store.Blobs, "log/"), ledger.Segments.Key(1))
	})
}
