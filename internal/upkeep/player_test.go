package upkeep_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/server/servertest"
)

// A player sends commands in the order that a seed gives. The server may refuse any of them.
type player struct {
	*world
	random *rand.Rand
	// receiver is the URL of every webhook.
	receiver string
	// running has the last update that was started on each Pulumi stack.
	running  map[string]update
	played   []string
	accepted map[string]bool
}

// A move is one command. It gets the name of a stack that suits it, and returns the last answer.
type move struct {
	name   string
	stacks []string
	play   play
}

// There are few names, so that commands meet each other's stacks.
var (
	pulumiStacks    = []string{devName, "acme/shop/test"}
	terraformStacks = []string{netName, "acme/net/test"}
	allStacks       = slices.Concat(pulumiStacks, terraformStacks)
)

func newPlayer(t *testing.T, location store.Location, seed uint64) *player {
	t.Helper()
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	return &player{
		world: newWorld(t, location), random: rand.New(rand.NewPCG(seed, 0)), receiver: receiver.URL,
		running: map[string]update{}, accepted: map[string]bool{},
	}
}

// playRound plays each move once. A refused one is tried on the next stack.
func (p *player) playRound() {
	for _, at := range p.random.Perm(len(moves)) {
		m := moves[at]
		for _, choice := range p.random.Perm(len(m.stacks)) {
			if p.try(m, m.stacks[choice]) {
				break
			}
		}
	}
}

func (p *player) try(m move, name string) bool {
	answer := m.play(p, name)
	p.played = append(p.played, fmt.Sprint(m.name, " ", name, " ", answer.Status))
	require.NoError(p.t, answer.Err)
	require.Less(p.t, answer.Status, http.StatusInternalServerError, "%s after %q", answer.Body, p.played)
	if !succeeded(answer) {
		return false
	}
	p.accepted[m.name] = true
	return true
}

func succeeded(answer servertest.Response) bool {
	return answer.Status == http.StatusOK || answer.Status == http.StatusNoContent
}

func (p *player) neverAccepted() (names []string) {
	for _, m := range moves {
		if !p.accepted[m.name] {
			names = append(names, m.name)
		}
	}
	return names
}

var moves = []move{
	{"lock", terraformStacks, locking("OperationTypeApply")},
	{"lock to plan", terraformStacks, locking("OperationTypePlan")},
	{"write", terraformStacks, writing("")},
	{"write under the lock", terraformStacks, writing("?ID=run")},
	{"unlock", terraformStacks, asTerraform("UNLOCK", `{"ID":"run"}`)},
	{"delete a state", terraformStacks, func(p *player, name string) servertest.Response {
		return p.tf.Do(http.MethodDelete, "/tf/"+name+"?force=true", "")
	}},
	{"rename a state", terraformStacks, func(p *player, name string) servertest.Response {
		if !succeeded(p.Post(api+name+"/rename", `{"to":"`+name+`-renamed"}`)) {
			return notPlayed
		}
		return p.Post(api+name+"-renamed/rename", `{"to":"`+name+`"}`)
	}},
	{"lose resources in a run", terraformStacks, (*player).loseResources},
	{"collide", terraformStacks, (*player).collide},
	{"make an empty stack", terraformStacks, sending(http.MethodPost, api+"%s", "")},

	{"create", pulumiStacks, (*player).create},
	{"import", pulumiStacks, (*player).importTwo},
	{"start an update", pulumiStacks, (*player).startJournal},
	{"start a preview", pulumiStacks, (*player).startPreview},
	{"complete", pulumiStacks, (*player).complete},
	{"cancel", pulumiStacks, (*player).cancel},
	{"update", pulumiStacks, (*player).updateWholly},
	{"checkpoint", pulumiStacks, (*player).checkpoint},
	{"trip the guard", pulumiStacks, (*player).tripTheGuard},
	{"rename", pulumiStacks, (*player).rename},
	{"tag", pulumiStacks, (*player).tag},
	{"delete a stack", pulumiStacks, sending(http.MethodDelete, "/api/stacks/%s?force=true", "")},

	{"freeze", allStacks, sending(http.MethodPut, api+"%s/freeze", `{"reason":"an audit"}`)},
	{"unfreeze", allStacks, lifting(http.MethodDelete, "/freeze", isFrozen)},
	{"protect", allStacks, sending(http.MethodPut, api+"%s/protection", "")},
	{"unprotect", allStacks, lifting(http.MethodDelete, "/protection", isProtected)},
	{"accept", allStacks, lifting(http.MethodPost, "/accept", isHeld)},
	{"break a lock", allStacks, lifting(http.MethodPost, "/unlock", isLocked)},
	{"pin", allStacks, pinning(http.MethodPut)},
	{"unpin", allStacks, pinning(http.MethodDelete)},
	{"roll back", allStacks, (*player).rollBack},
	{"undelete", allStacks, onDeleted("/undelete", "")},
	{"undelete under another name", allStacks, (*player).undeleteElsewhere},
	{"purge", allStacks, onDeleted("/purge", "")},

	{"create a token", members, adding("/tokens", `{"name":%q,"role":"writer","on":"acme/*/*","expiresIn":3600}`)},
	{"rotate a token", members, sending(http.MethodPost, client.Root+"/tokens/%s/rotate", `{}`)},
	{"revoke a token", members, sending(http.MethodDelete, client.Root+"/tokens/%s", "")},
	{"grant", members, adding("/grants", `{"subject":"group:%s","role":"reader","on":"acme/*/*"}`)},
	{"remove a grant", members, sending(http.MethodDelete,
		client.Root+"/grants?subject=group:%s&role=reader&on=acme/*/*", "")},
	{"trust", members, adding("/trust", `{"name":%q,"issuer":"https://127.0.0.1","audience":"statekeep",`+
		`"claims":{"repository":"acme/shop"},"role":"writer","on":"acme/shop/*"}`)},
	{"remove a trust rule", members, sending(http.MethodDelete, client.Root+"/trust/%s", "")},
	{"set a rule", members, func(p *player, name string) servertest.Response {
		return p.Do(http.MethodPut, client.Root+"/rules", `{"kind":"retain","on":"`+name+`/*","keep":{"seconds":9}}`)
	}},
	{"unset a rule", members, sending(http.MethodDelete, client.Root+"/rules?kind=retain&on=%s/*", "")},
	{"add a webhook", members, (*player).addWebhook},
	{"pause a webhook", members, sending(http.MethodPut, client.Root+"/webhooks/%s/pause", "")},
	{"resume a webhook", members, sending(http.MethodDelete, client.Root+"/webhooks/%s/pause", "")},
	{"remove a webhook", members, sending(http.MethodDelete, client.Root+"/webhooks/%s", "")},
}

// members take the place of stacks, as the names of tokens, groups, rules and webhooks.
var members = []string{"red", "green", "blue"}

type play = func(p *player, name string) servertest.Response

// notPlayed is the answer of a move that has nothing to act on.
var notPlayed servertest.Response

func sending(method, route, body string) play {
	return func(p *player, name string) servertest.Response {
		return p.Do(method, fmt.Sprintf(route, name), body)
	}
}

func asTerraform(method, body string) play {
	return func(p *player, name string) servertest.Response { return p.tf.Do(method, "/tf/"+name, body) }
}

func adding(route, body string) play {
	return func(p *player, name string) servertest.Response {
		return p.Post(client.Root+route, fmt.Sprintf(body, name))
	}
}

// lifting passes over a stack that has nothing to lift, where the server would succeed without a change.
func lifting(method, route string, applies func(client.Stack) bool) play {
	return func(p *player, name string) servertest.Response {
		if !applies(p.describe(name)) {
			return notPlayed
		}
		return p.Do(method, api+name+route, `{}`)
	}
}

func isFrozen(s client.Stack) bool    { return s.Freeze != nil }
func isProtected(s client.Stack) bool { return s.Protected }
func isHeld(s client.Stack) bool      { return s.Held() || s.Flagged != nil }
func isLocked(s client.Stack) bool    { return s.Lock != nil }

// onDeleted acts on the stack of that name which was deleted last.
func onDeleted(route, newName string) play {
	return func(p *player, name string) servertest.Response {
		deleted, err := p.API().Stacks(p.t.Context(), client.StackQuery{Pattern: name, Deleted: true})
		require.NoError(p.t, err)
		if len(deleted.Stacks) == 0 {
			return notPlayed
		}
		last := slices.MaxFunc(deleted.Stacks, func(a, b client.Stack) int { return a.DeletedAt.Compare(b.DeletedAt) })
		return p.Post(api+name+route, fmt.Sprintf(`{"id":%q,"as":%q}`, last.ID, newName))
	}
}

func locking(operation string) play {
	return func(p *player, name string) servertest.Response {
		return p.tf.Do("LOCK", "/tf/"+name, fmt.Sprintf(`{"ID":"run","Operation":%q,"Who":"ada"}`, operation))
	}
}

func writing(query string) play {
	return func(p *player, name string) servertest.Response {
		return p.tf.Post("/tf/"+name+query, p.terraformState(p.nextMark()))
	}
}

// withTwo returns a state that has two resources of a provider.
func withTwo(provider string, serial int) string {
	return fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l","resources":[{"mode":"managed","type":"%s_t","name":"n",`+
		`"provider":"provider.%[2]s","instances":[{"index_key":0},{"index_key":1}]}]}`, serial, provider)
}

// loseResources plays a run whose end amends its last version, and holds the stack.
func (p *player) loseResources(name string) servertest.Response {
	if answer := p.Post(api+name+"/state", withTwo("one", 1)); !succeeded(answer) {
		return answer
	}
	locking("OperationTypeApply")(p, name)
	p.tf.Post("/tf/"+name+"?ID=run", withTwo("other", 2))
	return p.tf.Do("UNLOCK", "/tf/"+name, `{"ID":"run"}`)
}

func (p *player) collide(name string) servertest.Response {
	answer := p.Post(api+name+"/state", withTwo("one", 1))
	p.tf.Post("/tf/"+name, withTwo("other", 1))
	return answer
}

func pinning(method string) play {
	return func(p *player, name string) servertest.Response {
		return p.Do(method, fmt.Sprintf("%s%s/pins/%d", api, name, p.anyVersion(name)), "")
	}
}

// describe returns the zero Stack for one that does not exist.
func (p *player) describe(name string) client.Stack {
	answer := p.Get(api + name)
	if answer.Status != http.StatusOK {
		return client.Stack{}
	}
	return servertest.Decode[client.Stack](answer)
}

func (p *player) anyVersion(name string) int {
	return max(1, p.describe(name).Version-p.random.IntN(3))
}

func (p *player) create(name string) servertest.Response {
	return p.Post("/api/stacks/acme/shop", fmt.Sprintf(`{"stackName":%q,"tags":{"team":"a"}}`, path.Base(name)))
}

const twoResources = `{"version":3,"deployment":{"resources":[` +
	`{"urn":"urn:pulumi:dev::shop::t::a","type":"t","custom":true,"id":"a"},` +
	`{"urn":"urn:pulumi:dev::shop::t::b","type":"t","custom":true,"id":"b"}]}}`

func (p *player) importTwo(name string) servertest.Response {
	return p.Post("/api/stacks/"+name+"/import", twoResources)
}

func (p *player) start(name, request string) servertest.Response {
	answer := p.Post("/api/stacks/"+name+"/begin-update", request)
	if succeeded(answer) {
		started := servertest.Decode[struct{ UpdateID, Token string }](answer)
		leased := p.With("Authorization", "update-token "+started.Token)
		p.running[name] = update{leased, "/api/stacks/" + name + "/update/" + started.UpdateID}
	}
	return answer
}

func (p *player) startJournal(name string) servertest.Response {
	if answer := p.start(name, `{"updateKind":"update","journalVersion":2}`); !succeeded(answer) {
		return answer
	}
	return p.running[name].create(p.nextMark()).Is(http.StatusNoContent)
}

func (p *player) startPreview(name string) servertest.Response {
	return p.start(name, `{"updateKind":"update","program":{"options":{"dryRun":true}}}`)
}

func (p *player) complete(name string) servertest.Response {
	u, started := p.running[name]
	if !started {
		return notPlayed
	}
	delete(p.running, name)
	return u.complete()
}

func (p *player) cancel(name string) servertest.Response {
	u, started := p.running[name]
	if !started {
		return notPlayed
	}
	return p.Post(u.path+"/cancel", "")
}

func (p *player) updateWholly(name string) servertest.Response {
	if answer := p.startJournal(name); !succeeded(answer) {
		return answer
	}
	return p.complete(name)
}

// checkpoint leaves an update running with a working object, which has replaced another.
func (p *player) checkpoint(name string) servertest.Response {
	if answer := p.start(name, `{"updateKind":"update"}`); !succeeded(answer) {
		return answer
	}
	u := p.running[name]
	u.Do(http.MethodPatch, u.path+"/checkpoint", twoResources).Is(http.StatusNoContent)
	return u.Do(http.MethodPatch, u.path+"/checkpoint", twoResources)
}

func (p *player) tripTheGuard(name string) servertest.Response {
	if answer := p.importTwo(name); !succeeded(answer) {
		return answer
	}
	if answer := p.start(name, `{"updateKind":"refresh"}`); !succeeded(answer) {
		return answer
	}
	u := p.running[name]
	u.Do(http.MethodPatch, u.path+"/checkpoint", `{"version":3,"deployment":{}}`).Is(http.StatusNoContent)
	answer := p.complete(name)
	require.NotNil(p.t, p.describe(name).Hold)
	return answer
}

func (p *player) rename(name string) servertest.Response {
	return p.Post("/api/stacks/"+name+"/rename", fmt.Sprintf(`{"newName":%q}`, path.Base(p.freeNameBeside(name))))
}

// undeleteElsewhere is the only way in which a Terraform stack gets another name.
func (p *player) undeleteElsewhere(name string) servertest.Response {
	if slices.Contains(terraformStacks, name) {
		// A former address cannot be used again, so this gives up a new one.
		name = "acme/net/" + p.nextMark()
		writing("")(p, name).Is(http.StatusOK)
		p.tf.Do(http.MethodDelete, "/tf/"+name+"?force=true", "").Is(http.StatusOK)
		return onDeleted("/undelete", name+"moved")(p, name)
	}
	return onDeleted("/undelete", p.freeNameBeside(name))(p, name)
}

// freeNameBeside prefers the name of the other Pulumi stack, so that names pass from one stack to another.
func (p *player) freeNameBeside(name string) string {
	other := pulumiStacks[1-slices.Index(pulumiStacks, name)]
	if p.describe(other).Name == "" {
		return other
	}
	return "acme/shop/" + p.nextMark()
}

func (p *player) tag(name string) servertest.Response {
	return p.Do(http.MethodPatch, "/api/stacks/"+name+"/tags", fmt.Sprintf(`{"team":%q}`, p.nextMark()))
}

func (p *player) rollBack(name string) servertest.Response {
	answer := p.Get(fmt.Sprintf("%s%s/rollback?to=%d", api, name, p.anyVersion(name)))
	if !succeeded(answer) {
		return answer
	}
	plan := servertest.Decode[client.RollbackPlan](answer)
	return p.Post(api+name+"/rollback", fmt.Sprintf(`{"head":%q,"to":%d,"reason":"a mistake"}`, plan.Head, plan.To))
}

func (p *player) addWebhook(name string) servertest.Response {
	return p.Post(client.Root+"/webhooks", fmt.Sprintf(`{"name":%q,"url":%q,"on":"acme/net/*"}`, name, p.receiver))
}
