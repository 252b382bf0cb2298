package bench_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server"
	"github.com/statekeep/statekeep/server/servertest"
)

// withAuditLog returns a server with a stack of 20 entries, which are older than that many entries of other stacks.
func withAuditLog(b *testing.B, newStore storage, others int) servertest.Client {
	b.Helper()
	s := servertest.New(b, newStore(b))
	s.WithPassword(servertest.Token).Post("/tf/acme/net/old", `{"version":4,"serial":1,"lineage":"l"}`).Is(http.StatusOK)
	for range 18 {
		s.WithPassword(servertest.Token).Get("/tf/acme/net/old").Is(http.StatusOK)
	}
	s.Post(client.Root+"/stacks/acme/net/old/rename", `{"to":"acme/net/prod"}`).Is(http.StatusOK)
	s.Exec(fmt.Sprintf(`
		INSERT INTO audit_entries (at, id, action, user_name, token_name, client_address, request_id, stack_id, stack_name, detail)
		WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
		SELECT %d + n, '%s', 'state.read', 'admin', '', '', '',
			'00000000-0000-4000-8000-000000000' || (100 + n %% 200), 'acme/other/s' || (n %% 200), '' FROM numbers`,
		others, time.Now().UnixMicro(), uuid.New()))
	return s.Client
}

// BenchmarkAudit times one stack's audit log among a million entries, beside the same among 100.
func BenchmarkAudit(b *testing.B) {
	eachStorage(b, func(b *testing.B, newStore storage) {
		read := func(server servertest.Client) work {
			return typical(5, timed(func() {
				page := servertest.Decode[client.AuditPage](server.Get(client.Root + "/audit?pattern=acme/net/prod"))
				require.GreaterOrEqual(b, len(page.Entries), 20)
			}))
		}
		compare(b, "one stack's log", read(withAuditLog(b, newStore, 1_000_000)), read(withAuditLog(b, newStore, 100)),
			quickPairs())
	})
}

// BenchmarkDrillMemory has a server back up and drill states of 200 MB, while clients write and read others.
func BenchmarkDrillMemory(b *testing.B) {
	location := storetest.SQLiteWithLedger(b)
	process, direct := serve(b, location)
	terraform := direct.WithPassword(servertest.Token)
	state := formats["terraform"].state(20*largeResources, 0)
	for stack := range 4 {
		terraform.Post(fmt.Sprint(terraformPath, stack), state).Is(http.StatusOK)
	}
	process.Kill()

	process, direct = serve(b, location, "STATEKEEP_BACKUP_TO="+b.TempDir())
	terraform = direct.WithPassword(servertest.Token)
	requests := 0
	for diagnosis := (client.Diagnosis{}); diagnosis.Drill.Pass == nil; requests += 8 {
		var group sync.WaitGroup
		for stack := range 4 {
			group.Go(func() {
				assert.Equal(b, http.StatusOK, terraform.Post(fmt.Sprint(terraformPath, "live", stack), state).Status)
			})
			group.Go(func() {
				size, err := terraform.Drain(fmt.Sprint(terraformPath, stack))
				assert.EqualValues(b, len(state), size, err)
			})
		}
		group.Wait()
		diagnosis = servertest.Decode[client.Diagnosis](direct.Get(client.Root + "/doctor"))
		require.Nil(b, diagnosis.Drill.Failure)
	}
	report(b, "a backup and a drill of states of %d MB, beside %d requests, 8 at once: %.2f times the bound",
		len(state)/1e6, requests, float64(process.PeakMemory())/server.DefaultMaxStateMemory)
}
