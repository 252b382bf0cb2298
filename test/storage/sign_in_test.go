package storage_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

// A page is where a browser has ended up.
type page struct {
	status    int
	url, text string
}

// signIn goes through the provider's two forms, for the login and for consent.
func signIn(t *testing.T, server, login string) page {
	t.Helper()
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	browser := &http.Client{Jar: jar}
	visit := func(method, address string, form url.Values) page {
		request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form.Encode()))
		require.NoError(t, err)
		request.Header.Set("Accept", "text/html")
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		response, err := browser.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return page{status: response.StatusCode, url: response.Request.URL.String(), text: string(text)}
	}
	at := visit(http.MethodGet, server+"/sign-in/provider", nil)
	at = visit(http.MethodPost, at.url, url.Values{"prompt": {"login"}, "login": {login}, "password": {"any"}})
	return visit(http.MethodPost, at.url, url.Values{"prompt": {"consent"}})
}

// At its defaults this provider keeps every claim but sub out of the ID token, as the standard says.
func TestSignInAtAStandardProvider(t *testing.T) {
	t.Parallel()
	provider, location := servertest.FreeAddress(t), storetest.SQLite(t)
	inside := servertest.New(t, location)
	inside.WithPassword(servertest.Token).Post(address, state).Is(http.StatusOK)
	inside.Grant("group:network", auth.Reader, "acme/net/*")
	inside.Grant("user:new@example.com", auth.Reader, "*")
	server := binarytest.NewServer(t, pulumitest.Statekeep, location, "STATEKEEP_OIDC_ISSUER=http://"+provider,
		"STATEKEEP_OIDC_CLIENT_ID=statekeep", "STATEKEEP_OIDC_CLIENT_SECRET=a secret+with&signs")
	services.StartOIDC(t, provider,
		services.Registration{ID: "statekeep", Secret: "a secret+with&signs", Callbacks: []string{server.URL + "/sign-in/callback"}},
		map[string]services.Person{
			"member":     {Email: "Member@example.com", Verified: true, Groups: []string{"network"}},
			"outsider":   {Email: "outsider@example.com", Verified: true},
			"unverified": {Email: "new@example.com"},
		})

	for login, seesStack := range map[string]bool{"member": true, "outsider": false} {
		arrived := signIn(t, server.URL, login)
		require.Equal(t, http.StatusOK, arrived.status, arrived.text)
		require.Equal(t, login+"@example.com", inside.Audit(audit.SignIn)[0].User)
		require.Equal(t, seesStack, strings.Contains(arrived.text, "acme/net/prod"), login)
	}
	require.Equal(t, http.StatusUnauthorized, signIn(t, server.URL, "unverified").status)
	require.Len(t, inside.Audit(audit.SignIn), 2)
}
