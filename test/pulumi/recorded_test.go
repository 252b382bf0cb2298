package pulumi_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/oracle"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

// recorder is a proxy that keeps the journal batches which pass, and has the CLI offer a given journal version.
type recorder struct {
	url     string
	mutex   sync.Mutex
	batches [][]byte
}

var offeredJournal = regexp.MustCompile(`"journalVersion":\d+`)

func newRecorder(t *testing.T, target string, journalVersion int) *recorder {
	t.Helper()
	r := &recorder{}
	r.url = servertest.Proxy(t, func(w http.ResponseWriter, request *http.Request) string {
		body, err := io.ReadAll(request.Body)
		if err == nil && strings.HasSuffix(request.URL.Path, "/journalentries") {
			err = r.keep(body)
		} else if strings.HasSuffix(request.URL.Path, "/begin-update") {
			body = offeredJournal.ReplaceAll(body, fmt.Appendf(nil, `"journalVersion":%d`, journalVersion))
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return ""
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		return target
	})
	return r
}

func (r *recorder) keep(compressed []byte) error {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return err
	}
	batch, err := io.ReadAll(reader)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.batches = append(r.batches, batch)
	return err
}

func (r *recorder) take() (batches [][]byte) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	batches, r.batches = r.batches, nil
	return batches
}

func TestJournalsOfTheRealCLIReplayAsInPulumi(t *testing.T) {
	t.Parallel()
	for _, journalVersion := range []int{1, 2} {
		t.Run(fmt.Sprint("version ", journalVersion), func(t *testing.T) {
			t.Parallel()
			s := servertest.New(t, services.MainStore(t))
			recorder := newRecorder(t, s.URL, journalVersion)
			p, proxied := modes[0].project(t, recorder.url), servertest.NewClient(t, recorder.url)
			program := fakecloud.Program{Resources: []fakecloud.Resource{
				{Name: "group", ComponentType: "my:index:Group"},
				{Name: "db", Parent: "group", Value: "hunter2", Secret: true},
				{Name: "app", DependsOn: []string{"db"}},
				{Name: "cache", DependsOn: []string{"app"}},
			}}
			group, db, app, cache := &program.Resources[0], &program.Resources[1], &program.Resources[2],
				&program.Resources[3]

			// step runs the CLI, whose journal must have mark in it to be the case that it is meant to be.
			step := func(run func(...string) string, mark string, args ...string) {
				t.Helper()
				base := proxied.Get(devPath + "/export").Is(http.StatusOK).Body
				p.Declare(program)
				run(append(args, "--skip-preview")...)
				batches := recorder.take()
				require.Contains(t, string(bytes.Join(batches, nil)), mark)

				want, err := oracle.Replay([]byte(base), batches)
				require.NoError(t, err)
				stored := proxied.Get(devPath + "/export").Body
				oracle.RequireSame(t, want, []byte(stored))
				require.Equal(t, p.Cloud.IDs(), pulumitest.ParseState(t, stored).IDs())
				require.Empty(t, s.History(devName).Versions[0].Flags)
			}
			kind := func(k apitype.JournalEntryKind) string { return fmt.Sprintf(`"kind":%d,`, k) }

			step(p.Run, `"creating"`, "up")
			db.Value = "changed"
			step(p.Run, `"updating"`, "up")
			db.Zone = "east"
			step(p.Run, `"deleteOld"`, "up")
			app.Zone, app.DeleteFirst = "west", true
			step(p.Run, `"pendingReplacementOld"`, "up")

			group.ComponentType, group.WasType = "my:index:Cluster", "my:index:Group"
			app.Name, app.WasName, cache.DependsOn = "web", "app", []string{"web"}
			cache.Zone = "north"
			p.Cloud.FailCreate("cache") // so that the base's links to the old names must follow
			step(p.Fail, `"aliases"`, "up")
			p.Cloud.FailCreate("")

			p.Cloud.Remove("db")
			step(p.Run, kind(apitype.JournalEntryKindRebuiltBaseState), "up", "--refresh")
			p.Cloud.Remove("app")
			step(p.Run, `"isRefresh":true`, "refresh", "--run-program")
			if journalVersion == 2 {
				group.Migrate, db.Name, app.DependsOn = [2]string{"db", "store"}, "store", []string{"store"}
				step(p.Run, kind(apitype.JournalEntryKindStateMigration), "up")
			}
			step(p.Run, `"deleting"`, "destroy")
		})
	}
}
