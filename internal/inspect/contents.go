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
	detail := Which{Version: number}.String() + ", masked"
	found, err := s.finder.FindToRead(ctx, caller, audit.ReadState, lookup.Either(name), detail)
	if err != nil {
		return Contents{}, err
	}
	var inventory checkpoint.Inventory
	if number == 0 {
		inventory, err = s.currentInventory(ctx, found)
	} else {
		inventory, err = s.states.InventoryAt(ctx, caller, found, number)
	}
	if err != nil {
		return Contents{}, err
	}
	contents := Contents{
		Stack: found, Outputs: inventory.MaskedOutputs(), Pending: inventory.Pending, Opaque: inventory.Opaque,
	}
	if text != "" {
		inventory = inventory.Containing(text)
		for i := range inventory.Resources {
			inventory.Resources[i].Parent = ""
		}
	}
	contents.Tree = inventory.Tree()
	return contents, nil
}

// currentInventory includes what a running update has saved. It opens no secret.
func (s *Service) currentInventory(ctx context.Context, of lookup.Stack) (checkpoint.Inventory, error) {
	if of.Tool == stack.Pulumi {
		state, _, err := s.replayer.State(ctx, of, 0, states.Origin{})
		if err != nil {
			return checkpoint.Inventory{}, err
		}
		return state.Inventory(nil), nil
	}
	if of.Head.Number == 0 {
		return checkpoint.Inventory{}, nil
	}
	return s.states.InventoryAt(ctx, auth.Caller{}, of, of.Head.Number)
}
