package catalog

import (
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const longestSilence = 30 * time.Second

// limitSilence ends a connection whose packets go unanswered, as after a failover. Linux would try for a quarter of an
// hour.
func limitSilence(network, _ string, connection syscall.RawConn) error {
	if !strings.HasPrefix(network, "tcp") {
		return nil
	}
	return connection.Control(func(socket uintptr) {
		// A sandbox may lack the option, and the connection is of use without it.
		_ = unix.SetsockoptInt(int(socket), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(longestSilence.Milliseconds()))
	})
}
