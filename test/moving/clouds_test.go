package moving_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

func TestAnUpdateARecoveryAndABackupOnEachCloud(t *testing.T) {
	t.Parallel()
	for scheme, start := range services.Clouds {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			bucket, lost := start(t), storetest.Postgres(t)
			lost.Blobs = bucket.URL("store")
			first := binarytest.NewServer(t, pulumitest.Statekeep, lost, bucket.Env()...)
			p := pulumitest.NewProject(t, first.URL)
			p.Run("stack", "init", "dev")
			p.Run("config", "set", "password", "second", "--secret")
			p.Up(program(3))
			want := historyOf(p)
			first.Kill()

			rebuilt := lost
			rebuilt.Database = storetest.Postgres(t).Database
			operator := statekeep(t, rebuilt, bucket.Env()...)
			operator.Run("recover", "--blobs-are-current")
			switchTo(p, binarytest.NewServer(t, pulumitest.Statekeep, rebuilt, bucket.Env()...).URL)
			requireArrived(p, want)

			shelf := bucket.URL("backups/")
			operator.Run("backup", "create", shelf)
			operator.Run("backup", "create", shelf, "--keep", "1")
			operator.Run("drill", shelf)
			operator.Run("gc", "--grace", "0s")
			operator.Run("verify")
		})
	}
}

// digestsOf returns that of each version as it is served, apart from the server's own address in it.
func digestsOf(c servertest.Client, stacks ...string) (digests []string) {
	for _, stack := range stacks {
		for _, v := range c.History(stack).Versions {
			state := c.Get(fmt.Sprintf("%s/stacks/%s/state?version=%d", client.Root, stack, v.Number)).Is(http.StatusOK)
			digest := sha256.Sum256([]byte(strings.ReplaceAll(state.Body, c.URL, "")))
			digests = append(digests, fmt.Sprintf("%s %d %x", stack, v.Number, digest))
		}
	}
	return digests
}

func TestAHistoryGoesFromS3ToGoogleToAzureToPostgres(t *testing.T) {
	t.Parallel()
	s3, google, azure := services.Clouds["s3"](t), services.StartFakeGCS(t), services.StartAzurite(t)
	in := func(bucket services.Bucket) store.Location {
		return store.Location{Data: t.TempDir(), Blobs: bucket.URL("store"), Key: storetest.NewKey(t)}
	}
	serve := func(location store.Location) servertest.Client {
		server := binarytest.NewServer(t, pulumitest.Statekeep, location, google.Env()...)
		return servertest.NewClient(t, server.URL).With("Authorization", "token "+servertest.Token)
	}
	stacks := []string{exporttest.Dev, exporttest.Net}
	from := in(s3)
	first := serve(from)
	exporttest.Populate(first)
	digests, picture := digestsOf(first, stacks...), exporttest.Picture(t, first, stacks...)
	require.Len(t, digests, 6)

	for _, to := range []store.Location{in(google), in(azure), storetest.Postgres(t)} {
		target := []string{"--to-data", to.Data, "--to-blobs", to.Blobs}
		if to.Database != "" {
			target = []string{"--to-database", to.Database}
		}
		statekeep(t, from, google.Env()...).Run(slices.Concat([]string{"migrate", "--to-key", to.Key}, target)...)
		arrived := serve(to)
		require.Equal(t, digests, digestsOf(arrived, stacks...), to)
		require.Equal(t, picture, exporttest.Picture(t, arrived, stacks...), to)
		statekeep(t, to, google.Env()...).Run("verify")
		from = to
	}
}

func TestABackupGoesToABucketThatRefusesTheCondition(t *testing.T) {
	t.Parallel()
	s, minio := servertest.New(t, storetest.SQLite(t)), services.SharedMinIO(t)
	exporttest.Populate(s.Client)
	file := minio.URL(servertest.Proxy(t, func(w http.ResponseWriter, r *http.Request) string {
		if r.Header.Get("If-None-Match") == "" {
			return "http://" + minio.Address
		}
		w.WriteHeader(http.StatusNotImplemented)
		return ""
	}), s.Store.ID.String()+".backup")
	statekeep(t, s.Location).Run("backup", "create", file)
	statekeep(t, s.Location).Fail("backup", "create", file)
	statekeep(t, s.Location).Run("backup", "verify", file)
}
