package soak_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"

	"github.com/statekeep/statekeep/internal/client"
	names "github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/server/servertest"
)

// A lane is the stack that some clients fight over, and those that they did before.
type lane struct {
	name   string
	pulumi bool

	mutex  sync.Mutex
	stacks []*stack
	tokens []*stack
	tries  int
}

// current returns nil if a new stack is due and cannot be made now.
func (l *lane) current(server servertest.Client) *stack {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if n := len(l.stacks); n > 0 && !l.stacks[n-1].isUsedUp() {
		return l.stacks[n-1]
	}
	l.tries++
	s := &stack{name: fmt.Sprint(l.name, "-", l.tries), pulumi: l.pulumi}
	var made result
	if s.pulumi {
		made = resultOf(server.Post("/api/stacks/organization/soak", `{"stackName":"`+s.name+`"}`))
	} else {
		made = s.record(0, request{Verb: write, Mark: "first"}, func() (servertest.Response, string) {
			return server.WithPassword(servertest.Token).Post(s.address(), terraformState("first")), ""
		})
	}
	if made != done {
		return nil
	}
	l.stacks = append(l.stacks, s)
	return s
}

// A user sends each request to any replica, and never retries one.
type user struct {
	id       int
	random   *rand.Rand
	replicas []servertest.Client
	// asked is called after each request.
	asked func()

	stack *stack
	marks int
}

func (u *user) server() servertest.Client { return u.replicas[u.random.IntN(len(u.replicas))] }

func (u *user) mark() string {
	u.marks++
	return fmt.Sprintf("%d.%d", u.id, u.marks)
}

func (u *user) ask(r request, server servertest.Client, method, path, body string) (_ result, reply string) {
	defer u.asked()
	if u.stack.isUsedUp() {
		return refused, ""
	}
	got := u.stack.record(u.id, r, func() (servertest.Response, string) {
		response := server.Do(method, path, body)
		if reply = response.Body; resultOf(response) != done {
			return response, ""
		}
		switch r.Verb {
		case read:
			return response, contentIn(reply)
		case begin:
			var begun struct{ Deployment json.RawMessage }
			_ = json.Unmarshal([]byte(reply), &begun) // what is missing is then unreadable
			return response, contentIn(string(begun.Deployment))
		default:
			return response, ""
		}
	})
	return got, reply
}

// act does one thing to a lane's stack.
func (u *user) act(l *lane) {
	if u.stack = l.current(u.server()); u.stack == nil {
		u.asked()
		return
	}
	switch roll := u.random.IntN(100); {
	case roll < 55 && l.pulumi:
		u.update()
	case roll < 28:
		u.applyInWorkspace()
	case roll < 55:
		u.apply()
	case roll < 58:
		u.tryToken(l)
	case roll < 75:
		u.read()
	case roll < 85:
		u.rollBack()
	case roll < 93:
		u.ask(request{Verb: evict}, u.server(), http.MethodPost, u.stack.api()+"/unlock", `{}`)
	case l.pulumi:
		u.cancel()
	default:
		u.write("")
	}
}

func (u *user) terraform() servertest.Client { return u.server().WithPassword(servertest.Token) }

func (u *user) read() {
	if u.stack.pulumi {
		u.ask(request{Verb: read}, u.server(), http.MethodGet, u.stack.address()+"/export", "")
	} else {
		u.ask(request{Verb: read}, u.terraform(), http.MethodGet, u.stack.address(), "")
	}
}

func (u *user) write(holder string) {
	mark := u.mark()
	u.ask(request{Verb: write, Holder: holder, Mark: mark}, u.terraform(), http.MethodPost,
		u.stack.address()+"?ID="+holder, terraformState(mark))
}

// apply goes on writing after a refusal, as a client that has not noticed would.
func (u *user) apply() {
	holder := u.mark()
	info := fmt.Sprintf(`{"ID":%q,"Operation":"OperationTypeApply","Who":"soak"}`, holder)
	if got, _ := u.ask(request{Verb: lock, Holder: holder}, u.terraform(), "LOCK", u.stack.address(),
		info); got == refused {
		return
	}
	for range 1 + u.random.IntN(3) {
		u.write(holder)
	}
	u.ask(request{Verb: unlock, Holder: holder}, u.terraform(), "UNLOCK", u.stack.address(), info)
}

// applyInWorkspace is a run of the cloud or the remote backend. It writes only if it knows that it got the lock: as
// a real client would, and since the server takes a run that never locked for one with -lock=false.
func (u *user) applyInWorkspace() {
	holder := u.mark()
	name := names.Name{Org: "organization", Project: "soak", Stack: u.stack.name}
	run, found := u.server().FindWorkspace(servertest.Token, name)
	if resultOf(found) != done {
		u.asked()
		return
	}
	ask := func(r request, method, path, body string) result {
		got, _ := u.ask(r, u.server().AsCloudBackend(servertest.Token), method, run.Path+path, body)
		return got
	}
	locked := ask(request{Verb: lock, Holder: holder}, http.MethodPost, "/actions/lock", "")
	if locked == done {
		ask(request{Verb: read}, http.MethodGet, "/current-state", "")
		for range 1 + u.random.IntN(3) {
			mark := u.mark()
			ask(request{Verb: write, Holder: holder, Mark: mark}, http.MethodPost, "/state-versions",
				servertest.NewVersion(terraformState(mark), false))
		}
	}
	if locked != refused {
		ask(request{Verb: release, Holder: holder}, http.MethodPost, "/actions/unlock", "")
	}
}

// update keeps a journal, or now and then sends checkpoints.
func (u *user) update() {
	holder, journal := u.mark(), min(2, 2*u.random.IntN(3))
	got, reply := u.ask(request{Verb: begin, Holder: holder}, u.server(), http.MethodPost,
		u.stack.address()+"/begin-update",
		fmt.Sprintf(`{"updateKind":"update","journalVersion":%d}`, journal))
	var begun struct {
		UpdateID, Token string
		Deployment      json.RawMessage
	}
	if got != done || json.Unmarshal([]byte(reply), &begun) != nil {
		return
	}
	mine := update{holder, u.stack.address() + "/update/" + begun.UpdateID, "update-token " + begun.Token}
	u.stack.mutex.Lock()
	u.stack.latest = mine
	u.stack.mutex.Unlock()
	content, end := contentIn(string(begun.Deployment)), request{Verb: complete, Holder: holder}
	for sequence := range 1 + u.random.IntN(4) {
		mark, server := u.mark(), u.server().With("Authorization", mine.lease)
		if content = contentOf(append(strings.Fields(content), mark)...); journal == 0 {
			got, _ = u.ask(request{Verb: replace, Holder: holder, Mark: content}, server, http.MethodPatch,
				mine.path+"/checkpoint", checkpointOf(content))
			end.Unconfirmed = got != done
		} else {
			u.ask(request{Verb: save, Holder: holder, Mark: mark}, server, http.MethodPatch,
				mine.path+"/journalentries", journalOf(mark, sequence+1))
		}
	}
	u.ask(end, u.server().With("Authorization", mine.lease), http.MethodPost, mine.path+"/complete",
		`{"status":"succeeded"}`)
}

func (u *user) cancel() {
	u.stack.mutex.Lock()
	latest := u.stack.latest
	u.stack.mutex.Unlock()
	if latest.holder != "" {
		u.ask(request{Verb: cancel, Holder: latest.holder}, u.server(), http.MethodPost, latest.path+"/cancel", "")
	}
}

func (u *user) rollBack() {
	var plan client.RollbackPlan
	var listed client.Stack
	err := json.Unmarshal([]byte(u.server().Get(u.stack.api()).Body), &listed)
	to := 1 + u.random.IntN(max(1, listed.Version))
	if cmp.Or(err, json.Unmarshal([]byte(u.server().Get(fmt.Sprint(u.stack.api(), "/rollback?to=", to)).Body),
		&plan)) != nil || plan.Head == "" {
		return
	}
	u.ask(request{Verb: rollBack, Head: plan.Stack.Version, To: to}, u.server(), http.MethodPost,
		u.stack.api()+"/rollback", fmt.Sprintf(
			`{"to":%d,"head":%q}`, to, plan.Head))
}
