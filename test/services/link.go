package services

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
)

// A Link forwards TCP to a server, until a test cuts it.
type Link struct {
	Address string
	t       testing.TB
	target  string
	// Cut drops every connection and refuses new ones.
	Cut func()
}

// NewLink returns a working link to a loopback address.
func NewLink(t testing.TB, target string) *Link {
	t.Helper()
	link := &Link{Address: servertest.FreeAddress(t), t: t, target: target}
	link.Mend()
	return link
}

// Mend makes a link that was cut work again.
func (l *Link) Mend() {
	l.t.Helper()
	ctx, cancel := context.WithCancel(l.t.Context())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", l.Address)
	require.NoError(l.t, err)
	var open connections
	l.Cut = func() {
		_ = listener.Close()
		cancel()
		open.closeAll()
	}
	l.t.Cleanup(l.Cut)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(ctx, "tcp", l.target)
			if err != nil {
				_ = client.Close()
				continue
			}
			open.add(client, server)
			go pour(client, server)
			go pour(server, client)
		}
	}()
}

func pour(into, from net.Conn) {
	_, _ = io.Copy(into, from)
	_ = into.Close()
}

type connections struct {
	mutex sync.Mutex
	all   []net.Conn
}

func (c *connections) add(more ...net.Conn) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.all = append(c.all, more...)
}

func (c *connections) closeAll() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, connection := range c.all {
		_ = connection.Close()
	}
}
