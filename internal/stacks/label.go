package stacks

import (
	"context"
	"fmt"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

// SetTags replaces all of a stack's tags.
func (s *Service) SetTags(ctx context.Context, caller auth.Caller, ref lookup.Ref, tags stack.Tags) error {
	_, err := s.commit(ctx, caller, change.TagStack, ref, func(current change.Current) (change.Change, error) {
		row := current.Clone()
		row.Tags = tags
		return change.Change{Row: row}, tags.Validate()
	})
	return err
}

// SetPin says whether retention must spare a version.
func (s *Service) SetPin(
	ctx context.Context, caller auth.Caller, name stack.Name, number int, pinned bool,
) (lookup.Stack, error) {
	pinning := func(current change.Current) (change.Change, error) {
		if _, err := history.Get(ctx, current.Catalog, current.Keys, current.Row, number); err != nil {
			return change.Change{}, err
		}
		row := current.Clone()
		switch alarm := row.OpenAlarm(); {
		case pinned:
			row.Pin(number)
		case alarm != nil && alarm.Good == number:
			return change.Change{}, fault.Restricted.Errorf("version %d stays pinned while the guard's alarm about "+
				"version %d lasts: roll back, or run `statekeep accept %s`", number, alarm.Bad, name)
		default:
			row.Unpin(number)
		}
		return change.Change{Row: row, Detail: fmt.Sprintf("version %d: %t", number, pinned)}, nil
	}
	result, err := s.commit(ctx, caller, change.PinVersion, lookup.Either(name), pinning)
	return result.After, err
}
