package failover_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/tools"
)

// linked returns a place for a store, and the links to its "database" and its "bucket".
func linked(t *testing.T) (store.Location, map[string]*services.Link) {
	t.Helper()
	location, minio := storetest.Postgres(t), services.SharedMinIO(t)
	links := map[string]*services.Link{"bucket": services.NewLink(t, minio.Address)}
	links["database"], location.Database = services.LinkTo(t, location.Database)
	location.Blobs = minio.URL(links["bucket"].Address, rand.Text())
	return location, links
}

func TestRunsOutlastAnOutage(t *testing.T) {
	t.Parallel()
	for _, seconds := range longtest.Choose([]int{10}, []int{170, 60, 10}) {
		for _, part := range []string{"database", "bucket"} {
			t.Run(fmt.Sprintf("%s %d s", part, seconds), func(t *testing.T) {
				t.Parallel()
				outlast(t, part, time.Duration(seconds)*time.Second)
			})
		}
	}
}

func outlast(t *testing.T, part string, length time.Duration) {
	t.Helper()
	location, links := linked(t)
	server := serve(t, location)
	urls := map[string]string{"direct": server.server.URL}
	if length >= time.Minute {
		urls["proxied"] = cutSilentRequests(t, server)
	}
	var updates []update
	var goOn []func()
	applies := map[string]*binarytest.Process{}
	for route, url := range urls {
		for mode, env := range modes {
			u := startUpdate(t, url, route+"-"+mode, env...)
			updates = append(updates, u)
			goOn = append(goOn, u.first.Release, u.second.Release)
		}
		for _, tool := range []tools.Tool{tools.Terraform, tools.Tofu} {
			stack := route + "-" + tool.Command
			apply, finish := newModule(t, tool, url, stack).StartSlowApply()
			applies[stack] = apply
			goOn = append(goOn, finish)
		}
	}

	links[part].Cut()
	for _, release := range goOn {
		release()
	}
	<-time.After(length) // The clients' clocks cannot be moved.
	if length < time.Minute {
		server.Get("/readyz").Is(http.StatusOK)
	}
	links[part].Mend()

	for _, u := range updates {
		u.requireWholeState(t)
	}
	for stack, apply := range applies {
		apply.Succeeds()
		server.read(stack).Is(http.StatusOK, `"slow"`)
		require.Len(t, server.History("acme/net/"+stack).Versions, 1, stack)
		requireUnlocked(t, server, stack)
	}
}

func TestARestartOfOneReplicaFailsNoRun(t *testing.T) {
	t.Parallel()
	location := services.PostgresWithBucket(t)
	restarting, other := serve(t, location), serve(t, location)
	url := prefer(t, restarting, other)
	u := startUpdate(t, url, "dev")
	apply, finish := newModule(t, tools.Terraform, url, "prod").StartSlowApply()
	u.first.Release()
	finish()
	restarting.server.Signal(syscall.SIGTERM)
	restarting.server.Succeeds()
	u.Await(u.second.Reached)
	restarting.server.Start()
	u.second.Release()
	u.requireWholeState(t)
	apply.Succeeds()
}

func TestAServerStaysReadyThroughABurst(t *testing.T) {
	t.Parallel()
	location, links := linked(t)
	links["bucket"].SetDelay(60 * time.Millisecond)
	server := serve(t, location, "STATEKEEP_PATIENCE=0") // Patience would hide a probe that fails.
	statuses := make([]int, 150)
	var writing sync.WaitGroup
	for i := range statuses {
		writing.Go(func() { statuses[i] = server.write(fmt.Sprint("s", i), 1).Status })
	}
	written := make(chan struct{})
	go func() {
		writing.Wait()
		close(written)
	}()
	for probes := time.Tick(50 * time.Millisecond); ; {
		server.Get("/readyz").Is(http.StatusOK)
		select {
		case <-probes:
		case <-written:
			require.Subset(t, []int{http.StatusOK}, statuses)
			return
		}
	}
}
