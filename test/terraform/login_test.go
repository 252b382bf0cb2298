package terraform_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestLoginThroughTheConsole(t *testing.T) {
	eachSite(t, func(t *testing.T, at *site, m *module) {
		// With no browser to be found, the program only prints the link.
		home := t.TempDir()
		m = newModule(t, m.tool).withEnv("SSL_CERT_FILE="+at.authority, "TF_INPUT=1", "PATH="+t.TempDir(), "HOME="+home)
		require.NoError(t, os.Mkdir(filepath.Join(home, ".terraform.d"), 0o700)) // as its update check would have
		login := m.StartOnTerminal("login", at.host)
		login.Expect("Enter a value")
		login.Type("yes\n")
		link, err := url.Parse(login.Expect(`(https://\S+terraform-login\S+)\s`))
		require.NoError(t, err)

		browser := at.SignIn(at.NewToken("ana", auth.Writer, name))
		browser.Get(link.RequestURI()).Is(http.StatusOK)
		back := browser.Submit(link.RequestURI()).Is(http.StatusSeeOther).Header.Get("Location")
		servertest.NewClient(t, back).Browser().Get("") // The program may hang up once it has the code.
		login.Expect("Success")
		login.Succeeds()

		m.useWorkspaces(at, cloud, byName)
		m.Run("init")
		m.apply()
		require.Equal(t, "token:ana", at.History(name).Versions[0].Author)
	})
}
