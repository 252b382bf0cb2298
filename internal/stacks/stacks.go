// Package stacks holds the use cases of a stack's life, for both tools: creating, renaming, labelling, restricting,
// unlocking, deleting, undeleting and purging it.
package stacks

import (
	"context"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/internal/update"
)

// Service runs the use cases on one store.
type Service struct {
	db        *catalog.DB
	history   *history.History
	finder    *lookup.Finder
	states    *states.Reader
	finisher  *update.Finisher
	committer *change.Committer
}

// New returns the service.
func New(
	db *catalog.DB, history *history.History, finder *lookup.Finder, states *states.Reader,
	finisher *update.Finisher, committer *change.Committer,
) *Service {
	return &Service{db: db, history: history, finder: finder, states: states, finisher: finisher, committer: committer}
}

// commit finds a stack, locked or not, and commits a decision that needs no preparation.
func (s *Service) commit(
	ctx context.Context, caller auth.Caller, op change.Op, ref lookup.Ref, decide change.Decision,
) (change.Result, error) {
	return change.Retry(ctx, func() (change.Result, error) {
		found, err := s.finder.Find(ctx, caller, op.Action(), ref)
		if err != nil {
			return change.Result{}, err
		}
		return s.committer.Commit(ctx, change.Request{Op: op, By: caller, Stack: found}, decide)
	})
}
