package server_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/api/chat/v1"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

// A chatTool keeps the bodies that it is sent, and gives the answer that it is told to.
type chatTool struct {
	s      *servertest.Server
	t      *testing.T
	bodies chan string
	answer atomic.Pointer[http.HandlerFunc]
}

func newChatTool(t *testing.T, s *servertest.Server, format string) *chatTool {
	t.Helper()
	tool := &chatTool{s: s, t: t, bodies: make(chan string, 100)}
	tool.answers(http.StatusAccepted, "")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		tool.bodies <- string(body)
		(*tool.answer.Load())(w, r)
	}))
	t.Cleanup(server.Close)
	hook, err := s.API().AddWebhook(t.Context(), client.WebhookRequest{Name: format, URL: server.URL, Format: format})
	require.NoError(t, err)
	require.Equal(t, format, hook.Format)
	return tool
}

func (c *chatTool) answers(status int, retryAfter string) {
	c.answer.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(status)
	})))
}

// received has the server send what is due, and returns what has arrived since the last call.
func (c *chatTool) received() (bodies []string) {
	c.t.Helper()
	require.NoError(c.t, c.s.Store.Notify(c.t.Context()))
	for len(c.bodies) > 0 {
		bodies = append(bodies, <-c.bodies)
	}
	return bodies
}

// failBackup queues an event with text that a user could have chosen.
func failBackup(t *testing.T, s *servertest.Server, detail string) {
	t.Helper()
	failure := outcome.Outcome{Action: audit.BackUp, Verdict: outcome.Failed, Detail: detail}
	require.NoError(t, s.Store.Upkeep.SaveOutcome(t.Context(), upkeep.Operator{}, failure, true))
}

func TestEachChatToolGetsItsOwnBodyAndNoMention(t *testing.T) {
	s := newServer(t)
	tools := map[string]*chatTool{}
	for _, format := range []string{"slack", "mattermost", "google-chat", "teams"} {
		tools[format] = newChatTool(t, s, format)
	}
	failBackup(t, s, "<!channel> <users/all> a&b `[x](y)` &lt;")

	require.JSONEq(t, `{"text": "A backup of Statekeep failed: `+"`&lt;!channel&gt; &lt;users/all&gt; a&amp;b '[x](y)' &amp;lt;`"+`"}`,
		tools["slack"].received()[0])
	const quoted = "‹!channel› ‹users/all› a&b '[x](y)' &lt;"
	const text = "A backup of Statekeep failed: `" + quoted + "`"
	require.JSONEq(t, `{"text": "`+text+`"}`, tools["mattermost"].received()[0])

	var message chat.Message
	strict := json.NewDecoder(strings.NewReader(tools["google-chat"].received()[0]))
	strict.DisallowUnknownFields()
	require.NoError(t, strict.Decode(&message))
	require.Equal(t, chat.Message{Text: text}, message)

	require.JSONEq(t, `{"type": "message", "attachments": [{
		"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": null,
		"content": {
			"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2",
			"body": [{"type": "RichTextBlock", "inlines": [
				{"type": "TextRun", "text": "A backup of Statekeep failed: "},
				{"type": "TextRun", "text": "`+quoted+`", "fontType": "monospace"}]}]}}]}`, tools["teams"].received()[0])

	failBackup(t, s, strings.Repeat("é", 50_000))
	require.NoError(t, json.Unmarshal([]byte(tools["google-chat"].received()[0]), &message))
	require.Less(t, len(message.Text), 4096)
	require.True(t, strings.HasSuffix(message.Text, "`"), "the quote still ends")

	s.Post(client.Root+"/webhooks", `{"name": "x", "url": "https://example.com", "format": "irc"}`).Is(http.StatusBadRequest)
}

func TestRetryAfterHoldsEveryDeliveryAndKeepsTheirOrder(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		tool := newChatTool(t, s, "slack")
		for _, c := range []struct {
			status     int
			retryAfter func() string
			rest       time.Duration
		}{
			{http.StatusTooManyRequests, func() string { return "20" }, 20 * time.Second},
			{http.StatusTooManyRequests, func() string { return "" }, 30 * time.Second},
			{http.StatusTooManyRequests, func() string { return time.Now().Add(2 * time.Hour).UTC().Format(http.TimeFormat) }, 2 * time.Hour},
			{http.StatusTooManyRequests, func() string { return "4000000000" }, 24 * time.Hour},
		} {
			failBackup(t, s, "first")
			failBackup(t, s, "second")
			tool.answers(c.status, c.retryAfter())
			require.Len(t, tool.received(), 1)

			tool.answers(http.StatusOK, "")
			failBackup(t, s, "third")
			s.Clock.Advance(c.rest - 15*time.Second)
			require.Empty(t, tool.received(), c.rest)
			s.Clock.Advance(15 * time.Second)
			require.Regexp(t, "^[^\n]*first.*\n.*second.*\n.*third[^\n]*$", strings.Join(tool.received(), "\n"))
		}
	})
}

func TestAnEventThatIsRefusedWithARestDoesNotBlockTheOthers(t *testing.T) {
	s := newServer(t)
	tool := newChatTool(t, s, "slack")
	failBackup(t, s, "refused")
	failBackup(t, s, "next")
	tool.answers(http.StatusServiceUnavailable, "3600")
	require.Len(t, tool.received(), 1)
	s.Clock.Advance(59 * time.Minute)
	require.Empty(t, tool.received())

	_, err := s.API().ResumeWebhook(t.Context(), "slack")
	require.NoError(t, err)
	require.Contains(t, tool.received()[0], "next")
}
