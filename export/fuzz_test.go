package export_test

import (
	"bytes"
	"crypto/sha256"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/encryption/agekey"
	"github.com/statekeep/statekeep/export/archive"
	"github.com/statekeep/statekeep/export/diy"
	"github.com/statekeep/statekeep/export/historyfile"
	"github.com/statekeep/statekeep/export/stream"
	"github.com/statekeep/statekeep/export/tree"
	"github.com/statekeep/statekeep/internal/fuzztest"
)

func fixture(f *testing.F, name string) []byte {
	f.Helper()
	content, err := os.ReadFile("testdata/format-1/" + name)
	require.NoError(f, err)
	return content
}

func FuzzArchive(f *testing.F) {
	const headerSize = 172 // as docs/storage-format.md has it
	key, err := agekey.OpenIdentity("testdata/format-1/identity.txt")
	require.NoError(f, err)
	sound := fixture(f, "store.backup")
	fuzztest.Run(f, [][]byte{sound, sound[:headerSize]}, func(t *testing.T, file []byte) {
		require.Equal(t, bytes.Equal(file, sound), archive.Check(tree.Bytes(file)) == nil)
		// The header's checksum takes no key, so a forger gets past it.
		if file = bytes.Clone(file); len(file) == headerSize {
			sum := sha256.Sum256(file[:headerSize-sha256.Size])
			copy(file[headerSize-sha256.Size:], sum[:])
			file = append(file, sound[headerSize:]...)
		}
		reader, err := archive.Open(t.Context(), tree.Bytes(file), key)
		if err != nil {
			return
		}
		_, _ = reader.Team(t.Context())
		for _, listed := range reader.Manifest.Stacks {
			_, _ = reader.Bundle(t.Context(), listed.Stack)
		}
	})
}

// readAll returns the states that a stack's history has.
func readAll(t *testing.T, stack stream.Stack) (states [][]byte) {
	t.Helper()
	h, err := stack.Open(t.Context())
	for i := 0; err == nil && i < len(h.Index); i++ {
		var entry stream.Entry
		if entry, err = h.Read(t.Context(), i); err == nil && entry.State != nil {
			states = append(states, entry.State)
		}
	}
	return states
}

func FuzzHistoryFile(f *testing.F) {
	// Without its salt and what that opens, since deriving a key is slow on purpose.
	sample := []byte(strings.NewReplacer(`"salt"`, `"none"`, `"secrets"`, `"none"`).Replace(string(fixture(f, "dev.history"))))
	statesIn := func(t *testing.T, file []byte, limit int) [][]byte {
		stack, err := historyfile.Read(bytes.NewReader(file), "", int64(limit))
		if err != nil {
			return nil
		}
		return readAll(t, stack)
	}
	fuzztest.Run(f, [][]byte{sample}, func(t *testing.T, file []byte) {
		limit := 1
		for _, state := range statesIn(t, file, 1<<20) {
			limit = max(limit, len(state)-1) // too little for the largest
		}
		for _, state := range statesIn(t, file, limit) {
			require.LessOrEqual(t, len(state), limit)
		}
	})
}

// FuzzDIYLayout takes a file from each line: its path, a space, and its content.
func FuzzDIYLayout(f *testing.F) {
	const checkpoint = `{"version":3,"checkpoint":{"stack":"dev","latest":{"resources":[{"urn":"urn:pulumi:dev::shop::t::a"}]}}}`
	layout := strings.Join([]string{
		`stacks/shop/dev.json ` + checkpoint, `stacks/shop/dev.pulumi-tags {"version":1,"tags":{"a":"b"}}`, `history/shop/dev/dev-1.checkpoint.json ` + checkpoint,
		`history/shop/dev/dev-1.history.json {"kind":"update","startTime":1,"endTime":2,"config":{"a:b":"c","a:s":{"secure":"AA=="},"a:o":{"l":[{"secure":"AA=="}]}}}`,
		`locks/organization/shop/other/1.json {"pid":1,"timestamp":"2026-01-01T00:00:00Z"}`,
	}, "\n")
	fuzztest.Run(f, fuzztest.Texts(layout, strings.ReplaceAll(layout, "shop/", "")), func(t *testing.T, lines []byte) {
		folder := t.TempDir()
		files, err := tree.Open(t.Context(), folder)
		require.NoError(t, err)
		for line := range strings.Lines(string(lines)) {
			path, content, _ := strings.Cut(line, " ")
			if path = filepath.Join(folder, ".pulumi", filepath.Clean("/"+path)); os.MkdirAll(filepath.Dir(path), 0o700) == nil {
				_ = os.WriteFile(path, []byte(content), 0o600) // not every name makes a file
			}
		}
		stacks, _ := diy.Stacks(t.Context(), files, "organization")
		for _, stack := range stacks {
			for _, state := range readAll(t, stack) {
				_, err := pulumistate.Parse(state)
				require.NoError(t, err)
			}
		}
	})
}
