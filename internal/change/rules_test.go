package change_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/storetest"
)

// expected says what becomes of each operation under each of the conditions, in their order. It is written from the
// manual, and not derived from the product's table.
//
//	y  the operation takes effect
//	w  it takes effect, and warns that another store needs it too
//	n  it is refused, and nothing changes
//	k  it is refused, and its state is kept aside
//	.  the condition cannot arise
//
// The last column lists what the undisturbed operation leaves behind: an (a)udit entry, a (f)inished event, and a trip
// of the (g)uard, since each operation that brings a state drops all three resources. Under a lock,
// the trip waits for the run to end.
var expected = map[change.Op]string{
	//                       stale
	//                       | revoked
	//                       | | demoted
	//                       | | | renamed
	//                       | | | | locked
	//                       | | | | | overtaken
	//                       | | | | | | frozen
	//                       | | | | | | | held
	//                       | | | | | | | | protected
	//                       | | | | | | | | | moved
	//                       | | | | | | | | | | foreign
	//                       | | | | | | | | | | | only by create
	change.CreateStack:     "n n n . . . . . . n n n a",
	change.DeclareStack:    "n n n . . . . . . n n y a",
	change.RenameStack:     "n n n n n y n y n n n y af",
	change.DeletePulumi:    "n n n n n y n n n n y . a",
	change.DeleteTerraform: "n n n n n . n n n n y . af",
	change.UndeleteStack:   "n n n n . . y y y n n y a",
	change.PurgeStack:      "n n n n . . y y y n y . a",
	change.TagStack:        "n n n n y y y y y n y . a",
	change.PinVersion:      "n n n n y y y y y n y . a",
	change.Freeze:          "n n n n y y y y y n y . a",
	change.Unfreeze:        "n n n n y y y y y n y . a",
	change.Protect:         "n n n n y y y y . n y . a",
	change.Accept:          "n n n n y y y y y n y . a",
	change.ImportState:     "n n n n n y n y n n y . afg",
	change.RollBack:        "n n n n n n y y y n y . afg",
	change.AdoptStack:      "n n n . . . . . . n n n a",
	change.AdoptVersions:   "n n n n n n n y n n y . afg",
	change.CreateUpdate:    "n n n n y y y y y y y . a",
	change.StartPreview:    "n n n n y y y y y y y . a",
	change.StartRefresh:    "n n n n n y n y y n y . a",
	change.StartDeploy:     "n n n n n y n n y n y y a",
	change.DrawTicket:      "y n y . n . y y y y y . -",
	change.SaveCheckpoint:  "n n y . n . y y y y y . -",
	change.CompleteUpdate:  "n n y . n . y y y y y . af",
	change.CancelUpdate:    "n n n . y . y y y y y . a",
	change.ExpireUpdate:    "n n n . n . y y y y y . af",
	change.AbandonUpdate:   "n y y . . . y y y y y . a",
	change.FoldUpdate:      "n y y . . . y y y n y . afg",
	change.FoldPreview:     "n y y y y y y y y y y . -",
	change.LockToPlan:      "n n n n n y y y y y y . a",
	change.LockToApply:     "n n n n n y n n y n y . a",
	change.LockToPush:      "n n n n n y n n n n y . a",
	change.WriteState:      "n n y k k . y y y k y y a",
	change.PushState:       "n n y k k . y y k k y . a",
	unlockedWrite:          "n n n k k y k k k k y . afg",
	change.KeepRefused:     "n n n k k k k k k k k . a",
	change.Unlock:          "n n y n n . y y y y y . af",
	change.BreakLock:       "n n n n y . y y y y y . a",
	change.ReportLock:      "n . . . . . y y y y y . -",
	change.Collect:         "n . . y y y y y y n y . a",
	change.RotateKey:       "n . . y y y y y y n y . a",
	change.CopyStack:       "n . . . . . . . . n y y a",
	change.RestoreStack:    "n . . . . . . . . n n y a",

	change.CreateToken:   "n n n . . . . . . y y . a",
	change.RotateToken:   "n n n . . . . . . y y . a",
	change.RevokeToken:   "w n n . . . . . . w w . a",
	change.ResumeTokens:  "n n n . . . . . . y y . a",
	change.AddGrant:      "n n n . . . . . . y y . a",
	change.RemoveGrant:   "w n n . . . . . . w w . a",
	change.AddTrust:      "n n n . . . . . . y y . a",
	change.RemoveTrust:   "w n n . . . . . . w w . a",
	change.AddWebhook:    "n n n . . . . . . y y . a",
	change.RemoveWebhook: "w n n . . . . . . w w . a",
	change.PauseWebhook:  "w n n . . . . . . w w . a",
	change.ResumeWebhook: "n n n . . . . . . y y . a",
	change.TestWebhook:   "n n n . . . . . . y y . a",
	change.SignIn:        "y n y . . . . . . y y . a",
	change.SignOut:       "y n y . . . . . . y y . a",
	change.DropSpent:     "n . . . . . . . . y y . -",
	change.SaveOutcome:   "y . . . . . . . . y y . a",
	change.ChangeKeys:    "y . . . . . . . . y y . a",
	change.ChangeRoster:  "n . . . . . . . . y y . -",
	change.AcceptNames:   "n n n . . . . . . y y . a",
	change.SetRule:       "n n n . . . . . . y y . a",
	change.RemoveRule:    "n n n . . . . . . y y . a",
	change.MarkMoved:     "n . . . . . . . . y y . a",
	change.MarkTransfer:  "n . . . . . . . . y y . a",
}

// A condition is something that can happen between a use case's look at the store and its commit.
type condition struct {
	name  string
	bring func(*scene)
}

var conditions = []condition{
	{"stale", (*scene).makeStale},
	{"revoked", func(s *scene) { s.admin.Revoke(s.project) }},
	{"demoted", (*scene).demote},
	{"renamed", (*scene).rename},
	{"locked", (*scene).lockAsAnother},
	{"overtaken", func(s *scene) { s.write(4) }},
	{"frozen", func(s *scene) { s.restrict(`{"freeze":{"user":"ops","since":"2026-01-01T00:00:00Z"}}`) }},
	{"held", func(s *scene) { s.restrict(`{"restoredAsOf":"2026-01-01T00:00:00Z"}`) }},
	{"protected", func(s *scene) { s.restrict(`{"protected":true}`) }},
	{"moved", (*scene).move},
	{"foreign", (*scene).giveNamesAway},
	{"only by create", settingRule("require-create", `{}`)},
}

func TestEachOperationHasItsRules(t *testing.T) {
	t.Parallel()
	for _, op := range change.Ops() {
		require.Contains(t, expected, op)
	}
	for op, row := range expected {
		require.Contains(t, operations, op)
		require.Len(t, strings.Fields(row), len(conditions)+1, op)
	}
}

func TestEachOperationUnderEachRule(t *testing.T) {
	t.Parallel()
	for column, c := range conditions {
		t.Run(c.name, func(t *testing.T) {
			eachWorld(t, func(t *testing.T, w *world) {
				for _, op := range slices.Sorted(maps.Keys(expected)) {
					if want := strings.Fields(expected[op])[column]; want != "." {
						t.Run(string(op), func(t *testing.T) { require.Equal(t, want, w.outcome(t, op, c)) })
					}
				}
			})
		})
	}
}

// settingRule returns the condition of a standing rule on the scene's project.
func settingRule(kind, setting string) func(*scene) {
	return func(s *scene) {
		s.exec(`INSERT INTO standing_rules VALUES ($1, $2, $3, 'ops', 1)`, kind, s.pattern(), setting)
	}
}

func TestAStandingRuleStopsWhatTheStacksOwnRestrictionWould(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.SQLiteWithLedger(t))
	for _, c := range []condition{
		{"frozen", settingRule("freeze", `{"reason":"a release"}`)}, {"protected", settingRule("protect", `{}`)},
	} {
		column := slices.IndexFunc(conditions, func(own condition) bool { return own.name == c.name })
		for _, op := range slices.Sorted(maps.Keys(expected)) {
			if want := strings.Fields(expected[op])[column]; want != "." {
				t.Run(c.name+"/"+string(op), func(t *testing.T) { require.Equal(t, want, w.outcome(t, op, c)) })
			}
		}
	}
}

func TestWhatEachOperationLeavesBehind(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		for _, op := range slices.Sorted(maps.Keys(expected)) {
			t.Run(string(op), func(t *testing.T) {
				want := strings.Fields(expected[op])[len(conditions)]
				require.Equal(t, want, w.traces(t, op))
			})
		}
	})
}

// play runs an operation, and calls interfere just before its commit.
func (w *world) play(t *testing.T, op change.Op, interfere func(*scene)) (*scene, answer) {
	t.Helper()
	operation := operations[op]
	if operation.role == operator {
		w = w.another(t) // An operator's commands work on every stack.
		operation.role = "writer"
	}
	s := w.newScene(t, operation.role)
	run := operation.prepare(s)
	if op == unlockedWrite {
		op = change.WriteState
	}
	w.before(op, func() { interfere(s) })
	got := run()
	require.Nil(t, w.window.Swap(nil), "the operation never came to its commit: %s", got.text)
	return s, got
}

// outcome returns the letter for what became of an operation under a condition.
func (w *world) outcome(t *testing.T, op change.Op, c condition) string {
	t.Helper()
	const refusedWrites = `versions WHERE number IS NULL`
	var rows []string
	var refused int
	s, got := w.play(t, op, func(s *scene) {
		c.bring(s)
		s.restrict(s.toLift)
		rows = s.durable()
		refused = s.count(refusedWrites)
	})
	t.Log(got.text)
	changed := !slices.Equal(rows, s.durable())
	switch {
	case got.refused && changed:
		return "refused, and changed the store"
	case got.refused && s.count(refusedWrites) > refused:
		return "k"
	case got.refused:
		return "n"
	case !changed:
		return "reported a success, and changed nothing"
	case got.warned:
		return "w"
	default:
		return "y"
	}
}

// traces returns the letters for what an undisturbed operation left behind.
func (w *world) traces(t *testing.T, op change.Op) string {
	t.Helper()
	count := func(s *scene) [3]int {
		return [3]int{s.count(`audit_entries`), s.events("update.finished"), s.events("guard.tripped")}
	}
	var before [3]int
	s, got := w.play(t, op, func(s *scene) { before = count(s) })
	require.Equal(t, op == change.KeepRefused, got.refused, got.text)
	letters := ""
	for i, after := range count(s) {
		if after > before[i] {
			letters += "afg"[i : i+1]
		}
	}
	if strings.Contains(letters, "g") {
		history := s.admin.History(s.name)
		require.Contains(t, history.Versions[0].Flags, "guard")
		require.Equal(t, []int{history.Versions[1].Number}, history.Stack.Pins)
	}
	if letters == "" {
		return "-"
	}
	return letters
}

// makeStale has the blobs claim a snapshot that the catalog lacks.
func (s *scene) makeStale() {
	at, err := ledger.ReadPosition(s.t.Context(), s.store.Catalog)
	require.NoError(s.t, err)
	key := ledger.Manifests.Key(at.Snapshots + 1)
	require.NoError(s.t, s.store.Blobs.Put(s.t.Context(), key, strings.NewReader("")))
	s.t.Cleanup(func() { require.NoError(s.t, s.store.Blobs.Delete(context.Background(), key)) })
}

func (s *scene) demote() {
	query := fmt.Sprintf("?subject=token:%s&role=%s&on=%s", s.project, s.role, s.pattern())
	s.admin.Do(http.MethodDelete, client.Root+"/grants"+query, "").Is(http.StatusOK)
}

// rename takes the stack out of the user's project.
func (s *scene) rename() {
	if !s.terraform {
		s.admin.Post(s.pulumi()+"/rename", `{"newProject":"other-`+s.project+`"}`).Is(http.StatusNoContent)
		return
	}
	if !s.deleted {
		s.adminTerraform().Do(http.MethodDelete, s.address()+"?force=true&ID="+s.lock, "").Is(http.StatusOK)
	}
	s.admin.Post(s.api()+"/undelete", `{"as":"acme/other-`+s.project+`/dev"}`).Is(http.StatusOK)
}

// lockAsAnother breaks any lock, and has the admin take the next.
func (s *scene) lockAsAnother() {
	s.admin.Post(s.api()+"/unlock", `{}`).Is(http.StatusOK)
	if s.terraform {
		s.adminTerraform().Do("LOCK", s.address(), lockInfo("theirs", "OperationTypePlan")).Is(http.StatusOK)
	} else {
		s.begin(s.admin, "refresh", 2)
	}
}

// restrict adds the members of a JSON object to the stack's restrictions.
func (s *scene) restrict(members string) {
	if members == "" {
		return
	}
	s.restrictions = append(s.restrictions, members[1:len(members)-1])
	s.exec(`UPDATE stacks SET restrictions = $2 WHERE project = $1`, s.project,
		"{"+strings.Join(s.restrictions, ",")+"}")
}

func (s *scene) move() {
	s.exec(`INSERT INTO moves (target, pattern, url, at) VALUES ($1, $2, '', 1)`, uuid.New(), s.pattern())
	s.t.Cleanup(func() { s.exec(`DELETE FROM moves`) })
}

// giveNamesAway makes the store the target of a partial migration, whose source still serves the scene's project.
func (s *scene) giveNamesAway() {
	s.exec(`DELETE FROM filling`)
	s.exec(`INSERT INTO filling (singleton, origin, pattern, unfinished, only_patterns)
		VALUES (1, 'a migration', '', FALSE, '["acme/brought/*"]')`)
	s.t.Cleanup(func() { s.exec(`DELETE FROM filling`) })
}
