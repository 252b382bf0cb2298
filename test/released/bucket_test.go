package released_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/blobstore/disk"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/services"
)

// A carelessBucket serves a folder as S3, and ignores If-None-Match. MinIO cannot be made to.
type carelessBucket struct {
	t     *testing.T
	blobs blobstore.Store
}

// moveToCarelessBucket makes the store reach its blobs through such a bucket, and returns their folder.
func (m *midRun) moveToCarelessBucket() string {
	folder := store.FilePath(m.location.Blobs)
	server := httptest.NewServer(carelessBucket{m.t, disk.New(folder)})
	m.t.Cleanup(server.Close)
	m.location.Blobs = services.S3{}.URL(server.Listener.Addr().String(), "")
	return folder
}

func (b carelessBucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	key := strings.TrimPrefix(r.URL.Path, "/state/")
	var err error
	switch {
	case r.URL.Query().Has("list-type"):
		err = b.list(r.Context(), w, r.URL.Query().Get("prefix"))
	case r.Method == http.MethodPut:
		err = b.replace(r.Context(), key, r.Body)
	case r.Method == http.MethodDelete:
		err = b.blobs.Delete(r.Context(), key)
	default:
		err = b.get(r.Context(), w, key)
	}
	if r.Context().Err() == nil {
		assert.NoError(b.t, err)
	}
}

func (b carelessBucket) list(ctx context.Context, w io.Writer, prefix string) error {
	contents := ""
	for object, err := range b.blobs.List(ctx, prefix) {
		if err != nil {
			return err
		}
		contents += fmt.Sprintf("<Contents><Key>%s</Key><Size>%d</Size><LastModified>2026-01-01T00:00:00Z</LastModified></Contents>",
			object.Key, object.Size)
	}
	_, err := io.WriteString(w, "<ListBucketResult>"+contents+"</ListBucketResult>")
	return err
}

func (b carelessBucket) replace(ctx context.Context, key string, body io.Reader) error {
	content, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	if err := b.blobs.Delete(ctx, key); err != nil {
		return err
	}
	return b.blobs.Put(ctx, key, bytes.NewReader(content))
}

func (b carelessBucket) get(ctx context.Context, w http.ResponseWriter, key string) error {
	content, err := blobstore.Read(ctx, b.blobs, key)
	switch {
	case errors.Is(err, fault.Missing):
		w.WriteHeader(http.StatusNotFound)
		content = []byte("<Error><Code>NoSuchKey</Code></Error>")
	case err != nil:
		return err
	}
	_, err = w.Write(content) //nolint:gosec // No browser asks.
	return err
}

func TestSQLiteUpgradesOnABucketThatIgnoresTheCondition(t *testing.T) {
	t.Parallel()
	m := copyMidRun(t, "sqlite")
	m.moveToCarelessBucket()
	server := servertest.New(t, m.location)
	require.True(t, server.Store.LacksCreateOnly)
	requireUpgraded(t, server.Store)
	m.requireRunsFinish(server)
}

// requireStillFormat1 fails if a server of format 1 would notice any change to the schema or the blobs.
func (m midRun) requireStillFormat1(folder, blobsBefore string) {
	m.t.Helper()
	var schema int
	row := m.connect().QueryRowContext(m.t.Context(), `SELECT MAX(version_id) FROM statekeep_schema`)
	require.NoError(m.t, row.Scan(&schema))
	require.Equal(m.t, 1, schema)
	require.Equal(m.t, blobsBefore, storetest.ReadFolder(m.t, folder))
}

func TestPostgresRefusesSuchABucketBeforeItChangesAnything(t *testing.T) {
	t.Parallel()
	m := copyMidRun(t, "postgres")
	folder := m.moveToCarelessBucket()
	before := storetest.ReadFolder(t, folder)
	require.ErrorIs(t, openAndClose(t, m.location, store.Options{}), blobstore.ErrNotCreateOnly)
	m.requireStillFormat1(folder, before)
}

func TestPostgresOnSuchABucketIsStillBackedUp(t *testing.T) {
	t.Parallel()
	m := copyMidRun(t, "postgres")
	folder := m.moveToCarelessBucket()
	before := storetest.ReadFolder(t, folder)
	file := filepath.Join(t.TempDir(), "store.backup")
	statekeepOn(t, m.location).Run("backup", "create", file)
	m.requireStillFormat1(folder, before)

	target := storetest.SQLite(t)
	statekeepOn(t, target).Run("backup", "restore", file, "--backup-key", m.location.Key)
	server := servertest.New(t, target)
	m.requireVersions(server.Client)
	require.Contains(t, versionOf(server.Client, updating, 2), urnOf("before"), "what the running update had saved")
	requireSound(t, server)
}

func TestPostgresOnSuchABucketIsStillMigrated(t *testing.T) {
	t.Parallel()
	m := copyMidRun(t, "postgres")
	folder := m.moveToCarelessBucket()
	before := storetest.ReadFolder(t, folder)
	target := storetest.PostgresWithLedger(t)
	target.Key = m.location.Key
	// A migration waits for runs, and only a server of format 1 could end these.
	_, err := m.connect().ExecContext(t.Context(), `DELETE FROM locks; DELETE FROM updates WHERE status = 'running'`)
	require.NoError(t, err)
	statekeepOn(t, m.location).Run("migrate", "--to-database", target.Database, "--to-blobs", target.Blobs)
	m.requireStillFormat1(folder, before)

	server := servertest.New(t, target)
	m.requireVersions(server.Client)
	server.WithPassword(m.Token).Get(lockedPath).Is(http.StatusOK)
	requireSound(t, server)
}
