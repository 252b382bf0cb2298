package keyfile_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption/keyfile"
	"github.com/statekeep/statekeep/encryption/keytest"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
)

var digits = strings.Repeat("0123456789abcdef", 4)

func openText(t *testing.T, text string) (*keyfile.Provider, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return keyfile.Open(path)
}

func TestAKeyFileReadsAsPeopleSaveIt(t *testing.T) {
	clean, err := openText(t, digits)
	require.NoError(t, err)
	wrapped, err := clean.Wrap(t.Context(), []byte("root"), "label")
	require.NoError(t, err)

	for name, text := range map[string]string{
		"padded":     "\n  " + digits + " \r\n\r\n",
		"upper case": strings.ToUpper(digits),
		"BOM":        "\xef\xbb\xbf" + digits,
		"UTF-16":     "\xff\xfe" + strings.Join(strings.Split(digits+"\r\n", ""), "\x00") + "\x00",
	} {
		provider, err := openText(t, text)
		require.NoError(t, err, name)
		key, err := provider.Unwrap(t.Context(), wrapped, "label")
		require.NoError(t, err, name)
		require.Equal(t, "root", string(key))
	}
	_, err = clean.Unwrap(t.Context(), wrapped, "another label")
	require.Error(t, err)
}

func TestABadKeyFileIsExplainedAndNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"": "holds 0", digits[:63]: "holds 63", digits + "00": "holds 66", digits[:63] + "x": "other characters",
	} {
		_, err := openText(t, text)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), digits[:16])
	}
}

func TestCreateIsPrivateAndNeverReplaces(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	require.NoError(t, keyfile.Create(path))
	require.ErrorIs(t, keyfile.Create(path), fs.ErrExist)
	info, err := os.Stat(path)
	require.NoError(t, err)
	if runtime.GOOS != "windows" {
		require.Equal(t, fs.FileMode(0o600), info.Mode().Perm())
	}
}

func TestConformance(t *testing.T) {
	keytest.Run(t, store.OpenKey, storetest.NewKey(t), storetest.NewKey(t))
}
