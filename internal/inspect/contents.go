package inspect

import (
	"context"

	"github.com/statekeep/statekeep/checkpoint"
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

// Contents looks into a version, or for 0 into the current state. With a text, the tree is a list of the resources that
// have the text.
func (s *Service) Contents(
	ctx context.Context, caller auth.Caller, name stack.Name, number int, text string,
) (Contents, error) {
	detail := Which{Version: number}.String()
	found, err := s.finder.FindToRead(ctx, caller, audit.ViewState, lookup.Either(name), detail)
	if err != nil {
		return Contents{}, err
	}
	var inventory checkpoint.Inventory
	if number == 0 {
		inventory, err = s.currentInventory(ctx, caller, found)
	} else {
		inventory, err = s.states.InventoryAt(ctx, caller, found, number)
	}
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
