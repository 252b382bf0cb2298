package storetest

import (
	"context"
	"io"
	"iter"
	"strings"
	"sync/atomic"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/history"
)

// A Hook runs before a call, whose method and key or statement it gets. It may block, or fail the call.
// The methods are those of the blobs, and "SQL". "Did Put" and "Did Delete" follow a call, and lose its answer.
type Hook func(method, subject string) error

// Failing returns a hook that fails the calls of a method on the keys with a prefix.
func Failing(method, prefix string, err error) Hook {
	return func(called, key string) error {
		if called == method && strings.HasPrefix(key, prefix) {
			return err
		}
		return nil
	}
}

// Faults lets a test step in at a store's calls to its blobs and its catalog.
type Faults struct{ hook atomic.Pointer[Hook] }

// SetAll installs a hook for every call, or with nil removes it.
func (f *Faults) SetAll(hook Hook) { f.hook.Store(&hook) }

// Set is SetAll for the calls that put, open or delete a state or events.
func (f *Faults) Set(hook Hook) {
	f.SetAll(func(method, subject string) error {
		if hook == nil || method == "List" || strings.HasPrefix(method, "Did") ||
			!strings.HasPrefix(subject, history.ObjectPrefix) {
			return nil
		}
		return hook(method, subject)
	})
}

// Wrap is for store.Options.
func (f *Faults) Wrap(blobs blobstore.Store) blobstore.Store { return hooked{blobs, f} }

// Intercept is for catalog.Options.
func (f *Faults) Intercept(statement string) error { return f.at("SQL", statement) }

func (f *Faults) at(method, subject string) error {
	if hook := f.hook.Load(); hook != nil && *hook != nil {
		return (*hook)(method, subject)
	}
	return nil
}

type hooked struct {
	blobs  blobstore.Store
	faults *Faults
}

func (h hooked) around(method, key string, call func() error) error {
	if err := h.faults.at(method, key); err != nil {
		return err
	}
	if err := call(); err != nil {
		return err
	}
	return h.faults.at("Did "+method, key)
}

func (h hooked) Put(ctx context.Context, key string, body io.ReadSeeker) error {
	return h.around("Put", key, func() error { return h.blobs.Put(ctx, key, body) })
}

func (h hooked) Delete(ctx context.Context, key string) error {
	return h.around("Delete", key, func() error { return h.blobs.Delete(ctx, key) })
}

func (h hooked) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	if err := h.faults.at("Open", key); err != nil {
		return nil, err
	}
	return h.blobs.Open(ctx, key)
}

func (h hooked) List(ctx context.Context, prefix string) iter.Seq2[blobstore.Object, error] {
	if err := h.faults.at("List", prefix); err != nil {
		return func(yield func(blobstore.Object, error) bool) { yield(blobstore.Object{}, err) }
	}
	return h.blobs.List(ctx, prefix)
}
