package archive_test

import (
	"bytes"
	"crypto/sha256"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption/agekey"
	"github.com/statekeep/statekeep/export/backup/internal/archive"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/internal/fuzztest"
)

const fixture = "../../../testdata/format-1/"

func FuzzArchive(f *testing.F) {
	const headerSize = 172 // as docs/internals/storage-format.md has it
	key, err := agekey.OpenIdentity(fixture + "identity.txt")
	require.NoError(f, err)
	sound, err := os.ReadFile(fixture + "store.backup")
	require.NoError(f, err)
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
