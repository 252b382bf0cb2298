// Package tree reads and writes files that are not a store's own: in a folder, in a bucket, or in the table of a
// Pulumi DIY backend.
package tree

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/textfile"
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
	Modified time.Time
	// Revision is set for one that a bucket with versioning keeps.
	Revision string
}

// Open returns the tree at a path, or at a file://, s3:// or postgres:// URL.
func Open(ctx context.Context, address string) (Tree, error) {
	switch scheme, _, isURL := strings.Cut(address, "://"); {
	case !isURL:
		return openFolder(address)
	case scheme == "file":
		address, _, _ = strings.Cut(address, "?") // Pulumi's options for writing
		return openFolder(store.FilePath(address))
	case scheme == "s3":
		return OpenBucket(ctx, address)
	case scheme == "postgres" || scheme == "postgresql":
		return openTable(ctx, address)
	default:
		return nil, fault.Invalid.Errorf("%.20s:// is not supported: copy its files to a folder, and name that", scheme)
	}
}

// maxText bounds what a small compressed file can turn into.
const maxText = 2 << 30

// ReadText returns a file's text, however it is compressed and encoded. It fails with [fault.Invalid] if the file
// itself is at fault, and otherwise with an error that may pass.
func ReadText(ctx context.Context, tree Tree, file File) ([]byte, error) {
	opened, err := tree.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	source := &watched{Reader: opened}
	var text []byte
	reader, err := textfile.NewReader(source)
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(reader, maxText+1))
	}
	switch {
	case source.failure != nil:
		return nil, source.failure
	case err != nil:
		return nil, fault.Invalid.Errorf("its compression is broken: %v", err)
	case len(text) > maxText:
		return nil, fault.Invalid.Errorf("it is larger than the limit of %s", humanize.IBytes(maxText))
	}
	return text, nil
}

type watched struct {
	io.Reader
	failure error
}

func (w *watched) Read(into []byte) (int, error) {
	n, err := w.Reader.Read(into)
	if err != nil && err != io.EOF {
		w.failure = err
	}
	return n, err
}

// Bytes returns content for [Tree.Create].
func Bytes(content []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}

// Parse reads a file's text with parse, and names the file in any error.
func Parse[T any](ctx context.Context, tree Tree, file File, parse func([]byte) (T, error)) (value T, _ error) {
	text, err := ReadText(ctx, tree, file)
	if err == nil {
		value, err = parse(text)
	}
	if err != nil {
		return value, fmt.Errorf("%s: %w", strings.TrimSuffix(file.Key+"@"+file.Revision, "@"), err)
	}
	return value, nil
}
