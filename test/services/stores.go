package services

import (
	"crypto/rand"
	"testing"

	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
)

// PostgresWithBucket returns a place for a store of the kind that teams deploy. Without a Postgres, it skips.
// A process that opens the store needs [storetest.CloudEnvironment].
func PostgresWithBucket(t testing.TB) store.Location {
	t.Helper()
	location := storetest.Postgres(t)
	minio := SharedMinIO(t)
	location.Blobs = minio.URL(minio.Address, rand.Text())
	return location
}

// MainStore is [PostgresWithBucket], or SQLite where there is no Postgres, so that a plain `go test` works too.
func MainStore(t testing.TB) store.Location {
	t.Helper()
	if !storetest.HasPostgres() {
		return storetest.SQLite(t)
	}
	return PostgresWithBucket(t)
}

// A Stores runs test in parallel on some kinds of store, each with a place for a new one.
type Stores func(t *testing.T, test func(*testing.T, store.Location))

// OnEveryStore is the [Stores] for a client's one journey that meets them all.
func OnEveryStore(t *testing.T, test func(*testing.T, store.Location)) {
	t.Helper()
	storetest.Each(t, test)
	storetest.On(t, "postgres+s3", PostgresWithBucket, test)
}

// OnMainStore is the [Stores] for the rest, since a client cannot tell stores apart. A long run tries them all anyway.
func OnMainStore(t *testing.T, test func(*testing.T, store.Location)) {
	t.Helper()
	if longtest.On() {
		OnEveryStore(t, test)
		return
	}
	storetest.On(t, "main", MainStore, test)
}
