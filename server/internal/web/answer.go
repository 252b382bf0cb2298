package web

import (
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/history"
)

const jsonType = "application/json"

// Reply answers 200 with a value's JSON.
func Reply[T any](x *Exchange, value T) error {
	x.Answer(http.StatusOK, rawjson.Encode(value))
	return nil
}

// Done answers 204 if err is nil, and returns err.
func (x *Exchange) Done(err error) error {
	if err == nil {
		x.WriteHeader(http.StatusNoContent)
	}
	return err
}

// Answer sends JSON text.
func (x *Exchange) Answer(status int, text []byte) { x.AnswerAs(jsonType, status, text) }

// AnswerAs sends text of any type.
func (x *Exchange) AnswerAs(contentType string, status int, text []byte) {
	body := x.start(contentType, status, int64(len(text)))
	_, _ = body.Write(text) // A client that has left needs no answer.
	_ = body.Close()
}

// Send streams a state and closes it. Its start is read before any header goes out, so that most faults get a status.
// A later fault breaks the connection, so that no client takes a part of a state for the whole.
func (x *Exchange) Send(state history.Download) error {
	const readAhead = 4 << 20
	defer state.Close()
	start := make([]byte, min(state.Size(), readAhead))
	if _, err := io.ReadFull(state, start); err != nil {
		return err
	}
	body := x.start(jsonType, http.StatusOK, state.Size())
	if _, err := body.Write(start); err != nil {
		x.abort(err)
	}
	if _, err := io.Copy(body, state); err != nil {
		x.abort(err)
	}
	_ = body.Close()
	return nil
}

// Stream answers with what write produces. As with [Exchange.Send], a fault after the first byte breaks the connection.
func (x *Exchange) Stream(contentType string, write func(io.Writer) error) error {
	body := &streamedAnswer{x: x}
	x.Header().Set("Content-Type", contentType)
	err := write(body)
	if err != nil && body.begun {
		x.abort(err)
	}
	return err
}

// abort breaks the connection, and does not return.
func (x *Exchange) abort(cause error) {
	x.NoteFailure(cause)
	panic(http.ErrAbortHandler)
}

type streamedAnswer struct {
	x     *Exchange
	begun bool
}

func (a *streamedAnswer) Write(text []byte) (int, error) {
	a.begun = true
	a.x.beginAnswer()
	return a.x.Write(text)
}

// start sends the headers of an answer, and returns where to write its body.
func (x *Exchange) start(contentType string, status int, size int64) io.WriteCloser {
	const worthCompressing = 64 << 10
	x.beginAnswer()
	x.Header().Set("Content-Type", contentType)
	if size < worthCompressing || !acceptsGzip(x.Request) {
		x.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		x.WriteHeader(status)
		return uncompressed{x.ResponseWriter}
	}
	x.Header().Set("Content-Encoding", "gzip")
	x.WriteHeader(status)
	compressed, _ := gzip.NewWriterLevel(x.ResponseWriter, gzip.BestSpeed) // This fails only on a bad level.
	return compressed
}

func acceptsGzip(r *http.Request) bool {
	for offer := range strings.SplitSeq(strings.Join(r.Header.Values("Accept-Encoding"), ","), ",") {
		if strings.EqualFold(strings.TrimSpace(offer), "gzip") {
			return true
		}
	}
	return false
}

type uncompressed struct{ io.Writer }

func (uncompressed) Close() error { return nil }
