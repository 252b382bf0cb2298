// Package stall ends connections on which nothing moves. A transfer that makes progress may take any time.
package stall

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-cleanhttp"
)

// usual ends a call to a cloud whose server has gone silent. The SDKs would wait for ever.
const usual = time.Minute

// NewTransport returns a transport for [ForOneHost].
func NewTransport() *http.Transport {
	transport := cleanhttp.DefaultPooledTransport()
	ForOneHost(transport)
	return transport
}

// ForOneHost sets a transport up for a cloud's service: it gives up after a silent minute, and keeps many connections.
func ForOneHost(transport *http.Transport) {
	Limit(transport, usual)
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
}

// Limit makes the transport give up a connection that has neither sent nor received for that long.
func Limit(transport *http.Transport, patience time.Duration) {
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		opened, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watched{opened, patience}, nil
	}
}

type watched struct {
	net.Conn
	patience time.Duration
}

// extend moves both deadlines, because net/http waits for the answer during the whole of an upload.
func (w watched) extend() {
	_ = w.SetDeadline(time.Now().Add(w.patience)) // A closed connection fails in the transfer too.
}

func (w watched) Read(into []byte) (int, error) {
	w.extend()
	return w.Conn.Read(into)
}

func (w watched) Write(text []byte) (int, error) {
	w.extend()
	return w.Conn.Write(text)
}
