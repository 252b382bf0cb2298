package bucket

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/statekeep/statekeep/blobstore"
)

// A Version is what an object was at some time, in a bucket that keeps that.
type Version struct {
	ID       string
	Modified time.Time
}

// ErrNoVersions is the error of [Store.EarlierVersions] on a server that keeps none.
var ErrNoVersions = errors.New("the bucket's server cannot list the versions of an object")

// EarlierVersions returns the versions of an object before its current one, oldest first.
func (s *Store) EarlierVersions(ctx context.Context, key string) ([]Version, error) {
	versions, err := s.cloud.earlierVersions(ctx, s.address.prefix+key)
	if hasStatus(s.cloud, err, http.StatusNotImplemented) {
		return nil, ErrNoVersions
	}
	return versions, s.unavailable(err)
}

// OpenVersion is [Store.Open] for one version. The empty version is the current one.
func (s *Store) OpenVersion(ctx context.Context, key, version string) (io.ReadCloser, error) {
	var body io.ReadCloser
	present, err := s.ifPresent(ctx, key, func() (err error) {
		body, err = s.cloud.read(ctx, s.address.prefix+key, version)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case !present:
		return nil, blobstore.Missing(key)
	}
	return download{body, s}, nil
}

// download keeps a lost connection from looking like an object that was cut short.
type download struct {
	io.ReadCloser
	store *Store
}

func (d download) Read(into []byte) (int, error) {
	n, err := d.ReadCloser.Read(into)
	if err == io.EOF {
		return n, err
	}
	return n, d.store.unavailable(err)
}

// readUnderCustomerKey reads without a key, and if that is refused, with the one in a variable. A bucket can hold
// objects with and without a key, and refuses one for the latter.
func readUnderCustomerKey(
	c cloud, variable string, read func(customerKey []byte) (io.ReadCloser, error),
) (io.ReadCloser, error) {
	body, err := read(nil)
	if !hasStatus(c, err, http.StatusBadRequest) {
		return body, err
	}
	key, unreadable := base64.StdEncoding.DecodeString(setting(variable))
	if unreadable != nil || len(key) == 0 {
		refused := c.refusalIn(err)
		refused.remedy = "if the object is under a key of your own, put that in " + variable + ", in base64"
		return nil, refused
	}
	return read(key)
}
