package undo

import (
	"context"
	"math"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
)

func (s *Service) reverseTerraform(ctx context.Context, t target, request Rollback) (reversal, error) {
	var r reversal
	result, err := s.loadTerraform(ctx, t, request.To)
	if err != nil {
		return r, err
	}
	current, err := s.loadTerraform(ctx, t, t.Head.Number)
	switch {
	case request.survives(err):
		r.current = unreadable(err)
	case err != nil:
		return r, err
	default:
		r.current = current.Inventory()
	}
	if request.OnlyMissing {
		r.earlier = result.Inventory()
		result, err = current.WithMissing(result)
		if err != nil {
			return r, request.errCannotPutBack(err)
		}
		r.needless = result == current
	}
	newest, serial, err := s.nextSerial(ctx, t)
	if err != nil {
		return r, err
	}
	r.draft = terraformDraft(t, result.Numbered(newest.Lineage, serial))
	switch {
	case r.version.Terraform.Encrypted:
		r.warnings = []string{"This state goes back byte for byte, with its old serial, which only OpenTofu can " +
			"raise. Throw away any saved plan."}
	case newest.Encrypted:
		r.warnings = []string{"This state is from before encryption was turned on. " +
			"OpenTofu needs an `unencrypted` fallback to read it."}
	}
	return r, nil
}

func (s *Service) loadTerraform(ctx context.Context, t target, number int) (*tfstate.State, error) {
	version, err := s.states.Version(ctx, t.Stack, number)
	if err != nil {
		return nil, err
	}
	return s.states.Terraform(ctx, t.Stack, version)
}

// nextSerial returns the summary of the newest version whose metadata opens, and a serial above any that a client has
// sent. With such a serial, no saved plan and no errored.tfstate can pass for current.
func (s *Service) nextSerial(ctx context.Context, t target) (tfstate.Summary, uint64, error) {
	all, err := history.All(ctx, s.db, t.Keys)
	if err != nil {
		return tfstate.Summary{}, 0, err
	}
	var newest tfstate.Summary
	var highest uint64
	for _, version := range all {
		if version.Terraform == nil {
			continue
		}
		highest = max(highest, version.Terraform.Highest())
		if !version.Refused {
			newest = version.Terraform.Summary
		}
	}
	if highest == math.MaxUint64 {
		return newest, 0, fault.Conflict.Errorf(
			"stack %s has had the highest serial that there is: export the version, and import it", t.Name)
	}
	return newest, highest + 1, nil
}
