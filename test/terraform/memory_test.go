package terraform_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/tools"
)

// largeState is random text, which hardly compresses: the worst case for memory.
func largeState(size int) string {
	var text strings.Builder
	text.Grow(size + 1<<20)
	text.WriteString(`{"version":4,"serial":1,"lineage":"l","outputs":{},"resources":[` +
		`{"mode":"managed","type":"t","name":"n","provider":"provider.t"}`)
	noise, source := make([]byte, 3000), rand.NewChaCha8([32]byte{})
	for text.Len() < size {
		_, _ = source.Read(noise)
		fmt.Fprintf(&text, `,{"mode":"managed","type":"t","name":"n%d","provider":"provider.t",`+
			`"instances":[{"attributes":{"data":"%s"}}]}`, text.Len(), base64.StdEncoding.EncodeToString(noise))
	}
	text.WriteString("]}")
	return text.String()
}

func TestA300MBStateNeedsAtMostFourTimesItsSizeInMemory(t *testing.T) {
	longtest.Only(t)
	if runtime.GOOS != "linux" {
		t.Skip("peak memory is read from /proc")
	}
	const size = 300_000_000
	binary := tools.RequireStatekeep(t)
	first := largeState(size)

	services.OnEveryStore(t, func(t *testing.T, location store.Location) {
		server := binarytest.NewServer(t, binary, location)
		tf := servertest.NewClient(t, server.URL).WithPassword(servertest.Token)
		// More than once, since garbage from one write can still be there during the next.
		for serial := 1; serial <= 3; serial++ {
			state := strings.Replace(first, `"serial":1`, fmt.Sprint(`"serial":`, serial), 1)
			// A new address makes the guard read the state before.
			state = strings.Replace(state, `"mode":`, fmt.Sprintf(`"name":"n%d","mode":`, serial), 1)
			tf.Post(address, state).Is(http.StatusOK)
			require.True(t, state == tf.Get(address).Is(http.StatusOK).Body)
			tf.Get(address + "/outputs").Is(http.StatusOK)
		}
		peak := server.PeakMemory()
		t.Logf("peak memory: %.2f times the state", float64(peak)/size)
		require.LessOrEqual(t, peak, int64(4*size))
	})
}
