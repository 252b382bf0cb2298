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
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/pack"
)

// History holds the versions of one store.
type History struct {
	db     *catalog.DB
	blobs  blobstore.Store
	ledger *ledger.Ledger
}

// New returns the history in a catalog and its blobs.
func New(db *catalog.DB, blobs blobstore.Store, ledger *ledger.Ledger) *History {
	return &History{db: db, blobs: blobs, ledger: ledger}
}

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
func (h *History) Commit(ctx context.Context, keys *encryption.Keys, upload Upload, describe Describe) error {
	return h.commit(ctx, keys, upload, describe, func(change ledger.Change) error { return h.ledger.Write(ctx, keys.Stack(), change) })
}

// Create makes a stack together with its version 0.
func (h *History) Create(ctx context.Context, stack catalog.Stack, keys *encryption.Keys, state *Document, describe Describe) error {
	return h.commit(ctx, keys, Upload{State: state}, describe, func(change ledger.Change) error { return h.ledger.Create(ctx, stack, change) })
}

func (h *History) commit(ctx context.Context, keys *encryption.Keys, upload Upload, describe Describe, transact func(ledger.Change) error) error {
	var state, events object
	var objects []object
	if upload.State != nil {
		var err error
		if state, err = h.encodeState(ctx, keys, upload.State.text); err != nil {
			return err
		}
		objects = append(objects, state)
	}
	if upload.Events != nil {
		events = wholeObject(keys, encryption.KindEvents, upload.Events)
		objects = append(objects, events)
	}
	return h.withUploaded(ctx, keys.Stack(), objects, func() error {
		return transact(func(tx *catalog.StackTx, record *ledger.Record) error {
			version, err := describe(tx)
			if err != nil {
				return err
			}
			if version.Events = events.ID; upload.State != nil {
				version.State.locate(state.ID, state.Base, state.Size, upload.State)
			}
			version.fillDefaults(tx)
			recorded, err := sealRecord(keys, version)
			if err != nil {
				return err
			}
			if err := Install(ctx, tx, []Recorded{recorded}, described(objects), record); err != nil || version.Refused {
				return err
			}
			return tx.Update(ctx, func(stack *catalog.Stack) { stack.Head = version.Head() })
		})
	})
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

func (c *Content) locate(object, base uuid.UUID, stored int64, state *Document) {
	c.Object, c.Base, c.Stored, c.Size, c.Digest = object, base, stored, int64(len(state.text)), state.Digest
}

func sealRecord(keys *encryption.Keys, v Version) (Recorded, error) {
	sealed, err := pack.Record(keys, recordLabel(v.ID), v)
	return Recorded{v, ledger.SealedVersion{ID: v.ID, Record: sealed}}, err
}

func insert(ctx context.Context, tx *catalog.StackTx, v Version, sealed []byte) error {
	number := &v.Number
	if v.Refused {
		number = nil
	}
	return tx.Exec(ctx, `
		INSERT INTO versions (id, stack_id, number, kind, result, author, started_at, ended_at, resources, flags,
			state_object, events_object, record)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`,
		v.ID, tx.Stack.ID, number, v.Kind, v.Result, v.Author, v.StartedAt, v.EndedAt, v.State.Resources,
		strings.Join(v.AllFlags(), " "), v.State.Object, v.Events, sealed)
}

func recordLabel(version uuid.UUID) encryption.Label {
	return encryption.Label{Kind: encryption.KindVersion, ID: version}
}
