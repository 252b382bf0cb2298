package bench_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

const (
	pulumiPath    = "/api/stacks/" + stack
	terraformPath = "/tf/organization/network/prod"
)

// BenchmarkExport times repeated exports of 10 MB, beside a file server that has the same answer ready, gzip and all.
func BenchmarkExport(b *testing.B) {
	eachStorage(b, func(b *testing.B, newStore storage) {
		_, server := serve(b, newStore(b))
		server.Post("/api/stacks/organization/shop", `{"stackName":"dev"}`).Is(http.StatusOK)
		for _, changed := range []int{0, 5} { // so that the newest is a delta, as most are
			secrets := `"secrets_providers":{"type":"service","state":{"url":"` + server.URL +
				`","owner":"organization","project":"shop","stack":"dev"}},"resources"`
			server.Post(pulumiPath+"/import", strings.Replace(formats["pulumi"].state(largeResources, changed),
				`"resources"`, secrets, 1)).Is(http.StatusOK)
		}
		file, exported := filepath.Join(b.TempDir(), "state"), server.Get(pulumiPath+"/export").Is(http.StatusOK).Body
		require.NoError(b, os.WriteFile(file, []byte(servertest.Gzip(exported)), 0o600))
		static := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			http.ServeFile(w, r, file)
		}))
		b.Cleanup(static.Close)
		export := func(from servertest.Client) work {
			return typical(3, timed(func() { require.Len(b, from.Get(pulumiPath+"/export").Body, len(exported)) }))
		}
		compare(b, "export", export(server), export(servertest.NewClient(b, static.URL)), quickPairs())
		fetch := func(from servertest.Client) work {
			return typical(3, timed(func() {
				require.Equal(b, "gzip", from.With("Accept-Encoding", "gzip").Get(pulumiPath+"/export").
					Is(http.StatusOK).Header.Get("Content-Encoding"))
			}))
		}
		compare(b, "without the client's gunzip", fetch(server), fetch(servertest.NewClient(b, static.URL)),
			quickPairs())
	})
}

// writeAndRead returns what writes one more version of a state, with a resource changed, and reads it back.
func writeAndRead(b *testing.B, server servertest.Client, path, state string) work {
	b.Helper()
	terraform, serial := server.WithPassword(servertest.Token), 0
	return func() float64 {
		serial++
		next := strings.Replace(strings.Replace(state, `"serial":1`, fmt.Sprint(`"serial":`, serial), 1), "arn:x",
			fmt.Sprint("arn:", serial), 1)
		return timed(func() {
			terraform.Post(path, next).Is(http.StatusOK)
			require.Len(b, terraform.Get(path).Body, len(next))
		})()
	}
}

// BenchmarkTerraform times a write and a read of 10 MB, beside zstd with a put and a get on the same blobs.
func BenchmarkTerraform(b *testing.B) {
	eachStorage(b, func(b *testing.B, newStore storage) {
		location, state := newStore(b), formats["terraform"].state(largeResources, 0)
		_, server := serve(b, location)
		blobs, text := storetest.Open(b, location, store.Options{}).Blobs, []byte(state)
		encoder, _ := zstd.NewWriter(nil)
		decoder, _ := zstd.NewReader(nil)
		compare(b, "write and read", writeAndRead(b, server, terraformPath, state), timed(func() {
			key := "bare/" + uuid.NewString()
			require.NoError(b, blobs.Put(b.Context(), key, bytes.NewReader(encoder.EncodeAll(text, nil))))
			stored, err := blobstore.Read(b.Context(), blobs, key)
			require.NoError(b, err)
			again, err := decoder.DecodeAll(stored, make([]byte, 0, len(text)))
			require.NoError(b, err)
			require.Len(b, again, len(text))
		}), quickPairs())
	})
}

// deployAndRead returns what creates so many resources through a new stack's journal, and exports the state.
func deployAndRead(b *testing.B, server servertest.Client, resources int) work {
	b.Helper()
	batches, stacks := gzippedCreations(resources), 0
	return timed(func() {
		stacks++
		update := beginOnNew(server, fmt.Sprint("dev", stacks))
		require.NoError(b, update.save(batches...))
		require.NoError(b, update.complete())
		size, err := server.Drain(fmt.Sprint(pulumiPath, stacks, "/export"))
		require.NoError(b, err)
		require.Greater(b, size, int64(resources*len(properties(0))))
	})
}

// BenchmarkGrowth gives the time and the memory for 100 MB, beside those for 10 MB. In step would be 10.
func BenchmarkGrowth(b *testing.B) {
	eachStorage(b, func(b *testing.B, newStore storage) {
		for tool, use := range map[string]func(*testing.B, servertest.Client, int) work{
			"pulumi": deployAndRead,
			"terraform": func(b *testing.B, server servertest.Client, resources int) work {
				return writeAndRead(b, server, terraformPath, formats["terraform"].state(resources, 0))
			},
		} {
			b.Run(tool, func(b *testing.B) {
				largeServer, large := serve(b, newStore(b))
				smallServer, small := serve(b, newStore(b))
				idle := smallServer.PeakMemory()
				compare(b, "write and read", use(b, large, 10*largeResources), use(b, small, largeResources), *rounds)
				report(b, "peak memory above idle: %.2f",
					float64(largeServer.PeakMemory()-idle)/float64(smallServer.PeakMemory()-idle))
			})
		}
	})
}
