package diy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/export/internal/diy"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/internal/fuzztest"
)

// FuzzDIYLayout takes a file from each line: its path, a space, and its content.
func FuzzDIYLayout(f *testing.F) {
	const checkpoint = `{"version":3,"checkpoint":{"stack":"dev",` +
		`"latest":{"resources":[{"urn":"urn:pulumi:dev::shop::t::a"}]}}}`
	layout := strings.Join([]string{
		`stacks/shop/dev.json ` + checkpoint, `stacks/shop/dev.pulumi-tags {"version":1,"tags":{"a":"b"}}`,
		`history/shop/dev/dev-1.checkpoint.json ` + checkpoint,
		`history/shop/dev/dev-1.history.json {"kind":"update","startTime":1,"endTime":2,"config":{"a:b":"c",` +
			`"a:s":{"secure":"AA=="},"a:o":{"l":[{"secure":"AA=="}]}}}`,
		`locks/organization/shop/other/1.json {"pid":1,"timestamp":"2026-01-01T00:00:00Z"}`,
	}, "\n")
	fuzztest.Run(f, fuzztest.Texts(layout, strings.ReplaceAll(layout, "shop/", "")), func(t *testing.T, lines []byte) {
		folder := t.TempDir()
		files, err := tree.Open(t.Context(), folder)
		require.NoError(t, err)
		for line := range strings.Lines(string(lines)) {
			path, content, _ := strings.Cut(line, " ")
			if path = filepath.Join(folder, ".pulumi", filepath.Clean("/"+path)); os.MkdirAll(filepath.Dir(path),
				0o700) == nil {
				_ = os.WriteFile(path, []byte(content), 0o600) // not every name makes a file
			}
		}
		found, _ := diy.Stacks(t.Context(), files, "organization")
		for _, source := range found {
			for _, state := range exporttest.StatesOf(t, source) {
				_, err := pulumistate.Parse(state)
				require.NoError(t, err)
			}
		}
	})
}
