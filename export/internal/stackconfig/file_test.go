package stackconfig_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/internal/stackconfig"
)

func TestARewriteLeavesTheRestAsItWas(t *testing.T) {
	const refused = ""
	for before, want := range map[string]string{
		"":                   "\nencryptionsalt: \"S\"\n",
		"# only a comment":   "# only a comment\nencryptionsalt: \"S\"\n",
		"{}":                 `{encryptionsalt: "S", }`,
		"\xff\xfe{\x00}\x00": "\xff\xfe{\x00e\x00n\x00c\x00r\x00y\x00p\x00t\x00i\x00o\x00n\x00s\x00a\x00l\x00t\x00:\x00 \x00\"\x00S\x00\"\x00,\x00 \x00}\x00",
		"---\r\n  config:\r\n    a: {secure: 'OLD'} # why\r\n":   "---\r\n  encryptionsalt: \"S\"\r\n  config:\r\n    a: {secure: 'NEW'} # why\r\n",
		"config:\n  a:\n    secure: true\n  b:\n  - secure: OLD": "encryptionsalt: \"S\"\nconfig:\n  a:\n    secure: true\n  b:\n  - secure: NEW",
		"config:\n  a:\n    secure: \"O\\\n      LD\"\n":         refused,
	} {
		path := filepath.Join(t.TempDir(), "Pulumi.dev.yaml")
		require.NoError(t, os.WriteFile(path, []byte(before), 0o600))
		file, err := stackconfig.Read(path)
		require.NoError(t, err)
		if err := file.Rewrite([]string{"NEW"}[:len(file.Ciphertexts)], "S"); want == refused {
			require.ErrorContains(t, err, "unchanged")
			want = before
		} else {
			require.NoError(t, err, before)
		}
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, want, string(after))
	}
}
