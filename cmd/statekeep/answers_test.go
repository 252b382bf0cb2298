package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
)

// answering returns the environment for a server that has a fixed answer to each request below the API's root.
func answering(t *testing.T, answers map[string]any) environment {
	t.Helper()
	answers["GET "] = client.Identity{Product: client.Product}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := r.Method + " " + strings.TrimPrefix(r.URL.Path, client.Root)
		if r.URL.Query().Get("restoredOnly") == "true" {
			request += "?restoredOnly"
		}
		assert.Contains(t, answers, request)
		assert.NoError(t, json.NewEncoder(w).Encode(answers[request]))
	}))
	t.Cleanup(server.Close)
	return environment{"STATEKEEP_URL": server.URL, "STATEKEEP_TOKEN": "any"}
}

func TestARevocationShowsItsWarningsAndSucceeds(t *testing.T) {
	t.Parallel()
	warnings := []string{"first store", "second store"}
	env := answering(t, map[string]any{
		"DELETE /tokens/a":      client.Revoked{Warnings: warnings},
		"DELETE /trust/a":       client.Revoked{Warnings: warnings},
		"DELETE /grants":        client.RemovedGrant{Warnings: warnings},
		"DELETE /webhooks/a":    client.Named{Warnings: warnings},
		"PUT /webhooks/a/pause": client.Named{Warnings: warnings},
	})
	for _, line := range []string{
		"token revoke a", "trust remove a", "grant remove --user a --role reader --on *",
		"webhook remove a", "webhook pause a",
	} {
		result := env.run(t, strings.Fields(line)...)
		require.Zero(t, result.status, line)
		for _, warning := range warnings {
			require.Contains(t, result.stderr, warning, line)
		}
		var answer struct{ Warnings []string }
		require.NoError(t, json.Unmarshal([]byte(env.succeeds(t, strings.Fields(line+" --json")...)), &answer))
		require.Equal(t, warnings, answer.Warnings, line)
	}
}

func TestAnInterruptedStackIsHeldUntilItIsAcceptedByName(t *testing.T) {
	t.Parallel()
	interrupted := &client.Interrupted{Since: time.Unix(1, 0).UTC(), Message: "the server's reason"}
	cut := client.Stack{Name: "a/b/cut", Version: 7, Interrupted: interrupted}
	both := client.Stack{Name: "a/b/both", Interrupted: interrupted, Doubt: &client.Doubt{}}
	stillCut := client.Accepted{Stack: client.Stack{Name: both.Name, Interrupted: interrupted}, LiftedDoubt: true}
	lifted := client.Accepted{Stack: client.Stack{Name: cut.Name, Version: 7}, LiftedInterruption: true}
	env := answering(t, map[string]any{
		"GET /stacks":                  client.StackList{Stacks: []client.Stack{both, cut, {Name: "a/b/free"}}},
		"GET /stacks/a/b/cut/versions": client.History{Stack: cut},
		"GET /stacks/a/b/cut/rollback": client.RollbackPlan{Stack: cut},
		"POST /stacks/a/b/cut/accept":  lifted,
		"POST /names/accept":           client.AcceptedNames{},

		"POST /stacks/a/b/both/accept?restoredOnly": stillCut,
	})
	require.Regexp(t, `a/b/cut .* held\n`, env.succeeds(t, "stacks"))
	for _, line := range []string{"history a/b/cut", "rollback a/b/cut --to 1 --dry-run", "accept a/b/*"} {
		require.Contains(t, env.succeeds(t, strings.Fields(line)...), interrupted.Message, line)
	}
	for pattern, want := range map[string][]client.Accepted{"a/b/*": {stillCut, {Stack: cut}}, cut.Name: {lifted}} {
		var report acceptReport
		require.NoError(t, json.Unmarshal([]byte(env.succeeds(t, "accept", pattern, "--json")), &report))
		require.Equal(t, want, report.Accepted)
	}
	require.Contains(t, env.succeeds(t, "accept", cut.Name), "version 7")
}
