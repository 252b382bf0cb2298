package server

import (
	"io"
	"net/http"
	"slices"
	"time"
)

// stride is how much a client must send or take within each timeout. Only the time spent waiting for the client
// counts, so a large state on a slow line gets through, and a trickle does not.
const stride = 256 << 10

// pace cuts off clients that are too slow with a request's body, or with its answer.
func pace(next http.Handler, timeout time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		connection := http.NewResponseController(w)
		writes := pacer{timeout: timeout, setDeadline: connection.SetWriteDeadline}
		answer := &pacedAnswer{ResponseWriter: w, pacer: writes}
		// This deadline is for what net/http itself writes after the handler returns.
		defer func() { _ = connection.SetWriteDeadline(time.Now().Add(timeout)) }()
		if r.Body != http.NoBody {
			// This deadline is for a body that the handler leaves for net/http to drain.
			_ = connection.SetReadDeadline(time.Now().Add(timeout))
			// The request is copied, because net/http looks at the original's body to decide whether to close.
			r = r.WithContext(r.Context())
			reads := pacer{timeout: timeout, setDeadline: connection.SetReadDeadline}
			r.Body = &pacedBody{ReadCloser: r.Body, pacer: reads}
		}
		next.ServeHTTP(answer, r)
	})
}

type pacer struct {
	timeout     time.Duration
	setDeadline func(time.Time) error
	waited      time.Duration
	transferred int
}

func (p *pacer) transfer(readOrWrite func([]byte) (int, error), bytes []byte) (int, error) {
	began := time.Now()
	_ = p.setDeadline(began.Add(p.timeout - p.waited)) // This fails only without a connection, as under httptest.
	n, err := readOrWrite(bytes)
	p.waited += time.Since(began)
	p.transferred += n
	if p.transferred >= stride {
		p.waited = 0
		p.transferred = 0
	}
	return n, err
}

type pacedBody struct {
	io.ReadCloser
	pacer
	ended error
}

func (b *pacedBody) Read(into []byte) (n int, _ error) {
	// After the end, net/http watches the connection for the client leaving, and would take a deadline for that.
	if b.ended == nil {
		n, b.ended = b.transfer(b.ReadCloser.Read, into[:min(len(into), stride)])
	}
	return n, b.ended
}

type pacedAnswer struct {
	http.ResponseWriter
	pacer
}

func (a *pacedAnswer) Write(text []byte) (written int, _ error) {
	for piece := range slices.Chunk(text, stride) {
		n, err := a.transfer(a.ResponseWriter.Write, piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// Unwrap is for http.ResponseController.
func (a *pacedAnswer) Unwrap() http.ResponseWriter { return a.ResponseWriter }
