package bench_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

// A farBucket delays each request to a MinIO, and counts them.
type farBucket struct {
	minio   services.S3
	address string
	delay   atomic.Int64
	// waited adds up the delays, which over the time that has passed gives the requests in flight.
	waited  atomic.Int64
	repeats atomic.Int64
	puts    sync.Map
}

func newFarBucket(b *testing.B) *farBucket {
	b.Helper()
	far := &farBucket{minio: services.StartMinIO(b, false)}
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: far.minio.Address})
	forward.Transport = &http.Transport{MaxIdleConnsPerHost: 128}
	forward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/log/") {
			if _, wasPut := far.puts.LoadOrStore(r.URL.Path, true); wasPut {
				far.repeats.Add(1)
			}
		}
		delay := far.delay.Load()
		far.waited.Add(delay)
		time.Sleep(time.Duration(delay)) //nolint:forbidigo // The delay is what is simulated.
		forward.ServeHTTP(w, r)
	}))
	b.Cleanup(proxy.Close)
	far.address = proxy.Listener.Addr().String()
	return far
}

func (f *farBucket) setDelay(delay time.Duration) { f.delay.Store(int64(delay)) }

// farPostgres returns a place whose catalog is a millisecond away.
func farPostgres(b *testing.B) store.Location {
	b.Helper()
	location := storetest.Postgres(b)
	link, linked := services.LinkTo(b, location.Database)
	link.SetDelay(time.Millisecond)
	location.Database = linked
	return location
}

func (f *farBucket) behind(location store.Location) store.Location {
	location.Blobs = f.minio.URL(f.address, "statekeep")
	return location
}

func writeSmallState(server servertest.Client, stack, lock string) {
	state := fmt.Sprintf(`{"version":4,"serial":1,"lineage":"l","outputs":{"a":{"value":%q,"type":"string"}}}`,
		rand.Text())
	server.WithPassword(servertest.Token).Post("/tf/acme/net/"+stack+"?ID="+lock, state).Is(http.StatusOK)
}

func lockWriteAndUnlock(server servertest.Client, stack string) {
	lock := rand.Text()
	info := fmt.Sprintf(`{"ID":%q,"Operation":"OperationTypeApply"}`, lock)
	server.WithPassword(servertest.Token).Do("LOCK", "/tf/acme/net/"+stack, info).Is(http.StatusOK)
	writeSmallState(server, stack, lock)
	server.WithPassword(servertest.Token).Do("UNLOCK", "/tf/acme/net/"+stack, info).Is(http.StatusOK)
}

// writeRate returns the writes a second of clients that each have a stack, and are spread over the replicas.
func writeRate(clients int, replicas ...servertest.Client) float64 {
	const length = 6 * time.Second
	var writes atomic.Int64
	var running sync.WaitGroup
	began := time.Now()
	for i := range clients {
		running.Go(func() {
			for time.Since(began) < length {
				lockWriteAndUnlock(replicas[i%len(replicas)], fmt.Sprint("s", i))
				writes.Add(1)
			}
		})
	}
	running.Wait()
	return float64(writes.Load()) / time.Since(began).Seconds()
}

func BenchmarkWriters(b *testing.B) {
	const clients = 32
	bucket := newFarBucket(b)
	location := bucket.behind(farPostgres(b))
	_, first := serve(b, location)
	_, second := serve(b, location)
	writeRate(clients, first, second) // This makes the stacks, and the connections.
	var overOne, overNear, twoOverOne, rates []float64
	for range *rounds {
		bucket.setDelay(0)
		near := writeRate(clients, first)
		bucket.setDelay(60 * time.Millisecond)
		one := writeRate(1, first)
		many := writeRate(clients, first)
		rates = append(rates, many)
		overOne = append(overOne, many/one)
		overNear = append(overNear, many/near)
		twoOverOne = append(twoOverOne, writeRate(clients, first, second)/many)
	}
	report(b, "32 clients over one: %s; over no delay: %s; two replicas over one: %s; %s writes a second; "+
		"%d segments put twice", spread(overOne), spread(overNear), spread(twoOverOne), spread(rates),
		bucket.repeats.Load())
}

// BenchmarkAge makes 10,000 writes to a versioned bucket, and then works on that store.
func BenchmarkAge(b *testing.B) {
	const writes, stacks, writers = 10_000, 50, 10
	bucket := newFarBucket(b)
	bucket.minio.TurnOnVersioning(b)
	location := bucket.behind(storetest.Postgres(b))
	server, client := serve(b, location)
	newServer, newClient := serve(b, store.Location{
		Database: storetest.Postgres(b).Database, Blobs: bucket.minio.URL(bucket.address, "new"), Key: location.Key,
	})
	var writing sync.WaitGroup
	for writer := range writers {
		writing.Go(func() {
			for i := writer; i < writes; i += writers {
				writeSmallState(client, fmt.Sprint("s", i%stacks), "")
			}
		})
	}
	writing.Wait()
	oneWrite := func(to servertest.Client) work {
		return typical(10, timed(func() { writeSmallState(to, "s0", "") }))
	}
	compare(b, "a write after 10,000, beside a new store", oneWrite(client), oneWrite(newClient), quickPairs())
	server.Kill()
	newServer.Kill()

	const delay = 20 * time.Millisecond
	bucket.setDelay(delay)
	rebuilt := bucket.behind(farPostgres(b))
	rebuilt.Key = location.Key
	operator := binarytest.Program{T: b, Path: pulumitest.Statekeep, Env: binarytest.Settings(rebuilt)}
	for _, command := range []string{"recover --blobs-are-current", "verify", "gc --keep-versions 100 --grace 0s"} {
		bucket.waited.Store(0)
		seconds := timed(func() { operator.Run(strings.Fields(command)...) })()
		report(b, "%s: %.1f s, or %.0f round trips, with %.1f requests in flight", command, seconds,
			seconds/delay.Seconds(), time.Duration(bucket.waited.Load()).Seconds()/seconds)
	}
}
