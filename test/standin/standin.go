// Package standin has stand-ins for the services that states are adopted from. Each is written from its vendor's API
// documents, and has only the routes that a reader of states needs.
package standin

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

// Token is the only one that the stand-ins take.
const Token = "the-vendors-token"

// pageSize is small, so that a few items need several pages.
const pageSize = 2

// A Version is one that a service keeps of a state.
type Version struct {
	Serial        int
	State, Author string
	At            time.Time
	// Status, unless 0, is what a download is answered with.
	Status int
}

// A service is what the stand-ins share. A test may change a stand-in while no request is running.
type service struct {
	URL string

	mutex     sync.Mutex
	limited   map[string]bool
	downloads int
}

// start serves one request at a time. The first request for each URL meets the rate limit, which is that header.
func (s *service) start(t testing.TB, routes http.Handler, limitHeader string) {
	t.Helper()
	s.limited = map[string]bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if request := fmt.Sprint(r.URL, r.ContentLength); !s.limited[request] {
			s.limited[request] = true
			w.Header().Set(limitHeader, "0")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
}

// Downloads returns how many states were served since the last call.
func (s *service) Downloads() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	count := s.downloads
	s.downloads = 0
	return count
}

func (s *service) serveState(w http.ResponseWriter, v Version) {
	if v.Status != 0 {
		w.WriteHeader(v.Status)
		return
	}
	s.downloads++
	_, _ = w.Write([]byte(v.State))
}

// pageOf returns a page's items, and whether more follow.
func pageOf[T any](all []T, skip int) (_ []T, hasNext bool) {
	end := min(skip+pageSize, len(all))
	return all[min(skip, end):end], end < len(all)
}
