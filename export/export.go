// Package export holds the options and reports that its four jobs share. The jobs copy whole histories, and each is a
// subpackage: backup, migrate, adopt and eject.
//
// A job works on stacks in parallel. Each stack arrives in one transaction or not at all, so a job that was
// interrupted can be run again.
package export

import (
	"context"
	"runtime"

	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

// Options are what every job takes.
type Options struct {
	upkeep.Operator

	Pattern stack.Pattern
	DryRun  bool
}

// An Opener opens one store, with the given options and any of its own.
type Opener func(context.Context, store.Options) (*store.Store, error)

// A Destination is where a restore or a migration goes.
type Destination struct {
	Open Opener
	// SameKey says that the destination's key is one of the source's. A new store then opens with all of the source's.
	SameKey bool
	// AcceptLoss goes on without whatever is damaged at the source.
	AcceptLoss bool
}

// Workers is how many stacks a job works on at once. Most of their time goes to waiting for a disk or a server.
func Workers() int { return min(4*runtime.GOMAXPROCS(0), 12) }
