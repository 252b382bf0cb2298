package upkeep_test

import (
	"context"
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

// Each folder in testdata is the blobs of a store, with its keys and what must come of it. Every later release must
// open them, so they are never written again: a new format gets a new folder.

var newFixture = flag.String("new-fixture", "", "write a fixture of today's format into this `folder` of testdata")

type expectations struct {
	Saved   map[string]string
	Secrets []string
	// Damaged has, for each file in the folder "damaged", the blob that it replaces and the diagnosis.
	Damaged map[string]damage
}

type damage struct{ Replaces, Diagnosis string }

// openFixture recovers a copy of a fixture with one of its keys, after change has had its way with the blobs.
func openFixture(t *testing.T, folder, key string, change func(blobs string)) (*servertest.Server, error) {
	t.Helper()
	blobs := t.TempDir()
	require.NoError(t, os.CopyFS(blobs, os.DirFS(filepath.Join(folder, "blobs"))))
	change(blobs)
	location := store.Location{Data: t.TempDir(), Blobs: "file://" + blobs, Key: key}
	if _, err := recoverAt(t, location, vouched); err != nil {
		return nil, err
	}
	return servertest.New(t, location), nil
}

func TestFixturesOpenOrAreDiagnosed(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob("testdata/format-*")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		var want expectations
		require.NoError(t, json.Unmarshal(readFile(t, folder, "expected.json"), &want))
		require.NotEmpty(t, want.Damaged)
		w := &world{t: t, saved: want.Saved, secrets: want.Secrets}

		for _, key := range []string{"file://" + folder + "/key", "age://" + folder + "/identity.txt"} {
			w.Server, err = openFixture(t, folder, key, func(string) {})
			require.NoError(t, err)
			w.requireIntact(w.Client)
			require.False(t, w.verify().Damaged())
		}
		for name, d := range want.Damaged {
			w.Server, err = openFixture(t, folder, "file://"+folder+"/key", func(blobs string) {
				writeFile(t, readFile(t, folder, "damaged", name), blobs, d.Replaces)
			})
			if err != nil {
				require.ErrorContains(t, err, d.Diagnosis, name)
			} else {
				require.Contains(t, strings.Join(w.verify().Findings[0].Damage, "\n"), d.Diagnosis, name)
			}
		}
	}
}

type installed struct{ encryption.Provider }

func (installed) URL() string { return "file:///etc/statekeep/key" }

func TestWriteANewFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("runs only with -new-fixture")
	}
	folder := filepath.Join("testdata", *newFixture)
	require.NoDirExists(t, folder)
	w := embeddedWorld(t)
	identity, recipient := storetest.NewAgeKey(t)
	w.addKey(recipient)
	w.busyDay()
	w.Do(http.MethodDelete, api+netName+"/pins/1", "").Is(http.StatusOK)
	w.collect(keep(4, 0))
	delete(w.saved, versionPath(devName, 1))
	require.NoError(t, w.Store.Tend(t.Context()))

	// The ring stores its slots' URLs, and a fixture should have no temporary path in it.
	provider, err := store.OpenKey(t.Context(), w.Location.Key)
	require.NoError(t, err)
	require.NoError(t, w.Store.Ring.AddSlot(t.Context(), installed{provider}))
	require.NoError(t, w.Store.Ring.RemoveSlot(t.Context(), w.Location.Key,
		func(context.Context, string) (encryption.Provider, error) {
			return provider, nil
		}))
	require.NoError(t, os.CopyFS(filepath.Join(folder, "blobs"),
		os.DirFS(strings.TrimPrefix(w.Location.Blobs, "file://"))))
	writeFile(t, readFile(t, w.Location.KeyFile()), folder, "key")
	writeFile(t, readFile(t, strings.TrimPrefix(identity, "age://")), folder, "identity.txt")

	want := expectations{Saved: w.saved, Secrets: w.secrets, Damaged: map[string]damage{}}
	spoil := func(name, key, diagnosis string, change func([]byte) []byte) {
		want.Damaged[name] = damage{key, diagnosis}
		writeFile(t, change(storetest.ReadBlob(t, w.Store.Blobs, key)), folder, "damaged", name)
	}
	set := func(at int, to byte) func([]byte) []byte {
		return func(b []byte) []byte { return slices.Replace(b, at, at+1, to) }
	}
	keyframe, delta := w.objectOf(netName, 1), w.objectOf(netName, 2)
	records := storetest.BlobKeys(t, w.Store.Blobs, "log/")
	spoil("cut-header", delta, "it is cut short", func(b []byte) []byte { return b[:40] })
	spoil("cut-keyframe", keyframe, "its keyframe: the stored object is corrupt", func(b []byte) []byte {
		return b[:len(b)-1]
	})
	spoil("wrong-magic", delta, "does not start like a sealed object", set(0, 'X'))
	spoil("later-format", delta, "its format is unknown", set(4, 200))
	spoil("changed-codec", delta, "it was changed or cut short", set(6, 1))
	spoil("unknown-generation", delta, "names a key that its stack does not have", set(10, 200))
	spoil("swapped", keyframe, "another object stands in its place", func([]byte) []byte {
		return storetest.ReadBlob(t, w.Store.Blobs, delta)
	})
	spoil("cut-record", records[len(records)-1], records[len(records)-1]+": the stored object is corrupt",
		func(b []byte) []byte { return b[:len(b)-1] })
	spoil("edited-ring", storetest.BlobKeys(t, w.Store.Blobs, "keys/")[0], "the key ring is corrupt",
		func(b []byte) []byte {
			return []byte(strings.Replace(string(b), `"addedAt":"2`, `"addedAt":"1`, 1))
		})
	text, err := json.MarshalIndent(want, "", "  ")
	require.NoError(t, err)
	writeFile(t, append(text, '\n'), folder, "expected.json")
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return content
}

func writeFile(t *testing.T, content []byte, path ...string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Join(path[:len(path)-1]...), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(path...), content, 0o600))
}
