package cloud_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/internal/cloud"
	"github.com/statekeep/statekeep/export/internal/stream"
)

func openFirstStack(t *testing.T, url string) stream.History {
	t.Helper()
	client, err := cloud.New(url, "token")
	require.NoError(t, err)
	found, err := client.Find(t.Context(), "")
	require.NoError(t, err)
	h, err := found.Stacks[0].Open(t.Context())
	require.NoError(t, err)
	return h
}

// Pulumi Cloud nests an update's details, which Statekeep does not. This server also ignores paging, has no
// batches, and has no state under the number of its newest update.
func TestAServerThatAnswersInOtherWays(t *testing.T) {
	const stack = "/api/stacks/acme/shop/dev"
	answers := map[string]string{
		"/api/user/stacks": `{"stacks":[{"orgName":"acme","projectName":"shop","stackName":"dev"}],"continuationToken":null}`,
		stack:              `{"version":7,"config":{"environment":"shop/dev"}}`,
		stack + "/updates": `{"updates":[{"version":7,"requestedBy":{"githubLogin":"ci"},"info":{"kind":"refresh","message":"m","result":"failed",
			"config":{"a":{"string":"c2VhbGVk","secret":true}}}},{"version":6,"info":{"kind":"update"}}]}`,
		stack + "/export": `{"version":3,"deployment":{"secrets_providers":{"type":"service",` +
			`"state":{"owner":"acme","project":"shop","stack":"dev"}}}}`,
		stack + "/decrypt": `{"plaintext":"aHVzaA=="}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answers[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write([]byte(answers[r.URL.Path]))
	}))
	defer server.Close()
	h := openFirstStack(t, server.URL)
	require.Len(t, h.Index, 2)
	require.Contains(t, h.Gaps[0], "ESC environment shop/dev")

	lost, err := h.Read(t.Context(), 0)
	require.NoError(t, err)
	require.Nil(t, lost.State)
	require.Contains(t, lost.Problems[0], "/export/6")
	entry, err := h.Read(t.Context(), 1)
	require.NoError(t, err)
	v := entry.Version
	require.Equal(t, "version 7 refresh failed ci m",
		fmt.Sprint(v, " ", v.Kind, " ", v.Result, " ", v.Author, " ", v.Program.Message))
	require.Equal(t, stream.Secrets{"c2VhbGVk": []byte("hush")}, entry.Secrets)
}

func TestAManagedEnvironmentIsAGapAndARefusedVersionIsWithheld(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/export") {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = w.Write([]byte(`{"stacks":[{"orgName":"a","projectName":"b","stackName":"c"}],
			"updates":[{"version":2},{"version":1}],"managedEnvironment":"b/c"}`))
	}))
	defer server.Close()
	h := openFirstStack(t, server.URL)
	require.Len(t, h.Gaps, 1)
	_, err := h.Read(t.Context(), 0)
	require.ErrorIs(t, err, stream.ErrWithheld)
}

func TestAFailureThatPassesIsNotTakenForDamage(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) != 3 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer server.Close()
	client, err := cloud.New(server.URL, "token")
	require.NoError(t, err)
	_, err = client.Get(t.Context(), "/passing")
	require.NoError(t, err)
	_, err = client.Get(t.Context(), "/lasting")
	require.ErrorContains(t, err, "answered 500")
	require.EqualValues(t, 6, requests.Load())
}
