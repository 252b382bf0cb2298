// Package database keeps blobs in the catalog's database, in parts small enough to stream.
package database

import (
	"bytes"
	"context"
	"io"
	"iter"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/memory"
)

const (
	partSize = 1 << 20
	pageSize = 500
	// The drivers copy a part about this often on its way. Left to the runtime, those copies raise the peak of memory
	// for a state of 300 MB from 3.4 to 4.7 times its size.
	driverCopies = 3
)

// Store is a [blobstore.Store] in a catalog.
type Store struct{ db *catalog.DB }

// New uses the given catalog.
func New(db *catalog.DB) *Store { return &Store{db: db} }

// Put implements [blobstore.Store].
func (s *Store) Put(ctx context.Context, key string, body io.ReadSeeker) error {
	size, err := body.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *catalog.Tx) error {
		isNew, err := tx.Changed(ctx,
			`INSERT INTO blobs (name, size) VALUES ($1, $2) ON CONFLICT DO NOTHING`, []byte(key), size)
		if err != nil {
			return err
		}
		if !isNew {
			return blobstore.ErrExists
		}
		return insertParts(ctx, tx, key, body, size)
	})
}

func insertParts(ctx context.Context, tx *catalog.Tx, key string, body io.Reader, size int64) error {
	buffer := make([]byte, min(size, partSize))
	left := size
	var garbage memory.Garbage
	for part := 0; left > 0; part++ {
		content := buffer[:min(left, partSize)]
		if _, err := io.ReadFull(body, content); err != nil {
			return err
		}
		_, err := tx.Changed(ctx, // Exec could wait until the buffer has the next part.
			`INSERT INTO blob_parts (name, part, content) VALUES ($1, $2, $3)`, []byte(key), part, content)
		if err != nil {
			return err
		}
		garbage.Add(driverCopies * len(content))
		left -= partSize
	}
	return nil
}

// Open implements [blobstore.Store].
func (s *Store) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	size, found, err := catalog.Value[int64](ctx, s.db, `SELECT size FROM blobs WHERE name = $1`, []byte(key))
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, blobstore.Missing(key)
	}
	fetch := func(part int) ([]byte, error) { return s.readPart(ctx, key, part) }
	return io.NopCloser(&reader{left: size, fetch: fetch}), nil
}

func (s *Store) readPart(ctx context.Context, key string, part int) ([]byte, error) {
	content, found, err := catalog.Value[[]byte](ctx, s.db,
		`SELECT content FROM blob_parts WHERE name = $1 AND part = $2`, []byte(key), part)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, blobstore.Missing(key)
	}
	return content, nil
}

// reader holds no connection between parts, so a slow client cannot starve the pool.
type reader struct {
	fetch   func(part int) ([]byte, error)
	next    int
	left    int64 // bytes not fetched yet
	current bytes.Reader
	garbage memory.Garbage
}

func (r *reader) Read(into []byte) (int, error) {
	for r.current.Len() == 0 && r.left > 0 {
		content, err := r.fetch(r.next)
		if err != nil {
			return 0, err
		}
		r.garbage.Add(driverCopies * len(content))
		r.current.Reset(content)
		r.next++
		r.left -= int64(len(content))
	}
	return r.current.Read(into)
}

// List implements [blobstore.Store].
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[blobstore.Object, error] {
	type row struct {
		name []byte
		size int64
	}
	fields := func(r *row) []any { return []any{&r.name, &r.size} }
	return func(yield func(blobstore.Object, error) bool) {
		for from := prefix; ; {
			page, err := catalog.All(ctx, s.db, fields,
				`SELECT name, size FROM blobs WHERE name >= $1 AND name < $2 ORDER BY name LIMIT $3`,
				append([]byte{}, from...), []byte(prefix+"\xff"), pageSize)
			if err != nil {
				yield(blobstore.Object{}, err)
				return
			}
			for _, r := range page {
				object := blobstore.Object{Key: string(r.name), Size: r.size}
				if !yield(object, nil) {
					return
				}
				from = object.Key + "\x00"
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

// Delete implements [blobstore.Store].
func (s *Store) Delete(ctx context.Context, key string) error {
	return s.db.Write(ctx, func(tx *catalog.Tx) error {
		return tx.Exec(ctx, `DELETE FROM blobs WHERE name = $1`, []byte(key))
	})
}
