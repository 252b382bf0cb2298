package bench_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/blobstore/disk"
	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/pulumitest"
)

const movedStacks, movedVersions = 1000, 20

// largeStore is SQLite with blobs on disk. Each stack is a keyframe and its deltas.
func largeStore(b *testing.B) (store.Location, *binarytest.Program) {
	b.Helper()
	location, files := storetest.SQLite(b), b.TempDir()
	for stack := range movedStacks {
		current := filepath.Join(files, fmt.Sprint("s", stack, ".tfstate"))
		require.NoError(b, os.Mkdir(current+".history", 0o700))
		for serial := 1; serial <= movedVersions; serial++ {
			path := fmt.Sprintf("%s.history/%02d.tfstate", current, serial)
			if serial == movedVersions {
				path = current
			}
			require.NoError(b, os.WriteFile(path, []byte(exporttest.TerraformState(serial)), 0o600))
		}
	}
	statekeep := &binarytest.Program{T: b, Path: pulumitest.Statekeep, Env: binarytest.Settings(location)}
	statekeep.Run("adopt", files)
	return location, statekeep
}

// plainCopy puts each object in another folder, as durably and with as many workers as a migration.
func plainCopy(b *testing.B, from blobstore.Store) {
	b.Helper()
	to, copied := disk.New(b.TempDir()), 0
	var group errgroup.Group
	group.SetLimit(export.Workers())
	for object, err := range from.List(b.Context(), history.ObjectPrefix) {
		require.NoError(b, err)
		copied++
		group.Go(func() error {
			content, err := blobstore.Read(b.Context(), from, object.Key)
			if err != nil {
				return err
			}
			return to.Put(b.Context(), object.Key, bytes.NewReader(content))
		})
	}
	require.NoError(b, group.Wait())
	require.Equal(b, movedStacks*movedVersions, copied)
}

// BenchmarkMoving times a backup and a migration, beside a plain copy of the same objects.
func BenchmarkMoving(b *testing.B) {
	location, statekeep := largeStore(b)
	const all = "Copied 20,000 versions of 1,000 stacks"
	baseline := timed(func() { plainCopy(b, disk.New(filepath.Join(location.Data, "blobs"))) })
	compare(b, "backup", timed(func() {
		require.Contains(b, statekeep.Run("backup", "create", b.TempDir()), all)
	}), baseline, *rounds)
	compare(b, "migrate", timed(func() {
		require.Contains(b, statekeep.Run("migrate", "--to-data", b.TempDir()), all)
		statekeep.Run("migrate", "--undo", "--target-lost")
	}), baseline, *rounds)
}
