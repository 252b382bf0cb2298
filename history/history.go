// Package history keeps every version of each stack's state: numbered, sealed and never changed.
//
// A state goes to the blobs first. One transaction then runs the caller's checks and makes it a version, so a version
// either exists whole or not at all. docs/storage-format.md gives the order of writes.
package history

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/pack"
)

// History holds the versions of one store.
type History struct {
	db    *catalog.DB
	blobs blobstore.Store
}

// New returns the history in a catalog and its blobs.
func New(db *catalog.DB, blobs blobstore.Store) *History { return &History{db: db, blobs: blobs} }

// A Document is the text of a state, with its digest.
type Document struct {
	text   []byte
	Digest pack.Digest
}

// NewDocument prepares text for a commit.
func NewDocument(text []byte) *Document { return &Document{text: text, Digest: pack.DigestOf(text)} }

// Upload is what a commit puts in the blobs.
type Upload struct {
	// State is nil for a version that shares an earlier one's [Content].
	State  *Document
	Events []byte
}

// Describe runs inside a commit's transaction. It checks the lock and whatever else must hold, makes the changes that
// go with the version, and returns the version. The commit fills in its number and objects, and any ID or time that
// is left zero.
type Describe func(tx *catalog.StackTx) (Version, error)

// Commit adds the next version to a stack, or keeps a refused one aside.
func (h *History) Commit(ctx context.Context, keys *encryption.Keys, upload Upload, describe Describe) (Version, error) {
	return h.commit(ctx, keys, upload, describe, func(change func(*catalog.StackTx) error) error {
		return h.db.WriteStack(ctx, keys.Stack(), change)
	})
}

// Create makes a stack together with its version 0.
func (h *History) Create(ctx context.Context, stack catalog.Stack, keys *encryption.Keys, state *Document, describe Describe) error {
	_, err := h.commit(ctx, keys, Upload{State: state}, describe, func(change func(*catalog.StackTx) error) error {
		return h.db.CreateStack(ctx, stack, change)
	})
	return err
}

func (h *History) commit(
	ctx context.Context, keys *encryption.Keys, upload Upload, describe Describe,
	transact func(func(*catalog.StackTx) error) error,
) (version Version, _ error) {
	var objects []object
	if upload.State != nil {
		objects = append(objects, newObject(encryption.KindState, upload.State.text))
	}
	if upload.Events != nil {
		objects = append(objects, newObject(encryption.KindEvents, upload.Events))
	}
	err := h.store(ctx, keys, objects, transact, func(tx *catalog.StackTx) (err error) {
		if version, err = describe(tx); err != nil {
			return err
		}
		for _, o := range objects {
			if o.label.Kind == encryption.KindEvents {
				version.Events = o.label.ID
				continue
			}
			version.State.Object, version.State.Size, version.State.Digest = o.label.ID, int64(len(o.content)), upload.State.Digest
		}
		version.fillDefaults(tx)
		return insert(ctx, tx, keys, version)
	})
	return version, err
}

func (v *Version) fillDefaults(tx *catalog.StackTx) {
	if v.ID == uuid.Nil {
		v.ID = uuid.New()
	}
	if v.EndedAt.IsZero() {
		v.EndedAt = tx.Now
	}
	if v.StartedAt.IsZero() {
		v.StartedAt = v.EndedAt
	}
	if v.Kind != KindCreate && !v.Refused {
		v.Number = tx.Stack.Head.Number + 1
	}
}

func insert(ctx context.Context, tx *catalog.StackTx, keys *encryption.Keys, v Version) error {
	record, err := pack.Record(keys, recordLabel(v.ID), v)
	if err != nil {
		return err
	}
	number := &v.Number
	if v.Refused {
		number = nil
	}
	err = tx.Exec(ctx, `
		INSERT INTO versions (id, stack_id, number, kind, result, author, started_at, ended_at, resources, flags,
			state_object, events_object, record)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`,
		v.ID, tx.Stack.ID, number, v.Kind, v.Result, v.Author, v.StartedAt, v.EndedAt, v.State.Resources,
		strings.Join(v.AllFlags(), " "), v.State.Object, v.Events, record)
	if err != nil || v.Refused {
		return err
	}
	return tx.SetHead(ctx, catalog.Head{Number: v.Number, ID: v.ID, At: v.EndedAt, Resources: v.State.Resources})
}

func recordLabel(version uuid.UUID) encryption.Label {
	return encryption.Label{Kind: encryption.KindVersion, ID: version}
}
