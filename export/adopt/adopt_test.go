package adopt_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/adopt"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

const dev = exporttest.Dev

func TestAnAdoptionFinishesAfterAnyCrash(t *testing.T) {
	t.Parallel()
	source, target, faults := exporttest.Populated(t, storetest.SQLite(t)), storetest.SQLite(t), &storetest.Faults{}
	want, watcher := exporttest.Picture(t, source.Client, dev), servertest.New(t, target)
	token := func(adopt.Kind, string) (string, error) { return servertest.Token, nil }
	from := adopt.Settings{Source: source.URL, URL: watcher.URL, Token: token}
	exporttest.CrashEverLater(t, faults, func() bool {
		report, err := adopt.Run(t.Context(), export.Options{}, adopt.IntoStore(exporttest.Destination(target, faults).Open), from)
		return err == nil && report.Complete()
	}, func() { require.Contains(t, []int{0, 4}, watcher.Count("versions")) })
	exporttest.RequireSound(t, target, want, dev)
}
