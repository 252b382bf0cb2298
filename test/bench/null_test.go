package bench_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/test/oracle"
)

// nullBackend acknowledges at once and keeps journals in memory, so its time is the limit that the CLI itself sets.
// It has one stack, and folds only when told to, outside the timing.
type nullBackend struct {
	url     string
	mutex   sync.Mutex
	state   []byte
	batches [][]byte
}

func newNullBackend(b *testing.B) *nullBackend {
	b.Helper()
	null := &nullBackend{state: []byte(`{"version":3,"deployment":{}}`)}
	server := httptest.NewServer(null)
	b.Cleanup(server.Close)
	null.url = server.URL
	return null
}

func (n *nullBackend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const stack = `{"orgName":"organization","projectName":"shop","stackName":"dev"}`
	n.mutex.Lock()
	defer n.mutex.Unlock()
	answer := "{}"
	switch path.Base(r.URL.Path) {
	case "capabilities":
		answer = `{"capabilities":[{"capability":"batch-encrypt"},{"capability":"begin-update","version":1}]}`
	case "user", "default":
		answer = `{"githubLogin":"organization"}`
	case "dev":
		answer = stack
	case "export":
		answer = string(n.state)
	case "encrypt":
		answer = `{"ciphertext":"AAAA"}`
	case "begin-update", "renew_lease":
		answer = fmt.Sprintf(`{"updateID":"u","token":"t","journalVersion":2,"stack":%s,"deployment":%s}`, stack, n.state)
	case "journalentries":
		if err := n.keep(r.Body); err != nil {
			w.WriteHeader(http.StatusBadRequest)
		}
	}
	_, _ = io.Copy(io.Discard, r.Body)
	_, _ = io.WriteString(w, answer)
}

func (n *nullBackend) keep(body io.Reader) error {
	reader, err := gzip.NewReader(body)
	if err != nil {
		return err
	}
	batch, err := io.ReadAll(reader)
	n.batches = append(n.batches, batch)
	return err
}

func (n *nullBackend) fold(b *testing.B) {
	b.Helper()
	n.mutex.Lock()
	defer n.mutex.Unlock()
	state, err := oracle.Replay(n.state, n.batches)
	require.NoError(b, err)
	n.state, err = json.Marshal(state)
	require.NoError(b, err)
	n.batches = nil
}
