package upkeep_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func (w *world) objectOf(name string, number int) string {
	w.t.Helper()
	key, _, err := catalog.Value[string](w.t.Context(), w.Store.Catalog,
		`SELECT 'objects/' || stack_id || '/' || state_object FROM versions WHERE stack_id = $1 AND number = $2`,
		w.History(name).Stack.ID, number)
	require.NoError(w.t, err)
	return key
}

func TestVerifyNamesEachDamagedVersionAndTheLastGoodOne(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.grow(2)
		require.Equal(t, upkeep.VerifyReport{Stacks: 2, Versions: 8, Secrets: 4}, w.verify())

		for _, key := range []string{w.objectOf(devName, 2), w.objectOf(devName, 4), w.objectOf(netName, 1)} {
			require.NoError(t, w.Store.Blobs.Delete(t.Context(), key))
		}
		findings := w.verify().Findings
		require.Equal(t, []int{4, 0, 2, 3},
			[]int{len(findings[0].Damage), findings[0].LastGood, len(findings[1].Damage), findings[1].LastGood})
		require.Contains(t, findings[0].Damage[3], "version 4: its keyframe: object")
		require.Contains(t, findings[1].Damage[0], "version 2: object")

		w.tf.Post(net, w.terraformState("after")).Is(http.StatusOK)
		w.tf.Get(net).Is(http.StatusOK, "after") // it did not build on the lost keyframe
	})
}

func TestAnUnsoundStateIsDamageOnlyWhileItIsCurrent(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		for want, edit := range map[string][2]string{
			"integrity check":                 {`"type":"t"`, `"type":"t","parent":"nobody"`},
			"of its 1 secrets do not decrypt": {`"ciphertext":"AQAA`, `"ciphertext":"AQAB`},
		} {
			good := w.History(devName).Stack.Version
			w.Post(dev+"/import", strings.Replace(w.pulumiState("unsound"), edit[0], edit[1], 1)).Is(http.StatusOK)
			findings := w.verify().Findings[0]
			require.Contains(t, findings.Damage[0], want)
			require.Equal(t, good, findings.LastGood)

			w.grow(1)
			report := w.verify()
			require.False(t, report.Damaged())
			require.Contains(t, strings.Join(report.Findings[0].Warnings, "\n"), want)
		}
	})
}

func TestAnyVersionReadsWithAtMostTwoObjects(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.grow(10)
		var reads atomic.Int32
		w.Faults.SetAll(func(method, key string) error {
			if method != "SQL" && !strings.HasPrefix(key, string(ledger.Takeovers)) {
				reads.Add(1)
			}
			return nil
		})
		for path, mark := range w.saved {
			w.Get(path).Is(http.StatusOK, mark)
			require.LessOrEqual(t, reads.Swap(0), int32(2))
		}
		require.Equal(t, 22, w.Count("objects WHERE base_id IS NOT NULL"))
	})
}
