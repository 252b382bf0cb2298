package web

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/internal/textfile"
)

// A Limit bounds a request's body, counted after decompression.
type Limit struct {
	bytes int64
	hint  string
}

// SmallLimit is for bodies that hold no state, config or secrets.
var SmallLimit = Limit{bytes: 1 << 20}

// StateLimit is for all other bodies.
func (b *Backend) StateLimit() Limit {
	return Limit{b.MaxStateSize, "; the server's --max-state-size sets it"}
}

func (l Limit) exceeded() error {
	return fault.TooLarge.Errorf("the request is larger than the limit of %s%s", humanize.IBytes(uint64(max(0, l.bytes))), l.hint)
}

// Body reads the request's text, and decompresses it.
func (x *Exchange) Body(limit Limit) ([]byte, error) {
	sent, err := x.SentBody(limit)
	if err != nil {
		return nil, err
	}
	return x.DecodeBody(sent, limit)
}

// SentBody reads the request's bytes as they were sent.
func (x *Exchange) SentBody(limit Limit) ([]byte, error) {
	if x.Request.ContentLength > limit.bytes {
		return nil, limit.exceeded()
	}
	sent, err := readAtMost(x.Request.Body, x.Request.ContentLength, limit)
	if err != nil && !errors.Is(err, fault.TooLarge) {
		return nil, fault.Invalid.Wrap(err, "the upload was cut short")
	}
	return sent, err
}

// DecodeBody turns what [Exchange.SentBody] read into text.
func (x *Exchange) DecodeBody(sent []byte, limit Limit) (text []byte, err error) {
	switch encoding := strings.ToLower(x.Request.Header.Get("Content-Encoding")); encoding {
	case "gzip", "x-gzip":
		text, err = gunzip(sent, limit)
	case "", "identity":
		if text = sent; bytes.HasPrefix(sent, textfile.GzipMagic) {
			err = fault.Invalid.Errorf(`the body is gzip: send it with "Content-Encoding: gzip"`)
		}
	default:
		err = fault.Invalid.Errorf("the Content-Encoding %.50q is not supported: use gzip or none", encoding)
	}
	return textfile.Decode(text), err
}

// File is [Exchange.Body] for a file that someone sends as it lay on their disk, which may be compressed.
func (x *Exchange) File(limit Limit) (text []byte, _ error) {
	sent, err := x.SentBody(limit)
	switch {
	case err != nil:
		return nil, err
	case bytes.HasPrefix(sent, textfile.GzipMagic):
		text, err = gunzip(sent, limit)
	case bytes.HasPrefix(sent, textfile.ZstdMagic):
		text, err = unzstd(sent, limit)
	default:
		return x.DecodeBody(sent, limit)
	}
	return textfile.Decode(text), err
}

// Read decodes the request's JSON.
func Read[T any](x *Exchange, limit Limit) (T, error) {
	text, err := x.Body(limit)
	if err != nil {
		var none T
		return none, err
	}
	return rawjson.Parse[T](text)
}

func gunzip(compressed []byte, limit Limit) (text []byte, _ error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err == nil {
		// A stream ends with its size. One that claims too much is cut or a bomb; counting tells which, at no memory.
		if size := int64(binary.LittleEndian.Uint32(compressed[len(compressed)-4:])); size <= limit.bytes {
			const bestRatio = 1032
			text, err = readAtMost(reader, min(size, bestRatio*int64(len(compressed))), limit)
		} else if _, err = io.CopyN(io.Discard, reader, limit.bytes+1); err == nil {
			err = limit.exceeded()
		}
	}
	if err != nil && !errors.Is(err, fault.TooLarge) {
		return nil, fault.Invalid.Errorf("broken gzip: %v", err)
	}
	return text, err
}

func unzstd(compressed []byte, limit Limit) (text []byte, _ error) {
	reader, err := textfile.NewZstdReader(bytes.NewReader(compressed))
	if err == nil {
		defer reader.Close()
		text, err = readAtMost(reader, -1, limit)
	}
	if err != nil && !errors.Is(err, fault.TooLarge) {
		return nil, fault.Invalid.Errorf("broken zstd: %v", err)
	}
	return text, err
}

// readAtMost allocates once when it is told the size, since a state can be most of the server's memory.
func readAtMost(source io.Reader, size int64, limit Limit) (content []byte, err error) {
	source = io.LimitReader(source, limit.bytes+1)
	if size < 0 {
		content, err = io.ReadAll(source)
	} else {
		buffer := bytes.NewBuffer(memory.Buffer(size + bytes.MinRead))
		_, err = buffer.ReadFrom(source)
		content = buffer.Bytes()
	}
	if int64(len(content)) > limit.bytes {
		return nil, limit.exceeded()
	}
	return content, err
}
