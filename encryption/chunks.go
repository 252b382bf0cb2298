package encryption

import (
	"crypto/cipher"
	"encoding/binary"
	"io"
)

const chunkSize = 64 << 10

func chunkNonce(index uint64, last bool) []byte {
	nonce := make([]byte, nonceSize)
	binary.BigEndian.PutUint64(nonce[3:], index)
	if last {
		nonce[nonceSize-1] = 1
	}
	return nonce
}

// A Sealer builds one sealed object in memory. It keeps the chunks apart, so that a large object is never copied.
type Sealer struct {
	cipher  cipher.AEAD
	header  []byte
	chunks  [][]byte
	pending []byte
}

// Seal starts an object.
func (k *Keys) Seal(label Label, encoding Encoding) *Sealer {
	start := header{
		Magic: magic, Format: format, Kind: label.Kind, Codec: encoding.Codec, Generation: k.newest,
		Stack: k.stack, ID: label.ID, Base: encoding.Base, Size: encoding.Size, Salt: [saltSize]byte(random(saltSize)),
	}.bytes()
	return &Sealer{cipher: derive(k.keys[k.newest], objectPurpose, start), header: start}
}

// Add appends to the object's content.
func (s *Sealer) Add(content []byte) {
	for len(content) > 0 {
		taken := min(len(content), chunkSize-len(s.pending))
		s.pending, content = append(s.pending, content[:taken]...), content[taken:]
		if len(s.pending) == chunkSize {
			s.sealPending(false)
		}
	}
}

func (s *Sealer) sealPending(last bool) {
	s.chunks = append(s.chunks, s.cipher.Seal(nil, chunkNonce(uint64(len(s.chunks)), last), s.pending, nil))
	s.pending = s.pending[:0]
}

// Finish ends the object and returns its bytes.
func (s *Sealer) Finish() *io.SectionReader {
	size := len(s.header) + len(s.chunks)*(chunkSize+tagSize) + len(s.pending) + tagSize
	s.sealPending(true)
	return io.NewSectionReader(sealedObject{s.header, s.chunks}, 0, int64(size))
}

type sealedObject struct {
	header []byte
	chunks [][]byte
}

// ReadAt relies on the section reader to stay within the object.
func (o sealedObject) ReadAt(into []byte, offset int64) (n int, _ error) {
	if offset < int64(len(o.header)) {
		n = copy(into, o.header[offset:])
	}
	for n < len(into) {
		at := int(offset) + n - len(o.header)
		n += copy(into[n:], o.chunks[at/(chunkSize+tagSize)][at%(chunkSize+tagSize):])
	}
	return n, nil
}

// firstBuffer spares the many small records and deltas a whole chunk's memory each.
const firstBuffer = 2048

// An Opener reads a sealed object's content. It yields only bytes that it has authenticated, and io.EOF only after
// the last chunk.
type Opener struct {
	Encoding Encoding

	source io.Reader
	cipher cipher.AEAD
	index  uint64
	buffer []byte
	plain  []byte
	err    error
}

// Open starts to read an object, which must carry the given label.
func (k *Keys) Open(source io.Reader, label Label) (*Opener, error) {
	h, err := k.readHeader(source, label)
	if err != nil {
		return nil, err
	}
	key, err := k.keyFor(h.Generation)
	if err != nil {
		return nil, err
	}
	if key == nil {
		return nil, corrupt("it names a key that its stack does not have")
	}
	opener := &Opener{
		Encoding: Encoding{Codec: h.Codec, Base: h.Base, Size: h.Size},
		source:   source,
		cipher:   derive(key, objectPurpose, h.bytes()),
		buffer:   make([]byte, firstBuffer),
	}
	opener.nextChunk() // vouches for the header
	return opener, opener.Err()
}

func (o *Opener) Read(into []byte) (int, error) {
	if len(o.plain) == 0 && o.err == nil {
		o.nextChunk()
	}
	if len(o.plain) == 0 {
		return 0, o.err
	}
	n := copy(into, o.plain)
	o.plain = o.plain[n:]
	return n, nil
}

// Err returns the failure that stopped the reading, if any.
func (o *Opener) Err() error {
	if isEnd(o.err) {
		return nil
	}
	return o.err
}

func (o *Opener) nextChunk() {
	n, err := io.ReadFull(o.source, o.buffer)
	if err == nil && n == firstBuffer {
		o.buffer = append(o.buffer, make([]byte, chunkSize+tagSize-firstBuffer)...)
		n, err = io.ReadFull(o.source, o.buffer[firstBuffer:])
		n += firstBuffer
	}
	last := isEnd(err)
	if err != nil && !last {
		o.err = unreadable(err)
		return
	}
	o.plain, err = o.cipher.Open(o.buffer[:0], chunkNonce(o.index, last), o.buffer[:n], nil)
	o.index++
	switch {
	case err != nil:
		o.err = corrupt("it was changed or cut short")
	case last:
		o.err = io.EOF
	}
}
