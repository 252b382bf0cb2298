package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc/pool"
	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/patience"
)

const cleanUpTimeout = 5 * time.Second

// A Document is the text of a state, with its digest.
type Document struct {
	text   []byte
	Digest pack.Digest
}

// NewDocument prepares text for an upload.
func NewDocument(text []byte) *Document { return &Document{text: text, Digest: pack.DigestOf(text)} }

// A Payload is what a version puts in the blobs.
type Payload struct {
	// State is nil for a version that shares an earlier one's [Content].
	State  *Document
	Events []byte
}

// An Upload is objects that are in the blobs, and reserved until a commit claims them.
type Upload struct {
	history *History
	keys    *encryption.Keys
	objects []Object
	claimed bool
}

// NewUpload starts an upload. The caller defers [Upload.Discard].
func (h *History) NewUpload(keys *encryption.Keys) *Upload { return &Upload{history: h, keys: keys} }

// Reserved returns objects that went through [History.Reserve] and [History.PutSealed] as an upload to claim.
func Reserved(objects []Object) *Upload { return &Upload{objects: objects} }

// Add uploads the objects of a stack's next version, and notes in v where they are.
func (u *Upload) Add(ctx context.Context, v *Version, payload Payload) error {
	if payload.State == nil {
		return u.put(ctx, place(u.keys, v, payload, object{}))
	}
	state, err := u.history.encodeState(ctx, u.keys, payload.State.text)
	if err != nil {
		return err
	}
	isSound, err := u.putAndProve(ctx, state, place(u.keys, v, payload, state))
	if err != nil {
		return err
	}
	if !isSound {
		u.objects = slices.DeleteFunc(u.objects, func(o Object) bool { return o.ID == state.ID })
		whole := wholeObject(u.keys, encryption.KindState, payload.State.text)
		v.State.Object, v.State.Base, v.State.Stored = whole.ID, uuid.Nil, whole.Size
		return u.put(ctx, []object{whole})
	}
	u.history.recent.add(state.ID, payload.State.text)
	return nil
}

// putAndProve reads the keyframe of an unproven state while it puts the objects, and reports whether that is intact.
func (u *Upload) putAndProve(ctx context.Context, state object, objects []object) (bool, error) {
	isSound := true
	var proof errgroup.Group
	if state.unproven {
		proof.Go(func() error {
			keyframe, err := u.history.readKeyframe(ctx, u.keys, state.Base)
			isSound = keyframe != nil
			return err
		})
	}
	unput := u.put(ctx, objects)
	unproven := proof.Wait()
	return isSound, cmp.Or(unput, unproven)
}

// AddObject uploads an object that belongs to no version. Whoever later drops the reference to it calls [Release] or
// [Retire].
func (u *Upload) AddObject(ctx context.Context, kind encryption.Kind, content []byte) (uuid.UUID, error) {
	whole := wholeObject(u.keys, kind, content)
	return whole.ID, u.put(ctx, []object{whole})
}

// place returns the objects of a payload whose state has been encoded, and notes them in v.
func place(keys *encryption.Keys, v *Version, payload Payload, state object) []object {
	var objects []object
	if payload.State != nil {
		v.State.Object, v.State.Base, v.State.Stored = state.ID, state.Base, state.Size
		v.State.Size = int64(len(payload.State.text))
		v.State.Digest = payload.State.Digest
		objects = append(objects, state)
	}
	v.Events = uuid.Nil
	if payload.Events != nil {
		events := wholeObject(keys, encryption.KindEvents, payload.Events)
		v.Events = events.ID
		objects = append(objects, events)
	}
	return objects
}

func (u *Upload) put(ctx context.Context, objects []object) error {
	first := len(u.objects)
	for _, o := range objects {
		u.objects = append(u.objects, o.Object)
	}
	if err := u.history.Reserve(ctx, u.keys.Stack(), u.objects[first:]); err != nil {
		return err
	}
	// The pool hands a panic to this goroutine, where it ends the request and not the server.
	puts := pool.New().WithErrors().WithFirstError()
	for _, o := range objects {
		puts.Go(func() error { return u.history.PutSealed(ctx, u.keys.Stack(), o.ID, o.sealed) })
	}
	return puts.Wait()
}

// Claim makes the objects live. It loses to a collection that has given up their reservation or retired their
// keyframe, and to a failover that has lost the reservation.
func (u *Upload) Claim(ctx context.Context, tx *catalog.ChangeTx) error {
	claimed := make([]bool, len(u.objects))
	steps := make([]catalog.Step, len(u.objects))
	for i, o := range u.objects {
		steps[i] = catalog.Changing(&claimed[i], catalog.NewStatement(`
			UPDATE objects SET status = 'live', size = $2 WHERE id = $1 AND status = 'reserved'
			AND (base_id IS NULL
				OR EXISTS (SELECT 1 FROM objects base WHERE base.id = objects.base_id AND base.status = 'live'))`,
			o.ID, o.Size))
	}
	if err := tx.Run(ctx, steps...); err != nil {
		return err
	}
	if slices.Contains(claimed, false) {
		return ErrOvertaken
	}
	return nil
}

// ErrOvertaken says that an upload must be made again.
var ErrOvertaken = fault.Transient.Errorf("a collection overtook this upload, or a failover did; try again")

// Committed notes that the claim has been committed, which leaves [Upload.Discard] nothing to do.
func (u *Upload) Committed() { u.claimed = true }

// Discard removes the objects that no commit has claimed. A commit may have gone through with only its answer lost, and
// then its objects are live and stay.
func (u *Upload) Discard(ctx context.Context) {
	if u.claimed || len(u.objects) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(patience.With(context.WithoutCancel(ctx), nil), cleanUpTimeout)
	defer cancel()
	err := u.history.db.Write(ctx, func(tx *catalog.Tx) error {
		for _, o := range u.objects {
			// A failover may have lost the reservation.
			err := tx.Exec(ctx, `
				INSERT INTO objects (id, stack_id, status, size, created_at) VALUES ($1, $2, 'released', $3, $4)
				ON CONFLICT (id) DO UPDATE SET status = 'released' WHERE objects.status = 'reserved'`,
				o.ID, u.keys.Stack(), o.Size, tx.Now)
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("an unused upload stays until the next collection")
		return
	}
	u.history.Sweep(ctx, u.keys.Stack())
}
