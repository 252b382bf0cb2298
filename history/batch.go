package history

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/ledger"
)

// A Batch is many versions of one stack that arrive together or not at all. It keeps one keyframe in memory.
type Batch struct {
	history  *History
	keys     *encryption.Keys
	versions []Recorded
	objects  []Object

	keyframe     keyframe
	keyframeText []byte
}

// NewBatch starts a batch. The caller must [Batch.Install] or [Batch.Abandon] it.
func (h *History) NewBatch(keys *encryption.Keys) *Batch { return &Batch{history: h, keys: keys} }

// Add uploads a version's objects, and returns the version with their place filled in.
func (b *Batch) Add(ctx context.Context, v Version, upload Upload) (Version, error) {
	var fresh []object
	if upload.State != nil {
		state := b.encode(ctx, upload.State.text)
		v.State.locate(state.ID, state.Base, state.Size, upload.State)
		fresh = append(fresh, state)
	}
	if v.Events = uuid.Nil; upload.Events != nil {
		events := wholeObject(b.keys, encryption.KindEvents, upload.Events)
		v.Events, fresh = events.ID, append(fresh, events)
	}
	recorded, err := sealRecord(b.keys, v)
	if err != nil {
		return v, err
	}
	b.versions, b.objects = append(b.versions, recorded), append(b.objects, described(fresh)...)
	return v, b.history.upload(ctx, b.keys.Stack(), fresh)
}

func (b *Batch) encode(ctx context.Context, text []byte) object {
	if b.keyframe.size >= smallestKeyframe {
		if delta, pays := b.keyframe.delta(ctx, b.keys, b.keyframeText, text); pays {
			b.keyframe.deltas, b.keyframe.deltasSize = b.keyframe.deltas+1, b.keyframe.deltasSize+delta.Size
			return delta
		}
	}
	whole := wholeObject(b.keys, encryption.KindState, text)
	b.keyframe, b.keyframeText = keyframe{id: whole.ID, size: whole.Size}, text
	return whole
}

// Install is [Install] for the batch.
func (b *Batch) Install(ctx context.Context, tx *catalog.StackTx, record *ledger.Record) error {
	return Install(ctx, tx, b.versions, b.objects, record)
}

// Abandon removes the uploads, unless they were installed after all.
func (b *Batch) Abandon(ctx context.Context) { b.history.abandon(ctx, b.keys.Stack(), b.objects) }
