package terraform_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/tools"
)

// The blocks that open the two backends with workspaces.
const cloud, remote = "cloud", `backend "remote"`

const (
	byName   = `name = "network.prod"`
	byPrefix = `prefix = "network."`
	byTags   = `tags = ["network"]`
	// lockName is what force-unlock takes under these backends.
	lockName = "organization/network.prod"
)

// A site is a server that also answers over TLS.
type site struct {
	*servertest.Server
	host, authority string
	// intercept, unless nil, sees each request first, and reports whether it has answered.
	intercept atomic.Pointer[func(w http.ResponseWriter, r *http.Request, serve http.Handler) bool]
}

func newSite(t *testing.T, s *servertest.Server) *site {
	t.Helper()
	at := &site{Server: s, authority: filepath.Join(t.TempDir(), "ca.pem")}
	handler := server.Handler(s.Store, s.Config)
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := at.intercept.Load(); intercept == nil || !(*intercept)(w, r, handler) {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	at.host = front.Listener.Addr().String()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	require.NoError(t, os.WriteFile(at.authority, certificate, 0o600))
	return at
}

// holding returns the same module, run with a token for the site.
func (m *module) holding(at *site, token string) *module {
	variable := "TF_TOKEN_" + strings.ReplaceAll(at.host, ".", "_")
	return m.withEnv("SSL_CERT_FILE="+at.authority, variable+"="+token)
}

func (m *module) withEnv(settings ...string) *module {
	program := *m.Module
	program.Env = slices.Concat(m.Env, settings)
	return &module{&program, m.tool}
}

// answering returns the same module, with the lines that a person would type.
func (m *module) answering(lines ...string) *module {
	asked := m.withEnv("TF_INPUT=1")
	asked.Stdin = strings.Join(lines, "\n") + "\n"
	return asked
}

func (m *module) useWorkspaces(at *site, backend string, selection ...string) {
	m.Write("backend.tf", fmt.Sprintf(`terraform {
  %s {
    hostname     = %q
    organization = "organization"
    workspaces {
      %s
    }
  }
}`, backend, at.host, strings.Join(selection, "\n")))
}

// says runs a command that must fail, and returns what it printed as one line.
func (m *module) says(args ...string) string { return oneLine(m.Fail(args...)) }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// eachSite runs a test with each program, on a module that has the admin's token and no backend yet.
func eachSite(t *testing.T, test func(*testing.T, *site, *module)) {
	t.Helper()
	eachTool(t, func(t *testing.T, tool tools.Tool) {
		withServer(t, services.OnMainStore, func(t *testing.T, s *servertest.Server) {
			at := newSite(t, s)
			test(t, at, newModule(t, tool).holding(at, servertest.Token))
		})
	})
}

// eachBackend runs a test with each program and each backend, on a module that is initialised by name.
func eachBackend(t *testing.T, test func(*testing.T, *site, *module)) {
	t.Helper()
	t.Parallel()
	for title, backend := range map[string]string{"cloud": cloud, "remote": remote} {
		t.Run(title, func(t *testing.T) {
			eachSite(t, func(t *testing.T, at *site, m *module) {
				m.useWorkspaces(at, backend, byName)
				m.Run("init")
				test(t, at, m)
			})
		})
	}
}
