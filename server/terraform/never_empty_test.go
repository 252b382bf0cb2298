package terraform_test

import (
	"encoding/base64"
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

var (
	methods = []string{"GET", "POST", "LOCK", "UNLOCK", "DELETE"}
	bodies  = map[string]string{"POST": state(1), "LOCK": lock("1"), "UNLOCK": lock("1")}
)

func TestAMistypedAddressIsNeitherEmptyNorRedirected(t *testing.T) {
	tf := servertest.New(t, storetest.SQLite(t)).WithPassword(servertest.Token)
	for _, path := range []string{
		"/", "/tf", "/tf/", "/tf/a", "/tf/a/b", "/tf/a/b/", "/tf/a/b/c/", "/tf/a/b/c/d", "/tf/a/b/c/lock/",
		"/tf//a/b/c", "/tf/a//c",
		"/tf/a/b/..", "/tf/a/./c", "/tf/a/b/c/../c", "/tf/a/b/c%2Fd", "/tf/a/b/c%20", "//tf/a/b/c", "/TF/a/b/c",
		"/a/b/c", "/api/tf/a/b/c",
	} {
		for _, method := range methods {
			tf.Do(method, path, bodies[method]).Fails(http.StatusBadRequest)
		}
	}
	tf.Get(address + "/lock").Fails(http.StatusMethodNotAllowed)
	tf.Post(address+"/outputs", state(1)).Fails(http.StatusMethodNotAllowed)
}

func TestATooDeepAddressIsToldWhatToWrite(t *testing.T) {
	tf := servertest.New(t, storetest.SQLite(t)).WithPassword(servertest.Token)
	for _, end := range []string{"", "/lock", "/terraform.tfstate"} {
		tf.Get("/tf/acme/live/prod/us-east-1/db"+end).Fails(http.StatusBadRequest, "/tf/acme/live-prod-us-east-1/db")
	}
}

func TestWhoMayNotReadIsToldSoWhetherOrNotThereIsAState(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		tf.Post(address, state(1)).Is(http.StatusOK)
		guest := s.NewToken("guest", auth.Maintainer, "elsewhere/*")
		for _, path := range []string{address, "/tf/acme/network/unused"} {
			for _, method := range methods {
				s.With("Authorization", "").Do(method, path, bodies[method]).Fails(http.StatusUnauthorized)
				s.WithPassword("wrong").Do(method, path, bodies[method]).Fails(http.StatusUnauthorized)
				s.WithPassword(guest).Do(method, path, bodies[method]).Fails(http.StatusForbidden)
			}
			s.WithPassword(guest).Get(path + "/outputs").Fails(http.StatusForbidden)
		}
		require.Equal(t, 12, s.Count(`audit_entries WHERE action = 'access.deny' AND token_name = 'guest'`))
	})
}

func TestAStackBelongsToOneTool(t *testing.T) {
	each(t, func(_ *testing.T, s *servertest.Server, tf servertest.Client) {
		s.Post("/api/stacks/acme/network", `{"stackName":"prod"}`).Is(http.StatusOK)
		for _, method := range methods {
			tf.Do(method, address, bodies[method]).Is(http.StatusConflict, "holds pulumi state")
		}
		tf.Get(address + "/outputs").Is(http.StatusConflict)

		s.Do(http.MethodDelete, "/api/stacks/"+name, "").Is(http.StatusNoContent)
		tf.Post(address, state(1)).Is(http.StatusOK)
		s.Get("/api/stacks/"+name+"/export").Fails(http.StatusConflict, "holds terraform state")
		s.Post("/api/stacks/acme/network", `{"stackName":"prod"}`).Fails(http.StatusConflict)
	})
}

func TestEveryFaultIsA5xx(t *testing.T) {
	for name, c := range map[string]struct {
		damage func(*testing.T, *servertest.Server)
		status int
		want   string
	}{
		"blob missing": {func(t *testing.T, s *servertest.Server) {
			require.NoError(t, s.Store.Blobs.Delete(t.Context(), s.StateKey(1)))
		}, 500, "missing"},
		"blob emptied": {func(t *testing.T, s *servertest.Server) {
			storetest.Damage(t, s.Store.Blobs, s.StateKey(1), func(b []byte) []byte { return b[:0] })
		}, 500, "corrupt"},
		"blobs unreachable": {func(_ *testing.T, s *servertest.Server) {
			s.Faults.Set(func(string, string) error { return fault.Unavailable.Errorf("unavailable") })
		}, 503, "unavailable"},
		"catalog closed": {func(t *testing.T, s *servertest.Server) {
			require.NoError(t, s.Store.Catalog.Close())
		}, 503, "unavailable"},
		"version missing": {func(_ *testing.T, s *servertest.Server) {
			s.Exec(`DELETE FROM versions`)
		}, 500, "missing"},
		"key missing": {func(_ *testing.T, s *servertest.Server) {
			s.Exec(`DELETE FROM stack_keys`)
		}, 500, "missing"},
		"key corrupt": {func(_ *testing.T, s *servertest.Server) {
			s.Exec(`UPDATE stack_keys SET wrapped = $1`, []byte("x"))
		}, 500, "corrupt"},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
				tf.Post(address, state(1)).Is(http.StatusOK)
				c.damage(t, s)
				tf.Get(address).Fails(c.status, c.want)
				tf.Get(address+"/outputs").Fails(c.status, c.want)
			})
		})
	}
}

func TestADownloadThatFailsHalfwayBreaksAndTheSameBytesRepairIt(t *testing.T) {
	noise := make([]byte, 6<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	large := stateWith(1, "first", base64.StdEncoding.EncodeToString(noise))

	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		tf.Post(address, large).Is(http.StatusOK)
		storetest.Damage(t, s.Store.Blobs, s.StateKey(1), func(b []byte) []byte { return b[:len(b)-1] })
		for _, client := range []servertest.Client{tf, tf.With("Accept-Encoding", "identity")} {
			response := client.Get(address)
			require.Equal(t, http.StatusOK, response.Status)
			require.Error(t, response.Err)
			require.Less(t, len(response.Body), len(large))
		}
		tf.Post(address, large).Is(http.StatusOK)
		require.True(t, large == tf.Get(address).Is(http.StatusOK).Body)
	})
}
