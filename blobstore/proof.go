package blobstore

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/google/uuid"
)

// ErrNotCreateOnly is the cause of the error for a server that ignores or refuses the condition of a put.
var ErrNotCreateOnly = errors.New("the bucket has no create-only put")

// ProbePrefix starts the key of each object that is put only as a test.
const ProbePrefix = "probes/"

// ProveCreateOnly puts one key twice, and fails with [ErrNotCreateOnly] unless the second put is refused.
func ProveCreateOnly(ctx context.Context, store Store) error {
	key := ProbePrefix + uuid.NewString()
	if err := Ensure(ctx, store, key, []byte("first")); err != nil {
		return err
	}
	second := store.Put(ctx, key, strings.NewReader("second"))
	undeleted := store.Delete(ctx, key)
	switch {
	case second == nil:
		return ErrNotCreateOnly
	case !errors.Is(second, ErrExists):
		return second
	}
	return undeleted
}

// LookingFirst returns a store that looks for an object before it puts one. That is all there is for a bucket without a
// create-only put, and two puts at the same instant can both succeed.
func LookingFirst(store Store) Store { return lookingFirst{store} }

type lookingFirst struct{ Store }

func (l lookingFirst) Put(ctx context.Context, key string, body io.ReadSeeker) error {
	if err := CheckAbsent(ctx, l.Store, key); err != nil {
		return err
	}
	return l.Store.Put(ctx, key, body)
}

// CheckAbsent fails with [ErrExists] if there is an object.
func CheckAbsent(ctx context.Context, store Store, key string) error {
	exists, err := Exists(ctx, store, key)
	if exists {
		return ErrExists
	}
	return err
}
