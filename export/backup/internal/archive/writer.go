package archive

import (
	"bufio"
	"crypto/sha256"
	"hash"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/pack"
)

// A Writer fills a file. Several stacks may be added at once. After a failed write, every method fails.
type Writer struct {
	file io.WriterAt
	keys *encryption.Keys

	mutex    sync.Mutex
	body     *bufio.Writer
	sum      hash.Hash
	size     int64
	manifest Manifest
}

// NewWriter starts a backup. keys are the store's own.
func NewWriter(file io.WriterAt, keys *encryption.Keys, manifest Manifest) *Writer {
	const buffer = 1 << 20
	sum := sha256.New()
	body := bufio.NewWriterSize(io.MultiWriter(io.NewOffsetWriter(file, headerSize), sum), buffer)
	return &Writer{file: file, keys: keys, body: body, sum: sum, size: headerSize, manifest: manifest}
}

func (w *Writer) append(content []byte) (extent, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	at := extent{w.size, int64(len(content))}
	w.size += at.Size
	_, err := w.body.Write(content)
	return at, err
}

func appendPart[T any](w *Writer, value T) (part, error) {
	p := part{ID: uuid.New()}
	sealed, err := pack.JSON(w.keys, p.label(), value)
	if err != nil {
		return part{}, err
	}
	p.At, err = w.append(sealed)
	return p, err
}

// A StackWriter adds one stack.
type StackWriter struct {
	writer  *Writer
	objects map[uuid.UUID]extent
}

// Stack starts a stack, which is in the backup only once it is finished.
func (w *Writer) Stack() StackWriter { return StackWriter{w, map[uuid.UUID]extent{}} }

// AddObject adds an object as it is stored.
func (s StackWriter) AddObject(id uuid.UUID, sealed []byte) (err error) {
	s.objects[id], err = s.writer.append(sealed)
	return err
}

// Finish adds the stack to the manifest.
func (s StackWriter) Finish(bundle stream.Bundle, versions int, head pack.Digest) error {
	stored, err := appendPart(s.writer, storedBundle{bundle, s.objects})
	if err != nil {
		return err
	}
	listed := Listed{Stack: bundle.Stack, Versions: versions, Digest: head, Bundle: stored}
	s.writer.mutex.Lock()
	defer s.writer.mutex.Unlock()
	s.writer.manifest.Stacks = append(s.writer.manifest.Stacks, listed)
	return nil
}

// AddAudit adds a page of the audit log, once all stacks are finished.
func (w *Writer) AddAudit(page []audit.Entry) error {
	stored, err := appendPart(w, page)
	if err != nil {
		return err
	}
	w.manifest.Audit = append(w.manifest.Audit, stored)
	return nil
}

// Finish ends the backup, and returns its size. ring must have every root key that anything in it is sealed under.
func (w *Writer) Finish(team stream.Team, omitted []string, ring encryption.Detached) (size int64, err error) {
	w.manifest.Team, err = appendPart(w, team)
	if err != nil {
		return 0, err
	}
	w.manifest.Omitted = omitted
	slices.SortStableFunc(w.manifest.Stacks, func(a, b Listed) int {
		return strings.Compare(a.Stack.Name.String(), b.Stack.Name.String())
	})
	h := header{Magic: [len(magic)]byte([]byte(magic)), Format: format, RingSum: sha256.Sum256(ring.Text())}
	h.Ring, err = w.append(ring.Text())
	if err != nil {
		return 0, err
	}
	h.Manifest, err = appendPart(w, w.manifest)
	if err != nil {
		return 0, err
	}
	if err := w.body.Flush(); err != nil {
		return 0, err
	}
	h.Size = w.size
	h.BodySum = [sha256.Size]byte(w.sum.Sum(nil))
	_, err = w.file.WriteAt(h.bytes(), 0)
	return w.size, err
}
