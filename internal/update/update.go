// Package update runs a Pulumi update from its start to its fold, which turns what it saved into a version.
//
// [Service] has the use cases of the Pulumi CLI. [Replayer] and [Finisher] are for other use cases that meet an update
// in their way.
package update

import (
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/states"
)

// Service runs the updates of one store.
type Service struct {
	db        *catalog.DB
	history   *history.History
	finder    *lookup.Finder
	states    *states.Reader
	guard     *guard.Guard
	committer *change.Committer
	replayer  *Replayer
	finisher  *Finisher
	access    *access.Service
}

// New returns the service, which works with the same store as the finisher.
func New(finisher *Finisher, access *access.Service) *Service {
	replayer := finisher.replayer
	return &Service{
		db: replayer.db, history: replayer.history, finder: replayer.finder, states: replayer.states,
		guard: finisher.guard, committer: finisher.committer, replayer: replayer, finisher: finisher, access: access,
	}
}
