package main

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

const dev, old, network = exporttest.Dev, exporttest.Old, exporttest.Net

func at(location store.Location) environment {
	return environment{"STATEKEEP_DATA": location.Data, "STATEKEEP_DATABASE": location.Database,
		"STATEKEEP_BLOBS": location.Blobs, "STATEKEEP_KEY": location.Key}
}

// both is for the commands that work on a server's store, and those that talk to it.
func both(s *servertest.Server) environment {
	env := at(s.Location)
	env["STATEKEEP_URL"], env["STATEKEEP_TOKEN"] = s.URL, servertest.Token
	return env
}

func populated(t *testing.T, location store.Location) (environment, *servertest.Server) {
	t.Helper()
	s := servertest.New(t, location)
	exporttest.Populate(s.Client)
	return both(s), s
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// reportsFailure is fails for a command that still prints its report, which it returns along with the error.
func (e environment) reportsFailure(t *testing.T, args ...string) string {
	t.Helper()
	result := e.run(t, args...)
	require.Equal(t, exitFailed, result.status, result.stdout+result.stderr)
	return result.stdout + result.stderr
}

// withOfflineKey adds an age slot, and returns the URL that opens it.
func (e environment) withOfflineKey(t *testing.T) string {
	t.Helper()
	identity, recipient := storetest.NewAgeKey(t)
	e.succeeds(t, "keys", "add", recipient)
	return identity
}

func (e environment) backUp(t *testing.T) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "a.backup")
	e.succeeds(t, "backup", "create", file)
	return file
}

func backupsIn(t *testing.T, place string) []backup.Listed {
	t.Helper()
	return decode[backup.Listing](t, environment{}.succeeds(t, "backup", "list", place, "--json")).Backups
}

func verdictsIn(t *testing.T, place string) (verdicts []backup.Verdict) {
	t.Helper()
	for _, listed := range backupsIn(t, place) {
		verdicts = append(verdicts, listed.Verdict)
	}
	return verdicts
}

func TestARestoreHasEverythingAndStartsHeld(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) {
		env, s := populated(t, storetest.SQLite(t))
		offline, token := env.withOfflineKey(t), strings.TrimSpace(env.succeeds(t, "admin-token"))
		env.succeeds(t, "pin", dev, "--version=1")
		env.succeeds(t, "keys", "rotate")
		running := exporttest.Begin(s.Client, dev, "in-flight")
		file := env.backUp(t)
		running.Complete().Is(http.StatusNoContent)
		require.NotRegexp(t, "shop|deploy|admin", storetest.ReadFolder(t, filepath.Dir(file)))

		restore := []string{"backup", "restore", file, "--backup-key", offline}
		require.Contains(t, at(location).succeeds(t, append(restore, "--dry-run")...),
			"would copy 8 versions of 3 stacks")
		at(location).fails(t, exitFailed, "there is no store here", "verify")
		require.Regexp(t, `token resume.*\n  admin-\w+\n`, at(location).succeeds(t, restore...))
		require.Contains(t, at(location).succeeds(t, restore...), "0 versions of 0 stacks; 3 stacks unchanged")

		restored := servertest.New(t, location)
		require.NotEqual(t, s.Store.ID, restored.Store.ID)
		restored.With("Authorization", "token "+token).Get("/api/user").Fails(http.StatusForbidden, "suspended")
		both(restored).succeeds(t, "token", "resume")
		history := restored.With("Authorization", "token "+token).History(dev)
		require.Equal(t, []int{1}, history.Stack.Pins)
		require.Nil(t, history.Stack.Lock)
		require.Equal(t, "cancelled", history.Versions[0].Result)
		require.Contains(t, restored.Get("/api/stacks/"+dev+"/export").Body, "in-flight")
		for _, version := range []string{"1", "4"} {
			restored.Get("/api/stacks/"+dev+"/update/"+version+"/events").Is(http.StatusOK, "summaryEvent")
		}
		// All but the line that says how the running update ended.
		require.Equal(t, slices.Delete(exporttest.Picture(t, s.Client, dev, network), 1, 3),
			slices.Delete(exporttest.Picture(t, restored.Client, dev, network), 1, 3))
		for _, table := range []string{"objects WHERE base_id IS NOT NULL AND stack_id IN (SELECT id FROM stacks WHERE tool = 'terraform')", "audit_entries WHERE action = 'state.write'"} {
			require.Equal(t, 3, restored.Count(table), table)
		}

		restored.Post("/api/stacks/"+dev+"/begin-update", `{"updateKind":"update"}`).
			Fails(http.StatusPreconditionFailed, "backup as of", "statekeep accept")
		restored.WithPassword(token).Do("LOCK", "/tf/"+network, `{"ID":"1"}`).Is(http.StatusLocked, "backup as of")
		both(restored).succeeds(t, "undelete", old)
		require.Equal(t, 3, strings.Count(both(restored).succeeds(t, "accept", "*"), "Accepted"))
		require.Equal(t, exporttest.Encrypt(s.Client, dev, "x")[:6], exporttest.Encrypt(restored.Client, dev, "x")[:6],
			"the key's generation")
		exporttest.Begin(restored.Client, dev, "next").Complete().Is(http.StatusNoContent)
		exporttest.Apply(restored.Client, network, 4).Is(http.StatusOK)
		at(location).succeeds(t, "verify")
	})
}

func TestARestoredStoreCanBeCollectedAndRecovered(t *testing.T) {
	t.Parallel()
	env, s := populated(t, storetest.SQLite(t))
	offline, target := env.withOfflineKey(t), store.Location{Data: t.TempDir(), Key: s.Location.KeyURL()}
	at(target).succeeds(t, "backup", "restore", env.backUp(t))
	for _, keep := range []string{"2", "1"} {
		for _, e := range []environment{env, at(target)} {
			e.succeeds(t, "gc", "--keep-versions", keep, "--grace", "0")
		}
		original := store.Location{Blobs: "file://" + filepath.Join(target.Data, "blobs"), Key: offline}
		rebuilt := storetest.OverCopyOfBlobs(t, store.Location{Data: t.TempDir()}, original)
		at(rebuilt).succeeds(t, "recover", "--blobs-are-current")
		require.Equal(t, exporttest.Picture(t, s.Client, dev, network),
			exporttest.Picture(t, servertest.New(t, rebuilt).Client, dev, network))
	}
}

func TestARestoreAddsChosenStacksAndNeverOverwrites(t *testing.T) {
	t.Parallel()
	env, s := populated(t, storetest.SQLite(t))
	env.succeeds(t, "admin-token")
	before, file := exporttest.Picture(t, s.Client, dev), env.backUp(t)
	s.Exec(`DELETE FROM tokens`)
	exporttest.Apply(s.Client, network, 4).Is(http.StatusOK)
	s.Do(http.MethodDelete, "/api/stacks/"+dev+"?force=true", "").Is(http.StatusNoContent)
	env.succeeds(t, "purge", dev, "--yes")
	s.Post("/api/stacks/organization/shop", `{"stackName":"dev"}`).Is(http.StatusOK)

	env.fails(t, exitFailed, "this store is in use", "backup", "restore", file)
	env.fails(t, exitFailed, "no stack matches organization/typo/*", "backup", "restore", file, "--stack", "typo/*")
	require.Contains(t, env.reportsFailure(t, "backup", "restore", file, "--stack", "*"), "another stack has its name")
	s.Post("/api/stacks/"+dev+"/rename", `{"newName":"impostor"}`).Is(http.StatusNoContent)
	require.Contains(t, env.reportsFailure(t, "backup", "restore", file, "--stack", "*"), network+": it is in this store")
	env.succeeds(t, "gc", "--grace", "0")

	require.Equal(t, before, exporttest.Picture(t, s.Client, dev))
	require.Equal(t, 4, s.History(network).Stack.Version)
	require.Nil(t, s.History(network).Stack.Restored)
	require.Zero(t, s.Count("tokens"), "a revoked token stays revoked")
	env.succeeds(t, "verify")
}

func TestVerifySaysWhatIsWrongWithABackup(t *testing.T) {
	t.Parallel()
	env, _ := populated(t, storetest.SQLite(t))
	key := env.withOfflineKey(t)
	file, nowhere := env.backUp(t), environment{"STATEKEEP_KEY": key}
	require.Contains(t, nowhere.succeeds(t, "backup", "verify", file),
		"Checked 8 versions and 6 secrets in 3 stacks. Nothing is damaged.")
	environment{}.fails(t, exitUsage, "say which key", "backup", "verify", file)
	otherKey, _ := storetest.NewAgeKey(t)
	for _, wrong := range []string{otherKey, storetest.NewKey(t)} {
		nowhere.fails(t, exitFailed, "wrong key", "backup", "verify", file, "--key", wrong)
		nowhere.fails(t, exitFailed, "--backup-key", "backup", "restore", file, "--data", t.TempDir(), "--key", wrong)
	}

	whole, err := os.ReadFile(file)
	require.NoError(t, err)
	verify := func(content []byte) string {
		return nowhere.reportsFailure(t, "backup", "verify",
			newFolder(t, map[string]string{"b": string(content)}).path+"/b")
	}
	require.Contains(t, verify([]byte(exporttest.TerraformState(1))), "not a Statekeep backup")
	require.Contains(t, verify(append(slices.Clone(whole), '\n')), "1 bytes have been added")
	for _, size := range []int{0, 5, 100, len(whole) / 2, len(whole) - 1} {
		require.Contains(t, verify(whole[:size]), "cut short")
	}
	offsets := []int{0, 17, 27, 60, 120, 170, len(whole) - 1}
	for offset := 200; offset < len(whole); offset += len(whole) / 25 {
		offsets = append(offsets, offset)
	}
	for _, offset := range offsets {
		flipped := slices.Clone(whole)
		flipped[offset] ^= 1
		said := verify(flipped)
		require.Contains(t, said, "bytes have changed", offset)
		require.NotContains(t, said, "Nothing is damaged", offset)
	}
}

func TestDamageIsReportedAndNeverRestoredAsEmpty(t *testing.T) {
	t.Parallel()
	s, shelf, target := servertest.New(t, storetest.SQLite(t)), t.TempDir(), storetest.SQLite(t)
	env := both(s)
	exporttest.Apply(s.Client, network, 1).Is(http.StatusOK)
	s.Post("/api/stacks/organization/shop", `{"stackName":"dev"}`).Is(http.StatusOK)
	env.succeeds(t, "backup", "create", shelf)
	storetest.Damage(t, s.Store.Blobs, s.StateKey(1), func(stored []byte) []byte { return stored[:len(stored)-1] })
	s.Clock.Advance(time.Second)
	require.Contains(t, env.reportsFailure(t, "backup", "create", shelf, "--keep", "1"), network+": version 1")
	require.Equal(t, []backup.Verdict{backup.NotDrilled, backup.Incomplete}, verdictsIn(t, shelf), "the good backup stays")

	require.Contains(t, env.reportsFailure(t, "backup", "verify", shelf), "damaged in the store")
	require.Contains(t, env.reportsFailure(t, "drill", shelf), "FAILED")
	require.Equal(t, 1, s.Count(`audit_entries WHERE action = 'backup.drill' AND detail LIKE 'failed: %'`))
	restore := []string{"backup", "restore", shelf, "--backup-key", s.Location.KeyURL()}
	require.Contains(t, at(target).reportsFailure(t, restore...), "The store serves nothing")
	at(target).fails(t, exitFailed, "finish that first", append(restore, "--stack", dev)...)
	at(target).fails(t, exitFailed, "serves nothing until the restore", "serve", "--listen", "127.0.0.1:0")
	at(target).reportsFailure(t, append(restore, "--accept-loss")...)
	servertest.New(t, target).WithPassword(servertest.Token).Get("/tf/" + network).Is(http.StatusInternalServerError)
}

func TestADrillCountsOnlyForTheStoreOfItsBackup(t *testing.T) {
	t.Parallel()
	source, other, file := servertest.New(t, storetest.SQLite(t)), servertest.New(t, storetest.SQLite(t)),
		filepath.Join(t.TempDir(), "a.backup")
	exporttest.Apply(source.Client, network, 1).Is(http.StatusOK)
	both(source).succeeds(t, "backup", "create", file)
	both(other).succeeds(t, "keys", "add", source.Location.KeyURL())
	for s, good := range map[*servertest.Server]int{source: 1, other: 0} {
		both(s).succeeds(t, "drill", file, "--key", source.Location.KeyURL())
		require.Equal(t, 1, s.Count(`audit_entries WHERE action = 'backup.drill'`))
		require.Equal(t, good, s.Count(`outcomes WHERE action = 'backup.drill'`))
	}
}

func TestBackupsInAFolder(t *testing.T) {
	t.Parallel()
	env, _ := populated(t, storetest.SQLite(t))
	other, _ := populated(t, storetest.SQLite(t))
	shelf := filepath.Join(t.TempDir(), "new") + "/"
	create := func(e environment, args ...string) string {
		return decode[backup.CreateReport](t,
			e.succeeds(t, append([]string{"backup", "create", shelf, "--json"}, args...)...)).File
	}
	require.Contains(t, env.run(t, "backup", "create", shelf, "--dry-run").stderr, "the only key lies beside the data")
	require.NoDirExists(t, shelf)
	kept := []string{create(other), create(env, "--stack", "shop/*")}
	create(env)
	kept = append(kept, create(env), create(env, "--keep", "2"))
	create(env, "--keep", "1", "--dry-run")
	found, err := filepath.Glob(shelf + "statekeep-*")
	require.NoError(t, err)
	require.Equal(t, kept, found)

	env.fails(t, exitFailed, "several stores", "backup", "verify", shelf)
	require.Contains(t, other.succeeds(t, "drill", shelf), kept[0])
	require.NoError(t, os.Remove(kept[0]))
	require.Contains(t, env.succeeds(t, "backup", "verify", shelf), kept[3])
	later := strings.Replace(kept[3], "statekeep-2", "statekeep-3", 1)
	require.NoError(t, os.Link(kept[3], later))
	kept[3] = create(env, "--keep", "1")
	require.FileExists(t, later, "it is a run's that overtook this one")
	require.Contains(t, env.succeeds(t, "backup", "verify", kept[1]), "in 2 stacks")
	env.fails(t, exitFailed, "never replaces a file", "backup", "create", kept[3])
	env.fails(t, exitFailed, "--keep needs a folder", "backup", "create", shelf+"x", "--keep", "1")
	env.fails(t, exitUsage, "1 or more", "backup", "create", shelf, "--keep", "0")
	local(t).fails(t, exitFailed, "there is no store here", "backup", "create", shelf)
	unused, _ := empty(t)
	unused.fails(t, exitFailed, "no stack to back up", "backup", "create", shelf)
}

func TestADrillSaysWhatItProved(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) {
		env, s := populated(t, location)
		s.Post("/api/stacks/organization/shop", `{"stackName":"new"}`).Is(http.StatusOK)
		s.Post("/api/stacks/organization/shop", `{"stackName":"own","state":{"version":3,"deployment":{"secrets_providers":{"type":"passphrase"},"resources":[
		{"urn":"urn:pulumi:own::shop::t::r","type":"t","inputs":{"p":{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270","ciphertext":"v1:a:b"}}}]}}}`).Is(http.StatusOK)
		s.WithPassword(servertest.Token).
			Post("/tf/acme/net/tofu", `{"serial":9,"lineage":"l","encrypted_data":"AAAA"}`).Is(http.StatusOK)

		report := decode[backup.DrillReport](t, env.succeeds(t, "drill", "--json"))
		require.Positive(t, report.RestoreSeconds)
		require.Equal(t, backup.DrillReport{
			Passed: true, Verdict: "unproven", Caveat: report.Caveat, Recorded: true, Intact: true, ProvenStacks: 6,
			At: report.At, AsOf: report.AsOf, RestoreSeconds: report.RestoreSeconds,
			Store: s.Store.ID.String(), Key: s.Location.KeyURL(),
			Pattern: "*", Stacks: 6, Versions: 9, Served: 5, Secrets: 4, ClientSecrets: 1, ClientStates: 1,
		}, report)
		require.Zero(t, s.Count(`audit_entries WHERE action = 'backup.create'`), "no backup was kept")

		key := env.withOfflineKey(t)
		require.Regexp(t, `(?s)PASSED.*Stacks: +`+dev+`.*Opened with: +age://age1.*1 current state read`,
			environment{}.succeeds(t, "drill", env.backUp(t), "--key", key, "--stack", dev))
		require.Equal(t, 1, s.Count(`audit_entries WHERE action = 'backup.drill' AND detail LIKE 'unproven: %'`))
		require.Contains(t, environment{}.reportsFailure(t, "drill", env.backUp(t), "--key", storetest.NewKey(t)),
			"wrong key")
	})
}

func TestARestoreNamesTheKeysThatTheNewStoreLacks(t *testing.T) {
	t.Parallel()
	env, s := populated(t, storetest.SQLite(t))
	env.withOfflineKey(t)
	file, made, started := env.backUp(t), store.Location{Data: t.TempDir(), Key: s.Location.KeyURL()},
		store.Location{Data: t.TempDir(), Key: s.Location.KeyURL()}
	require.NotContains(t, at(made).succeeds(t, "backup", "restore", file), "keys add")
	servertest.New(t, started)
	require.Regexp(t, "keys add URL`: age://age1\\w+\n", at(started).succeeds(t, "backup", "restore", file))
}
