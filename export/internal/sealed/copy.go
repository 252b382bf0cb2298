package sealed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

// Copy copies one stack, and makes it appear in the target.
func (t *Target) Copy(ctx context.Context, listed stack.Row, report *export.StackReport) error {
	contents, err := t.CopyObjects(ctx, listed, report)
	if err != nil {
		return err
	}
	return t.install(ctx, contents, report)
}

// CopyCatalog makes a stack appear without copying its objects, for a target whose blobs have them already.
func (t *Target) CopyCatalog(ctx context.Context, listed stack.Row, report *export.StackReport) error {
	contents, err := Open(ctx, t.From, listed, report)
	if err != nil {
		return err
	}
	if err := t.reserve(ctx, listed.ID, contents.Objects); err != nil {
		return err
	}
	return t.install(ctx, contents, report)
}

// CopyObjects uploads the objects of a stack that have not been copied yet. No client can see them before
// [Target.Copy] has installed the stack.
func (t *Target) CopyObjects(ctx context.Context, listed stack.Row, report *export.StackReport) (*Contents, error) {
	contents, err := Open(ctx, t.From, listed, report)
	if err != nil {
		return nil, err
	}
	t.Selected.CheckSecrets(contents, report)

	var lacking []history.Object
	for _, object := range contents.Objects {
		if size := t.copied.get(object.ID); size > 0 {
			report.CountObject(size)
		} else {
			lacking = append(lacking, object)
		}
	}
	if err := t.reserve(ctx, listed.ID, lacking); err != nil {
		return nil, err
	}
	return contents, contents.EachObject(ctx, lacking, report, func(object history.Object, content []byte) error {
		return t.putObject(ctx, listed.ID, object.ID, content)
	})
}

func (t *Target) reserve(ctx context.Context, stackID uuid.UUID, objects []history.Object) error {
	if t.DryRun {
		return nil
	}
	return t.Store.History.Reserve(ctx, stackID, objects)
}

// putObject uploads an object, and compares it with what the target then gives back.
func (t *Target) putObject(ctx context.Context, stackID, objectID uuid.UUID, content []byte) error {
	if t.DryRun {
		return nil
	}
	if err := t.Store.History.PutSealed(ctx, stackID, objectID, bytes.NewReader(content)); err != nil {
		return err
	}
	stored, err := t.Store.History.ReadSealed(ctx, stackID, objectID)
	if err != nil && !fault.IsDamage(err) {
		return err
	}
	if err != nil || !bytes.Equal(stored, content) {
		key := history.ObjectKey(stackID, objectID)
		mismatch := fmt.Errorf("the target did not give back %s as it was written", key)
		// Once the object is deleted, the next run can write it anew.
		return job.Fatal(errors.Join(mismatch, t.Store.Blobs.Delete(ctx, key)))
	}
	t.copied.set(objectID, int64(len(content)))
	return nil
}

var errDamagedAtSource = errors.New("it was left out for that; --accept-loss copies what is intact")

// install makes the stack appear, whole. It never replaces a stack.
func (t *Target) install(ctx context.Context, contents *Contents, report *export.StackReport) error {
	if len(report.Problems) > 0 && !t.To.AcceptLoss {
		return errDamagedAtSource
	}
	if t.DryRun {
		return nil
	}
	for i, object := range contents.Objects {
		contents.Objects[i].Size = max(object.Size, t.copied.get(object.ID))
	}
	row := contents.Stack
	if row.Doubt.IsZero() {
		row.Doubt = t.Doubt
	}
	arriving := lookup.Stack{Row: row, Keys: contents.keys}
	request := change.Request{Op: t.copyOp(), By: auth.Operator(t.Actor), Stack: arriving}
	_, err := t.Store.Committer.Commit(ctx, request, change.Always(change.Change{
		Row:     &row,
		Keys:    contents.keys,
		Earlier: contents.intact,
		Upload:  history.Reserved(contents.Objects),
		Action:  t.Action,
		Detail:  fmt.Sprintf("%d versions", report.Versions),
	}))
	return err
}

// copyOp tells a stack that comes with its store, and so with its name, from one that is added to a store in use.
func (t *Target) copyOp() change.Op {
	if t.Action == audit.Restore && !t.Transfer.Unfinished {
		return change.RestoreStack
	}
	return change.CopyStack
}

// objectSizes has the size of each object that was copied and compared.
type objectSizes struct {
	mutex sync.Mutex
	byID  map[uuid.UUID]int64
}

func (s *objectSizes) get(id uuid.UUID) int64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.byID[id]
}

func (s *objectSizes) set(id uuid.UUID, size int64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.byID == nil {
		s.byID = map[uuid.UUID]int64{}
	}
	s.byID[id] = size
}
