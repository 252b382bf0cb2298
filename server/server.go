// Package server serves a store over HTTP. Each subpackage adapts one protocol to the use cases: it translates, and
// holds no SQL and no access decisions.
package server

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/mux"
	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/server/api"
	"github.com/statekeep/statekeep/server/internal/web"
	"github.com/statekeep/statekeep/server/pulumi"
	"github.com/statekeep/statekeep/server/terraform"
)

// DefaultMaxStateSize is the default of Config.MaxStateSize.
const DefaultMaxStateSize = 512 << 20

const (
	headerTimeout   = 30 * time.Second
	idleTimeout     = 2 * time.Minute
	tendTimeout     = time.Minute
	readyTimeout    = 5 * time.Second
	shutdownTimeout = 25 * time.Second // within the 30 s that Kubernetes allows
)

// Config holds a server's settings.
type Config struct {
	// PublicURL is the URL that clients use, where a proxy adds https or a path prefix.
	PublicURL string
	// MaxStateSize bounds a request, in bytes after decompression.
	MaxStateSize int64
	// TendEvery is how often to call [store.Store.Tend]. With 0 it is never called.
	TendEvery time.Duration
	Log       zerolog.Logger
}

// Handler returns the handler of every route.
func Handler(store *store.Store, config Config) http.Handler {
	backend := &web.Backend{Store: store, PublicURL: config.PublicURL, MaxStateSize: config.MaxStateSize}
	// Paths are never cleaned, since that redirects: Terraform follows with a GET, and takes its 200 for a saved state.
	router := mux.NewRouter().SkipClean(true).UseEncodedPath()
	plain := func(serve func(*web.Exchange) error) http.Handler { return backend.Handler(serve, web.FailWithJSON) }

	router.Handle("/healthz", plain(sayOK)).Methods(http.MethodGet, http.MethodHead)
	router.Handle("/readyz", plain(func(x *web.Exchange) error {
		ctx, cancel := context.WithTimeout(x.Context(), readyTimeout)
		defer cancel()
		if err := store.Ready(ctx); err != nil {
			return fault.Unavailable.Wrap(err, "not ready: %s", fault.Message(err))
		}
		return sayOK(x)
	})).Methods(http.MethodGet, http.MethodHead)

	api.Mount(router, backend)
	pulumi.Mount(router, backend)
	terraform.Mount(router, backend)
	router.NotFoundHandler = plain(noRoute)
	router.MethodNotAllowedHandler = plain(func(x *web.Exchange) error {
		return fault.Invalid.Wrap(web.ErrMethod, "this path does not take %.20q", x.Request.Method)
	})
	return observe(router, config.Log)
}

func sayOK(x *web.Exchange) error {
	x.Header().Set("Content-Type", "text/plain")
	_, _ = x.Write([]byte("ok\n"))
	return nil
}

// noRoute answers 404 only to a client that is surely not Terraform, which would read it as an empty state.
func noRoute(x *web.Exchange) error {
	const signposts = "Pulumi logs in to the server's own URL, and Terraform's address is /tf/{org}/{project}/{stack}"
	if _, err := x.Credential("token"); err == nil {
		return fault.NotFound.Errorf("Statekeep does not serve this path")
	}
	return fault.Invalid.Errorf("Statekeep does not serve this path. %s", signposts)
}

// Serve answers on listener until ctx ends, and then lets the requests in progress finish.
func Serve(ctx context.Context, listener net.Listener, store *store.Store, config Config) error {
	server := &http.Server{
		Handler:           Handler(store, config),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          log.New(config.Log, "", 0),
	}
	tending, stopTending := context.WithCancel(ctx)
	var tender sync.WaitGroup
	tender.Go(func() { tend(tending, store, config) })
	defer tender.Wait()
	defer stopTending()

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	config.Log.Info().Msg("shutting down")
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if err := server.Shutdown(deadline); err != nil {
		return errors.Join(fmt.Errorf("some requests did not finish within %s: %w", shutdownTimeout, err), server.Close())
	}
	return nil
}

// tend logs only when the store's condition changes, so that an outage is two lines and not hundreds.
func tend(ctx context.Context, store *store.Store, config Config) {
	for ticks, troubled := time.Tick(config.TendEvery), false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		limited, cancel := context.WithTimeout(ctx, tendTimeout)
		err := store.Tend(limited)
		cancel()
		switch {
		case ctx.Err() != nil:
		case err != nil && !troubled:
			config.Log.Error().Err(err).Msg("the store is in trouble")
		case err == nil && troubled:
			config.Log.Info().Msg("the store is well again")
		}
		troubled = err != nil
	}
}
