package server_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/server/servertest"
)

func plant(t *testing.T, s *servertest.Server, entries ...audit.Entry) {
	t.Helper()
	for i := range entries {
		entries[i].ID = uuid.New()
	}
	require.NoError(t, audit.Copy(t.Context(), s.Store.Catalog, entries))
}

func TestARefusalNamesItsActorTokenAddressAndRequest(t *testing.T) {
	s := newServer(t)
	request := s.As(s.NewToken("ci", auth.Reader, "*")).Do(http.MethodDelete, devPath, "").
		Is(http.StatusForbidden).Header.Get("X-Request-ID")
	entry := s.Audit(audit.Deny)[0]
	require.Equal(t, client.AuditEntry{
		ID: entry.ID, At: entry.At, Action: "access.deny", User: "token:ci", Token: "ci",
		Address: "127.0.0.1", RequestID: request, Stack: dev, Detail: "stack.delete-empty",
	}, entry)
}

func TestFiltersAndPages(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		start, entries := time.Unix(1000, 0), make([]audit.Entry, 2400)
		for i := range entries { // pairs share a time, and there are more than the catalog reads at once
			entries[i] = audit.Entry{
				At:        start.Add(time.Duration(i/2) * time.Second),
				Action:    []audit.Action{"state.read", "state.write", "statement.x"}[i%3],
				Actor:     audit.Actor{User: fmt.Sprint("u", i%2), Token: fmt.Sprint("t", i%4)},
				StackName: []string{dev, net, "other/a/b", ""}[i%4],
			}
		}
		plant(t, s, entries...)
		for query, want := range map[client.AuditQuery]int{
			{}: 2400, {User: "u1"}: 1200, {Token: "t2"}: 600, {Action: "state"}: 1600, {Action: "state.read"}: 800,
			{Action: "stat"}: 0, {User: "\x00%"}: 0,
			{Pattern: "acme/*/*"}: 1200, {Since: start.Add(time.Second), Until: start.Add(11 * time.Second)}: 20,
		} {
			page, err := s.API().Audit(t.Context(), query, 0)
			require.NoError(t, err)
			require.Len(t, page.Entries, want, query)
		}
		seen := 0
		for next := ""; seen == 0 || next != ""; {
			page := servertest.Decode[struct {
				AuditLogEvents    []struct{ Event string }
				ContinuationToken string
			}](s.Get("/api/orgs/acme/auditlogs/v2?startTime=1000&endTime=1199&continuationToken=" + next))
			seen, next = seen+len(page.AuditLogEvents), page.ContinuationToken
		}
		require.Equal(t, 300, seen, "the org's, and those about no stack")
	})
}

func TestFollowingMissesNoLateCommitAndRepeatsNothing(t *testing.T) {
	s := newServer(t)
	now := time.Now()
	at := func(ago time.Duration, detail string) audit.Entry {
		return audit.Entry{At: now.Add(-ago), Detail: detail}
	}
	tail := client.AuditTail{Limit: 2}
	next := func() (details []string) {
		entries, err := tail.Next(t.Context(), s.API())
		require.NoError(t, err)
		for _, entry := range entries {
			details = append(details, entry.Detail)
		}
		return details
	}
	plant(t, s, at(9*time.Second, "beyond the limit"), at(8*time.Second, "a"), at(time.Second, "b"))
	require.Equal(t, []string{"a", "b"}, next())
	plant(t, s, at(5*time.Second, "late"), at(0, "c"))
	require.Equal(t, []string{"late", "c"}, next())
	require.Empty(t, next())
}

func TestAnExportCarriesNoFormulaAndNoLineOfItsOwn(t *testing.T) {
	s := newServer(t)
	texts := []string{"=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", `"=1`, "a;=1", `a",=1`, "a\n=1", "＝1",
		"\x1b[2J<{%fg 1%}>"}
	for _, text := range texts {
		plant(t, s, audit.Entry{At: time.Now(), Action: audit.Lock, Actor: audit.Actor{User: text}, Detail: text})
	}
	const export = "/api/orgs/acme/auditlogs/v2/export"
	rows, err := csv.NewReader(strings.NewReader(s.Get(export).Is(http.StatusOK).Body)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 1+len(texts))
	for _, row := range rows {
		for _, cell := range row {
			require.NotRegexp(t, `(^|;)[\s"]*[=+\-@＝]|[\x00-\x1f]`, cell)
		}
	}
	require.Equal(t, "'=1+1", rows[len(rows)-1][7])
	cef := s.Get(export+"?format=cef").Is(http.StatusOK, `msg=\=1+1`).Body
	require.Equal(t, len(texts), strings.Count(cef, "\n"))
	require.NotRegexp(t, `\\u001b|<\{%`, s.Get("/api/orgs/acme/auditlogs/v2").Is(http.StatusOK).Body)
}
