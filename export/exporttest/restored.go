package exporttest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

// Restored serves a new store with a backup of the original. from is the backup's file or its folder.
func Restored(t *testing.T, original *servertest.Server, from string) *servertest.Server {
	t.Helper()
	opened, err := backup.Open(t.Context(), from, original.Location.KeyURL())
	require.NoError(t, err)
	defer opened.Close()
	target := storetest.SQLite(t)
	_, err = opened.Restore(t.Context(), export.Options{}, Destination(target, &storetest.Faults{}), false)
	require.NoError(t, err)
	return servertest.New(t, target)
}
