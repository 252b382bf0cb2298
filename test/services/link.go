package services

import (
	"bytes"
	"context"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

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

	delay    atomic.Int64
	isSilent atomic.Bool
}

// SetDelay adds that much to each round trip.
func (l *Link) SetDelay(delay time.Duration) { l.delay.Store(int64(delay)) }

// Silence makes the link swallow all that is sent, as a host does that has lost its power.
func (l *Link) Silence() { l.isSilent.Store(true) }

// NewLink returns a working link to a loopback address.
func NewLink(t testing.TB, target string) *Link {
	t.Helper()
	link := &Link{Address: servertest.FreeAddress(t), t: t, target: target}
	link.Mend()
	return link
}

// LinkTo returns a working link to the host of a URL, and the URL that leads through the link.
func LinkTo(t testing.TB, target string) (link *Link, linked string) {
	t.Helper()
	parsed, err := url.Parse(target)
	require.NoError(t, err)
	link = NewLink(t, parsed.Host)
	parsed.Host = link.Address
	return link, parsed.String()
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
			if l.isSilent.Load() {
				// The target must not see the client: a Postgres that is stopping waits a minute for it to speak.
				open.add(client)
				continue
			}
			server, err := new(net.Dialer).DialContext(ctx, "tcp", l.target)
			if err != nil {
				_ = client.Close()
				continue
			}
			open.add(client, server)
			go l.pour(client, server)
			go l.pour(server, client)
		}
	}()
}

// A packet is on its way through a link.
type packet struct {
	bytes []byte
	due   time.Time
}

func (l *Link) pour(into, from net.Conn) {
	const mostInFlight = 1024
	inFlight := make(chan packet, mostInFlight)
	defer close(inFlight)
	go l.deliver(into, inFlight)
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		inFlight <- packet{bytes.Clone(buffer[:n]), time.Now().Add(time.Duration(l.delay.Load()) / 2)}
	}
}

func (l *Link) deliver(into net.Conn, inFlight <-chan packet) {
	for p := range inFlight {
		time.Sleep(time.Until(p.due)) //nolint:forbidigo // The delay is what is simulated.
		if !l.isSilent.Load() {
			_, _ = into.Write(p.bytes) // The other direction sees a broken connection too, and ends this one.
		}
	}
	if !l.isSilent.Load() {
		_ = into.Close()
	}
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
