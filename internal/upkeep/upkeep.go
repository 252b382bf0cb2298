// Package upkeep holds the use cases of an operator who has the store and its key: managing keys, verifying, collecting
// and recovering, and reporting what needs attention. They need no token, are audited, and are safe while servers run.
package upkeep

import (
	"context"
	"errors"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// Service runs the use cases on one store.
type Service struct {
	db        *catalog.DB
	blobs     blobstore.Store
	ring      *encryption.Ring
	ledger    *ledger.Ledger
	history   *history.History
	states    *states.Reader
	committer *change.Committer
	// resolve opens the key that a URL names.
	resolve encryption.Resolver
}

// New returns the service.
func New(
	db *catalog.DB, blobs blobstore.Store, ring *encryption.Ring, ledger *ledger.Ledger, history *history.History,
	states *states.Reader, committer *change.Committer, resolve encryption.Resolver,
) *Service {
	return &Service{
		db: db, blobs: blobs, ring: ring, ledger: ledger, history: history, states: states, committer: committer,
		resolve: resolve,
	}
}

// An Operator is who runs a use case, and where its progress goes.
type Operator struct {
	audit.Actor
	// Progress, unless nil, hears how far a step has come.
	Progress func(step string, done, total int)
}

// Caller returns the operator as a caller, who may do anything.
func (o Operator) Caller() auth.Caller { return auth.Operator(o.Actor) }

// Advance calls Progress, if there is one. A total of -1 is unknown.
func (o Operator) Advance(step string, done, total int) {
	if o.Progress != nil {
		o.Progress(step, done, total)
	}
}

func (o Operator) request(op change.Op, row stack.Row) change.Request {
	return change.Request{Op: op, By: o.Caller(), Stack: lookup.Stack{Row: row}}
}

func (s *Service) audit(ctx context.Context, by Operator, action audit.Action, detail string) error {
	return audit.WriteAlone(ctx, s.db, audit.Entry{Actor: by.Actor, Action: action, Detail: detail})
}

// A round is what came of a visit to each stack.
type round struct {
	visited int
	// moved names the stacks that refused a change because a migration has taken them.
	moved []string
}

// eachStack visits every stack, deleted ones too, and passes over one that is purged meanwhile.
func (s *Service) eachStack(ctx context.Context, by Operator, step string, visit func(stack.Row) error) (round, error) {
	var r round
	all, err := registry.All(ctx, s.db)
	if err != nil {
		return r, err
	}
	for i, row := range all {
		err := visit(row)
		switch {
		case err == nil:
			r.visited++
		case errors.Is(err, registry.ErrMoved):
			r.moved = append(r.moved, row.Name.String())
		case !errors.Is(err, fault.Gone):
			return r, fault.Within(err, "stack %s", row.Name)
		}
		by.Advance(step, i+1, len(all))
	}
	return r, nil
}

// Moves returns the migrations that have taken stacks from this store.
func (s *Service) Moves(ctx context.Context) ([]registry.Move, error) {
	return registry.Moves(ctx, s.db)
}
