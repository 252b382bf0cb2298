// Package bucket keeps objects in Amazon S3 or a server like it, in Google Cloud Storage, or in Azure Blob Storage.
// All three are reached through gocloud.dev, which reads their URLs for Pulumi too.
package bucket

import (
	"context"
	"crypto/md5" //nolint:gosec // the protocols' check against a damaged upload
	"errors"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"gocloud.dev/blob"

	"github.com/statekeep/statekeep/blobstore"
)

const (
	// An SDK tries briefly, and leaves long waits to the caller's patience.
	attempts     = 3
	longestPause = 500 * time.Millisecond

	pageSize = 1000

	smallestPart  = 8 << 20
	mostParts     = 10000
	partsInFlight = 2
)

// Store is a [blobstore.Store] in a bucket.
type Store struct {
	address       Address
	objects       *blob.Bucket
	cloud         cloud
	unconditional bool
}

// A cloud does what gocloud.dev leaves to each SDK. Its keys are whole, with the prefix.
type cloud interface {
	// read opens a version of an object. The empty version is the current one.
	read(ctx context.Context, key, version string) (io.ReadCloser, error)
	// earlierVersions returns the versions of an object before its current one, oldest first.
	earlierVersions(ctx context.Context, key string) ([]Version, error)
	// expiries returns the lifecycle rules that take current objects away.
	expiries(ctx context.Context) ([]expiry, error)
	// beforeWrite is for [blob.WriterOptions].
	beforeWrite(as func(any) bool, partSize int64) error
	// refusalIn returns what the server has said in err, or nil if no answer came. The library's own error codes
	// would not do: they take a missing bucket, an unknown host and even a 403 for a missing object.
	refusalIn(err error) *refusal
}

// Open implements [blobstore.Store].
func (s *Store) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	return s.OpenVersion(ctx, key, "")
}

// Put implements [blobstore.Store].
func (s *Store) Put(ctx context.Context, key string, body io.ReadSeeker) error {
	// With the digest, an upload whose body breaks off is abandoned, and not stored short.
	sum, size, err := digestOf(body)
	if err != nil {
		return err
	}
	if size >= smallestPart {
		// The proof at start does not cover an upload in parts, for which some servers ignore the condition.
		if err := blobstore.CheckAbsent(ctx, s, key); err != nil {
			return err
		}
	}
	partSize := max(smallestPart, size/mostParts+1)
	options := &blob.WriterOptions{
		ContentType:    "application/octet-stream",
		ContentMD5:     sum,
		IfNotExist:     !s.unconditional,
		BufferSize:     int(min(size+1, partSize)), // A small object needs none of the megabytes that SDKs set aside.
		MaxConcurrency: partsInFlight,
		BeforeWrite:    func(as func(any) bool) error { return s.cloud.beforeWrite(as, partSize) },
	}
	err = s.paced(ctx, func() error {
		if _, err := body.Seek(0, io.SeekStart); err != nil {
			return err
		}
		return s.objects.Upload(ctx, s.address.prefix+key, body, options)
	})
	return s.explainPut(ctx, key, err)
}

func digestOf(body io.Reader) (sum []byte, size int64, err error) {
	digest := md5.New() //nolint:gosec // see the import
	size, err = io.Copy(digest, body)
	return digest.Sum(nil), size, err
}

// paced repeats a write once where the server takes only one a second for each key, as Google's and R2 do. The proof
// at start writes one key three times.
func (s *Store) paced(ctx context.Context, write func() error) error {
	err := write()
	if !hasStatus(s.cloud, err, http.StatusTooManyRequests) {
		return err
	}
	select {
	case <-time.After(time.Second):
		return write()
	case <-ctx.Done():
		return err
	}
}

func (s *Store) explainPut(ctx context.Context, key string, err error) error {
	switch meaning := s.meaningOf(err); {
	case meaning == keyTaken:
		return blobstore.ErrExists
	case meaning == perhapsKeyTaken:
		listed, listingErr := s.isListed(ctx, key)
		if listingErr != nil {
			return listingErr
		}
		if listed {
			return blobstore.ErrExists
		}
	case hasStatus(s.cloud, err, http.StatusNotImplemented) && !s.unconditional:
		return errors.Join(s.unavailable(err), blobstore.ErrNotCreateOnly)
	}
	return s.unavailable(err)
}

// Unconditional returns the store for a server that has no create-only put. Its puts replace objects, so it needs
// [blobstore.LookingFirst].
func (s *Store) Unconditional() *Store {
	unconditional := *s
	unconditional.unconditional = true
	return &unconditional
}

// Delete implements [blobstore.Store].
func (s *Store) Delete(ctx context.Context, key string) error {
	remove := func() error { return s.objects.Delete(ctx, s.address.prefix+key) }
	_, err := s.ifPresent(ctx, key, func() error { return s.paced(ctx, remove) })
	return err
}

// ifPresent makes a request about an object, and reports whether there is one.
func (s *Store) ifPresent(ctx context.Context, key string, request func() error) (bool, error) {
	err := request()
	if s.meaningOf(err) == perhapsNoSuchKey {
		listed, listingErr := s.isListed(ctx, key)
		if listingErr != nil || !listed {
			return false, listingErr
		}
		err = request() // The object may have come in between.
	}
	if s.meaningOf(err) == noSuchKey {
		return false, nil
	}
	return err == nil, s.unavailable(err)
}

func (s *Store) isListed(ctx context.Context, key string) (bool, error) {
	for entry, err := range s.Entries(ctx, key) {
		if err != nil || entry.Key == key {
			return err == nil, err
		}
	}
	return false, nil
}

// List implements [blobstore.Store].
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[blobstore.Object, error] {
	return func(yield func(blobstore.Object, error) bool) {
		for entry, err := range s.Entries(ctx, prefix) {
			if !yield(entry.Object, err) {
				return
			}
		}
	}
}

// An Entry is an object with what only a bucket knows of it.
type Entry struct {
	blobstore.Object
	Modified time.Time
	// Leased is set for an object in Azure that someone holds a lease on.
	Leased bool
}

// Entries is [Store.List] with more of each object.
func (s *Store) Entries(ctx context.Context, prefix string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		// The library's iterator would take a connection that ends with io.EOF for the end of the listing.
		options := &blob.ListOptions{Prefix: s.address.prefix + prefix}
		for token := blob.FirstPageToken; len(token) > 0; {
			page, next, err := s.objects.ListPage(ctx, token, pageSize, options)
			if err != nil {
				yield(Entry{}, s.unavailable(err))
				return
			}
			for _, object := range slices.DeleteFunc(page, isFolder) {
				if !yield(s.entryOf(object), nil) {
					return
				}
			}
			token = next
		}
	}
}

func (s *Store) entryOf(object *blob.ListObject) Entry {
	return Entry{
		Object:   blobstore.Object{Key: strings.TrimPrefix(object.Key, s.address.prefix), Size: object.Size},
		Modified: object.ModTime,
		Leased:   isLeased(object),
	}
}

// isFolder recognises the objects that web consoles and Azure's hierarchical namespace make to stand for folders.
func isFolder(object *blob.ListObject) bool {
	return strings.HasSuffix(object.Key, "/") || isAzureDirectory(object)
}
