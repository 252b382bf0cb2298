package soak_test

import (
	"bytes"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/tools"
)

// endless yields spaces, and counts them.
type endless struct{ sent atomic.Int64 }

func (e *endless) Read(into []byte) (int, error) {
	e.sent.Add(int64(len(into)))
	return copy(into, bytes.Repeat([]byte(" "), len(into))), nil
}

// Each bomb would expand to 8 GiB, so a server that stays within its cap has stopped early.
func TestWhatPassesALimitIsRefusedInLittleMemory(t *testing.T) {
	if t.Parallel(); runtime.GOOS != "linux" {
		t.Skip("peak memory is read from Linux's /proc")
	}
	const limit, memoryCap = 8 << 20, 200 << 20
	server := binarytest.NewServer(t, tools.RequireStatekeep(t), storetest.SQLite(t), "STATEKEEP_MAX_STATE_SIZE=8MiB")
	pulumi := servertest.NewClient(t, server.URL)
	pulumi.Post("/api/stacks/organization/soak", `{"stackName":"dev"}`).Is(http.StatusOK)
	const dev, ours, network = "/api/stacks/organization/soak/dev", client.Root + "/stacks/organization/soak/dev",
		"/tf/organization/soak/network"
	begun := servertest.Decode[struct{ UpdateID, Token string }](pulumi.Post(dev+"/begin-update",
		`{"updateKind":"update","journalVersion":2}`))
	running, lease, terraform := dev+"/update/"+begun.UpdateID,
		pulumi.With("Authorization", "update-token "+begun.Token), pulumi.WithPassword(servertest.Token)

	spaces := strings.Repeat(" ", 16<<20)
	compressor, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	gzipBomb, zstdBomb := strings.Repeat(servertest.Gzip(spaces), 512),
		strings.Repeat(string(compressor.EncodeAll([]byte(spaces), nil)), 512)
	deep := `{"a":` + strings.Repeat("[", 500_000) + strings.Repeat("]", 500_000) + "}"
	for _, route := range []struct {
		client       servertest.Client
		method, path string
	}{
		{terraform, http.MethodPost, network}, {terraform, "LOCK", network},
		{lease, http.MethodPatch, running + "/journalentries"}, {lease, http.MethodPatch, running + "/checkpoint"},
		{lease, http.MethodPost, running + "/events/batch"},
		{pulumi, http.MethodPost, dev + "/import"}, {pulumi, http.MethodPost, dev + "/batch-encrypt"},
		{pulumi, http.MethodPost, dev + "/begin-update"},
		{pulumi, http.MethodPatch, dev + "/tags"}, {pulumi, http.MethodPost, "/api/stacks/organization/soak"},
		{pulumi, http.MethodPost, ours + "/state"},
		{pulumi, http.MethodPost, client.Root + "/tokens"},
	} {
		patient := route.client.With("Expect", "100-continue")
		patient.With("Content-Encoding", "gzip").Do(route.method, route.path, gzipBomb).
			Fails(http.StatusRequestEntityTooLarge, "limit")
		patient.With("Content-Encoding", "gzip").Do(route.method, route.path, gzipBomb[:500_000]).
			Fails(http.StatusRequestEntityTooLarge, "limit")
		patient.Do(route.method, route.path, spaces[:limit+1]).Fails(http.StatusRequestEntityTooLarge, "limit")
		patient.Do(route.method, route.path, deep).Fails(http.StatusBadRequest, "nests deeper")

		stream := &endless{}
		// or the server has hung up
		if response := route.client.Stream(route.method, route.path, stream); response.Err == nil {
			response.Is(http.StatusRequestEntityTooLarge)
		}
		require.Less(t, stream.sent.Load(), int64(4*limit), route.path)
	}
	for _, path := range []string{ours + "/state", client.Root + "/stacks/organization/soak/new/history"} {
		pulumi.Post(path, zstdBomb).Is(http.StatusRequestEntityTooLarge)
	}
	pulumi.With("X-Long", strings.Repeat("a", 100<<10)).Get("/api/user").Is(http.StatusRequestHeaderFieldsTooLarge)
	pulumi.Browser().With("Expect", "100-continue").Submit("/sign-in", "token", spaces[:100<<10]).
		Is(http.StatusRequestEntityTooLarge)

	require.Less(t, server.PeakMemory(), int64(memoryCap))
	lease.Post(running+"/complete", `{"status":"failed"}`).Is(http.StatusNoContent)
}
