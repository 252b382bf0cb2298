package updates

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stacks"
)

// NewStack is a Pulumi stack to create.
type NewStack struct {
	Name catalog.Name
	Tags catalog.Tags
	// State, if any, names the stack's secrets provider.
	State  []byte
	Origin stacks.Origin
}

// Create makes a Pulumi stack.
func (s *Service) Create(ctx context.Context, caller access.Caller, request NewStack) error {
	if err := s.stacks.Authorize(ctx, caller, audit.CreateStack, request.Name); err != nil {
		return err
	}
	state, err := pulumistate.Empty(), request.Tags.Validate()
	if err == nil && request.State != nil {
		state, err = pulumistate.Parse(request.State)
	}
	if err != nil {
		return err
	}
	stack := catalog.Stack{ID: uuid.New(), Name: request.Name, Tool: catalog.Pulumi, Tags: request.Tags}
	content, err := s.stacks.Describe(ctx, stack, state, request.Origin)
	if err != nil {
		return err
	}
	keys := encryption.NewKeys(stack.ID)
	return s.history.Create(ctx, stack, keys, history.NewDocument(state.Text()), func(tx *catalog.StackTx) (history.Version, error) {
		version := history.Version{Kind: history.KindCreate, Result: history.Succeeded, Author: caller.User, State: content}
		return version, s.setUp(ctx, tx, caller, keys)
	})
}

// setUp completes a new stack of either tool.
func (s *Service) setUp(ctx context.Context, tx *catalog.StackTx, caller access.Caller, keys *encryption.Keys) error {
	if err := s.ring.SaveKeys(ctx, tx, keys); err != nil {
		return err
	}
	return audit.RecordChange(ctx, tx, caller.Actor, audit.CreateStack, string(tx.Stack.Tool))
}

// Import makes a Pulumi state the stack's next version, and returns that version's ID. A state that is unsound, or
// is another stack's, is stored and flagged: that is how people repair one.
func (s *Service) Import(ctx context.Context, caller access.Caller, name catalog.Name, body Body, origin stacks.Origin) (uuid.UUID, error) {
	if _, err := s.stacks.Open(ctx, caller, audit.ImportState, pulumiStack(name)); err != nil {
		return uuid.Nil, err
	}
	text, err := body()
	if err != nil {
		return uuid.Nil, err
	}
	state, err := pulumistate.Parse(text)
	if err != nil {
		return uuid.Nil, err
	}
	id := uuid.New()
	return id, s.asWriter(ctx, caller, name, func(stack stacks.Stack) error {
		content, err := s.stacks.Describe(ctx, stack.Stack, state, origin)
		if err != nil {
			return err
		}
		version := history.Version{ID: id, Kind: history.KindImport, State: content}
		return s.commitEdit(ctx, caller, audit.ImportState, stack, state, version)
	})
}

// Rename gives a Pulumi stack another name in its org, and adds a version whose URNs and secrets provider follow.
func (s *Service) Rename(ctx context.Context, caller access.Caller, from, to catalog.Name, origin stacks.Origin) error {
	if _, err := s.stacks.Open(ctx, caller, audit.RenameStack, pulumiStack(from)); err != nil {
		return err
	}
	if err := s.stacks.Authorize(ctx, caller, audit.RenameStack, to); err != nil {
		return err
	}
	if from == to {
		return fault.Invalid.Errorf("the stack is already called %s", to)
	}
	return s.asWriter(ctx, caller, from, func(stack stacks.Stack) error {
		renamed := stack
		renamed.Name = to
		state, head, err := s.stacks.Load(ctx, renamed, stack.Head.Number, origin)
		if err != nil {
			return err
		}
		content, err := s.stacks.Describe(ctx, renamed.Stack, state, origin)
		if err != nil {
			return err
		}
		if head.State.SecretsStack != uuid.Nil {
			content.SecretsStack = head.State.SecretsStack
		}
		version := history.Version{Kind: history.KindRename, State: content}
		version.Program.Message = fmt.Sprintf("Renamed from %s to %s", from, to)
		return s.commitEdit(ctx, caller, audit.RenameStack, stack, state, version)
	})
}

// commitEdit commits a version that no program made. The stack takes the name that its state was written for.
func (s *Service) commitEdit(
	ctx context.Context, caller access.Caller, action audit.Action, stack stacks.Stack, state *pulumistate.State, version history.Version,
) error {
	version.Result, version.Author = history.Succeeded, caller.User
	upload := history.Upload{State: history.NewDocument(state.Text())}
	return s.history.Commit(ctx, stack.Keys, upload, func(tx *catalog.StackTx) (history.Version, error) {
		if err := stillFree(ctx, tx, stack); err != nil {
			return version, err
		}
		if err := carryConfig(ctx, tx, stack, &version.Program); err != nil {
			return version, err
		}
		detail := fmt.Sprintf("version %d", tx.Stack.Head.Number+1)
		if version.State.Name != stack.Name {
			detail += ", from " + stack.Name.String()
			if err := tx.Update(ctx, func(row *catalog.Stack) { row.Name = version.State.Name }); err != nil {
				return version, err
			}
		}
		return version, audit.RecordChange(ctx, tx, caller.Actor, action, detail)
	})
}

// carryConfig keeps the head's config, or `pulumi config refresh` would empty the user's file.
func carryConfig(ctx context.Context, tx *catalog.StackTx, stack stacks.Stack, into *history.Program) error {
	const environments = "stack.environments"
	head, err := history.Get(ctx, tx, stack.Keys, tx.Stack, tx.Stack.Head.Number)
	into.Config = head.Program.Config
	if listed, has := head.Program.Environment[environments]; has {
		into.Environment = map[string]string{environments: listed}
	}
	return ignore(err, fault.Missing) // an import is how a lost head is repaired
}
