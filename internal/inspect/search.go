package inspect

import (
	"context"
	"errors"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

const stacksPerSearch = 50

// Found is what a search found in a page of stacks.
type Found struct {
	Stacks []FoundIn
	// Next is the after of the following page, or nil on the last.
	Next *stack.Name
}

// FoundIn is what a search found in one stack, or why it could not look there.
type FoundIn struct {
	Stack     stack.Name
	Resources []checkpoint.Match
	Opaque    string
	Damage    error
}

// Search looks through current states as [checkpoint.View.Search] does. It opens each state, because
// an index would give away at rest what the sealing hides.
func (s *Service) Search(
	ctx context.Context, caller auth.Caller, text string, pattern stack.Pattern, after stack.Name,
) (Found, error) {
	if err := s.Admit(ctx, caller, audit.SearchStates); err != nil {
		return Found{}, err
	}
	text = strings.TrimSpace(text)
	if text == "" {
		return Found{}, fault.Invalid.Errorf("say what to search for")
	}
	rows, next, err := s.page(ctx, caller, Filter{Pattern: pattern, After: after, Limit: stacksPerSearch})
	if err != nil {
		return Found{}, err
	}
	found := Found{Stacks: make([]FoundIn, len(rows)), Next: next}
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(runtime.GOMAXPROCS(0))
	for i, row := range rows {
		reads.Go(func() (err error) {
			found.Stacks[i], err = s.searchIn(ctx, caller, row, text)
			return err
		})
	}
	return found, reads.Wait()
}

func (s *Service) searchIn(ctx context.Context, caller auth.Caller, row stack.Row, text string) (FoundIn, error) {
	inventory, err := s.listedInventory(ctx, caller, row)
	if fault.IsDamage(err) || errors.Is(err, fault.Blocked) {
		return FoundIn{Stack: row.Name, Damage: err}, nil
	}
	return FoundIn{Stack: row.Name, Resources: inventory.View().Search(text), Opaque: inventory.Opaque}, err
}

func (s *Service) listedInventory(
	ctx context.Context, caller auth.Caller, row stack.Row,
) (checkpoint.Inventory, error) {
	keys, err := s.ring.Keys(ctx, row.ID)
	if err != nil {
		return checkpoint.Inventory{}, err
	}
	current, err := s.finder.Refresh(ctx, lookup.Stack{Row: row, Keys: keys})
	if err != nil {
		return checkpoint.Inventory{}, err
	}
	return s.currentInventory(ctx, caller, current)
}
