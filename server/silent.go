package server

import (
	"net"
	"net/http"
	"sync"
	"time"
)

// silentConnections are those that have been accepted, and have not sent their first request yet. net/http drops such a
// request once it is shutting down, and a client does not send every request again.
type silentConnections struct {
	mutex       sync.Mutex
	connections map[net.Conn]bool
}

func (s *silentConnections) note(connection net.Conn, state http.ConnState) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if state != http.StateNew {
		delete(s.connections, connection)
		return
	}
	if s.connections == nil {
		s.connections = map[net.Conn]bool{}
	}
	s.connections[connection] = true
}

// await gives them a moment to speak. A browser opens connections that never do.
func (s *silentConnections) await() {
	const longest, pollEvery = 250 * time.Millisecond, 5 * time.Millisecond
	timeout := time.After(longest)
	for ticks := time.Tick(pollEvery); s.any(); {
		select {
		case <-ticks:
		case <-timeout:
			return
		}
	}
}

func (s *silentConnections) any() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.connections) > 0
}
