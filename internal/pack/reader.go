package pack

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"

	"github.com/google/uuid"
	"github.com/klauspost/compress/zstd"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/memory"
)

// A Digest is the SHA-256 of some content, in hex.
type Digest string

// DigestOf returns the digest of content.
func DigestOf(content []byte) Digest {
	sum := sha256.Sum256(content)
	return Digest(hex.EncodeToString(sum[:]))
}

// A Reader yields an object's content. It holds back the final bytes until the whole object has checked out, so
// whoever has received Size bytes has the right ones.
type Reader struct {
	source  io.Closer
	opener  *encryption.Opener
	decoder *zstd.Decoder
	left    int64
	hash    hash.Hash
	want    Digest
	err     error
}

// Size returns the length of the content.
func (r *Reader) Size() int64 { return r.opener.Encoding.Size }

// Base returns the object that the content is a delta against, or the nil ID.
func (r *Reader) Base() uuid.UUID { return r.opener.Encoding.Base }

// Expect makes the reader fail unless the content has the given digest. Call it before reading.
func (r *Reader) Expect(digest Digest) {
	r.hash = sha256.New()
	r.want = digest
}

func (r *Reader) Read(into []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err := io.ReadFull(r.decoder, into[:min(int64(len(into)), r.left)])
	r.left -= int64(n)
	if r.hash != nil {
		r.hash.Write(into[:n])
	}
	if err != nil {
		return 0, r.fail(err)
	}
	if r.left > 0 {
		return n, nil
	}
	if err := r.checkEnd(); err != nil {
		return 0, r.fail(err)
	}
	r.err = io.EOF
	return n, io.EOF
}

// fail ends the reading. The opener's own error goes first, since it tells a lost connection from damage.
func (r *Reader) fail(cause error) error {
	r.err = r.opener.Err()
	if r.err == nil {
		r.err = fault.Corrupt.Errorf("the stored object is corrupt: %v", cause)
	}
	return r.err
}

func (r *Reader) checkEnd() error {
	if n, err := r.decoder.Read(make([]byte, 1)); n > 0 || !isEnd(err) {
		return errors.New("it does not end where its header says")
	}
	if r.hash != nil && Digest(hex.EncodeToString(r.hash.Sum(nil))) != r.want {
		return errors.New("its digest is not the one that was committed")
	}
	return nil
}

// isEnd is not errors.Is, because a lost connection can have io.EOF as its cause.
func isEnd(err error) bool { return err == io.EOF } //nolint:errorlint // see above

// ReadAll returns the whole content and closes the reader.
func (r *Reader) ReadAll() ([]byte, error) {
	defer r.Close()
	content := memory.Buffer(r.left)[:r.left]
	if _, err := r.Read(content); !isEnd(err) {
		return nil, err
	}
	return content, nil
}

// Close releases the object.
func (r *Reader) Close() error {
	if r.decoder == nil {
		return nil
	}
	_ = r.decoder.Reset(nil) // This only makes the decoder let go of its source.
	decoders.Put(r.decoder)
	r.decoder = nil
	r.err = io.ErrClosedPipe
	return r.source.Close()
}
