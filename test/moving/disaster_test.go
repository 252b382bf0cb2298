package moving_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

// commandsOf returns the shell blocks below a heading of docs/backup.md.
func commandsOf(t *testing.T, heading string) (commands string) {
	t.Helper()
	text, err := os.ReadFile("../../docs/backup.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(text), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		commands += block[1]
	}
	require.NotEmpty(t, commands, heading)
	return commands
}

func TestTheServerIsLostInMidUpdate(t *testing.T) {
	t.Parallel()
	old, replacement := servertest.New(t, storetest.SQLite(t)), storetest.Postgres(t)
	identity, recipient := storetest.NewAgeKey(t)
	p := pulumitest.NewProject(t, old.URL, "OFFLINE_KEY="+identity, "BACKUPS="+t.TempDir()+"/")
	follow := func(heading string, location store.Location, env ...string) string {
		shell := p.Beside("/bin/sh")
		shell.Env = slices.Concat(shell.Env, binarytest.Settings(location), env)
		return shell.Run("-ec", commandsOf(t, heading))
	}
	deploy(p)
	statekeep(t, old.Location).Run("keys", "add", recipient)

	growing := program(5)
	growing.Resources[4].DependsOn = []string{"r3"}
	p.Declare(growing)
	hold := p.Cloud.Hold("r4")
	up := p.Start("up", "--skip-preview")
	up.Await(hold.Reached)
	follow("Back up by hand", old.Location)
	up.Kill()
	require.Contains(t, follow("Check a backup", store.Location{}), "PASSED")
	old.Stop()
	require.NoError(t, os.RemoveAll(old.Location.Data))

	follow("Restore", replacement)
	switchTo(p, servertest.New(t, replacement).URL)
	require.Contains(t, p.Fail("up", "--skip-preview"), "backup as of")
	require.Equal(t, p.Cloud.IDs(), p.State().IDs())
	require.Equal(t, []string{"creating r4"}, p.State().Pending())
	require.Contains(t, p.Run("stack", "export", "--version", "1", "--show-secrets"), "first")
	p.Declare(program(4))
	require.Contains(t, follow("After a restore", store.Location{}), "Accepted")
	require.Equal(t, "second\n", p.Run("stack", "output", "secret", "--show-secrets"))
	p.Run("refresh", "--skip-preview", "--clear-pending-creates")

	follow("With no server at all", store.Location{}, passphrase, "PULUMI_BACKEND_URL=", "PULUMI_HOME="+t.TempDir())
	require.Equal(t, 4, p.Cloud.Creates())
}

func TestBackupsInABucket(t *testing.T) {
	t.Parallel()
	s, minio, restored := servertest.New(t, storetest.SQLite(t)), services.StartMinIO(t, true), storetest.SQLite(t)
	trust, shelf := "AWS_CA_BUNDLE="+minio.CAFile, minio.URL(minio.Address, "backups/")
	exporttest.Populate(s.Client)
	for range 2 {
		statekeep(t, s.Location, trust).Run("backup", "create", shelf)
	}
	noise := make([]byte, 40<<20) // more than one part
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	large := `{"serial":1,"lineage":"l","encrypted_data":"` + base64.StdEncoding.EncodeToString(noise) + `"}`
	s.WithPassword(servertest.Token).Post("/tf/acme/net/large", large).Is(http.StatusOK)
	require.Regexp(t, `Removed:\n  statekeep-\S+\n$`,
		statekeep(t, s.Location, trust).Run("backup", "create", shelf, "--keep", "2"))

	named := minio.URL(minio.Address, "named.backup")
	statekeep(t, s.Location, trust).Run("backup", "create", named)
	require.Contains(t, statekeep(t, s.Location, trust).Fail("backup", "create", named), "never replaces")
	statekeep(t, s.Location, trust).Run("backup", "verify", named)
	statekeep(t, restored, trust).Run("backup", "restore", shelf, "--backup-key", s.Location.KeyURL())
	require.True(t, large == servertest.New(t, restored).WithPassword(servertest.Token).Get("/tf/acme/net/large").Body)
}

func TestAMigrationThatIsKilledGoesOn(t *testing.T) {
	t.Parallel()
	s, minio, target := servertest.New(t, storetest.SQLite(t)), services.StartMinIO(t, false), storetest.Postgres(t)
	var stacks []string
	for i := range 30 {
		stacks = append(stacks, fmt.Sprint("acme/net/s", i))
		exporttest.Apply(s.Client, stacks[i], i).Is(http.StatusOK)
	}
	// It is killed once before writes stop at the source, and once after.
	reached := map[string]chan struct{}{"/objects/": make(chan struct{}), "/log/000000000003": make(chan struct{})}
	var seen sync.Map
	target.Blobs = minio.URL(servertest.Proxy(t, func(_ http.ResponseWriter, r *http.Request) string {
		for part, event := range reached {
			if r.Method != http.MethodPut || !strings.Contains(r.URL.Path, part) {
				continue
			}
			if _, again := seen.LoadOrStore(part, true); !again {
				_, _ = io.Copy(io.Discard, r.Body)
				close(event)
				<-r.Context().Done()
				return ""
			}
		}
		return "http://" + minio.Address
	}), "store")
	migrate := []string{"migrate", "--to-database", target.Database, "--to-blobs", target.Blobs, "--to-key", target.Key}
	for _, part := range []string{"/objects/", "/log/000000000003"} {
		process := statekeep(t, s.Location).Start(migrate...)
		process.Await(reached[part])
		process.Kill()
		require.Contains(t, statekeep(t, target).Fail("serve"), "serves nothing until the migration")
	}
	statekeep(t, s.Location).Run(migrate...)
	require.Equal(t, exporttest.Picture(t, s.Client, stacks...),
		exporttest.Picture(t, servertest.New(t, target).Client, stacks...))
	statekeep(t, target).Run("verify")
}
