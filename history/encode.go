package history

import (
	"context"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/delta"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
)

// smallestKeyframe is a disk block. A delta against anything smaller saves nothing, and costs a second read.
const smallestKeyframe = 4096

// keyframe is the one that a stack's head is, or builds on.
type keyframe struct {
	id   uuid.UUID
	size int64
	// The deltas against it so far.
	deltas, deltasSize int64
}

// worth reports whether to store one more delta of this size. Each is larger than the one before, as the state drifts
// from the keyframe. Once a delta costs more than the versions since the keyframe have on average, a new keyframe is
// cheaper.
func (k keyframe) worth(size int64) bool {
	return size < k.size/2 && size*(k.deltas+1) < k.size+k.deltasSize
}

// encodeState returns a delta against the head's keyframe where that pays, and otherwise a new keyframe.
func (h *History) encodeState(ctx context.Context, keys *encryption.Keys, text []byte) (object, error) {
	fields := func(k *keyframe) []any { return []any{&k.id, &k.size, &k.deltas, &k.deltasSize} }
	base, _, err := catalog.One(ctx, h.db, fields, `
		SELECT keyframe.id, keyframe.size, COUNT(delta.id), CAST(COALESCE(SUM(delta.size), 0) AS BIGINT)
		FROM stacks
		JOIN versions ON versions.id = stacks.head_id
		JOIN objects head ON head.id = versions.state_object
		JOIN objects keyframe ON keyframe.id = COALESCE(head.base_id, head.id)
		LEFT JOIN objects delta ON delta.base_id = keyframe.id
		WHERE stacks.id = $1 GROUP BY keyframe.id, keyframe.size`, keys.Stack())
	if err != nil {
		return object{}, err
	}
	if base.size < smallestKeyframe {
		return wholeObject(keys, encryption.KindState, text), nil
	}
	baseText, isRecent := h.recent.get(base.id)
	if !isRecent {
		baseText, err = h.readKeyframe(ctx, keys, base.id)
		if err != nil {
			return object{}, err
		}
	}
	if baseText != nil {
		if delta, pays := base.delta(ctx, keys, baseText, text); pays {
			delta.unproven = isRecent
			return delta, nil
		}
	}
	return wholeObject(keys, encryption.KindState, text), nil
}

// readKeyframe returns nil for a keyframe that is damaged, and so must not be built on.
func (h *History) readKeyframe(ctx context.Context, keys *encryption.Keys, id uuid.UUID) ([]byte, error) {
	text, err := h.ReadObject(ctx, keys, encryption.KindState, id)
	if fault.IsDamage(err) {
		zerolog.Ctx(ctx).Error().Err(err).
			Msg("the current keyframe is damaged, so this version is stored whole; run `statekeep verify`")
		return nil, nil
	}
	if err == nil {
		h.recent.add(id, text)
	}
	return text, err
}

// delta returns text as a delta against the keyframe, whose own text is base, and whether that is worth storing.
func (k keyframe) delta(ctx context.Context, keys *encryption.Keys, base, text []byte) (_ object, pays bool) {
	changes := delta.Make(base, text)
	if changes == nil {
		return object{}, false
	}
	if !delta.Rebuilds(base, changes, text) {
		zerolog.Ctx(ctx).Error().Msg(
			"a delta did not rebuild its state, so this version is stored whole; this is a bug")
		return object{}, false
	}
	id := uuid.New()
	sealed := pack.Delta(keys, encryption.Label{Kind: encryption.KindState, ID: id}, k.id, changes)
	encoded := object{Object: Object{id, k.id, encryption.KindState, sealed.Size()}, sealed: sealed}
	return encoded, k.worth(sealed.Size())
}
