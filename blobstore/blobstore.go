// Package blobstore defines a store of immutable objects. Its subpackages implement it, and blobtest holds them to
// this contract.
package blobstore

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"

	"github.com/statekeep/statekeep/internal/fault"
)

// Store holds immutable objects. A key is names of lower-case letters, digits, "-" and ".", joined by "/"; no name
// starts with ".". A store that cannot be reached fails with [fault.Unavailable], and with
// [fault.Transient] where that may pass by itself.
type Store interface {
	// Put stores an object whole or not at all. Once it returns nil, the object survives power loss.
	// It never replaces an object, and fails with [ErrExists] instead. That object may be from Put's own first attempt.
	Put(ctx context.Context, key string, body io.ReadSeeker) error
	// Open reads an object. It fails with [fault.Missing] if there is none.
	Open(ctx context.Context, key string) (io.ReadCloser, error)
	// List yields the objects whose keys start with prefix, in no particular order.
	List(ctx context.Context, prefix string) iter.Seq2[Object, error]
	// Delete removes an object. An absent key is not an error.
	Delete(ctx context.Context, key string) error
}

// ErrExists is the error of [Store.Put] for a key that is taken.
var ErrExists = errors.New("the object exists already")

// Object is one entry of a listing.
type Object struct {
	Key  string
	Size int64
}

// Missing is the error of [Store.Open] for an absent key.
func Missing(key string) error {
	return fault.Missing.Errorf("object %s is missing from the blobs", key)
}

// MarkerKey is the object that says which store the blobs belong to.
const MarkerKey = "store.json"

// Read returns a small object whole.
func Read(ctx context.Context, store Store, key string) ([]byte, error) {
	object, err := store.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return io.ReadAll(object)
}

// Exists reports whether there is an object.
func Exists(ctx context.Context, store Store, key string) (bool, error) {
	object, err := store.Open(ctx, key)
	switch {
	case errors.Is(err, fault.Missing):
		return false, nil
	case err != nil:
		return false, err
	}
	return true, object.Close()
}

// Ensure puts an object whose key says all about its content, so that one which is there already will do.
func Ensure(ctx context.Context, store Store, key string, content []byte) error {
	err := store.Put(ctx, key, bytes.NewReader(content))
	if errors.Is(err, ErrExists) {
		return nil
	}
	return err
}
