package encryption

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/fault"
)

const headerSize = 83

func seal(t *testing.T, keys *Keys, label Label, content []byte) []byte {
	t.Helper()
	sealer := keys.Seal(label, Encoding{Codec: 1, Size: int64(len(content))})
	for piece := range slices.Chunk(content, 50_001) {
		sealer.Add(piece)
	}
	sealed, err := io.ReadAll(sealer.Finish())
	require.NoError(t, err)
	return sealed
}

func open(keys *Keys, label Label, sealed io.Reader) ([]byte, error) {
	opener, err := keys.Open(sealed, label)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(opener)
}

func TestObjectsRoundTripAroundChunkBoundaries(t *testing.T) {
	keys, label := NewKeys(uuid.New()), Label{KindState, uuid.New()}
	for _, size := range []int{0, 1, firstBuffer - tagSize - 1, firstBuffer - tagSize, firstBuffer, chunkSize - 1,
		chunkSize, chunkSize + 1, 3 * chunkSize} {
		content := random(size)
		opened, err := open(keys, label, iotest.HalfReader(bytes.NewReader(seal(t, keys, label, content))))
		require.NoError(t, err)
		require.True(t, bytes.Equal(content, opened), "size %d", size)
	}
}

func TestAnyDamageIsCorruption(t *testing.T) {
	keys, label := NewKeys(uuid.New()), Label{KindState, uuid.New()}
	const stride = chunkSize + tagSize
	sealed := seal(t, keys, label, random(2*chunkSize+10))
	first, second, last := sealed[headerSize:][:stride], sealed[headerSize+stride:][:stride],
		sealed[headerSize+2*stride:]

	damaged := map[string][]byte{
		"chunks swapped": slices.Concat(sealed[:headerSize], second, first, last),
		"chunk dropped":  slices.Concat(sealed[:headerSize], first, last),
		"bytes appended": slices.Concat(sealed, []byte{0}),
	}
	for _, length := range []int{0, 10, headerSize, headerSize + stride, headerSize + 2*stride, len(sealed) - 1} {
		damaged[fmt.Sprint("cut to ", length)] = sealed[:length]
	}
	for at := 0; at < len(sealed); at++ {
		if at <= headerSize || at%10_000 == 0 || at == len(sealed)-1 {
			flipped := slices.Clone(sealed)
			flipped[at] ^= 1
			damaged[fmt.Sprint("flipped at ", at)] = flipped
		}
	}
	for name, object := range damaged {
		_, err := open(keys, label, bytes.NewReader(object))
		require.ErrorIs(t, err, fault.Corrupt, name)
	}
}

func TestAnObjectOpensOnlyInItsOwnPlace(t *testing.T) {
	keys, label := NewKeys(uuid.New()), Label{KindState, uuid.New()}
	sealed := seal(t, keys, label, []byte("state"))
	for name, place := range map[string]struct {
		keys  *Keys
		label Label
	}{
		"another ID":    {keys, Label{KindState, uuid.New()}},
		"another kind":  {keys, Label{KindEvents, label.ID}},
		"another stack": {NewKeys(uuid.New()), label},
		"another key":   {NewKeys(keys.stack), label},
	} {
		_, err := open(place.keys, place.label, bytes.NewReader(sealed))
		require.ErrorIs(t, err, fault.Corrupt, name)
	}
}

func TestAFailingSourceIsNotCorruption(t *testing.T) {
	keys, label := NewKeys(uuid.New()), Label{KindState, uuid.New()}
	sealed := seal(t, keys, label, random(2*chunkSize))
	for _, failure := range []error{errors.New("I/O error"),
		fault.Unavailable.Wrap(io.ErrUnexpectedEOF, "connection lost")} {
		for _, length := range []int{10, headerSize + 10, chunkSize + 1000} {
			_, err := open(keys, label, io.MultiReader(bytes.NewReader(sealed[:length]), iotest.ErrReader(failure)))
			require.Equal(t, fault.Unavailable, fault.KindOf(err))
		}
	}
}

// documentedOpen follows docs/internals/storage-format.md with none of the package's code.
func documentedOpen(t *testing.T, parent []byte, info string, nonce, body []byte) string {
	t.Helper()
	key, err := hkdf.Key(sha256.New, parent, nil, info, 32)
	require.NoError(t, err)
	plain, err := must(cipher.NewGCM(must(aes.NewCipher(key)))).Open(nil, nonce, body, nil)
	require.NoError(t, err)
	return string(plain)
}

func TestLayoutsAreAsDocumented(t *testing.T) {
	keys, label := NewKeys(uuid.New()), Label{KindJournalBatch, uuid.New()}

	object := seal(t, keys, label, []byte("hello"))
	fields := slices.Concat([]byte("SKOB\x01\x05\x01\x00\x00\x00\x01"), keys.stack[:], label.ID[:], make([]byte, 16),
		binary.BigEndian.AppendUint64(nil, 5))
	require.Equal(t, fields, object[:67])
	lastChunk := append(make([]byte, 11), 1)
	require.Equal(t, "hello", documentedOpen(t, keys.keys[1], "statekeep object\x00"+string(object[:83]), lastChunk,
		object[83:]))

	secret := keys.EncryptSecret([]byte("hush"))
	require.Equal(t, []byte{1, 0, 0, 0, 1}, secret[:5])
	info := "statekeep secret " + keys.stack.String() + "\x00" + string(secret[:21])
	require.Equal(t, "hush", documentedOpen(t, keys.keys[1], info, make([]byte, 12), secret[21:]))
}

func TestSecretsOpenAfterANewGenerationButNotForAnotherStack(t *testing.T) {
	keys := NewKeys(uuid.New())
	old := keys.EncryptSecret([]byte("\xff\x00"))
	require.NotEqual(t, old, keys.EncryptSecret([]byte("\xff\x00")))
	keys.add(2, random(keySize))

	plain, ok := keys.DecryptSecret(old)
	require.True(t, ok)
	require.Equal(t, []byte("\xff\x00"), plain)

	_, ok = (&Keys{stack: uuid.New(), generations: keys.generations}).DecryptSecret(old)
	require.False(t, ok)
	for length := range len(old) {
		_, ok = keys.DecryptSecret(old[:length])
		require.False(t, ok)
	}
}
