package bench_test

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
)

var profiles = flag.String("profiles", "", "the `folder` for BenchmarkProfile's CPU profiles")

// BenchmarkProfile runs the server in this process, and saves where its CPU goes. Samples of other work lack
// net/http.(*conn).serve.
func BenchmarkProfile(b *testing.B) {
	if *profiles == "" {
		b.Skip("runs only with -profiles")
	}
	eachStorage(b, func(b *testing.B, newStore storage) {
		server := servertest.New(b, newStore(b), func(s *servertest.Server) { s.Config.Log = zerolog.New(io.Discard) })
		profile(b, "batches", func(b *testing.B) {
			update := beginOnNew(server.Client, "batches")
			for range 10_000 {
				require.NoError(b, update.save(batch))
			}
		})
		profile(b, "CLI", func(b *testing.B) { cycle(b, backend{url: server.URL}, 300, fastPace) })
	})
}

func profile(b *testing.B, name string, run func(*testing.B)) {
	b.Helper()
	b.Run(name, func(b *testing.B) {
		file, err := os.Create(filepath.Join(*profiles, strings.ReplaceAll(b.Name(), "/", "-")+".pprof"))
		require.NoError(b, err)
		defer func() { require.NoError(b, file.Close()) }()
		require.NoError(b, pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
		run(b)
	})
}
