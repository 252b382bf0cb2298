package main

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

func migrateTo(to store.Location, more ...string) []string {
	return append([]string{"migrate", "--to-data", to.Data, "--to-database", to.Database, "--to-blobs", to.Blobs,
		"--to-key", to.Key}, more...)
}

func TestAMigratedStoreOnlyAnswersReads(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) {
		env, s := populated(t, location)
		offline, target := env.withOfflineKey(t), storetest.SQLite(t)
		env.succeeds(t, "freeze", dev, "--reason", "for now")
		before := exporttest.Picture(t, s.Client, dev, network)
		require.Contains(t, env.succeeds(t, migrateTo(target, "--dry-run")...), "would copy 7 versions of 3 stacks")
		require.NoDirExists(t, target.Data)
		env.succeeds(t, migrateTo(target, "--to-url", "https://new.example")...)
		require.Contains(t, env.succeeds(t, migrateTo(target)...), "3 stacks unchanged")
		_, err := os.Stat(target.KeyFile())
		require.Equal(t, location.Key == "", err == nil, "only a default key file is copied")
		require.Contains(t, env.reportsFailure(t, migrateTo(storetest.SQLite(t))...), "moved to https://new.example")

		env.fails(t, exitFailed, "everything has moved to https://new.example", "backup", "create", t.TempDir())

		const moved = "moved to https://new.example"
		tf := s.WithPassword(servertest.Token)
		require.Equal(t, before, exporttest.Picture(t, s.Client, dev, network))
		s.Post("/api/stacks/"+dev+"/begin-update", `{"updateKind":"preview"}`).Is(http.StatusOK)
		s.Post("/api/stacks/organization/shop", `{"stackName":"new"}`).Fails(http.StatusPreconditionFailed, moved)
		exporttest.Apply(s.Client, network, 4).Is(http.StatusPreconditionFailed, moved)
		tf.Do("LOCK", "/tf/"+network, `{"ID":"1"}`).Is(http.StatusLocked, moved)
		tf.Get("/tf/acme/net/made-in-the-target").Is(http.StatusPreconditionFailed, moved)
		require.Contains(t, env.reportsFailure(t, "rollback", network, "--to=1", "--yes"), moved)

		target.Key = offline
		there := servertest.New(t, target)
		require.Equal(t, before, exporttest.Picture(t, there.Client, dev, network))
		require.Equal(t, "for now", there.History(dev).Stack.Freeze.Reason)
		exporttest.Apply(there.Client, network, 4).Is(http.StatusOK)
		both(there).succeeds(t, "undelete", old)
		both(there).succeeds(t, "verify")
	})
}

func TestAMigrationSaysWhatIsInTheWay(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, target store.Location) {
		env, s := populated(t, storetest.SQLite(t))
		env.fails(t, exitUsage, "the target is the source", migrateTo(s.Location)...)
		env.fails(t, exitFailed, "needs empty ones",
			migrateTo(store.Location{Data: t.TempDir(), Blobs: "file://" + s.Location.Data + "/blobs"})...)

		_, inUse := populated(t, storetest.SQLite(t))
		env.fails(t, exitFailed, "has stacks of its own",
			migrateTo(store.Location{Data: inUse.Location.Data, Key: inUse.Location.KeyURL()})...)

		running := exporttest.Begin(s.Client, dev, "c")
		env.fails(t, exitFailed, dev+" is locked by admin (update)", migrateTo(target, "--wait", "0")...)
		at(target).fails(t, exitFailed, "serves nothing until the migration", "serve", "--listen", "127.0.0.1:0")
		env.succeeds(t, migrateTo(target, "--stack", "acme/*/*")...)
		running.Complete().Is(http.StatusNoContent)
		want := exporttest.Picture(t, s.Client, dev, network)
		refused := len(s.History(network).Refused)
		exporttest.Apply(s.Client, network, 4).Is(http.StatusPreconditionFailed)
		require.Len(t, s.History(network).Refused, refused+1)
		there := servertest.New(t, target)
		there.WithPassword(servertest.Token).Get("/tf/other/net/prod").
			Is(http.StatusPreconditionFailed, "has brought only acme/*/* so far")
		there.Post("/api/stacks/organization/shop", `{"stackName":"dev"}`).Is(http.StatusPreconditionFailed)
		exporttest.Apply(there.Client, "acme/net/new", 1).Is(http.StatusOK)

		require.Contains(t, env.succeeds(t, migrateTo(target)...), "1 stack unchanged")
		exporttest.Apply(there.Client, "other/net/prod", 1).Is(http.StatusOK)
		s.Post("/api/stacks/"+dev+"/begin-update", `{"updateKind":"update"}`).
			Fails(http.StatusPreconditionFailed, "moved to store")
		require.Equal(t, want, exporttest.Picture(t, there.Client, dev, network))
	})
}

func TestDamageStopsAMigrationBeforeAnythingMoves(t *testing.T) {
	t.Parallel()
	s, target := servertest.New(t, storetest.SQLite(t)), storetest.SQLite(t)
	exporttest.Apply(s.Client, network, 1).Is(http.StatusOK)
	require.NoError(t, s.Store.Blobs.Delete(t.Context(), s.StateKey(1)))
	require.Contains(t, both(s).reportsFailure(t, migrateTo(target)...), "Nothing has moved")
	exporttest.Apply(s.Client, network, 2).Is(http.StatusOK)
	require.Contains(t, both(s).reportsFailure(t, migrateTo(target, "--accept-loss")...), "now refuses writes")
	servertest.New(t, target).WithPassword(servertest.Token).Get("/tf/"+network).Is(http.StatusOK, "id-2")
}

func TestTheWayBack(t *testing.T) {
	t.Parallel()
	env, s := populated(t, storetest.SQLite(t))
	first, second := storetest.SQLite(t), storetest.SQLite(t)
	env.succeeds(t, migrateTo(first)...)
	env.succeeds(t, migrateTo(first, "--undo", "--dry-run")...)
	exporttest.Apply(s.Client, network, 4).Is(http.StatusPreconditionFailed)
	require.Contains(t, env.succeeds(t, migrateTo(first, "--undo")...), "takes writes again")
	require.Contains(t, env.succeeds(t, migrateTo(first, "--undo")...), "Nothing has moved")
	exporttest.Apply(s.Client, network, 4).Is(http.StatusOK)
	exporttest.Apply(servertest.New(t, first).Client, network, 4).Is(http.StatusPreconditionFailed, "moved to store")
	require.Contains(t, env.reportsFailure(t, migrateTo(first)...), "Nothing has moved, and the source serves")

	env.succeeds(t, migrateTo(second)...)
	exporttest.Apply(servertest.New(t, second).Client, network, 5).Is(http.StatusOK)
	env.fails(t, exitFailed, "this target is store", migrateTo(first, "--undo")...)
	env.fails(t, exitFailed, "would lose what the target has taken since, in "+network,
		migrateTo(second, "--undo", "--accept-loss")...)
	env.fails(t, exitFailed, "--target-lost", migrateTo(storetest.SQLite(t), "--undo")...)
	env.succeeds(t, "migrate", "--undo", "--target-lost")
	exporttest.Apply(s.Client, network, 5).Is(http.StatusOK)
}

func TestNoWayBackPastAnyChangeInTheTarget(t *testing.T) {
	t.Parallel()
	for want, change := range map[string][]string{
		"would lose": {"keys", "rotate"},
		"in " + dev:  {"protect", dev},
		"in " + old:  {"purge", old, "--yes"},
		"undo that":  migrateTo(storetest.SQLite(t)),
	} {
		env, _ := populated(t, storetest.SQLite(t))
		target := storetest.SQLite(t)
		env.succeeds(t, migrateTo(target)...)
		both(servertest.New(t, target)).succeeds(t, change...)
		env.fails(t, exitFailed, want, migrateTo(target, "--undo")...)
	}
}

func TestAStackDoesNotLeaveWithoutTheKeyToItsSecrets(t *testing.T) {
	t.Parallel()
	env, s := populated(t, storetest.SQLite(t))
	s.Post("/api/stacks/organization/shop", `{"stackName":"borrower"}`).Is(http.StatusOK)
	s.Post("/api/stacks/organization/shop/borrower/import", s.Get("/api/stacks/"+dev+"/export").Body).Is(http.StatusOK)
	whole, only := env.backUp(t), []string{"--stack", "shop/borrower"}
	env.succeeds(t, append([]string{"backup", "verify", whole}, only...)...)
	for _, command := range [][]string{
		{"backup", "create", t.TempDir()}, migrateTo(storetest.SQLite(t)),
		{"backup", "restore", whole, "--data", t.TempDir(), "--key", s.Location.KeyURL()},
	} {
		require.Contains(t, env.reportsFailure(t, append(command, only...)...), "under the key of "+dev)
	}
	env.succeeds(t, migrateTo(storetest.SQLite(t), "--stack", dev)...)
	require.Contains(t, env.reportsFailure(t, "backup", "create", t.TempDir()), "under the key of "+dev)
}

func TestADryRunMakesNoTables(t *testing.T) {
	t.Parallel()
	env, _ := populated(t, storetest.SQLite(t))
	target := storetest.Postgres(t)
	env.succeeds(t, migrateTo(target, "--dry-run")...)
	_, err := catalog.OpenPostgres(t.Context(), target.Database, catalog.Options{OnlyExisting: true})
	require.ErrorIs(t, err, catalog.ErrNoCatalog)
}

func TestWhatIsElsewhereNeverReadsAsEmptyAfterAnotherHop(t *testing.T) {
	t.Parallel()
	env, s := populated(t, storetest.SQLite(t))
	exporttest.Apply(s.Client, "zeta/net/prod", 1).Is(http.StatusOK)
	part := storetest.SQLite(t)
	env.succeeds(t, migrateTo(part, "--stack", "acme/*/*")...)
	env.succeeds(t, "keys", "rotate")
	require.Equal(t, 3, s.Count("stack_keys WHERE generation = 2"), "all but the one that moved")

	for elsewhere, from := range map[string]store.Location{network: s.Location, "zeta/net/prod": part} {
		restored, migrated := storetest.SQLite(t), storetest.SQLite(t)
		at(restored).succeeds(t, "backup", "restore", at(from).backUp(t), "--backup-key", from.KeyURL())
		at(from).succeeds(t, migrateTo(migrated)...)
		for _, location := range []store.Location{restored, migrated} {
			there := servertest.New(t, location)
			there.WithPassword(servertest.Token).Get("/tf/" + elsewhere).Is(http.StatusPreconditionFailed)
			exporttest.Apply(there.Client, elsewhere, 1).Is(http.StatusPreconditionFailed)
		}
		at(from).succeeds(t, migrateTo(migrated, "--undo")...)
	}
	at(part).succeeds(t, "migrate", "--claim-names")
	exporttest.Apply(servertest.New(t, part).Client, "brand/new/stack", 1).Is(http.StatusOK)
}

func TestAStackThatWasLeftOutDoesNotBarTheWayBack(t *testing.T) {
	t.Parallel()
	env, s := populated(t, storetest.SQLite(t))
	target := storetest.SQLite(t)
	s.Exec(`DELETE FROM stack_keys WHERE stack_id IN (SELECT id FROM stacks WHERE tool = 'terraform')`)
	require.Contains(t, env.reportsFailure(t, migrateTo(target, "--accept-loss")...), "now refuses writes")
	env.succeeds(t, migrateTo(target, "--accept-loss", "--undo")...)
	require.Zero(t, s.Count("moves"))
}

func TestRulesAndTombstonesGoAlongWithAMigrationAndABackup(t *testing.T) {
	t.Parallel()
	env, s := remote(t)
	env["STATEKEEP_DATA"] = s.Location.Data
	env.succeeds(t, "guard", "set", "net/*", "off")
	for _, name := range []string{"organization/net/purged", "organization/net/kept"} {
		exporttest.Apply(s.Client, name, 1).Is(http.StatusOK)
	}
	s.WithPassword(servertest.Token).Do(http.MethodDelete, "/tf/organization/net/purged?force=true", "").Is(http.StatusOK)
	env.succeeds(t, "purge", "net/purged", "--yes")

	file, restored, migrated := filepath.Join(t.TempDir(), "backup"), t.TempDir(), t.TempDir()
	env.succeeds(t, "backup", "create", file)
	env.succeeds(t, "backup", "restore", file, "--data", restored, "--backup-key", s.Location.KeyURL())
	for _, flag := range []string{"--dry-run", "--dry-run=false"} {
		require.Contains(t, env.succeeds(t, "migrate", "--to-data", migrated, flag), "file://"+filepath.Join(migrated, "key"))
	}
	for _, data := range []string{restored, migrated} {
		copied := servertest.New(t, store.Location{Data: data})
		copied.WithPassword(servertest.Token).Get("/tf/organization/net/purged").Is(http.StatusGone)
		rules, err := copied.API().Rules(t.Context())
		require.NoError(t, err)
		require.Len(t, rules.Rules, 1)
	}
}
