package export_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/export/eject"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

// Each folder in testdata has a backup and a history file, with their keys and what must come of them. Every later
// release must open them, so they are never written again: a new format gets a new folder.

var newFixture = flag.String("new-fixture", "", "write a fixture of today's format into this `folder` of testdata")

const dev, net = exporttest.Dev, exporttest.Net

const fixturePassphrase = "for the fixture"

func TestFixturesOpen(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob("testdata/format-*")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		read := func(name string) string {
			content, err := os.ReadFile(filepath.Join(folder, name))
			require.NoError(t, err)
			return string(content)
		}
		opened, err := backup.Open(t.Context(), filepath.Join(folder, "store.backup"), "age://"+folder+"/identity.txt")
		require.NoError(t, err)
		restored := servertest.New(t, storetest.SQLite(t))
		to := exporttest.Destination(restored.Location, &storetest.Faults{})
		report, err := opened.Restore(t.Context(), export.Options{}, to, false)
		require.NoError(t, errors.Join(err, opened.Close()))
		require.Len(t, report.Tokens, 1)
		require.Equal(t, 3, restored.Count(`audit_entries WHERE action = 'state.write' AND user_name = 'admin'`))
		// Format 1 gave each Terraform write a result that nobody knew.
		terraform := strings.ReplaceAll(read("net.txt"), " write succeeded ", " write saved ")
		require.Equal(t, read("dev.txt")+terraform, pictureOf(t, restored, dev)+pictureOf(t, restored, net))

		listing, err := backup.List(t.Context(), folder)
		require.NoError(t, err)
		hasNote := filepath.Base(folder) != "format-1" // That format has no notes beside its backups.
		require.Equal(t, hasNote, listing.Backups[0].Stacks != nil)

		imported := servertest.New(t, storetest.SQLite(t))
		file := strings.NewReader(read("dev.history"))
		_, err = imported.API().ImportHistory(t.Context(), dev, fixturePassphrase, file, false)
		require.NoError(t, err)
		require.Equal(t, read("dev.txt"), pictureOf(t, imported, dev))
	}
}

func pictureOf(t *testing.T, s *servertest.Server, name string) string {
	t.Helper()
	return strings.Join(exporttest.Picture(t, s.Client, name), "\n") + "\n"
}

func TestWriteANewFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("runs only with -new-fixture")
	}
	folder := filepath.Join("testdata", *newFixture)
	require.NoDirExists(t, folder)
	// An age slot has no path in its URL.
	identity, _ := storetest.NewAgeKey(t)
	s := exporttest.Populated(t, store.Location{Data: t.TempDir(), Key: identity})
	_, err := s.Store.Access.NewAdminToken(t.Context(), audit.Actor{})
	require.NoError(t, err)
	_, err = backup.Create(t.Context(), export.Options{}, s.Store, filepath.Join(folder, "store.backup"), backup.Retention{})
	require.NoError(t, err)

	var file strings.Builder
	name, _ := stack.ParseName(dev)
	caller := auth.Operator(audit.Actor{})
	require.NoError(t, eject.NewExporter(s.Store).Export(t.Context(), caller, name, fixturePassphrase, &file))
	key, err := os.ReadFile(strings.TrimPrefix(identity, "age://"))
	require.NoError(t, err)
	for base, content := range map[string]string{
		"identity.txt": string(key), "dev.history": file.String(),
		"dev.txt": pictureOf(t, s, dev), "net.txt": pictureOf(t, s, net),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, base), []byte(content), 0o600))
	}
}
