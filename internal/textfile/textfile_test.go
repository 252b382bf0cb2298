package textfile_test

import (
	"bytes"
	"io"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/textfile"
)

func gzipOf(t *testing.T, content []byte) []byte {
	t.Helper()
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write(content)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return compressed.Bytes()
}

func TestOnlyAMarkChangesHowAFileIsRead(t *testing.T) {
	for name, c := range map[string]struct{ file, text string }{
		"empty":                 {"", ""},
		"one byte":              {"a", "a"},
		"UTF-8":                 {"aé𝄞", "aé𝄞"},
		"invalid UTF-8":         {"a\xe9\xff", "a\xe9\xff"},
		"UTF-16 without a mark": {"a\x00b\x00", "a\x00b\x00"},
		"UTF-8 with a mark":     {"\xef\xbb\xbfaé𝄞", "aé𝄞"},
		"UTF-16LE":              {"\xff\xfea\x00\xe9\x00\x34\xd8\x1e\xdd", "aé𝄞"},
		"UTF-16BE":              {"\xfe\xff\x00a\x00\xe9\xd8\x34\xdd\x1e", "aé𝄞"},
	} {
		t.Run(name, func(t *testing.T) {
			file := []byte(c.file)
			require.Equal(t, c.text, string(textfile.Decode(file)))

			for _, saved := range [][]byte{file, gzipOf(t, file), zstd.EncodeTo(nil, file)} {
				reader, err := textfile.NewReader(iotest.OneByteReader(bytes.NewReader(saved)))
				require.NoError(t, err)
				text, err := io.ReadAll(reader)
				require.NoError(t, err)
				require.Equal(t, c.text, string(text))
			}

			encoded, err := textfile.EncodeLike(file, []byte(c.text))
			require.NoError(t, err)
			require.Equal(t, c.file, string(encoded))
		})
	}
}

func TestAFileWithoutAMarkIsNotCopied(t *testing.T) {
	file := []byte(`{"version":4}`)
	require.Same(t, &file[0], &textfile.Decode(file)[0])
}
