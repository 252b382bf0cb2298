package server

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/gorilla/mux"
	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/server/internal/metrics"
	"github.com/statekeep/statekeep/server/internal/web"
)

// observe gives each request an ID, one log line and its metrics. The line holds no header, query or body, because
// they carry secrets.
func observe(router *mux.Router, config Config, measured *metrics.Set) http.Handler {
	router.Use(noteRoute)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		visit := proxies(config.TrustedProxies).visitOf(r)
		visit.RequestID = strings.ToLower(rand.Text()[:16])
		w.Header().Set("X-Request-ID", visit.RequestID)
		w.Header().Set("X-Pulumi-Request-ID", visit.RequestID) // The CLI quotes this one after a 5xx.
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		log := config.Log.With().Str("request", visit.RequestID).Logger()
		ctx := log.WithContext(web.WithVisit(r.Context(), visit))
		answer := &statusRecorder{ResponseWriter: w, status: http.StatusOK, route: "other"}

		defer func() {
			failure := recover()
			line := zerolog.Ctx(ctx).WithLevel(levelOf(r, answer.status, failure != nil))
			if failure != nil && failure != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too
				line.Str("panic", fmt.Sprint(failure)).Bytes("stack", debug.Stack())
			}
			line.Str("from", visit.Address).Str("method", r.Method).Str("path", r.URL.EscapedPath())
			line.Dur("ms", time.Since(began))
			if failure != nil {
				measured.Request(answer.route, r.Method, http.StatusInternalServerError, time.Since(began))
				line.Msg("request aborted")
				panic(http.ErrAbortHandler)
			}
			measured.Request(answer.route, r.Method, answer.status, time.Since(began))
			line.Int("status", answer.status).Msg("request")
		}()
		router.ServeHTTP(answer, r.WithContext(ctx))
	})
}

func noteRoute(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answer, isRecorded := w.(*statusRecorder); isRecorded {
			answer.route, _ = mux.CurrentRoute(r).GetPathTemplate() // Every route has a template.
		}
		next.ServeHTTP(w, r)
	})
}

func levelOf(r *http.Request, status int, aborted bool) zerolog.Level {
	switch {
	case r.Context().Err() != nil && (aborted || status >= http.StatusInternalServerError):
		return zerolog.WarnLevel // The client left.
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
	route  string
}

func (s *statusRecorder) WriteHeader(status int) {
	s.status = status
	s.ResponseWriter.WriteHeader(status)
}

// Unwrap is for http.ResponseController.
func (s *statusRecorder) Unwrap() http.ResponseWriter { return s.ResponseWriter }
