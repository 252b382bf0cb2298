package history

import (
	"context"

	"github.com/statekeep/statekeep/encryption"
)

// A Batch uploads many versions of one stack, for one commit. It keeps one keyframe in memory.
type Batch struct {
	Upload       *Upload
	keyframe     keyframe
	keyframeText []byte
}

// NewBatch starts a batch. The caller defers [Upload.Discard].
func (h *History) NewBatch(keys *encryption.Keys) *Batch { return &Batch{Upload: h.NewUpload(keys)} }

// Add is [Upload.Add] for the batch's next version.
func (b *Batch) Add(ctx context.Context, v *Version, payload Payload) error {
	var state object
	if payload.State != nil {
		state = b.encode(ctx, payload.State.text)
	}
	return b.Upload.put(ctx, place(b.Upload.keys, v, payload, state))
}

func (b *Batch) encode(ctx context.Context, text []byte) object {
	if b.keyframe.size >= smallestKeyframe {
		if delta, pays := b.keyframe.delta(ctx, b.Upload.keys, b.keyframeText, text); pays {
			b.keyframe.deltas++
			b.keyframe.deltasSize += delta.Size
			return delta
		}
	}
	whole := wholeObject(b.Upload.keys, encryption.KindState, text)
	b.keyframe = keyframe{id: whole.ID, size: whole.Size}
	b.keyframeText = text
	return whole
}
