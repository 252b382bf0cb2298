package pack_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
)

var (
	keys  = encryption.NewKeys(uuid.New())
	label = encryption.Label{Kind: encryption.KindState, ID: uuid.New()}
)

func TestContentOfNoneOneAndSeveralFramesRoundTrips(t *testing.T) {
	for _, size := range []int{0, 1, 8 << 20, 17 << 20} {
		content := bytes.Repeat([]byte{'x'}, size)
		packed := pack.Column(keys, label, content)
		require.Less(t, len(packed), 200+size/100)
		opened, err := pack.OpenColumn(keys, label, packed)
		require.NoError(t, err)
		require.True(t, bytes.Equal(content, opened), "size %d", size)
	}
}

func TestAWrongDigestWithholdsTheLastBytes(t *testing.T) {
	content := bytes.Repeat([]byte("state"), 100_000)
	reader, err := pack.Open(keys, label, io.NopCloser(pack.Object(keys, label, content)))
	require.NoError(t, err)
	defer reader.Close()
	reader.Expect(pack.DigestOf([]byte("another state")))

	received, err := io.Copy(io.Discard, reader)
	require.ErrorIs(t, err, fault.Corrupt)
	require.Less(t, received, reader.Size())
}

func TestAnUnknownCodecIsNamed(t *testing.T) {
	object := keys.Seal(label, encryption.Encoding{Codec: 99}).Finish()
	_, err := pack.Open(keys, label, io.NopCloser(object))
	require.ErrorContains(t, err, "codec 99")
}
