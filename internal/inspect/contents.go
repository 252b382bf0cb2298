package inspect

import (
	"context"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// Contents is what a state holds, without its secrets.
type Contents struct {
	Stack   lookup.Stack
	Tree    []checkpoint.Node
	Outputs []checkpoint.Output
	Pending []checkpoint.Operation
	// Opaque says why nothing can be seen inside the state, if that is so.
	Opaque string
}

// Contents looks into a state. With a text, the tree is a list of the resources that have the text.
func (s *Service) Contents(
	ctx context.Context, caller auth.Caller, name stack.Name, which Which, text string,
) (Contents, error) {
	found, err := s.finder.FindToRead(ctx, caller, audit.ViewState, lookup.Either(name), which.String())
	if err != nil {
		return Contents{}, err
	}
	inventory, err := s.inventoryOf(ctx, caller, found, which)
	if err != nil {
		return Contents{}, err
	}
	view := inventory.View()
	contents := Contents{Stack: found, Outputs: view.Outputs(), Pending: inventory.Pending, Opaque: inventory.Opaque}
	if text == "" {
		contents.Tree = view.Tree()
		return contents, nil
	}
	for _, match := range view.Search(text) {
		contents.Tree = append(contents.Tree, match.Node)
	}
	return contents, nil
}

func (s *Service) inventoryOf(
	ctx context.Context, caller auth.Caller, of lookup.Stack, which Which,
) (checkpoint.Inventory, error) {
	if which == (Which{}) {
		return s.currentInventory(ctx, caller, of)
	}
	version, err := s.pick(ctx, of, which)
	if err != nil {
		return checkpoint.Inventory{}, err
	}
	if version.Kind == history.KindJournal {
		return checkpoint.Inventory{Opaque: "this is a journal that was set aside, and no state"}, nil
	}
	return s.states.Inventory(ctx, caller, of, version)
}

// currentInventory includes what a running update has saved.
func (s *Service) currentInventory(
	ctx context.Context, caller auth.Caller, of lookup.Stack,
) (checkpoint.Inventory, error) {
	if of.Tool == stack.Pulumi {
		state, content, err := s.replayer.State(ctx, of, 0, states.Origin{})
		if err != nil {
			return checkpoint.Inventory{}, err
		}
		decrypt, err := s.states.Decrypter(ctx, caller, of, content)
		return state.Inventory(decrypt), err
	}
	if of.Head.Number == 0 {
		return checkpoint.Inventory{}, nil
	}
	return s.states.InventoryAt(ctx, caller, of, of.Head.Number)
}
