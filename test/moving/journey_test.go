package moving_test

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

// nowhere is the API of a project that is on a DIY backend.
const nowhere = "http://127.0.0.1:1"

func onDIY(t *testing.T, url string, env ...string) *pulumitest.Project {
	t.Helper()
	p := pulumitest.NewProject(t, nowhere, slices.Concat(storetest.CloudEnvironment, env, []string{passphrase})...)
	logIn(p, url)
	return p
}

func TestFromDIYThroughEveryStoreAndBack(t *testing.T) {
	t.Parallel()
	diy, sqlite, postgres, bucket := "file://"+t.TempDir(), storetest.SQLite(t), storetest.Postgres(t),
		storetest.Postgres(t)
	minio := services.StartMinIO(t, false)
	bucket.Blobs = minio.URL(minio.Address, "store")
	p := onDIY(t, diy)
	deploy(p)
	p.Run("stack", "tag", "set", "team", "core")
	want := historyOf(p)

	statekeep(t, sqlite).Run("adopt", diy, "--fence", "--public-url", "https://state.example")
	require.Contains(t, p.Fail("up", "--skip-preview"), "this stack has moved to https://state.example as "+dev)
	switchTo(p, servertest.New(t, sqlite).URL)
	requireArrived(p, want)

	for _, move := range [][2]store.Location{{sqlite, postgres}, {postgres, bucket}} {
		from, to := move[0], move[1]
		statekeep(t, from).Run("migrate", "--to-database", to.Database, "--to-blobs", to.Blobs, "--to-key", to.Key)
		require.Contains(t, p.Fail("up", "--skip-preview"), "takes no writes here")
		p.Run("preview", "--expect-no-changes")
		switchTo(p, servertest.New(t, to).URL)
		requireArrived(p, want)
	}

	out := t.TempDir()
	statekeep(t, bucket).Run("eject", out, "--freeze")
	require.Contains(t, p.Fail("up", "--skip-preview"), "ejected")
	switchTo(p, "file://"+out)
	requireArrived(p, want)
	require.Equal(t, "core\n", p.Run("stack", "tag", "get", "team"))
	p.Up(program(4))
	require.Equal(t, want, historyOf(p)[1:])
	require.Equal(t, 4, p.Cloud.Creates())
}

func TestAdoptingOtherDIYBackends(t *testing.T) {
	t.Parallel()
	for name, place := range map[string]func(*testing.T) (url string, env []string){
		"s3": func(t *testing.T) (string, []string) {
			minio := services.StartMinIO(t, false)
			return minio.URL(minio.Address, "a") + "&region=us-east-1&prefix=team-", []string{"PULUMI_DIY_BACKEND_GZIP=true"}
		},
		"gs": func(t *testing.T) (string, []string) {
			bucket := services.StartFakeGCS(t)
			return bucket.URL("team"), append(bucket.Env(), "GOOGLE_OAUTH_ACCESS_TOKEN=any")
		},
		"azblob": func(t *testing.T) (string, []string) {
			return services.StartAzurite(t).URL("team"), services.AzureSAS(t)
		},
		"postgres": func(t *testing.T) (string, []string) {
			address, err := url.Parse(storetest.Postgres(t).Database)
			require.NoError(t, err)
			address.RawQuery += "&table=own_name"
			return address.String(), []string{"PULUMI_DIY_BACKEND_ZSTD=true"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			diy, env := place(t)
			p, s := onDIY(t, diy, env...), servertest.New(t, storetest.SQLite(t))
			deploy(p)
			statekeep(t, s.Location, env...).Run("adopt", diy)
			p.Run("state", "protect", "--all")
			require.Contains(t, statekeep(t, s.Location, env...).Run("adopt", diy, "--fence"), "Copied 1 version of 1 stack")
			require.Contains(t, p.Fail("refresh", "--skip-preview"), "has moved to")
			want := historyOf(p)

			switchTo(p, s.URL)
			require.Equal(t, want, historyOf(p)[1:])
			require.True(t, p.State().Resources[2].Protect)
		})
	}
}

func TestServiceSecretsFromServerToServerAndOut(t *testing.T) {
	t.Parallel()
	first, second, third := servertest.New(t, storetest.SQLite(t)), servertest.New(t, storetest.SQLite(t)),
		servertest.New(t, storetest.SQLite(t))
	p := pulumitest.NewProject(t, first.URL, "STATEKEEP_PASSPHRASE=for the trip")
	deploy(p)
	p.Run("stack", "init", "unused")
	switchTo(p, first.URL)
	want := historyOf(p)

	statekeep(t, second.Location, "PULUMI_ACCESS_TOKEN="+servertest.Token).
		Run("adopt", first.URL, "--config-dir", p.Dir)
	first.Stop()
	switchTo(p, second.URL)
	requireArrived(p, want)

	p.WriteFile("dev.history", p.Beside(pulumitest.Statekeep).Run("export", dev, "--history"))
	second.Stop()
	logIn(p, third.URL)
	p.Beside(pulumitest.Statekeep).Run("import", dev, "dev.history", "--history")
	p.Run("stack", "select", "dev")
	p.Run("config", "refresh", "--force")
	requireArrived(p, want)

	out := t.TempDir()
	p.Run("stack", "init", "unused")
	p.Run("config", "set", "early", "never deployed", "--secret", "--stack", "unused")
	statekeep(t, third.Location, passphrase).Run("eject", out, "--config-dir", p.Dir)
	third.Stop()
	p.Env = append(p.Env, passphrase)
	switchTo(p, "file://"+out)
	requireArrived(p, want)
	require.Equal(t, "never deployed\n", p.Run("config", "get", "early", "--stack", "unused"))
	p.Run("preview", "--stack", "unused", "--config", "password=x")
	config, err := os.ReadFile(filepath.Join(p.Dir, "Pulumi.dev.yaml"))
	require.NoError(t, err)
	require.Contains(t, string(config), "encryptionsalt")
}
