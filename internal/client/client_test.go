package client

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheGeneratedCodeIsOfTheCurrentDescription(t *testing.T) {
	description, err := os.ReadFile("../../server/api/openapi.yaml")
	require.NoError(t, err)
	generated, err := os.ReadFile("openapi.gen.go")
	require.NoError(t, err)
	header, _, _ := strings.Cut(string(generated), "\n")
	require.Contains(t, header, fmt.Sprintf("%x", sha256.Sum256(description)), "run go generate ./internal/client")
}

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return newClient(Login{URL: server.URL + "/below", Token: "t"})
}

func TestNamesAndParametersArriveAsGiven(t *testing.T) {
	asked := make(chan string, 10)
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		asked <- strings.TrimPrefix(r.RequestURI, "/below"+Root)
		_, _ = io.WriteString(w, "{}")
	})
	_, err := c.ResumeWebhook(t.Context(), "a/b?c")
	require.NoError(t, err)
	require.Equal(t, "/webhooks/a%2Fb%3Fc/pause", <-asked)

	_, err = c.Audit(t.Context(), AuditQuery{User: "a+b&c;d", Since: time.Unix(1, 5).UTC()}, 2)
	require.NoError(t, err)
	require.Equal(t, "/audit?limit=2&since=1970-01-01T00%3A00%3A01.000000005Z&user=a%2Bb%26c%3Bd", <-asked)

	for _, name := range []string{".", ".."} {
		_, err = c.ResumeWebhook(t.Context(), name)
		require.Error(t, err)
		require.Empty(t, asked)
	}
}

// follow follows a server that answers each poll with the next status, and each 200 with a new entry.
func follow(t *testing.T, statuses ...int) (shown []string, outages int, err error) {
	t.Helper()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var polls atomic.Int32
	c := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		poll := int(polls.Add(1))
		if poll > len(statuses) {
			interrupt()
			return
		}
		w.WriteHeader(statuses[poll-1])
		fmt.Fprintf(w, `{"entries":[{"id":"%d"}]}`, poll)
	})
	always := make(chan time.Time)
	close(always)
	tail := AuditTail{OnOutage: func(error) { outages++ }}
	err = tail.Follow(ctx, c, always, func(entries []AuditEntry) error {
		shown = append(shown, entries[0].ID)
		return nil
	})
	return shown, outages, err
}

func TestFollowingWaitsOutAnOutageButNotARefusal(t *testing.T) {
	shown, outages, err := follow(t, 200, 503, 503, 200, 502, 200)
	require.NoError(t, err)
	require.Equal(t, []string{"1", "4", "6"}, shown)
	require.Equal(t, 2, outages)

	_, _, err = follow(t, 503)
	require.Error(t, err)

	_, _, err = follow(t, 200, 503, 401)
	require.True(t, isRefusal(err))
}

func TestAnEncryptedLoginIsNotTakenForNone(t *testing.T) {
	env := map[string]string{"PULUMI_HOME": t.TempDir()}
	getenv := func(name string) string { return env[name] }
	require.NoError(t, os.WriteFile(credentialsPath(getenv), []byte(`{"$pulumiSecureStore": 1, "data": "AAAA"}`), 0o600))
	_, err := FindLogin(getenv)
	require.Equal(t, errEncryptedLogin(getenv, "STATEKEEP_URL and STATEKEEP_TOKEN"), err)
	_, err = PulumiToken(getenv, "https://state.example")
	require.Equal(t, errEncryptedLogin(getenv, "PULUMI_ACCESS_TOKEN"), err)

	env["PULUMI_BACKEND_URL"] = "https://state.example"
	_, err = FindLogin(getenv)
	require.Equal(t, errEncryptedLogin(getenv, "STATEKEEP_TOKEN"), err)
	env["PULUMI_ACCESS_TOKEN"] = "given"
	login, err := FindLogin(getenv)
	require.NoError(t, err)
	require.Equal(t, "given", login.Token)
}
