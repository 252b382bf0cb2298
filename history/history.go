// Package history keeps every version of each stack's state: numbered, sealed and never changed.
//
// A state goes to the blobs first, as an [Upload]. The commit of a change then makes it a version, so a version either
// exists whole or not at all. docs/internals/storage-format.md gives the order of writes.
package history

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
)

// History holds the versions of one store.
type History struct {
	db     *catalog.DB
	blobs  blobstore.Store
	flush  func(context.Context) error
	recent *recent
}

// New returns the history in a catalog and its blobs. flush waits until all that is committed is durable.
func New(db *catalog.DB, blobs blobstore.Store, flush func(context.Context) error) *History {
	return &History{db: db, blobs: blobs, flush: flush, recent: newRecent()}
}

// A SealedVersion is a version's metadata, under its stack's key. Its JSON is stored format.
type SealedVersion struct {
	ID       uuid.UUID `json:"id"`
	Metadata []byte    `json:"record"`
}

// A Sealed is a version together with its metadata as that is stored.
type Sealed struct {
	Version  Version
	Metadata SealedVersion
}

// Seal prepares a finished version for [Insert].
func Seal(keys *encryption.Keys, v Version) (Sealed, error) {
	metadata, err := pack.JSON(keys, metadataLabel(v.ID), v)
	return Sealed{Version: v, Metadata: SealedVersion{ID: v.ID, Metadata: metadata}}, err
}

// Unseal reverses [Seal].
func Unseal(keys *encryption.Keys, sealed SealedVersion) (Sealed, error) {
	version, err := pack.OpenJSON[Version](keys, metadataLabel(sealed.ID), sealed.Metadata)
	return Sealed{Version: version, Metadata: sealed}, fault.Within(err, "the metadata of version %s", sealed.ID)
}

func metadataLabel(version uuid.UUID) encryption.Label {
	return encryption.Label{Kind: encryption.KindVersion, ID: version}
}

// Amend replaces the metadata and the flags of a version.
func Amend(ctx context.Context, tx *catalog.ChangeTx, sealed Sealed) error {
	return tx.Exec(ctx, `UPDATE versions SET flags = $2, record = $3 WHERE id = $1`,
		sealed.Version.ID, strings.Join(sealed.Version.AllFlags(), " "), sealed.Metadata.Metadata)
}

// Insert adds versions whose objects are live. It leaves the stack's head to the caller.
func Insert(ctx context.Context, tx *catalog.ChangeTx, stackID uuid.UUID, versions []Sealed) error {
	for _, sealed := range versions {
		v := sealed.Version
		number := &v.Number
		if v.Refused {
			number = nil
		}
		err := tx.Exec(ctx, `
			INSERT INTO versions (id, stack_id, number, kind, result, author, started_at, ended_at, resources, flags,
				state_object, events_object, record)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`,
			v.ID, stackID, number, v.Kind, v.Result, v.Author, v.StartedAt, v.EndedAt, v.State.Resources,
			strings.Join(v.AllFlags(), " "), v.State.Object, v.Events, sealed.Metadata.Metadata)
		if err != nil {
			return err
		}
	}
	return nil
}
