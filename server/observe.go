package server

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/server/internal/web"
)

// observe gives each request an ID and one log line. The line holds no header, query or body: those carry secrets.
func observe(next http.Handler, log zerolog.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, began := strings.ToLower(rand.Text()[:16]), time.Now()
		w.Header().Set("X-Request-ID", id)
		w.Header().Set("X-Pulumi-Request-ID", id) // the CLI quotes it after a 5xx
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		ctx := log.With().Str("request", id).Logger().WithContext(web.WithRequestID(r.Context(), id))
		answer := &statusRecorder{ResponseWriter: w, status: http.StatusOK}

		defer func() {
			failure := recover()
			line := zerolog.Ctx(ctx).WithLevel(levelOf(r, answer.status, failure != nil))
			if failure != nil && failure != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too
				line.Str("panic", fmt.Sprint(failure)).Bytes("stack", debug.Stack())
			}
			line.Str("method", r.Method).Str("path", r.URL.EscapedPath()).Dur("ms", time.Since(began))
			if failure != nil {
				line.Msg("request aborted")
				panic(http.ErrAbortHandler)
			}
			line.Int("status", answer.status).Msg("request")
		}()
		next.ServeHTTP(answer, r.WithContext(ctx))
	})
}

func levelOf(r *http.Request, status int, aborted bool) zerolog.Level {
	switch {
	case r.Context().Err() != nil && (aborted || status >= http.StatusInternalServerError):
		return zerolog.WarnLevel // the client left
	case aborted, status >= http.StatusInternalServerError:
		return zerolog.ErrorLevel
	case r.URL.Path == "/healthz", r.URL.Path == "/readyz":
		return zerolog.DebugLevel
	default:
		return zerolog.InfoLevel
	}
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (s *statusRecorder) WriteHeader(status int) {
	s.status = status
	s.ResponseWriter.WriteHeader(status)
}

// Unwrap is for http.ResponseController.
func (s *statusRecorder) Unwrap() http.ResponseWriter { return s.ResponseWriter }
