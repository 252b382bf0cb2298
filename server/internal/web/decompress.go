package web

import (
	"bytes"
	"io"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/internal/textfile"
)

// decompress counts the content before it keeps any. So a bomb is refused at no cost in memory, and any other body
// waits for just the memory that it needs. A size in the data itself would not do: it may be absent, or a lie.
func (x *Exchange) decompress(format textfile.Compression, compressed []byte, limit Limit) ([]byte, error) {
	size, err := decompressTo(io.Discard, format, compressed, limit)
	if err != nil {
		return nil, err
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
