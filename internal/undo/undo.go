// Package undo holds the use cases with which a person replaces a stack's state: import and rollback. The guard judges
// each new state, and a state that has enough of the good version ends the guard's alarm.
package undo

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/internal/update"
)

// Service runs the use cases on one store.
type Service struct {
	db        *catalog.DB
	history   *history.History
	finder    *lookup.Finder
	states    *states.Reader
	guard     *guard.Guard
	finisher  *update.Finisher
	stacks    *stacks.Service
	committer *change.Committer
}

// New returns the service.
func New(
	db *catalog.DB, history *history.History, finder *lookup.Finder, states *states.Reader, guard *guard.Guard,
	finisher *update.Finisher, stacks *stacks.Service, committer *change.Committer,
) *Service {
	return &Service{
		db: db, history: history, finder: finder, states: states, guard: guard,
		finisher: finisher, stacks: stacks, committer: committer,
	}
}

// Committed is a new version, and its stack afterwards.
type Committed struct {
	Version history.Version
	Stack   lookup.Stack
}

// A target is the stack that a caller works on.
type target struct {
	lookup.Stack
	caller auth.Caller
	origin states.Origin
}

// A draft is a state that is to become a version.
type draft struct {
	text      []byte
	inventory checkpoint.Inventory
	version   history.Version
	// restored is zero unless the state is from a backup.
	restored stack.Doubt
	// detail follows the new version's number in the audit log.
	detail string
}

// pulumiDraft takes the stack of this store whose key opens the state's secrets, where that is known already.
func (s *Service) pulumiDraft(
	ctx context.Context, t target, state *pulumistate.State, keeper uuid.UUID,
) (draft, error) {
	content, err := s.states.Describe(ctx, t.Row, state, t.origin, keeper)
	if err != nil {
		return draft{}, err
	}
	decrypt, err := s.states.Decrypter(ctx, t.caller, t.Stack, content)
	if err != nil {
		return draft{}, err
	}
	return draft{text: state.Text(), inventory: state.Inventory(decrypt), version: history.Version{State: content}}, nil
}

func terraformDraft(t target, state *tfstate.State) draft {
	summary, content := states.DescribeTerraform(t.Name, state)
	version := history.Version{Terraform: &history.TerraformWrite{Summary: summary}, State: content}
	return draft{text: state.Text(), inventory: state.Inventory(), version: version}
}

// commit makes a draft the next version of the stack that it was prepared from.
func (s *Service) commit(ctx context.Context, op change.Op, t target, d draft) (Committed, error) {
	verdict, err := s.guard.Judge(ctx, t.Stack, guard.Edit, d.inventory)
	if err != nil {
		return Committed{}, err
	}
	version := d.version
	version.Result = history.Succeeded
	version.Author = t.caller.User

	upload := s.history.NewUpload(t.Keys)
	defer upload.Discard(ctx)
	if err := upload.Add(ctx, &version, history.Payload{State: history.NewDocument(d.text)}); err != nil {
		return Committed{}, err
	}
	request := change.Request{Op: op, By: t.caller, Stack: t.Stack}
	result, err := s.committer.Commit(ctx, request, func(current change.Current) (change.Change, error) {
		decided := change.Change{Next: &version, Verdict: verdict, Upload: upload, Detail: d.detail}
		if !d.restored.IsZero() {
			decided.Action = audit.Restore
			decided.Row = current.Clone()
			decided.Row.Doubt = d.restored
		}
		return decided, nil
	})
	if err != nil {
		return Committed{}, err
	}
	return Committed{Version: *result.Change.Next, Stack: result.After}, nil
}
