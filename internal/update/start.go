package update

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// A Plan is what the CLI says of an update before it starts.
type Plan struct {
	Kind history.Kind
	// DryRun marks a preview, which takes no lock, makes no version and changes no tags.
	DryRun  bool
	Program history.Program
	Origin  states.Origin
}

// StartOptions are what the CLI sends when an update starts.
type StartOptions struct {
	// Tags, unless nil, replace the stack's.
	Tags stack.Tags
	// JournalVersion is the newest that the CLI speaks.
	JournalVersion int
}

// Started is a running update, as its CLI needs to know it.
type Started struct {
	ID             uuid.UUID
	Lease          string
	LeaseExpires   time.Time
	JournalVersion int
	// Version is the stack's number once the update has ended.
	Version int
	Stack   stack.Row
	// Base is the state that a real update starts from. Only Begin returns it.
	Base *pulumistate.State
	// Warning tells a preview what would stop a deployment.
	Warning string
}

var (
	kinds     = []history.Kind{history.KindUpdate, history.KindRefresh, history.KindDestroy, history.KindResourceImport}
	configKey = regexp.MustCompile(`^([^:]*:[^:]*|[^:]+:config:[^:]+)$`)
)

func (p Plan) validate() error {
	if !slices.Contains(kinds, p.Kind) {
		return fault.Invalid.Errorf("unknown kind of update %.50q", p.Kind)
	}
	// One bad entry would make every later `pulumi stack history` fail.
	for key, value := range p.Program.Config {
		if value.Object && !json.Valid([]byte(value.String)) {
			return fault.Invalid.Errorf("the config value %.100q is marked as an object, and is not JSON", key)
		}
		if !configKey.MatchString(key) {
			return fault.Invalid.Errorf("the config key %.100q does not have the form namespace:name", key)
		}
	}
	return nil
}

// newUpdate returns the edit that creates the planned update.
func (p Plan) newUpdate(id uuid.UUID, caller auth.Caller, on change.Current) (journal.Edit, error) {
	request := journal.Request{Program: p.Program, Origin: p.Origin.URL}
	if request.Program.Config == nil {
		request.Program.Config = map[string]history.ConfigValue{}
	}
	sealed, err := request.Seal(on.Keys, id)
	return journal.Edit{Request: sealed, Update: journal.Update{
		ID: id, Stack: on.ID, Kind: p.Kind, DryRun: p.DryRun, Status: journal.Created,
		User: caller.User, Token: caller.Token, CreatedAt: on.Now,
	}}, err
}

func startOp(kind history.Kind, dryRun bool) change.Op {
	switch {
	case dryRun:
		return change.StartPreview
	case kind == history.KindRefresh || kind == history.KindResourceImport:
		return change.StartRefresh
	default:
		return change.StartDeploy
	}
}

// Create stores an update for a later [Service.Start]. Many are never started, so it holds nothing.
func (s *Service) Create(ctx context.Context, caller auth.Caller, name stack.Name, plan Plan) (uuid.UUID, error) {
	found, err := s.findFor(ctx, caller, name, plan)
	if err != nil {
		return uuid.Nil, err
	}
	id := uuid.New()
	request := change.Request{Op: change.CreateUpdate, By: caller, Stack: found}
	_, err = s.committer.Commit(ctx, request, func(current change.Current) (change.Change, error) {
		created, err := plan.newUpdate(id, caller, current)
		return change.Change{Update: &created, Detail: id.String()}, err
	})
	return id, err
}

// Start starts an update that [Service.Create] made.
func (s *Service) Start(
	ctx context.Context, caller auth.Caller, name stack.Name, id uuid.UUID, options StartOptions,
) (Started, error) {
	found, err := s.finder.Find(ctx, caller, audit.CreateUpdate, lookup.Pulumi(name))
	if err != nil {
		return Started{}, err
	}
	update, err := journal.Get(ctx, s.db, found.ID, id)
	if err != nil {
		return Started{}, err
	}
	op := startOp(update.Kind, update.DryRun)
	if err := auth.Authorize(ctx, s.db, caller, op.Action(), name); err != nil {
		return Started{}, err
	}
	if update.User != caller.User {
		denial := caller.Deny(op.Action(), name, "update %s was created by %s, and is theirs to start", id, update.User)
		return Started{}, auth.LogDenial(ctx, s.db, denial)
	}
	return s.start(ctx, found, launch{op: op, caller: caller, id: id, options: options})
}

// Begin creates and starts an update in one step.
func (s *Service) Begin(
	ctx context.Context, caller auth.Caller, name stack.Name, plan Plan, options StartOptions,
) (Started, error) {
	found, err := s.findFor(ctx, caller, name, plan)
	if err != nil {
		return Started{}, err
	}
	op := startOp(plan.Kind, plan.DryRun)
	return s.start(ctx, found, launch{op: op, caller: caller, id: uuid.New(), options: options, plan: &plan})
}

func (s *Service) findFor(ctx context.Context, caller auth.Caller, name stack.Name, plan Plan) (lookup.Stack, error) {
	found, err := s.finder.Find(ctx, caller, startOp(plan.Kind, plan.DryRun).Action(), lookup.Pulumi(name))
	if err != nil {
		return lookup.Stack{}, err
	}
	return found, plan.validate()
}
