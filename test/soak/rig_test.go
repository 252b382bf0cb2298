package soak_test

import (
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/services"
)

// A rig is a store with two servers that get killed, and a witness that serves beside them and is watched for leaks.
type rig struct {
	t        *testing.T
	victims  []*binarytest.Server
	witness  *binarytest.Server
	metrics  servertest.Client
	operator binarytest.Program
	// pictures is where a history that fails is drawn. If empty, that is the temporary folder, where it stays.
	pictures string
	// postgres and bucket are nil for an embedded store.
	postgres *services.Cluster
	bucket   *bucket
}

func embedded(t *testing.T, binary string, env ...string) *rig {
	t.Helper()
	return new(rig).serve(t, binary, storetest.SQLite(t), env...)
}

func production(t *testing.T, binary string, env ...string) *rig {
	t.Helper()
	postgres := services.StartCluster(t, services.PostgresOptions{})
	minio := services.StartMinIO(t, false)
	r := &rig{postgres: postgres, bucket: newBucket(t, minio.Address)}
	location := store.Location{
		Database: postgres.URL(), Blobs: minio.URL(r.bucket.address, "soak"), Key: storetest.NewKey(t),
	}
	return r.serve(t, binary, location, env...)
}

func (r *rig) serve(t *testing.T, binary string, location store.Location, env ...string) *rig {
	t.Helper()
	start := func(more ...string) *binarytest.Server {
		settings := slices.Concat(env, more, []string{"STATEKEEP_LOG_LEVEL=error"})
		return binarytest.NewServer(t, binary, location, settings...)
	}
	metrics := servertest.FreeAddress(t)
	r.t, r.metrics = t, servertest.NewClient(t, "http://"+metrics)
	r.witness = start("STATEKEEP_METRICS_LISTEN=" + metrics)
	r.victims = []*binarytest.Server{start(), start("STATEKEEP_PATIENCE=0")}
	r.operator = binarytest.Program{T: t, Path: binary, Env: append(binarytest.Settings(location), env...)}
	return r
}

func (r *rig) replicas() (clients []servertest.Client) {
	for _, server := range append(r.victims[:2:2], r.witness) {
		clients = append(clients, servertest.NewClient(r.t, server.URL))
	}
	return clients
}

// A bucket passes requests on to the real one, as well as it is told to.
type bucket struct {
	address string
	// hangUp closes the connections that the servers keep to the bucket.
	hangUp func()
	// stalledUntil is closed when requests may go on.
	stalledUntil atomic.Pointer[<-chan struct{}]
	dropping     atomic.Bool
}

func newBucket(t *testing.T, target string) *bucket {
	t.Helper()
	b, forward := &bucket{}, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: target})
	forward.Transport = &http.Transport{MaxIdleConnsPerHost: 64}
	forward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	forward.ModifyResponse = func(response *http.Response) error {
		if b.dropping.Load() && rand.IntN(2) == 0 {
			_, _ = io.Copy(io.Discard, response.Body)
			return io.ErrUnexpectedEOF // the bucket has done it, and nobody hears
		}
		return nil
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if stall := b.stalledUntil.Load(); stall != nil {
			<-*stall
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	b.address = proxy.Listener.Addr().String()
	b.hangUp = proxy.CloseClientConnections
	return b
}

func (b *bucket) stall(ctx context.Context, length time.Duration) (over <-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, length)
	context.AfterFunc(ctx, cancel)
	b.stalledUntil.Store(new(ctx.Done()))
	return ctx.Done()
}
