package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

// A folder is one that a test fills.
type folder struct {
	t    *testing.T
	path string
}

func newFolder(t *testing.T, files map[string]string) folder {
	t.Helper()
	f := folder{t, t.TempDir()}
	for name, content := range files {
		f.write(name, content)
	}
	return f
}

func (f folder) write(name, content string) {
	require.NoError(f.t, os.MkdirAll(filepath.Dir(filepath.Join(f.path, name)), 0o700))
	require.NoError(f.t, os.WriteFile(filepath.Join(f.path, name), []byte(content), 0o600))
}

func (f folder) read(name string) string {
	content, err := os.ReadFile(filepath.Join(f.path, name))
	require.NoError(f.t, err)
	return string(content)
}

func empty(t *testing.T) (environment, *servertest.Server) {
	t.Helper()
	return emptyAt(t, storetest.SQLite(t))
}

func emptyAt(t *testing.T, location store.Location) (environment, *servertest.Server) {
	t.Helper()
	s := servertest.New(t, location)
	return both(s), s
}

// eachWayIn runs a test on the store itself, and through its server. adopter is the environment for adopt alone.
func eachWayIn(t *testing.T, stores func(*testing.T, func(*testing.T, store.Location)), test func(t *testing.T, adopter environment, s *servertest.Server)) {
	t.Helper()
	t.Parallel()
	t.Run("store", func(t *testing.T) {
		stores(t, func(t *testing.T, location store.Location) {
			env, s := emptyAt(t, location)
			test(t, env, s)
		})
	})
	t.Run("server", func(t *testing.T) {
		stores(t, func(t *testing.T, location store.Location) {
			s := servertest.New(t, location)
			test(t, environment{"STATEKEEP_URL": s.URL, "STATEKEEP_TOKEN": s.NewToken("mover", auth.Writer, "*")}, s)
		})
	})
}

func utf16(t *testing.T, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func checkpointOf(stack, id string) string {
	return fmt.Sprintf(`{"version":3,"checkpoint":{"stack":"x","latest":{"secrets_providers":{"type":"passphrase",`+
		`"state":{"salt":"v1:s"}},`+
		`"resources":[{"urn":"urn:pulumi:%s::shop::t::r","type":"t","custom":true,"id":%q}]}}}`, stack, id)
}

func recordOf(message string) string {
	return `{"kind":"update","startTime":1700000000,"endTime":1700000005,"message":"` + message + `","result":"succeeded","version":0,
		"config":{"a:text":"x","a:number":3,"a:secret":{"secure":"v1:n:c"},"a:object":{"list":[{"secure":"v1:n:d"}]}}}`
}

func summaryOf(s *servertest.Server, stack string) (lines []string) {
	for _, v := range slices.Backward(s.History(stack).Versions) {
		state := s.Get(fmt.Sprintf("%s/stacks/%s/state?version=%d", client.Root, stack, v.Number)).Body
		lines = append(lines, fmt.Sprintf("%s %.10s %s %v",
			v.Kind, v.Message, regexp.MustCompile(`"id":"(.*?)"`).FindStringSubmatch(state)[1], v.Flags))
	}
	return lines
}

func TestAdoptingADIYBackend(t *testing.T) {
	eachWayIn(t, storetest.Each, func(t *testing.T, env environment, s *servertest.Server) {
		const past = ".pulumi/history/shop/dev/dev-170000000000000000"
		diy := newFolder(t, map[string]string{
			".pulumi/stacks/shop/dev.json.gz":                      servertest.Gzip(checkpointOf("dev", "edited")),
			".pulumi/stacks/shop/dev.json.bak":                     "skipped",
			".pulumi/stacks/shop/dev.pulumi-tags":                  `{"version":1,"tags":{"team":"core"}}`,
			past + "1.history.json":                                recordOf("renamed"),
			past + "1.checkpoint.json":                             checkpointOf("before", "one"),
			past + "2.history.json.zst":                            string(zstd.EncodeTo(nil, []byte(recordOf("alone")))),
			past + "3.history.json":                                utf16(t, recordOf("broken")),
			past + "3.checkpoint.json":                             checkpointOf("dev", "three")[:50],
			".pulumi/stacks/ancient.json":                          `{"version":3,"checkpoint":{"latest":{}}}`,
			".pulumi/history/ancient/ancient-12.checkpoint.json":   checkpointOf("ancient", "destroyed"),
			".pulumi/stacks/shop/new.json":                         `{"version":0,"checkpoint":{"stack":"organization/shop/new"}}`,
			".pulumi/stacks/shop/busy.json":                        checkpointOf("busy", "x"),
			".pulumi/locks/organization/shop/busy/1.json":          "{}",
			".pulumi/stacks/shop/cut.json":                         checkpointOf("cut", "x")[:50],
			".pulumi/history/shop/cut/cut-1.checkpoint.json":       checkpointOf("cut", "stale"),
			".pulumi/stacks/shop/orphan.json.bak":                  checkpointOf("orphan", "x"),
			".pulumi/history/shop/orphan/orphan-1.checkpoint.json": checkpointOf("orphan", "x"),
			".pulumi/stacks/shop/removed.json.bak":                 checkpointOf("removed", "x"),
		})
		adopt := []string{"adopt", "file://" + diy.path, "--fence", "--public-url", "http://127.0.0.1:8642"}
		env.reportsFailure(t, append(adopt, "--dry-run")...)
		require.Zero(t, s.Count("stacks")+s.Count("objects"))
		said := env.reportsFailure(t, adopt...)
		require.Regexp(t, `(?s)busy: it is locked there.*cut: .pulumi/stacks/shop/cut.json.*dev: `+past+
			`3.checkpoint.json.*orphan: its state file`, said)
		require.NotContains(t, said, "removed")
		require.Equal(t, []string{"update renamed one []", "update alone one [state-lost]",
			"update broken one [state-lost]", "import The state  edited []"}, summaryOf(s, dev))
		require.Contains(t, s.Get("/api/stacks/"+dev+"/export/1").Body, "urn:pulumi:dev::")
		s.Get("/api/stacks/"+dev+"/updates/latest").
			Is(http.StatusOK, `"a:number":{"string":"3","secret":false,"object":true}`,
				`"a:secret":{"string":"v1:n:c","secret":true,"object":false}`,
				`"a:object":{"string":"{\"list\":[{\"secure\":\"v1:n:d\"}]}","secret":true,"object":true}`)
		require.Equal(t, map[string]string{"team": "core"}, s.History(dev).Stack.Tags)
		require.Equal(t, 2, s.History("organization/shop/ancient").Stack.Version)
		require.Zero(t, s.History("organization/shop/new").Stack.Version)
		require.Equal(t, 3, s.Count("stacks"))
		require.Contains(t, diy.read(".pulumi/locks/organization/shop/dev/statekeep.json"),
			"moved to http://127.0.0.1:8642 as "+dev)
		require.NoFileExists(t, diy.path+"/.pulumi/locks/organization/shop/cut/statekeep.json")

		adopt = []string{"adopt", diy.path, "--stack", dev}
		require.Contains(t, env.succeeds(t, adopt...), "1 stack unchanged")
		update := func(n string) {
			diy.write(past+n+".history.json", recordOf("later"))
			diy.write(past+n+".checkpoint.json", checkpointOf("dev", n))
			diy.write(".pulumi/stacks/shop/dev.json", checkpointOf("dev", n))
		}
		update("4")
		require.Contains(t, env.succeeds(t, adopt...), "Copied 1 version of 1 stack")
		both(s).succeeds(t, "rollback", dev, "--to=1", "--yes")
		require.Contains(t, env.succeeds(t, adopt...), "1 stack unchanged")
		update("5")
		require.Contains(t, env.reportsFailure(t, adopt...), "changed both here and there since version 5")
		namesake := newFolder(t, map[string]string{".pulumi/stacks/shop/dev.json": checkpointOf("dev", "other")})
		require.Contains(t, env.reportsFailure(t, "adopt", namesake.path), "came from "+diy.path)
		env.succeeds(t, "adopt", namesake.path, "--org", "other")
		both(s).succeeds(t, "verify")
	})
}

func TestAStackIsNotAdoptedTwice(t *testing.T) {
	eachWayIn(t, storetest.OneOrEach, testNotAdoptedTwice)
}

func testNotAdoptedTwice(t *testing.T, env environment, s *servertest.Server) {
	diy := newFolder(t, nil)
	deploy := func(stack, nanoseconds string) {
		past := ".pulumi/history/shop/" + stack + "/" + stack + "-" + nanoseconds
		diy.write(past+".history.json", recordOf(stack))
		diy.write(past+".checkpoint.json", checkpointOf(stack, "x"))
		diy.write(".pulumi/stacks/shop/"+stack+".json", checkpointOf(stack, "x"))
	}
	remove := func(stack string) {
		require.NoError(t, errors.Join(os.RemoveAll(diy.path+"/.pulumi/history/shop/"+stack),
			os.Remove(diy.path+"/.pulumi/stacks/shop/"+stack+".json")))
	}
	for i, stack := range []string{"a", "b", "c", "d", "e"} {
		deploy(stack, strconv.Itoa(i))
	}
	env.succeeds(t, "adopt", diy.path)
	s.Post("/api/stacks/organization/shop/a/rename", `{"newName":"a2"}`).Is(http.StatusNoContent)
	s.Do(http.MethodDelete, "/api/stacks/organization/shop/b?force=true", "").Is(http.StatusNoContent)
	for _, stack := range []string{"c", "d", "e"} {
		remove(stack)
	}
	deploy("c2", "2")
	deploy("d", "9")
	diy.write(".pulumi/stacks/shop/e.json", `{"version":3,"checkpoint":{}}`)

	versions := s.Count("versions")
	require.Regexp(t, `a: .*is called organization/shop/a2 here.*\n.*b: .*has been deleted here.*\n`+
		`.*c2: .*is called organization/shop/c here.*\n`+
		`.*d: .*made anew there.*\n.*e: .*made anew there`, env.reportsFailure(t, "adopt", diy.path))
	require.Equal(t, versions, s.Count("versions"))

	deploy("pruned", "20")
	env.succeeds(t, "adopt", diy.path, "--stack", "shop/pruned")
	require.NoError(t, os.RemoveAll(diy.path+"/.pulumi/history/shop/pruned"))
	require.Contains(t, env.succeeds(t, "adopt", diy.path, "--stack", "shop/pruned"), "1 stack unchanged")

	state := exporttest.TerraformState
	env.succeeds(t, "adopt", newFolder(t,
		map[string]string{"net/old.tfstate.backup": state(1), "net/old.tfstate": state(2)}).path)
	renamed := newFolder(t, map[string]string{"net/new.tfstate.backup": state(2), "net/new.tfstate": state(3)})
	require.Contains(t, env.reportsFailure(t, "adopt", renamed.path), "is called organization/net/old here")
}

func TestAdoptingFromOrgsThatShareNamesAndHaveDamage(t *testing.T) {
	eachWayIn(t, storetest.OneOrEach, testSharedNamesAndDamage)
}

func testSharedNamesAndDamage(t *testing.T, env environment, s *servertest.Server) {
	source, infra := servertest.New(t, storetest.SQLite(t)), newFolder(t, nil)
	for _, org := range []string{"acme", "beta"} {
		source.Post("/api/stacks/"+org+"/shop", `{"stackName":"dev"}`).Is(http.StatusOK)
		infra.write(org+"/Pulumi.yaml", "name: shop")
		infra.write(org+"/Pulumi.dev.yaml",
			"config:\n  a:b:\n    secure: "+exporttest.Encrypt(source.Client, org+"/shop/dev", org))
	}
	env["PULUMI_ACCESS_TOKEN"] = servertest.Token
	require.Equal(t, 2, strings.Count(env.succeeds(t, "adopt", source.URL, "--config-dir", infra.path),
		"was rewritten"))

	for _, id := range []string{"a", "b"} {
		exporttest.Begin(source.Client, "acme/shop/dev", id).Complete().Is(http.StatusNoContent)
		if id == "a" {
			source.Post("/api/stacks/acme/shop/dev/import", `{"version":3,"deployment":{}}`).Is(http.StatusOK)
		}
	}
	require.NoError(t, source.Store.Blobs.Delete(t.Context(), source.StateKey(1)))
	require.Contains(t, env.reportsFailure(t, "adopt", source.URL), "/export/1: the server answered 500")
	require.Empty(t, s.History("acme/shop/dev").Versions)
	env.reportsFailure(t, "adopt", source.URL, "--accept-loss")
	require.Equal(t, []string{"state-lost"}, s.History("acme/shop/dev").Versions[2].Flags)
}

func TestAdoptingTerraformFiles(t *testing.T) {
	t.Parallel()
	state, location := exporttest.TerraformState, storetest.SQLite(t)
	files := newFolder(t, map[string]string{
		"net/prod/terraform.tfstate":                        "\xef\xbb\xbf" + state(5),
		"net/prod/terraform.tfstate.backup":                 state(4),
		"net/prod/.terraform/terraform.tfstate":             `{"backend":{}}`,
		"net/prod/terraform.tfstate.d/qa/terraform.tfstate": state(1),
		"my app.tfstate":                                    state(1),
		"a/b.tfstate":                                       state(1),
		"a/b/terraform.tfstate":                             state(2),
		"empty.tfstate":                                     "",
		"busy.tfstate":                                      state(1),
		".busy.tfstate.lock.info":                           "{}",
	})
	at(location).fails(t, exitFailed, "nothing to adopt", "adopt", t.TempDir())
	at(location).fails(t, exitFailed, "only on a Pulumi DIY", "adopt", files.path, "--fence")
	at(location).reportsFailure(t, "adopt", files.path, "--dry-run")
	require.NoDirExists(t, location.Data)
	said := at(location).reportsFailure(t, "adopt", files.path, "--public-url", "https://s.example/")
	for _, want := range []string{
		`name = "net.prod"`, `prefix = "net-prod."`, `hostname     = "s.example"`,
		"my app.tfstate -> https://s.example/tf/organization/my-app/default\n",
		"a/b: these would all get the same name", "empty/default: its current state cannot be read: empty.tfstate",
		"busy/default: it is locked there",
	} {
		require.Contains(t, said, want)
	}
	s := servertest.New(t, location)
	require.Equal(t, 3, s.Count("stacks"))
	again := []string{"adopt", files.path, "--stack", "net/*"}
	for _, other := range []string{state(2), strings.Replace(state(9), `"l"`, `"another"`, 1)} {
		files.write("net/prod/terraform.tfstate", other)
		require.Contains(t, at(location).reportsFailure(t, again...), "does not follow from the one here")
	}
	files.write("net/prod/terraform.tfstate", state(7))
	files.write(".pulumi/stacks/net/other.json", checkpointOf("other", "x"))
	require.Contains(t, at(location).succeeds(t, again...), "need --terraform")
	at(location).succeeds(t, append(again, "--terraform")...)
	require.Equal(t, []string{"write  id-4 []", "write  id-5 []", "write  id-7 []"},
		summaryOf(s, "organization/net/prod"))
	require.EqualValues(t, 8, s.Rollback("organization/net/prod", 1, false).Version.Terraform.Serial)
}

func TestAdoptingAnotherServer(t *testing.T) {
	eachWayIn(t, storetest.OneOrEach, func(t *testing.T, env environment, s *servertest.Server) {
		source := servertest.New(t, storetest.SQLite(t))
		exporttest.Populate(source.Client)
		many := 101 // more than a page of stacks, and of updates
		if env["STATEKEEP_KEY"]+env["STATEKEEP_DATA"] == "" {
			many = 8 // Each stack that goes to a server costs two derivations of a passphrase's key.
		}
		for i := range many {
			source.Post("/api/stacks/many/p", fmt.Sprintf(`{"stackName":"s%d"}`, i)).Is(http.StatusOK)
			source.Post("/api/stacks/many/p/s0/import", `{"version":3,"deployment":{}}`).Is(http.StatusOK)
		}
		var limited sync.Map
		url := servertest.Proxy(t, func(w http.ResponseWriter, r *http.Request) string {
			if _, again := limited.LoadOrStore(r.URL.String(), true); !again {
				w.Header().Set("Retry-After", "0")
				w.WriteHeader(http.StatusTooManyRequests)
				return ""
			}
			return source.URL
		})
		env.fails(t, exitFailed, "set PULUMI_ACCESS_TOKEN", "adopt", url)
		env["PULUMI_ACCESS_TOKEN"] = "wrong"
		env.fails(t, exitFailed, "the token is not valid", "adopt", url)
		env["PULUMI_ACCESS_TOKEN"] = servertest.Token
		require.Regexp(t, "(?s)Pulumi.s7.yaml needs any secrets.*Pulumi.dev.yaml needs any secrets",
			env.succeeds(t, "adopt", url))
		require.Equal(t, exporttest.Picture(t, source.Client, dev), exporttest.Picture(t, s.Client, dev))
		require.Equal(t, many+1, s.Count("stacks"))
		require.Len(t, s.History("many/p/s0").Versions, many)

		secret := exporttest.Encrypt(source.Client, dev, "in the file")
		config := "\xef\xbb\xbf# a comment\r\nconfig:\r\n  a:b:   {secure: " + secret + "}  # why\r\n  a:c: 0x10\r\n"
		infra := newFolder(t, map[string]string{"shop/Pulumi.yaml": "name: shop\nstackConfigDir: c",
			"shop/c/Pulumi.dev.yaml": config, "template/Pulumi.yaml": "name: {{ x }}"})
		again := []string{"adopt", url, "--stack", dev, "--config-dir", infra.path}
		require.Contains(t, env.succeeds(t, again...), "Pulumi.dev.yaml was rewritten")
		require.NotContains(t, env.succeeds(t, again...), "rewritten")
		rewritten := regexp.MustCompile(`secure: ([^}]+)`).FindStringSubmatch(infra.read("shop/c/Pulumi.dev.yaml"))[1]
		require.Equal(t, strings.Replace(config, secret, rewritten, 1), infra.read("shop/c/Pulumi.dev.yaml"))
		s.Post("/api/stacks/"+dev+"/decrypt", `{"ciphertext":"`+rewritten+`"}`).Is(http.StatusOK, "aW4gdGhlIGZpbGU=")

		running := exporttest.Begin(source.Client, dev, "c")
		require.Contains(t, env.reportsFailure(t, again...), "it is locked there")
		running.Complete().Is(http.StatusNoContent)
		require.Contains(t, env.succeeds(t, again...), "Copied 1 version")
		require.Equal(t, exporttest.Picture(t, source.Client, dev), exporttest.Picture(t, s.Client, dev))
	})
}
