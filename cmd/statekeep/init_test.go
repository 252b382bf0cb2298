package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/exporttest"
)

func TestOnlyInitMakesAStoreWhereNoInitIsSet(t *testing.T) {
	t.Parallel()
	env := local(t)
	env["STATEKEEP_NO_INIT"] = "true"
	source := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(source, "net.tfstate"), []byte(`{"version":4,"serial":1,"lineage":"l"}`), 0o600))
	for _, args := range [][]string{{"serve"}, {"adopt", source}} {
		env.fails(t, 1, "statekeep init", args...)
	}

	var reports [2]struct {
		Store   string
		Created bool
	}
	for i := range reports {
		require.NoError(t, json.Unmarshal([]byte(env.succeeds(t, "init", "--json")), &reports[i]))
	}
	require.Equal(t, []bool{true, false}, []bool{reports[0].Created, reports[1].Created})
	require.Equal(t, reports[0].Store, reports[1].Store)
	require.True(t, authenticates(t, env, tokenPattern.FindString(env.succeeds(t, "serve"))))
}

func TestACommandThatWasGivenAServerMakesNoOtherStore(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	env := environment{"HOME": home, "STATEKEEP_URL": "http://127.0.0.1:1"}
	for _, args := range [][]string{{"init"}, {"backup", "restore", t.TempDir()}} {
		env.fails(t, 2, "STATEKEEP_URL", args...)
	}
	source := newFolder(t, map[string]string{"net.tfstate": exporttest.TerraformState(1)}).path
	env.fails(t, 1, "STATEKEEP_URL", "adopt", source)
	environment{"HOME": home}.fails(t, 1, "STATEKEEP_URL", "adopt", source, "--public-url", "https://state.example.com")
	made, err := os.ReadDir(home)
	require.NoError(t, err)
	require.Empty(t, made)
	env.succeeds(t, "init", "--data", t.TempDir())
}
