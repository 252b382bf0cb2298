package servertest

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
)

// Proxy starts a reverse proxy that keeps the Host header, and returns its URL. route may change each request, and
// returns the server to pass it to, or the empty string once it has answered by itself.
func Proxy(t testing.TB, route func(http.ResponseWriter, *http.Request) (target string)) string {
	t.Helper()
	transport := &http.Transport{DisableKeepAlives: true}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		target, err := url.Parse(route(w, r))
		if err != nil || target.Host == "" {
			return
		}
		forward := httputil.NewSingleHostReverseProxy(target)
		forward.Transport = transport
		forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) {
			w.WriteHeader(http.StatusBadGateway)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}
