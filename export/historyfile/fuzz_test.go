package historyfile_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/export/historyfile"
	"github.com/statekeep/statekeep/internal/fuzztest"
)

func FuzzHistoryFile(f *testing.F) {
	fixture, err := os.ReadFile("../testdata/format-1/dev.history")
	require.NoError(f, err)
	// Without its salt and what that opens, since deriving a key is slow on purpose.
	sample := []byte(strings.NewReplacer(`"salt"`, `"none"`, `"secrets"`, `"none"`).Replace(string(fixture)))
	statesIn := func(t *testing.T, file []byte, limit int) [][]byte {
		source, err := historyfile.Read(bytes.NewReader(file), "", int64(limit))
		if err != nil {
			return nil
		}
		return exporttest.StatesOf(t, source)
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
