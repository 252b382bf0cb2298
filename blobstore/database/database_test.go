package database_test

import (
	"testing"

	"github.com/statekeep/statekeep/blobstore/blobtest"
	"github.com/statekeep/statekeep/blobstore/database"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location store.Location) {
		blobtest.Run(t, database.New(storetest.Open(t, location, store.Options{}).Catalog))
	})
}
