package upkeep_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

const (
	dev     = "/api/stacks/acme/shop/dev"
	devName = "acme/shop/dev"
	net     = "/tf/acme/net/prod"
	netName = "acme/net/prod"
	api     = client.Root + "/stacks/"
)

var operator upkeep.Operator

// filler makes a state large enough for its next version to be a delta.
var filler = func() string {
	noise := make([]byte, 6000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return fmt.Sprintf("%x", noise)
}()

// world is a store with a Pulumi and a Terraform stack, and all that their clients were told is saved.
type world struct {
	*servertest.Server
	t      *testing.T
	tf     servertest.Client
	serial int
	// saved has a mark for each acknowledged version, by the path that exports it.
	saved map[string]string
	// secrets are answers of the encrypt route, as users keep them in their config files.
	secrets []string
}

func newWorld(t *testing.T, location store.Location) *world {
	t.Helper()
	w := &world{t: t, saved: map[string]string{}}
	w.use(servertest.New(t, location))
	w.Post("/api/stacks/acme/shop", `{"stackName":"dev","tags":{"team":"payments"}}`).Is(http.StatusOK)
	w.grow(2)
	return w
}

func eachWorld(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	t.Parallel()
	storetest.EachWithLedger(t, func(t *testing.T, location store.Location) { test(t, newWorld(t, location)) })
}

// oneOrEachWorld is eachWorld for a slow test. Outside `make test-long`, it leaves SQLite out if there is a Postgres.
func oneOrEachWorld(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	if longtest.On() || !storetest.HasPostgres() {
		eachWorld(t, test)
		return
	}
	t.Parallel()
	test(t, newWorld(t, storetest.PostgresWithLedger(t)))
}

func (w *world) use(s *servertest.Server) { w.Server, w.tf = s, s.WithPassword(servertest.Token) }

func (w *world) nextMark() string {
	w.serial++
	return fmt.Sprintf("mark-%d-", w.serial)
}

func (w *world) terraformState(mark string) string {
	return fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l","mark":%q,"filler":%q}`, w.serial, mark, filler)
}

func (w *world) pulumiState(mark string) string {
	secret := strings.Replace(w.secrets[len(w.secrets)-1], "{",
		`{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270",`, 1)
	return fmt.Sprintf(`{"version":3,"deployment":{"secrets_providers":{"type":"service","state":`+
		`{"url":%q,"owner":"acme","project":"shop","stack":"dev"}},"resources":[`+
		`{"urn":"urn:pulumi:dev::shop::t::a","type":"t","outputs":{"mark":%q,"password":%s,"filler":%q}}]}}`, w.URL,
		mark, secret, filler)
}

// acknowledged notes that the stack's newest version has the mark.
func (w *world) acknowledged(name, mark string) {
	w.saved[fmt.Sprintf("%s%s/state?version=%d", api, name, w.History(name).Stack.Version)] = mark
}

// grow adds versions to both stacks.
func (w *world) grow(versions int) {
	w.t.Helper()
	for range versions {
		w.secrets = append(w.secrets, w.Post(dev+"/encrypt", `{"plaintext":"aHVzaA=="}`).Is(http.StatusOK).Body)
		mark := w.nextMark()
		w.Post(dev+"/import", w.pulumiState(mark)).Is(http.StatusOK)
		w.acknowledged(devName, mark)
		w.tf.Post(net, w.terraformState(mark)).Is(http.StatusOK)
		w.acknowledged(netName, mark)
	}
}

// requireIntact checks on a server that every acknowledged version reads, apart from collected ones where allowed,
// and that every secret opens.
func (w *world) requireIntact(on servertest.Client, collected ...string) {
	w.t.Helper()
	for path, mark := range w.saved {
		if response := on.Get(path); response.Status == http.StatusGone && len(collected) > 0 {
			require.Contains(w.t, collected, path)
		} else {
			response.Is(http.StatusOK, mark)
		}
	}
	for _, secret := range w.secrets {
		on.Post(dev+"/decrypt", secret).Is(http.StatusOK, "aHVzaA==")
	}
}

func (w *world) verify() upkeep.VerifyReport {
	w.t.Helper()
	report, err := w.Store.Upkeep.Verify(w.t.Context(), operator)
	require.NoError(w.t, err)
	return report
}

func (w *world) collect(c upkeep.Collection) upkeep.CollectReport {
	w.t.Helper()
	report, err := w.Store.Upkeep.Collect(w.t.Context(), operator, c)
	require.NoError(w.t, err)
	return report
}

// elsewhere returns a place for a new catalog over the same blobs.
func (w *world) elsewhere(catalog store.Location) store.Location {
	catalog.Blobs, catalog.Key = w.Location.Blobs, w.Location.Key
	return catalog
}

// The options of a recovery whose operator vouches for the blobs, and of one who also goes on without what they lack.
var (
	vouched = upkeep.RecoverOptions{BlobsAreCurrent: true}
	lossy   = upkeep.RecoverOptions{BlobsAreCurrent: true, AcceptLoss: true}
)

// copied returns a place for a new catalog over a copy of the blobs.
func (w *world) copied() store.Location {
	return storetest.OverCopyOfBlobs(w.t, storetest.SQLite(w.t), w.Location)
}

// lastSegment returns the key of the newest segment.
func (w *world) lastSegment() string {
	at, err := ledger.ReadPosition(w.t.Context(), w.Store.Catalog)
	require.NoError(w.t, err)
	return ledger.Segments.Key(at.Published)
}

func recoverAt(t *testing.T, location store.Location, options upkeep.RecoverOptions) (upkeep.RecoverReport, error) {
	t.Helper()
	opened, err := store.Open(t.Context(), location, store.Options{Recover: true, FenceTime: new(time.Duration)})
	if err != nil {
		return upkeep.RecoverReport{}, err
	}
	defer opened.Close()
	return opened.Upkeep.Recover(t.Context(), operator, options)
}

// recovered returns a server whose catalog has been rebuilt from a copy of the blobs.
func (w *world) recovered() (*servertest.Server, upkeep.RecoverReport) {
	w.t.Helper()
	location := w.copied()
	report, err := recoverAt(w.t, location, vouched)
	require.NoError(w.t, err)
	return servertest.New(w.t, location), report
}

// everything is all that a recovery must bring back: the stack rows and their histories.
func everything(t *testing.T, s *servertest.Server) string {
	t.Helper()
	stacks, err := registry.All(t.Context(), s.Store.Catalog)
	require.NoError(t, err)
	text, err := json.MarshalIndent(stacks, "", " ")
	require.NoError(t, err)
	for _, stack := range stacks {
		if !stack.Deleted() {
			text = fmt.Appendln(text, s.Get(api+stack.Name.String()+"/versions").Is(http.StatusOK).Body)
		}
	}
	return string(text)
}

// update is a running Pulumi update.
type update struct {
	servertest.Client
	path string
}

func (w *world) begin(dryRun bool) (update, bool) {
	response := w.Post(dev+"/begin-update", fmt.Sprintf(
		`{"updateKind":"update","journalVersion":2,"program":{"options":{"dryRun":%t}}}`, dryRun))
	if response.Status != http.StatusOK {
		return update{}, false
	}
	started := servertest.Decode[struct{ UpdateID, Token string }](response)
	return update{w.With("Authorization", "update-token "+started.Token), dev + "/update/" + started.UpdateID}, true
}

func (w *world) mustBegin(dryRun bool) update {
	w.t.Helper()
	u, began := w.begin(dryRun)
	require.True(w.t, began)
	return u
}

func (u update) create(name string) servertest.Response {
	return u.Do(http.MethodPatch, u.path+"/journalentries",
		`{"entries":[{"version":1,"kind":1,"sequenceID":1,"operationID":1,"state":{"urn":"urn:pulumi:dev::shop::t::`+
			name+`","type":"t"}}]}`)
}

func (u update) complete() servertest.Response {
	u.Post(u.path+"/events/batch", `{"events":[{"sequence":0}]}`)
	return u.Post(u.path+"/complete", `{"status":"succeeded"}`)
}

func versionPath(name string, number int) string {
	return fmt.Sprintf("%s%s/state?version=%d", api, name, number)
}
