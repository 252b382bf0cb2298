package web

import (
	"bytes"
	"io"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/internal/textfile"
)

// decompress counts large content before it keeps any. So a bomb is refused at little cost in memory, and any other
// body waits for just the memory that it needs. A size in the data itself would not do: it may be absent, or a lie.
func (x *Exchange) decompress(format textfile.Compression, compressed []byte, limit Limit) ([]byte, error) {
	var small smallContent
	size, err := decompressTo(&small, format, compressed, limit)
	if err != nil {
		return nil, err
	}
	if size <= smallBody {
		return small.kept, nil
	}
	if _, err := x.reserve(&x.backend.Gate.text, size); err != nil {
		return nil, err
	}
	content := bytes.NewBuffer(memory.Buffer(size + bytes.MinRead))
	if _, err := decompressTo(content, format, compressed, limit); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

// smallContent keeps what is written to it, unless that turns out to be more than a small body.
type smallContent struct {
	kept []byte
	size int
}

func (s *smallContent) Write(piece []byte) (int, error) {
	s.size += len(piece)
	if s.size > smallBody {
		s.kept = nil
	} else {
		s.kept = append(s.kept, piece...)
	}
	return len(piece), nil
}

func decompressTo(target io.Writer, format textfile.Compression, compressed []byte, limit Limit) (int64, error) {
	reader, err := format.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return 0, fault.Invalid.Errorf("broken %s: %v", format, err)
	}
	size, err := io.Copy(target, io.LimitReader(reader, limit.bytes+1))
	if size > limit.bytes {
		return 0, limit.exceeded()
	}
	if err != nil {
		return 0, fault.Invalid.Errorf("broken %s: %v", format, err)
	}
	return size, nil
}
