package pulumi_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestNothingSecretIsStoredOrLoggedInTheClear(t *testing.T) {
	// Short and without repeats, so that compression alone would leave it readable.
	const canary = "Qz7kWx"
	s := servertest.New(t, storetest.SQLite(t))
	token, err := s.Store.Access.NewAdminToken(t.Context(), audit.Actor{})
	require.NoError(t, err)
	s.Client = s.With("Authorization", "token "+token)

	createStack(s, "dev")
	s.Post(dev+"/import", stateOf(canary, canary)).Is(http.StatusOK) // the integrity problem quotes it too
	s.Post(dev+"/import", `{"version":3,"deployment":{"resources":[{"urn":["`+canary+`"]}]}}`).
		Fails(http.StatusBadRequest)
	s.Post(dev+"/encrypt", `{"plaintext":"`+base64.StdEncoding.EncodeToString([]byte(canary))+`"}`).Is(http.StatusOK)
	s.Post(dev+"/decrypt/log-decryption", `{"secretName":"`+canary+`"}`).Is(http.StatusNoContent)
	var leases []string
	for _, finish := range []bool{true, false} {
		u := beginWith(s, `{"updateKind":"update","journalVersion":2,"program":{"config":{"a:b":{"string":"`+canary+
			`"}},"metadata":{"message":"`+canary+`"}}}`)
		u.journal(creating(1, canary)).Is(http.StatusNoContent)
		u.events(`{"sequence":0,"stdoutEvent":{"message":"` + canary + `"}}`).Is(http.StatusNoContent)
		if leases = append(leases, u.Token); finish {
			u.complete().Is(http.StatusNoContent)
		}
	}
	terraform := s.WithPassword(token)
	terraform.Do("LOCK", "/tf/a/b/c", `{"ID":"1","Info":"`+canary+`"}`).Is(http.StatusOK)
	terraform.Post("/tf/a/b/c?ID=1", `{"version":4,"serial":1,"lineage":"`+canary+`"}`).Is(http.StatusOK)

	everything := s.Log() + storetest.ReadFolder(t, s.Location.Data)
	require.Contains(t, everything, "organization/shop/dev", "the search sees what is stored")
	for _, secret := range append(leases, canary, token, "UXo3a1d4") {
		require.False(t, strings.Contains(everything, secret), secret)
	}
}

func TestEveryUseCaseIsAuditedWithItsRequest(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		audited := func(response servertest.Response, want ...audit.Action) servertest.Response {
			t.Helper()
			require.Less(t, response.Status, http.StatusBadRequest, response.Body)
			var entries []audit.Entry
			for page, err := range audit.Pages(t.Context(), s.Store.Catalog, audit.Query{}) {
				require.NoError(t, err)
				entries = append(entries, page...)
			}
			var got []audit.Action
			for _, entry := range entries {
				if entry.Actor.RequestID == response.Header.Get("X-Request-ID") {
					require.Equal(t, audit.Actor{User: "admin", Token: "environment", Address: "127.0.0.1",
						RequestID: entry.Actor.RequestID}, entry.Actor)
					got = append(got, entry.Action)
				}
			}
			require.Equal(t, want, got)
			return response
		}
		started := func(response servertest.Response) update { return servertest.Decode[update](response).on(s) }

		audited(s.Get("/api/user"), audit.ViewUser)
		audited(s.Post(project, `{"stackName":"dev"}`), audit.CreateStack)
		audited(s.Get("/api/user/stacks"), audit.ListStacks)
		audited(s.Get(dev), audit.FindStack)
		audited(s.Do(http.MethodPatch, dev+"/tags", `{}`), audit.TagStack)
		audited(s.Post(dev+"/decrypt", audited(s.Post(dev+"/encrypt", `{"plaintext":""}`), audit.Encrypt).Body),
			audit.Decrypt)
		audited(s.Post(dev+"/update", `{}`), audit.CreateUpdate)
		audited(s.Post(dev+"/begin-update", beginRequest(2, true)), audit.StartPreview)
		audited(started(audited(s.Post(dev+"/begin-update", beginRequest(2, false)), audit.StartUpdate)).complete(),
			audit.CompleteUpdate, audit.FoldUpdate)
		audited(s.Post(begin(s).path()+"/cancel", ""), audit.CancelUpdate, audit.FoldUpdate)
		begin(s)
		s.Clock.Advance(time.Hour)
		audited(s.Post(dev+"/import", stateOf()), audit.ExpireUpdate, audit.FoldUpdate, audit.ImportState)
		audited(s.Get(dev+"/export"), audit.ReadState)
		audited(s.Get(dev+"/outputs"), audit.ReadOutputs)
		audited(s.Get(dev+"/updates"), audit.ReadHistory)
		audited(s.Get(dev+"/update/1/events"), audit.ReadEvents)
		audited(s.Do(http.MethodDelete, dev, ""), audit.DeleteStack)
		audited(s.Post(devAPI+"/undelete", `{}`), audit.UndeleteStack)
		audited(s.Post(dev+"/rename", `{"newName":"prod"}`), audit.RenameStack)

		terraform := s.WithPassword(servertest.Token)
		const lock = `{"ID":"1","Who":"me"}`
		audited(terraform.Do("LOCK", "/tf/a/b/c", lock), audit.CreateStack, audit.Lock)
		audited(terraform.Post("/tf/a/b/c?ID=1", `{"version":4,"serial":1,"lineage":"l"}`), audit.WriteState)
		audited(terraform.Do("UNLOCK", "/tf/a/b/c", lock), audit.Unlock)
		audited(terraform.Do("LOCK", "/tf/a/b/c", lock), audit.Lock)
		audited(terraform.Do("UNLOCK", "/tf/a/b/c", ""), audit.BreakLock)
		audited(terraform.Do(http.MethodDelete, "/tf/a/b/c", ""), audit.DeleteStack)
		audited(s.Post("/api/statekeep/v1/stacks/a/b/c/purge", `{}`), audit.PurgeStack)
	})
}

func TestEachRequestLogsOneLineWithItsID(t *testing.T) {
	s := servertest.New(t, storetest.SQLite(t))
	createStack(s, "dev")
	s.Faults.Set(func(string, string) error { return errOutage })
	id := s.Get(dev + "/export").Header.Get("X-Pulumi-Request-ID")
	s.Stop()

	type line struct {
		Level, Request, User, Path, Error string
		Status                            int
	}
	var lines []line
	for text := range strings.Lines(s.Log()) {
		var l line
		require.NoError(t, json.Unmarshal([]byte(text), &l))
		if l.Request == id {
			lines = append(lines, l)
		}
	}
	require.Equal(t, []line{{"error", id, "admin", dev + "/export", "version 0: the blobs are unavailable", 503}},
		lines)
}
