package terraform_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/internal/webhook"
	"github.com/statekeep/statekeep/server/servertest"
)

const applying = "OperationTypeApply"

// recorded returns a state that a real client wrote.
func recorded(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../checkpoint/testdata/" + name + ".tfstate")
	require.NoError(t, err)
	return string(text)
}

// An estate is a state to be written.
type estate struct {
	serial, cloud, random int
	// ids starts the ID of each cloud resource.
	ids     string
	outputs bool
}

func (e estate) String() string {
	var blocks []string
	add := func(provider string, count int) {
		for i := range count {
			blocks = append(blocks, fmt.Sprintf(`{"mode":"managed","type":"%s_t","name":"r%d","provider":"provider.%[1]s",`+
				`"instances":[{"attributes":{"id":"%[3]s-%[2]d"}}]}`, provider, i, e.ids))
		}
	}
	add("aws", e.cloud)
	add("random", e.random)
	outputs := ""
	if e.outputs {
		outputs = `"o":{"value":1,"type":"number"}`
	}
	return fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l","outputs":{%s},"resources":[%s]}`,
		e.serial, outputs, strings.Join(blocks, ","))
}

func lockFor(operation string) string { return strings.Replace(lock("run"), applying, operation, 1) }

// run locks the stack, writes each state, and unlocks.
func run[State any](s *servertest.Server, operation string, states ...State) {
	tf := s.WithPassword(servertest.Token)
	tf.Do("LOCK", address, lockFor(operation)).Is(http.StatusOK)
	for _, state := range states {
		tf.Post(address+"?ID=run", fmt.Sprint(state)).Is(http.StatusOK)
	}
	tf.Do("UNLOCK", address, lockFor(operation)).Is(http.StatusOK)
}

// outcome says what the guard has left behind.
func outcome(s *servertest.Server) string {
	h := s.History(name)
	var marks []string
	if h.Stack.Held() {
		marks = append(marks, "held")
	}
	if h.Stack.Flagged != nil {
		marks = append(marks, "flagged")
	}
	for _, v := range h.Versions {
		if v.Guard != nil {
			marks = append(marks, fmt.Sprintf("%d lost %d since %d", v.Number, v.Guard.Dropped, v.Guard.Pinned))
		}
	}
	for _, pin := range h.Stack.Pins {
		marks = append(marks, fmt.Sprint("pin ", pin))
	}
	return strings.Join(marks, ", ")
}

func newServer(t *testing.T) *servertest.Server {
	t.Helper()
	return servertest.New(t, storetest.SQLite(t))
}

func TestAnApplyInTheWrongAccountIsHeldUntilARollback(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		run(s, applying, recorded(t, "wrong-account-apply.before"))
		receiver := s.NewReceiver(client.WebhookRequest{Name: "chat", Events: []string{"guard.tripped"}})
		run(s, applying, recorded(t, "wrong-account-apply.after"))
		require.Equal(t, "held, 2 lost 11 since 1, pin 1", outcome(s))
		require.Equal(t, []string{"guard"}, s.History(name).Versions[0].Flags)

		const from, to = "account 123456789012", "account 210987654321"
		refusal := tf.Do("LOCK", address, lock("next")).Is(http.StatusLocked)
		events := receiver.Events(s)
		require.Len(t, events, 1)
		require.Equal(t, webhook.Data{
			Stack: name, Tool: "terraform", Version: 2, Kind: "write", User: "admin",
			Dropped: 11, Of: 11, Pinned: 1, Held: true, From: from, To: to,
		}, events[0].Data)
		holder, err := tfstate.ParseLockInfo([]byte(refusal.Body))
		require.NoError(t, err)
		info := holder.Info
		require.Contains(t, info, "statekeep rollback "+name+" --to 1")
		for _, told := range []string{info, events[0].Text, s.SignIn(servertest.Token).Get("/stacks/" + name).Body} {
			require.Contains(t, told, from)
			require.Contains(t, told, to)
		}

		run[string](s, tfstate.PlanOperation)
		tf.Post(address, recorded(t, "wrong-account-apply.after")+" ").Is(http.StatusPreconditionFailed)
		require.Len(t, s.History(name).Refused, 1)

		plan := s.Plan(name, 1, false)
		require.True(t, plan.LiftsHold)
		require.Len(t, plan.Unmanaged, 11)
		require.Contains(t, plan.Unmanaged[0].Place, to)
		missing := s.Plan(name, 1, true)
		require.Equal(t, 11, missing.Displaced)
		require.False(t, missing.LiftsHold)
		require.Empty(t, s.Rollback(name, 1, false).Version.Flags)
		require.Equal(t, "2 lost 11 since 1, pin 1", outcome(s))
		require.Empty(t, receiver.Events(s))
		run[string](s, applying)
	})
}

func TestWhatARunLeadsTo(t *testing.T) {
	t.Parallel()
	base := estate{serial: 1, cloud: 20, random: 30, outputs: true}
	with := func(serial, cloud, random int) estate {
		return estate{serial: serial, cloud: cloud, random: random, outputs: true}
	}
	for label, c := range map[string]struct {
		operation string
		writes    []estate
		want      string
	}{
		"all that is in a cloud is gone": {applying, []estate{with(2, 0, 30)}, "held, 2 lost 20 since 1, pin 1"},
		"only the outputs are left":      {applying, []estate{with(2, 0, 0)}, "held, 2 lost 20 since 1, pin 1"},
		"all else is gone":               {applying, []estate{with(2, 20, 0)}, ""},
		"a loss over several writes": {
			applying, []estate{with(2, 15, 30), with(3, 10, 30), with(4, 5, 30)}, "flagged, 4 lost 15 since 1, pin 1",
		},
		"a small loss":                 {applying, []estate{with(2, 11, 30)}, ""},
		"a long destroy":               {applying, []estate{{serial: 2, cloud: 3}, {serial: 3, random: 1}, {serial: 4}}, ""},
		"a destroy that fails":         {applying, []estate{{serial: 2, random: 1}}, "flagged, 2 lost 20 since 1, pin 1"},
		"a destroy that fails early":   {applying, []estate{{serial: 2, cloud: 19, random: 30}}, ""},
		"the outputs have become null": {applying, []estate{{serial: 2, random: 30}}, "held, 2 lost 20 since 1, pin 1"},
		"everything is replaced": {
			applying, []estate{with(2, 0, 30), {serial: 3, cloud: 20, random: 30, ids: "new", outputs: true}}, "",
		},
		"a refresh that loses much": {tfstate.RefreshOperation, []estate{with(2, 10, 30)}, "held, 2 lost 10 since 1, pin 1"},
		"a refresh that loses all":  {tfstate.RefreshOperation, []estate{{serial: 2}}, "held, 2 lost 20 since 1, pin 1"},
		"state rm":                  {"state-rm", []estate{with(2, 0, 30)}, "flagged, 2 lost 20 since 1, pin 1"},
		"an empty state is pushed":  {"state-push", []estate{{serial: 2}}, "flagged, 2 lost 20 since 1, pin 1"},
	} {
		s := newServer(t)
		run(s, applying, base)
		receiver := s.NewReceiver(client.WebhookRequest{Name: "chat", Events: []string{"guard.tripped"}})
		run(s, c.operation, c.writes...)
		require.Equal(t, c.want, outcome(s), label)
		require.Len(t, receiver.Events(s), min(1, len(c.want)), label)
	}
}

func TestADestroyGoesOnOverSeveralRunsOrUnlockedWrites(t *testing.T) {
	t.Parallel()
	locked, unlocked := newServer(t), newServer(t)
	for _, state := range []estate{
		{serial: 1, cloud: 6, random: 2, outputs: true}, {serial: 2, cloud: 4, random: 2}, {serial: 3, cloud: 4, random: 1},
		{serial: 4, random: 1}, {serial: 5},
	} {
		run(locked, applying, state)
		unlocked.WithPassword(servertest.Token).Post(address, state.String()).Is(http.StatusOK)
	}
	for _, s := range []*servertest.Server{locked, unlocked} {
		require.Equal(t, "4 lost 4 since 3, pin 3", outcome(s))
	}
}

func TestRemovingAPasswordIsNoDestroy(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	for _, state := range []estate{{serial: 1, cloud: 6, random: 3}, {serial: 2, cloud: 5, random: 2}, {serial: 3, random: 1}} {
		run(s, applying, state)
	}
	require.Equal(t, "held, 3 lost 5 since 2, pin 2", outcome(s))
}

func TestASecondFlagKeepsTheFirstGoodVersion(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	for serial, cloud := range []int{40, 20, 10} {
		run(s, applying, estate{serial: serial + 1, cloud: cloud})
	}
	require.Equal(t, 1, s.History(name).Stack.Flagged.Good)
}

func TestRealRunsWithoutPlaces(t *testing.T) {
	t.Parallel()
	for pair, want := range map[string]string{"diluted-guard": "held, 2 lost 24 since 1, pin 1", "ordinary-destroy": ""} {
		locked, unlocked := newServer(t), newServer(t)
		for _, state := range []string{recorded(t, pair+".before"), recorded(t, pair+".after")} {
			run(locked, applying, state)
			unlocked.WithPassword(servertest.Token).Post(address, state).Is(http.StatusOK)
		}
		require.Equal(t, want, outcome(locked), pair)
		require.Equal(t, want, outcome(unlocked), pair)
	}
}

func TestOnlyAProtectedStackIsHeldAfterADestroy(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	run(s, applying, estate{serial: 1, cloud: 3})
	run(s, applying, estate{serial: 2})
	run(s, applying, estate{serial: 3, cloud: 3})
	s.Do(http.MethodPut, api+"/protection", "").Is(http.StatusOK)
	run(s, applying, estate{serial: 4})
	require.Equal(t, "held, 4 lost 3 since 3, pin 3", outcome(s))
}

func TestAnAlarmLastsUntilItIsAcceptedOrUndoneOrTheDestroyEnds(t *testing.T) {
	t.Parallel()
	for label, end := range map[string]func(*servertest.Server){
		"accept":   func(s *servertest.Server) { s.Post(api+"/accept", "").Is(http.StatusOK) },
		"rollback": func(s *servertest.Server) { s.Rollback(name, 1, false) },
		"destroy":  func(s *servertest.Server) { run(s, applying, estate{serial: 4}) },
	} {
		s := newServer(t)
		browser := s.SignIn(servertest.Token)
		isShown := func() []bool {
			return []bool{
				s.History(name).Stack.Flagged != nil,
				strings.Contains(browser.Get("/?only=lost+resources").Body, "stacks/"+name),
				strings.Contains(browser.Get("/stacks/"+name).Body, `class="alert bad"`),
			}
		}
		run(s, applying, estate{serial: 1, cloud: 20})
		run(s, applying, estate{serial: 2, cloud: 2})
		run(s, applying, estate{serial: 3, cloud: 20, ids: "again"})
		require.Equal(t, []bool{true, true, true}, isShown(), label)
		end(s)
		require.Equal(t, []bool{false, false, false}, isShown(), label)
	}
}

func TestARunIsJudgedHoweverItsLockEnds(t *testing.T) {
	t.Parallel()
	for label, end := range map[string]func(*servertest.Server, servertest.Client){
		"force-unlock": func(_ *servertest.Server, tf servertest.Client) { tf.Do("UNLOCK", address, "").Is(http.StatusOK) },
		"unlock":       func(s *servertest.Server, _ servertest.Client) { s.Post(api+"/unlock", "{}").Is(http.StatusOK) },
		"its limit": func(s *servertest.Server, tf servertest.Client) {
			s.Clock.Advance(2 * time.Hour)
			tf.Do("LOCK", address, lock("next")).Is(http.StatusLocked)
		},
	} {
		s := servertest.New(t, storetest.SQLite(t), func(s *servertest.Server) { s.Policy.TerraformLockLimit = time.Hour })
		tf := s.WithPassword(servertest.Token)
		run(s, applying, estate{serial: 1, cloud: 3})
		tf.Do("LOCK", address, lock("run")).Is(http.StatusOK)
		tf.Post(address+"?ID=run", estate{serial: 2, cloud: 1}.String()).Is(http.StatusOK)
		collect(t, s, stack.Retention{Versions: 1})
		tf.Post(address+"?ID=run", estate{serial: 3, random: 1}.String()).Is(http.StatusOK)
		require.Empty(t, outcome(s), label)
		end(s, tf)
		require.Equal(t, "held, 3 lost 3 since 1, pin 1", outcome(s), label)
		require.Nil(t, s.History(name).Stack.Lock)
	}
}

func collect(t *testing.T, s *servertest.Server, retention stack.Retention) upkeep.CollectReport {
	t.Helper()
	report, err := s.Store.Upkeep.Collect(t.Context(), upkeep.Operator{}, upkeep.Collection{Retention: retention})
	require.NoError(t, err)
	return report
}

func TestTheNarrowestStandingRuleChoosesTheMode(t *testing.T) {
	t.Parallel()
	const held, flagged = "held, 2 lost 3 since 1, pin 1", "flagged, 2 lost 3 since 1, pin 1"
	for rules, want := range map[string]string{
		"acme/*/*=off":                            "",
		"other/*/*=off":                           held,
		"*=off acme/network/*=flag":               flagged,
		"acme/*/*=hold acme/network/p*=off":       "",
		"*=hold acme/network/*=off */*/prod=flag": flagged,
		"*=off *=hold":                            held,
	} {
		s := newServer(t)
		for rule := range strings.FieldsSeq(rules) {
			on, mode, _ := strings.Cut(rule, "=")
			_, err := s.API().SetRule(t.Context(), client.Rule{Kind: "guard", On: on, Mode: mode})
			require.NoError(t, err)
		}
		run(s, applying, estate{serial: 1, cloud: 3})
		run(s, applying, estate{serial: 2, random: 1})
		require.Equal(t, want, outcome(s), rules)
	}
}

func TestRulesAreSetAndSeenOnlyWithinAGrant(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, _ servertest.Client) {
		const rules = client.Root + "/rules"
		team := s.As(s.NewToken("team", auth.Maintainer, "acme/network/*"))
		team.Do(http.MethodPut, rules, `{"kind":"guard","on":"acme/*/*","mode":"off"}`).Is(http.StatusForbidden)
		for _, body := range []string{`"mode":"off"`, `"on":"a","mode":"off"`, `"on":"*","mode":"block"`} {
			s.Do(http.MethodPut, rules, `{"kind":"guard",`+body+`}`).Is(http.StatusBadRequest)
		}
		for _, on := range []string{"*/*/prod", "acme/shop/*"} {
			s.Do(http.MethodPut, rules, `{"kind":"guard","on":"`+on+`","mode":"flag"}`).Is(http.StatusOK)
		}
		seen := servertest.Decode[client.RuleList](team.Get(rules))
		require.Len(t, seen.Rules, 1)
		require.Equal(t, []string{"*/*/prod", "hold"}, []string{seen.Rules[0].On, seen.DefaultGuardMode})
		team.Do(http.MethodDelete, rules+"?kind=guard&on=*/*/prod", "").Is(http.StatusForbidden)
		s.Do(http.MethodDelete, rules+"?kind=guard&on=*/*/prod", "").Is(http.StatusOK)
		s.Do(http.MethodDelete, rules+"?kind=guard&on=*/*/prod", "").Is(http.StatusNotFound)
	})
}

func TestAStateFromBefore012IsCountedAndGuarded(t *testing.T) {
	t.Parallel()
	legacy := func(serial int, resources string) string {
		return fmt.Sprintf(`{"version":3,"terraform_version":"0.11.14","serial":%d,"lineage":"l","backend":{"type":"s3"},
			"modules":[{"path":["root"],"outputs":{"key":{"sensitive":true,"type":"string","value":"hush"}},"resources":{
				"random_id.r":{"type":"random_id","primary":{"id":"x"}},"data.aws_ami.base":{"primary":{"id":"ami"}}}},
			{"path":["root","net"],"resources":{%s}}]}`, serial, resources)
	}
	const subnets = `"aws_subnet.a.0":{"provider":"provider.aws","primary":{"id":"s0","attributes":{"tag":"hush"}}},
		"aws_subnet.a.1":{"provider":"provider.aws","primary":{"id":"s1"},"deposed":[{"id":"s9"}]}`
	s := newServer(t)
	s.Post(api+"/state", legacy(1, subnets)).Is(http.StatusOK)
	require.Equal(t, 4, s.History(name).Stack.Resources)
	require.Equal(t, legacy(1, subnets), s.Get(api+"/state").Body)

	run(s, applying, legacy(2, strings.Replace(subnets, `"hush"`, `"other"`, 1)))
	require.NotContains(t, s.Get(api+"/diff?from=1").Is(http.StatusOK, "module.net.aws_subnet.a[0]").Body, "hush")
	run(s, applying, legacy(3, ""))
	require.Equal(t, "held, 3 lost 2 since 2, pin 2", outcome(s))
	s.Get(api + "/rollback?to=2&onlyMissing=true").Is(http.StatusConflict)
	require.Equal(t, 4, s.Rollback(name, 2, false).Version.Resources)
	require.False(t, s.History(name).Stack.Held())
}
