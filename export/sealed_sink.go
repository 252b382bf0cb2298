package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/export/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/store"
)

type sizes struct {
	mutex sync.Mutex
	byID  map[uuid.UUID]int64
}

func (s *sizes) get(id uuid.UUID) int64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.byID[id]
}

func (s *sizes) set(id uuid.UUID, size int64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.byID == nil {
		s.byID = map[uuid.UUID]int64{}
	}
	s.byID[id] = size
}

// receive copies one stack.
func (t *target) receive(ctx context.Context, source stream.Sealed, listed catalog.Stack, report *StackReport) error {
	c, err := t.prepare(ctx, source, listed, report)
	if err != nil {
		return err
	}
	return t.install(ctx, c, report)
}

// prepare does all of receive that nobody can see.
func (t *target) prepare(ctx context.Context, source stream.Sealed, listed catalog.Stack, report *StackReport) (*contents, error) {
	c, err := openBundle(ctx, source, listed, report)
	if err != nil {
		return nil, err
	}
	t.chosen.checkSecrets(c, report)
	return c, t.copyObjects(ctx, c, report)
}

// copyObjects uploads what has not arrived yet, and compares what the target then gives back. Until [target.install],
// they are only reservations.
func (t *target) copyObjects(ctx context.Context, c *contents, report *StackReport) error {
	wanted := slices.DeleteFunc(slices.Clone(c.objects), func(object history.Object) bool {
		size := t.arrived.get(object.ID)
		if size > 0 {
			report.Objects, report.Bytes = report.Objects+1, report.Bytes+size
		}
		return size > 0
	})
	if t.run.DryRun {
		return c.eachObject(ctx, wanted, report, func(history.Object, []byte) error { return nil })
	}
	if err := t.History.Reserve(ctx, c.Stack.ID, wanted); err != nil {
		return err
	}
	return c.eachObject(ctx, wanted, report, func(object history.Object, sealed []byte) error {
		if err := t.History.PutSealed(ctx, c.Stack.ID, object.ID, bytes.NewReader(sealed)); err != nil {
			return err
		}
		stored, err := t.History.ReadSealed(ctx, c.Stack.ID, object.ID)
		if fault.IsDamage(err) || (err == nil && !bytes.Equal(stored, sealed)) {
			// The next run writes it anew.
			key := history.ObjectKey(c.Stack.ID, object.ID)
			return fatal(errors.Join(fmt.Errorf("the target did not give back %s as it was written", key), t.Blobs.Delete(ctx, key)))
		}
		if err == nil {
			t.arrived.set(object.ID, int64(len(sealed)))
		}
		return err
	})
}

var errDamagedAtSource = errors.New("it was left out for that; --accept-loss copies what is intact")

// install makes the stack appear, whole. It never replaces one.
func (t *target) install(ctx context.Context, c *contents, report *StackReport) error {
	if len(report.Problems) > 0 && !t.AcceptLoss {
		return errDamagedAtSource
	}
	if t.run.DryRun {
		return nil
	}
	for i, object := range c.objects {
		c.objects[i].Size = max(object.Size, t.arrived.get(object.ID))
	}
	row := c.Stack
	if !t.heldAsOf.IsZero() && row.RestoredAsOf.IsZero() {
		row.RestoredAsOf = t.heldAsOf
	}
	err := t.Ledger.Create(ctx, row, func(tx *catalog.StackTx, record *ledger.Record) error {
		// Fails for a stack that exists, which has keys.
		if err := t.Ring.SaveKeys(ctx, tx, c.keys); err != nil {
			return err
		}
		if err := history.Install(ctx, tx, c.recorded, c.objects, record); err != nil {
			return err
		}
		return audit.RecordChange(ctx, tx, t.run.Actor, t.action, fmt.Sprintf("%d versions", report.Versions))
	})
	if err != nil {
		return err
	}
	return tendNowAndThen(ctx, t.Store, t.installed.Add(1))
}

// tendNowAndThen does what a server would: each write lists the ledger's heads, so they must not pile up.
func tendNowAndThen(ctx context.Context, s *store.Store, writes int64) error {
	const every = 32
	if writes%every != 0 {
		return nil
	}
	return s.Ledger.Tend(ctx)
}
