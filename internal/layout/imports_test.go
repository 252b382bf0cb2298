package layout_test

import (
	"go/types"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// packageRows maps each package that the manual's table names to the number of its row.
type packageRows map[string]int

func readPackageRows(t *testing.T) packageRows {
	t.Helper()
	manual, err := fs.ReadFile(repository, "docs/internals/architecture.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(manual), "\n## Packages\n")
	section, _, _ = strings.Cut(section, "\n## ")

	rows := packageRows{}
	for row, cell := range regexp.MustCompile(`(?m)^\| [^|]+`).FindAllString(section, -1) {
		for _, quoted := range regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(cell, -1) {
			rows[quoted[1]] = row
		}
	}
	return rows
}

// of returns a package's row, which may be that of a pattern such as blobstore/*.
func (rows packageRows) of(folder string) (int, bool) {
	if row, named := rows[folder]; named {
		return row, true
	}
	row, matched := rows[path.Dir(folder)+"/*"]
	return row, matched
}

func TestImportsPointDownTheManualsTable(t *testing.T) {
	rows := readPackageRows(t)
	for name := range rows {
		folders, err := fs.Glob(repository, name)
		require.NoError(t, err)
		assert.NotEmpty(t, folders, "the table names %s, which does not exist", name)
	}
	for _, f := range productFiles(t) {
		row, listed := rows.of(f.folder)
		assert.True(t, listed, "the table lacks %s", f.folder)
		for _, imported := range f.imports() {
			importedRow, _ := rows.of(imported)
			assert.GreaterOrEqual(t, importedRow, row, "%s imports %s, which is above it", f.folder, imported)
		}
	}
}

func TestAdaptersCannotReachTheStore(t *testing.T) {
	parts := []string{
		"internal/store", "internal/change", "internal/catalog", "internal/registry", "internal/ledger",
		"internal/journal", "blobstore", "encryption",
	}
	for _, f := range productFiles(t) {
		if !strings.HasPrefix(f.folder, "server/") {
			continue
		}
		for _, imported := range f.imports() {
			assert.False(t, slices.Contains(parts, imported), "%s imports %s", f.folder, imported)
		}
		// A stack that a use case returns has its keys.
		for _, use := range selectors(f.syntax, "Keys") {
			assert.Equal(t, "maps.Keys", types.ExprString(use), "in %s", f.folder)
		}
	}
}
