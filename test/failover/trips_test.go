package failover_test

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/services"
)

// A series counts the requests to a bucket that had to follow one another.
type series struct {
	mutex   sync.Mutex
	longest int
}

func (s *series) length() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.longest
}

// pass holds a request for long enough that all which were sent with it have arrived.
func (s *series) pass() {
	place := s.length() + 1
	<-time.After(60 * time.Millisecond)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.longest = max(s.longest, place)
}

func TestATerraformWriteTakesTwoRoundTripsToTheBucket(t *testing.T) {
	t.Parallel()
	location, minio := storetest.Postgres(t), services.SharedMinIO(t)
	var trips series
	bucket := servertest.Proxy(t, func(_ http.ResponseWriter, r *http.Request) string {
		isChore := strings.Contains(r.URL.Path, "/takeovers/") || strings.Contains(r.URL.Path, "/watermarks/")
		if !isChore {
			trips.pass()
		}
		return "http://" + minio.Address
	})
	location.Blobs = minio.URL(strings.TrimPrefix(bucket, "http://"), rand.Text())
	server := serve(t, location)
	var lengths []int
	for serial := range 9 {
		before := trips.length()
		server.write("prod", serial).Is(http.StatusOK)
		lengths = append(lengths, trips.length()-before)
	}
	slices.Sort(lengths) // The first write makes the stack, and the server's own checks may fall into another.
	require.Equal(t, 2, lengths[len(lengths)/2], lengths)
}
