package record

import (
	"context"
	"reflect"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/locks"
)

// A Stack is a stack after a commit, and what the commit added to it or took from it. Its JSON is stored format.
type Stack struct {
	Row  stack.Row               `json:"row"`
	Keys []encryption.WrappedKey `json:"keys,omitempty"`
	Lock *locks.Lock             `json:"lock,omitempty"`

	// Versions has refused writes too.
	Versions []history.SealedVersion `json:"versions,omitempty"`
	// Amended is new metadata for a version that the stack has.
	Amended   *history.SealedVersion `json:"amended,omitempty"`
	Dropped   []uuid.UUID            `json:"dropped,omitempty"`
	Updates   []journal.Edit         `json:"updates,omitempty"`
	Forgotten []uuid.UUID            `json:"forgotten,omitempty"`
	Broken    *locks.Lock            `json:"broken,omitempty"`
	Purged    bool                   `json:"purged,omitempty"`
}

// apply writes rows before the rows that refer to them.
func (s *Stack) apply(ctx context.Context, tx *catalog.ChangeTx, known Known) error {
	if s.Purged {
		return Purge(ctx, tx, s.Row.ID)
	}
	steps := []func(context.Context, *catalog.ChangeTx, Known) error{
		s.applyRow, s.applyKeys, s.applyVersions, s.applyUpdates, s.applyLock,
	}
	for _, step := range steps {
		if err := step(ctx, tx, known); err != nil {
			return err
		}
	}
	return nil
}

// Purge removes a stack with all that it has, and leaves its objects to a collection.
func Purge(ctx context.Context, tx *catalog.ChangeTx, id uuid.UUID) error {
	if err := registry.Purge(ctx, tx, id); err != nil {
		return err
	}
	return history.RetireAll(ctx, tx, id)
}

func (s *Stack) applyRow(ctx context.Context, tx *catalog.ChangeTx, known Known) error {
	switch was := known.Was; {
	case was == nil, !registry.IsListedAlike(was.Row, s.Row):
		return registry.Save(ctx, tx, s.Row)
	case reflect.DeepEqual(was.Row, s.Row):
		return nil
	}
	return registry.SaveAsListed(ctx, tx, s.Row)
}

func (s *Stack) applyKeys(ctx context.Context, tx *catalog.ChangeTx, known Known) error {
	added := s.Keys
	if known.Was != nil {
		added = added[len(known.Was.Keys):]
	}
	return encryption.SaveKeys(ctx, tx, s.Row.ID, added)
}

func (s *Stack) applyVersions(ctx context.Context, tx *catalog.ChangeTx, known Known) error {
	for _, update := range s.Forgotten {
		if err := journal.Forget(ctx, tx, s.Row.ID, update); err != nil {
			return err
		}
	}
	if err := history.Drop(ctx, tx, s.Dropped); err != nil {
		return err
	}
	if known.Amended != nil {
		if err := history.Amend(ctx, tx, *known.Amended); err != nil {
			return err
		}
	}
	return history.Insert(ctx, tx, s.Row.ID, known.Added)
}

func (s *Stack) applyUpdates(ctx context.Context, tx *catalog.ChangeTx, _ Known) error {
	for _, edit := range s.Updates {
		if err := edit.Apply(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stack) applyLock(ctx context.Context, tx *catalog.ChangeTx, known Known) error {
	if s.Broken != nil {
		if err := locks.RememberBroken(ctx, tx, *s.Broken); err != nil {
			return err
		}
	}
	switch {
	case known.Was != nil && known.Was.Lock == s.Lock:
		return nil
	case s.Lock == nil:
		return locks.Release(ctx, tx, s.Row.ID)
	}
	return locks.Save(ctx, tx, *s.Lock)
}

// keys returns the stack's keys. Damaged ones open nothing, and so fail only where something must be opened.
func (s *Stack) keys(ring encryption.Detached) *encryption.Keys {
	keys, err := ring.Unwrap(s.Row.ID, s.Keys)
	if err != nil {
		return encryption.NewKeys(s.Row.ID)
	}
	return keys
}

func (s *Stack) open(ring encryption.Detached, versions []history.SealedVersion) ([]history.Sealed, error) {
	keys := s.keys(ring)
	opened := make([]history.Sealed, len(versions))
	for i, version := range versions {
		var err error
		opened[i], err = history.Unseal(keys, version)
		if err != nil {
			return nil, fault.Within(err, "stack %s", s.Row.Name)
		}
	}
	return opened, nil
}

// revive makes the objects of some versions and of the stack's updates live.
func (s *Stack) revive(ctx context.Context, tx *catalog.ChangeTx, added []history.Sealed) error {
	objects := objectsOf(added)
	for _, edit := range s.Updates {
		objects = append(objects, edit.Update.Objects()...)
	}
	return history.Revive(ctx, tx, s.Row.ID, objects)
}

func objectsOf(sealed []history.Sealed) []history.Object {
	versions := make([]history.Version, len(sealed))
	for i, s := range sealed {
		versions[i] = s.Version
	}
	return history.ObjectsOf(versions)
}
