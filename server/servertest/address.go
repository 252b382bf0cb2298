package servertest

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// FreeAddress returns a loopback address that no other test gets until this one ends.
func FreeAddress(t testing.TB) string {
	t.Helper()
	address, claim, err := ClaimAddress(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, claim.Close()) })
	return address
}

// ClaimAddress returns a loopback address that stays free for TCP until claim is closed, even while its server is down.
//
// A listener would not do, because other programs must bind the address, and bind it again after a kill. So the claim
// is the UDP port of the same number, which tests in other processes see too.
func ClaimAddress(ctx context.Context) (address string, claim io.Closer, err error) {
	var config net.ListenConfig
	for range 1000 {
		// The port is below those that the system hands out. It is even, because Vault also takes the next one.
		address = "127.0.0.1:" + strconv.Itoa(12000+2*rand.IntN(10000))
		claim, err = config.ListenPacket(ctx, "udp", address)
		if err != nil {
			continue
		}
		probe, err := config.Listen(ctx, "tcp", address)
		if err == nil {
			return address, claim, probe.Close()
		}
		if err := claim.Close(); err != nil {
			return "", nil, err
		}
	}
	return "", nil, errors.New("there is no free port")
}
