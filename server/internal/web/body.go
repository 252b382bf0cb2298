package web

import (
	"bytes"
	"errors"
	"io"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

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

// Times returns the limit for a body that has a state in several forms.
func (l Limit) Times(factor int64) Limit {
	l.bytes *= factor
	return l
}

// Check refuses a body, or a part of one, that is over the limit.
func (l Limit) Check(part []byte) error {
	if int64(len(part)) > l.bytes {
		return l.exceeded()
	}
	return nil
}

func (l Limit) exceeded() error {
	size := humanize.IBytes(uint64(max(0, l.bytes)))
	return fault.TooLarge.Errorf("the request is larger than the limit of %s%s", size, l.hint)
}

// Body reads a client's request, and undoes its Content-Encoding.
func (x *Exchange) Body(limit Limit) ([]byte, error) {
	sent, err := x.SentBody(limit)
	if err != nil {
		return nil, err
	}
	return x.DecodeBody(sent, limit)
}

// SentBody reads the request's bytes as they were sent. A large one first waits for memory.
func (x *Exchange) SentBody(limit Limit) ([]byte, error) {
	if x.Request.ContentLength > limit.bytes {
		return nil, limit.exceeded()
	}
	if x.body.isRead {
		return x.body.sent, nil
	}
	sent, err := x.receive(limit)
	if err == nil && x.body.isKept {
		x.body = keptBody{isKept: true, isRead: true, sent: sent, reservations: len(x.reservations)}
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, fault.Unavailable.Wrap(err, "the upload was too slow") // The clients try again only after a 5xx.
	case err != nil && fault.KindOf(err) == fault.Internal:
		return nil, fault.Unavailable.Wrap(err, "the upload was cut short")
	}
	return sent, err
}

// MayQueue reports whether the body could be so large that it holds memory, which others then wait for.
func (x *Exchange) MayQueue() bool {
	return x.Request.ContentLength < 0 || x.Request.ContentLength > smallBody
}

func (x *Exchange) receive(limit Limit) ([]byte, error) {
	if !x.MayQueue() || limit.bytes <= smallBody {
		return readAtMost(x.Request.Body, x.Request.ContentLength, limit)
	}
	size := x.Request.ContentLength
	largest := size
	peek := int64(textfile.MagicSize)
	if size < 0 { // A body of unknown length may turn out to be small, and then it must not wait.
		largest = limit.bytes
		peek = smallBody
	}
	start, err := io.ReadAll(io.LimitReader(x.Request.Body, peek))
	if err != nil || int64(len(start)) < peek {
		return start, err
	}
	from := &x.backend.Gate.compressed
	if textfile.CompressionOf(start) == textfile.Uncompressed {
		from = &x.backend.Gate.text
	}
	held, err := x.reserve(from, largest)
	if err != nil {
		return nil, err
	}
	sent, err := readAtMost(io.MultiReader(bytes.NewReader(start), x.Request.Body), size, limit)
	held.shrink(int64(len(sent)))
	return sent, err
}

// StreamedBody returns the body for a reader that holds one state at a time. The first read waits for memory.
func (x *Exchange) StreamedBody(each Limit) io.Reader {
	reserve := sync.OnceValue(func() error {
		_, err := x.reserve(&x.backend.Gate.text, each.bytes)
		return err
	})
	return readerFunc(func(into []byte) (int, error) {
		x.body.isStreamed = true
		if err := reserve(); err != nil {
			return 0, err
		}
		return x.Request.Body.Read(into)
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(into []byte) (int, error) { return f(into) }

// Form reads a small form. Anyone may send one, so it is never decompressed.
func (x *Exchange) Form() (url.Values, error) {
	sent, err := x.SentBody(Limit{bytes: 64 << 10})
	if err != nil {
		return nil, err
	}
	form, err := url.ParseQuery(string(sent))
	if err != nil {
		return nil, fault.Invalid.Errorf("the form cannot be read: %v", err)
	}
	return form, nil
}

// DecodeBody undoes the Content-Encoding of what [Exchange.SentBody] read. It changes no byte of the content.
func (x *Exchange) DecodeBody(sent []byte, limit Limit) ([]byte, error) {
	switch encoding := strings.ToLower(x.Request.Header.Get("Content-Encoding")); encoding {
	case "gzip", "x-gzip":
		return x.decompress(textfile.Gzip, sent, limit)
	case "", "identity":
		if textfile.CompressionOf(sent) == textfile.Gzip {
			return nil, fault.Invalid.Errorf(`the body is gzip: send it with "Content-Encoding: gzip"`)
		}
		return sent, nil
	default:
		return nil, fault.Invalid.Errorf("the Content-Encoding %.50q is not supported: use gzip or none", encoding)
	}
}

// File is [Exchange.Body] for a person's file as it lay on their disk: maybe compressed, maybe with a byte order mark.
func (x *Exchange) File(limit Limit) ([]byte, error) {
	file, err := x.SentBody(limit)
	if err != nil {
		return nil, err
	}
	if format := textfile.CompressionOf(file); format != textfile.Uncompressed {
		file, err = x.decompress(format, file, limit)
	} else {
		file, err = x.DecodeBody(file, limit)
	}
	if err != nil {
		return nil, err
	}
	text := textfile.Decode(file)
	if err := limit.Check(text); err != nil { // UTF-16 can grow by half.
		return nil, err
	}
	return text, nil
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
	if err := limit.Check(content); err != nil {
		return nil, err
	}
	return content, err
}
