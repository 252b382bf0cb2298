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

// EditTags sets some of a stack's tags, and removes others.
func (s *Service) EditTags(
	ctx context.Context, caller auth.Caller, name stack.Name, set stack.Tags, remove []string,
) (lookup.Stack, error) {
	editing := func(current change.Current) (change.Change, error) {
		row := current.Clone()
		row.Tags = row.Tags.With(set)
		for _, tag := range remove {
			delete(row.Tags, tag)
		}
		return change.Change{Row: row}, set.Validate()
	}
	result, err := s.commit(ctx, caller, change.TagStack, lookup.Either(name), editing)
	return result.After, err
}

// TagWorkspace adds the tags by which a cloud block selects its workspaces. A tag without a value leaves the value that
// the stack has. A stack with a state gets no new tag, because the client would call it a new and empty workspace, and
// then plan to destroy all that is not in its own configuration.
func (s *Service) TagWorkspace(
	ctx context.Context, caller auth.Caller, name stack.Name, tags stack.Tags,
) (lookup.Stack, error) {
	tagging := func(current change.Current) (change.Change, error) {
		lacking := current.Tags.Lacking(tags)
		if len(lacking) == 0 {
			return change.Change{}, nil
		}
		if err := lacking.Validate(); err != nil {
			return change.Change{}, err
		}
		if current.Head.Number > 0 {
			return change.Change{}, fault.Conflict.Errorf("the workspace %s has a state already, and lacks the "+
				"tags of this configuration: choose another name, or if that is its state, run `statekeep tag %s %s`",
				name.Workspace(), name, lacking)
		}
		row := current.Clone()
		row.Tags = row.Tags.With(lacking)
		return change.Change{Row: row}, nil
	}
	result, err := s.commit(ctx, caller, change.TagStack, lookup.Terraform(name), tagging)
	return result.After, err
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
