package change_test

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

// unlockedWrite is a second row for [change.WriteState], whose rules differ for a writer without the lock.
const unlockedWrite change.Op = "write a state without a lock"

// An operation is one way to bring about an op, by a user with the least role that it takes.
type operation struct {
	role string
	// prepare sets the scene, and returns the operation itself.
	prepare func(*scene) run
}

type run func() answer

type answer struct {
	refused, warned bool
	text            string
}

func answerOf(r servertest.Response) answer {
	return answer{
		refused: r.Err != nil || r.Status >= http.StatusBadRequest,
		warned:  strings.Contains(r.Body, `"warnings":["`),
		text:    fmt.Sprint(r.Status, " ", r.Body),
	}
}

func send(by servertest.Client, method, path, body string) run {
	return func() answer { return answerOf(by.Do(method, path, body)) }
}

func post(by servertest.Client, path, body string) run { return send(by, http.MethodPost, path, body) }

var operations = func() map[change.Op]operation {
	all := maps.Clone(clientOperations)
	maps.Copy(all, operatorOperations)
	return all
}()

var clientOperations = map[change.Op]operation{
	change.CreateStack: {"writer", func(s *scene) run {
		return post(s.user, "/api/stacks/acme/"+s.project, `{"stackName":"dev"}`)
	}},
	change.DeclareStack: {"writer", func(s *scene) run { return post(s.user, s.api(), "") }},
	change.RenameStack: {"writer", func(s *scene) run {
		return post(s.withPulumi().user, s.pulumi()+"/rename", `{"newName":"prod"}`)
	}},
	change.DeletePulumi: {"maintainer", func(s *scene) run {
		return send(s.withPulumi().user, http.MethodDelete, s.pulumi()+"?force=true", "")
	}},
	change.DeleteTerraform: {"maintainer", func(s *scene) run {
		s.withLock().writeUnderLock()
		return send(s.userTerraform(), http.MethodDelete, s.address()+"?force=true&ID="+s.lock, "")
	}},
	change.UndeleteStack: {"maintainer", func(s *scene) run {
		return post(s.withDeleted().user, s.api()+"/undelete", `{"as":"acme/`+s.project+`/prod"}`)
	}},
	change.PurgeStack: {"maintainer", func(s *scene) run {
		return post(s.withDeleted().user, s.api()+"/purge", `{}`)
	}},
	change.TagStack: {"writer", func(s *scene) run {
		return send(s.withPulumi().user, http.MethodPatch, s.pulumi()+"/tags", `{"team":"core"}`)
	}},
	change.PinVersion: {"maintainer", func(s *scene) run {
		return send(s.withTerraform().user, http.MethodPut, s.api()+"/pins/1", "")
	}},
	change.Freeze: {"maintainer", func(s *scene) run {
		return send(s.withPulumi().user, http.MethodPut, s.api()+"/freeze", `{"reason":"a release"}`)
	}},
	change.Unfreeze: {"maintainer", func(s *scene) run {
		s.withPulumi().toLift = `{"freeze":{"user":"x"}}`
		return send(s.user, http.MethodDelete, s.api()+"/freeze", "")
	}},
	change.Protect: {"maintainer", func(s *scene) run {
		return send(s.withPulumi().user, http.MethodPut, s.api()+"/protection", "")
	}},
	change.Accept: {"maintainer", func(s *scene) run {
		s.withPulumi().toLift = `{"restoredAsOf":"2025-01-01T00:00:00Z"}`
		return post(s.user, s.api()+"/accept", "")
	}},

	change.ImportState: {"writer", func(s *scene) run {
		return post(s.withPulumi().user, s.pulumi()+"/import", s.state(0))
	}},
	change.RollBack: {"maintainer", func(s *scene) run {
		head := s.withTerraform().admin.Plan(s.name, 1, false).Head
		return post(s.user, s.api()+"/rollback", `{"to":1,"head":"`+head+`"}`)
	}},
	change.AdoptStack: {"writer", func(s *scene) run {
		s.terraform = true
		return post(s.user, s.api()+"/history", s.growSource(3))
	}},
	change.AdoptVersions: {"writer", func(s *scene) run {
		s.terraform = true
		s.admin.Post(s.api()+"/history", s.growSource(3)).Is(http.StatusOK)
		return post(s.user, s.api()+"/history", s.growSource(0))
	}},

	change.CreateUpdate: {"planner", func(s *scene) run {
		return post(s.withPulumi().user, s.pulumi()+"/preview", `{}`)
	}},
	change.StartPreview: {"planner", starting("preview")},
	change.StartRefresh: {"writer", starting("refresh")},
	change.StartDeploy:  {"writer", starting("update")},
	change.DrawTicket: {"writer", func(s *scene) run {
		u := s.withUpdate("update", 0).update
		return func() answer {
			got := answerOf(u.Do(http.MethodPatch, u.path+"/checkpoint", "not a state"))
			got.refused = s.count(`updates WHERE tickets = 1 AND id = $1`, path.Base(u.path)) == 0
			return got
		}
	}},
	change.SaveCheckpoint: {"writer", func(s *scene) run {
		u := s.withUpdate("update", 0).update
		return send(u.Client, http.MethodPatch, u.path+"/checkpoint", s.state(4))
	}},
	change.CompleteUpdate: {"writer", func(s *scene) run {
		u := s.withUpdate("update", 2).update
		return s.closing(u, post(u.Client, u.path+"/complete", `{"status":"failed"}`))
	}},
	change.CancelUpdate: {"writer", func(s *scene) run {
		u := s.withUpdate("preview", 2).update // A real update's lock would outlast the user's role.
		return s.closing(u, post(s.user, u.path+"/cancel", ""))
	}},
	change.ExpireUpdate: {"writer", func(s *scene) run {
		u := s.begin(s.withPulumi().admin, "update", 2)
		s.exec(`UPDATE locks SET heartbeat_at = 1`)
		return s.closing(u, post(s.user, s.pulumi()+"/begin-update", beginRequest("update", 2)))
	}},
	change.AbandonUpdate: {"writer", func(s *scene) run {
		start := starting("update")(s)
		s.failBlobs("Put", string(ledger.Segments))
		return func() answer {
			got := start()
			got.refused = s.countUpdates("closed") == 0
			return got
		}
	}},
	change.FoldUpdate: {"writer", func(s *scene) run {
		u := s.withUpdate("refresh", 0).update
		u.Do(http.MethodPatch, u.path+"/checkpoint", s.state(0)).Is(http.StatusNoContent)
		return func() answer { return answerOf(u.complete()) }
	}},
	change.FoldPreview: {"planner", func(s *scene) run {
		u := s.withUpdate("preview", 2).update
		return func() answer { return answerOf(u.complete()) }
	}},

	change.LockToPlan:  {"planner", locking("OperationTypePlan")},
	change.LockToApply: {"writer", locking(apply)},
	change.LockToPush:  {"writer", locking("state-push")},
	change.WriteState: {"writer", func(s *scene) run {
		return post(s.withLock().userTerraform(), s.address()+"?ID="+s.lock, s.state(0))
	}},
	change.PushState: {"writer", func(s *scene) run {
		workspace := s.withWorkspaceLock()
		return func() answer { return answerOf(workspace.Push(s.state(0))) }
	}},
	unlockedWrite: {"writer", func(s *scene) run {
		return post(s.withTerraform().userTerraform(), s.address(), s.stateAhead(0))
	}},
	change.KeepRefused: {"writer", func(s *scene) run {
		return post(s.withTerraform().userTerraform(), s.address()+"?ID=lost", s.state(0))
	}},
	change.Unlock: {"writer", func(s *scene) run {
		s.withLock().writeUnderLock()
		return send(s.userTerraform(), "UNLOCK", s.address(), lockInfo(s.lock, apply))
	}},
	change.BreakLock: {"maintainer", func(s *scene) run {
		s.lock = "admins"
		s.withTerraform().adminTerraform().Do("LOCK", s.address(), lockInfo(s.lock, apply)).Is(http.StatusOK)
		return post(s.user, s.api()+"/unlock", `{}`)
	}},

	change.CreateToken: {"admin", func(s *scene) run { return post(s.user, tokens, s.tokenRequest()) }},
	change.RotateToken: {"admin", func(s *scene) run {
		s.admin.NewToken(s.project+"-ci", "reader", s.pattern())
		return post(s.user, client.Root+"/tokens/"+s.project+"-ci/rotate", `{}`)
	}},
	change.RevokeToken: {"admin", func(s *scene) run {
		s.admin.Post(tokens, s.tokenRequest()).Is(http.StatusOK)
		return send(s.user, http.MethodDelete, tokens+"/other-"+s.project, "")
	}},
	change.ResumeTokens: {"admin", func(s *scene) run {
		created := servertest.Decode[client.Token](s.admin.Post(tokens, s.tokenRequest()))
		s.exec(`UPDATE tokens SET suspended = TRUE WHERE name = $1`, created.Name)
		return post(s.user, client.Root+"/resume", `{"names":["`+created.Name+`"]}`)
	}},
	change.AcceptNames: {"maintainer", func(s *scene) run {
		s.exec(`INSERT INTO doubt (singleton, cause, as_of, accepted) VALUES (1, 'restore', 1, 'null')`)
		s.t.Cleanup(func() { s.exec(`DELETE FROM doubt`) })
		return post(s.user, client.Root+"/names/accept?pattern="+s.pattern(), "")
	}},
	change.SetRule: {"maintainer", func(s *scene) run {
		return send(s.user, http.MethodPut, client.Root+"/rules", `{"kind":"guard","on":"`+s.pattern()+`","mode":"off"}`)
	}},
	change.RemoveRule: {"maintainer", func(s *scene) run {
		s.admin.Do(http.MethodPut, client.Root+"/rules", `{"kind":"guard","on":"`+s.pattern()+`","mode":"off"}`).Is(http.StatusOK)
		return send(s.user, http.MethodDelete, client.Root+"/rules?kind=guard&on="+s.pattern(), "")
	}},
	change.AddGrant: {"admin", func(s *scene) run { return post(s.user, grants, s.grantRequest()) }},
	change.RemoveGrant: {"admin", func(s *scene) run {
		s.admin.Post(grants, s.grantRequest()).Is(http.StatusOK)
		return send(s.user, http.MethodDelete, grants+"?subject=group:ops&role=reader&on="+s.pattern(), "")
	}},
	change.AddTrust: {"admin", func(s *scene) run { return post(s.user, trust, s.trustRequest()) }},
	change.RemoveTrust: {"admin", func(s *scene) run {
		s.admin.Post(trust, s.trustRequest()).Is(http.StatusOK)
		return send(s.user, http.MethodDelete, trust+"/"+s.project, "")
	}},
	change.AddWebhook:    {"admin", func(s *scene) run { return post(s.user, webhooks, s.webhookRequest()) }},
	change.RemoveWebhook: {"admin", func(s *scene) run { return send(s.user, http.MethodDelete, s.newWebhook(), "") }},
	change.PauseWebhook: {"admin", func(s *scene) run {
		return send(s.user, http.MethodPut, s.newWebhook()+"/pause", "")
	}},
	change.ResumeWebhook: {"admin", func(s *scene) run {
		pause := s.newWebhook() + "/pause"
		s.admin.Do(http.MethodPut, pause, "").Is(http.StatusOK)
		return send(s.user, http.MethodDelete, pause, "")
	}},
	change.TestWebhook: {"admin", func(s *scene) run { return post(s.user, s.newWebhook()+"/test", "") }},
	change.SignIn: {"reader", func(s *scene) run {
		return func() answer { return answerOf(s.user.Browser().Submit("/sign-in", "token", s.token)) }
	}},
	change.SignOut: {"reader", func(s *scene) run {
		// The console tells whoever has no session any more that they are signed out, so it shows no refusal.
		session, err := s.store.Access.SignIn(s.t.Context(), s.token, nil, audit.Actor{})
		require.NoError(s.t, err)
		caller, err := s.store.Access.AuthenticateSession(s.t.Context(), session.Secret, audit.Actor{})
		require.NoError(s.t, err)
		return func() answer { return resultOf(s.store.Access.SignOut(s.t.Context(), caller)) }
	}},
}

func starting(kind string) func(*scene) run {
	return func(s *scene) run {
		return post(s.withPulumi().user, s.pulumi()+"/begin-update", beginRequest(kind, 2))
	}
}

func locking(operation string) func(*scene) run {
	return func(s *scene) run {
		return send(s.withTerraform().userTerraform(), "LOCK", s.address(), lockInfo("mine", operation))
	}
}

func (s *scene) writeUnderLock() {
	s.userTerraform().Post(s.address()+"?ID="+s.lock, s.state(4)).Is(http.StatusOK)
}

// closing judges a request only by whether it closed the update. What follows that is another operation.
func (s *scene) closing(u update, request run) run {
	id := u.path[strings.LastIndex(u.path, "/")+1:]
	return func() answer {
		got := request()
		got.refused = s.count(`audit_entries WHERE user_name = $1 AND detail LIKE $2`, "token:"+s.project, id+" %") == 0
		return got
	}
}

func (s *scene) countUpdates(status string) int {
	return s.count(`updates JOIN stacks ON stacks.id = stack_id WHERE project = $1 AND status = $2`, s.project, status)
}

// failBlobs fails the calls of a method on the keys with a prefix, until the scene ends.
func (s *scene) failBlobs(method, prefix string) {
	s.faults.SetAll(storetest.Failing(method, prefix, fault.Unavailable.Errorf("an injected outage")))
	s.t.Cleanup(func() { s.faults.SetAll(nil) })
}

// growSource adds a version to a stack that stands for another backend's, and returns its history file.
func (s *scene) growSource(resources int) string {
	source := client.Root + "/stacks/acme/source-" + s.project + "/dev"
	s.admin.Post(source+"/state", s.state(resources)).Is(http.StatusOK)
	return s.admin.Get(source + "/history").Is(http.StatusOK).Body
}

const (
	tokens   = client.Root + "/tokens"
	grants   = client.Root + "/grants"
	trust    = client.Root + "/trust"
	webhooks = client.Root + "/webhooks"
)

func (s *scene) tokenRequest() string {
	return fmt.Sprintf(`{"name":"other-%s","role":"reader","on":%q}`, s.project, s.pattern())
}

func (s *scene) grantRequest() string {
	return fmt.Sprintf(`{"subject":"group:ops","role":"reader","on":%q}`, s.pattern())
}

func (s *scene) trustRequest() string {
	return fmt.Sprintf(`{"name":%q,"issuer":"https://ci.example","audience":"a","claims":{"repository":"acme/shop"},`+
		`"role":"reader","on":%q}`, s.project, s.pattern())
}

func (s *scene) webhookRequest() string {
	return fmt.Sprintf(`{"name":%q,"url":"http://127.0.0.1:1/","on":%q}`, s.project, s.pattern())
}

// newWebhook adds one, and returns its path.
func (s *scene) newWebhook() string {
	s.admin.Post(webhooks, s.webhookRequest()).Is(http.StatusOK)
	return webhooks + "/" + s.project
}
