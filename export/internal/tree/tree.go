// Package tree reads and writes files that are not a store's own: in a folder, in a bucket, or in the table of a
// Pulumi DIY backend.
package tree

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/statekeep/statekeep/blobstore/bucket"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
)

// A Tree holds files by keys, whose parts are joined by "/".
type Tree interface {
	// List returns the files whose keys start with prefix, in the order of their keys.
	List(ctx context.Context, prefix string) ([]File, error)
	Open(ctx context.Context, file File) (io.ReadCloser, error)
	// Create writes a file whole or not at all. It fails with [fs.ErrExist] if the key is taken.
	Create(ctx context.Context, key string, content *io.SectionReader) error
	Delete(ctx context.Context, key string) error
	// String says where the tree is, without credentials.
	String() string
	io.Closer
}

// A File is one entry of a listing.
type File struct {
	Key      string
	Size     int64
	Modified time.Time
	// Revision is set for a version that a bucket with versioning keeps.
	Revision string
	// Leased is set for a file that someone has locked in Azure.
	Leased bool
}

func (f File) String() string {
	if f.Revision == "" {
		return f.Key
	}
	return f.Key + "@" + f.Revision
}

// IsRefusal reports whether a tree has refused one file or listing, so that trying again would not help.
func IsRefusal(err error) bool {
	_, onDisk := errors.AsType[*fs.PathError](err)
	_, inBucket := errors.AsType[refusal](err)
	return onDisk || inBucket
}

// Open returns the tree at a path, in a bucket, or at a file:// or postgres:// URL.
func Open(ctx context.Context, address string) (Tree, error) {
	scheme, _, isURL := strings.Cut(address, "://")
	switch {
	case !isURL:
		return openFolder(address)
	case scheme == "file":
		address, _, _ = strings.Cut(address, "?") // The query has only Pulumi's options for writing.
		return openFolder(store.FilePath(address))
	case bucket.IsURL(address):
		return openForeignBucket(ctx, address)
	case scheme == "postgres" || scheme == "postgresql":
		return openTable(ctx, address)
	default:
		return nil, fault.Invalid.Errorf("%.20s:// is not supported: copy its files to a folder, and name that", scheme)
	}
}

// Bytes returns content for [Tree.Create].
func Bytes(content []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}
