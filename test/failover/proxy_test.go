package failover_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
)

// balance returns the URL of a proxy that takes the replicas in turn.
func balance(t *testing.T, replicas ...replica) string {
	t.Helper()
	var turn atomic.Int64
	return servertest.Proxy(t, func(http.ResponseWriter, *http.Request) string {
		return replicas[int(turn.Add(1))%len(replicas)].server.URL
	})
}

// prefer returns the URL of a proxy that takes the first replica for as long as that answers.
func prefer(t *testing.T, first, second replica) string {
	t.Helper()
	return servertest.Proxy(t, func(http.ResponseWriter, *http.Request) string {
		if first.Get("/healthz").Err == nil {
			return first.server.URL
		}
		return second.server.URL
	})
}

// cutSilentRequests returns the URL of a proxy that gives up on a request after a minute, as most do by default.
func cutSilentRequests(t *testing.T, behind replica) string {
	t.Helper()
	target, err := url.Parse(behind.server.URL)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = &http.Transport{ResponseHeaderTimeout: time.Minute, DisableKeepAlives: true}
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) {
		w.WriteHeader(http.StatusGatewayTimeout)
	}
	proxy := httptest.NewServer(forward)
	t.Cleanup(proxy.Close)
	return proxy.URL
}
