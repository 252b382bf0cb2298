package updates

import (
	"context"
	"math"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stacks"
)

func (s *Service) reverseTerraform(ctx context.Context, stack stacks.Stack, request Rollback) (r reversal, _ error) {
	result, err := s.loadTerraform(ctx, stack, request.To)
	if err != nil {
		return r, err
	}
	current, err := s.loadTerraform(ctx, stack, stack.Head.Number)
	if err == nil {
		r.current = current.Inventory()
	} else if err := r.withoutCurrent(request, err); err != nil {
		return r, err
	}
	if request.OnlyMissing {
		r.target = result.Inventory()
		if result, err = current.WithMissing(result); err != nil {
			return r, fault.Within(err, "what is missing from version %d cannot be put back", request.To)
		}
		r.needless = result == current
	}
	newest, highest, err := s.lineOf(ctx, stack)
	if err != nil {
		return r, err
	}
	r.edit = terraformEdit(stack, result.Numbered(newest.Lineage, highest+1))
	switch encrypted := r.version.Terraform.Encrypted; {
	case encrypted:
		r.warnings = []string{"This state goes back byte for byte, with its old serial, which only OpenTofu can raise. Throw away any saved plan."}
	case newest.Encrypted:
		r.warnings = []string{"This state is from before encryption was turned on. OpenTofu needs an `unencrypted` fallback to read it."}
	}
	return r, nil
}

func (s *Service) loadTerraform(ctx context.Context, stack stacks.Stack, number int) (*tfstate.State, error) {
	version, err := history.Get(ctx, s.db, stack.Keys, stack.Stack, number)
	if err != nil {
		return nil, err
	}
	return s.stacks.LoadTerraform(ctx, stack, version)
}

// lineOf returns the newest version of which anything is known, and the highest serial that any client has sent. With
// a serial above that, no saved plan and no errored.tfstate can pass for current.
func (s *Service) lineOf(ctx context.Context, stack stacks.Stack) (newest tfstate.Summary, highest uint64, _ error) {
	all, err := history.All(ctx, s.db, stack.Keys)
	for _, version := range all {
		if facts := version.Terraform; facts != nil {
			if highest = max(highest, facts.Highest()); !version.Refused {
				newest = facts.Summary
			}
		}
	}
	if highest == math.MaxUint64 {
		err = fault.Conflict.Errorf("stack %s has had the highest serial that there is: export the version, and import it", stack.Name)
	}
	return newest, highest, err
}
