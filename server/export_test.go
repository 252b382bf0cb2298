package server

import (
	"github.com/gorilla/mux"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/server/internal/web"
)

// Router returns the routes, for walking.
func Router() *mux.Router { return newRouter(&store.Store{}, &web.Backend{}, nil, "") }
