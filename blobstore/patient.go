package blobstore

import (
	"context"
	"io"

	"github.com/statekeep/statekeep/internal/patience"
)

// Patient returns a store whose puts and opens wait out an outage, for as long as their context has patience.
func Patient(store Store) Store { return patient{store} }

type patient struct{ Store }

func (p patient) Put(ctx context.Context, key string, body io.ReadSeeker) error {
	return patience.Do(ctx, func() error {
		if _, err := body.Seek(0, io.SeekStart); err != nil {
			return err
		}
		return p.Store.Put(ctx, key, body)
	})
}

func (p patient) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	var object io.ReadCloser
	err := patience.Do(ctx, func() (err error) {
		object, err = p.Store.Open(ctx, key)
		return err
	})
	return object, err
}
