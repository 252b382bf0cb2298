package web_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/internal/web"
)

// A pooled connection keeps the context of the request that opened it.
func TestAContextThatOutlivesItsRequestKeepsNoBody(t *testing.T) {
	t.Parallel()
	backend := &web.Backend{Gate: web.NewGate(1 << 30), Patience: web.NewPatience(time.Minute, nil)}
	contexts := make(chan context.Context, 1)
	var body weak.Pointer[byte]
	serve := func(x *web.Exchange) error {
		sent, err := x.SentBody(web.SmallLimit)
		require.NoError(t, err)
		body = weak.Make(&sent[0])
		contexts <- x.Context()
		return nil
	}
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader("a state"))
	backend.Handler(web.Patiently(web.Retried, serve), web.FailWithJSON).ServeHTTP(httptest.NewRecorder(), request)

	runtime.GC()
	require.Nil(t, body.Value())
	runtime.KeepAlive(contexts)
}
