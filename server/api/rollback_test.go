package api_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestARollbackFailsIfTheStackMovedOrIsLocked(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		fails := func(plan client.RollbackPlan, cause string) {
			t.Helper()
			_, err := s.API().Rollback(t.Context(), plan, "")
			require.ErrorContains(t, err, cause)
		}
		write(withDev(s), resources(thing("a", "1")))
		write(s)
		stale := s.Plan(dev, 1, false)
		write(s)
		fails(stale, "is now at version 3")
		fails(s.Plan(dev, 3, false), "as it is")

		other := s.Replica()
		s.Faults.Set(func(method, _ string) error {
			if method == "Put" {
				return other.Post(devPulumi+"/begin-update", `{"updateKind":"update"}`).Err
			}
			return nil
		})
		fails(s.Plan(dev, 1, false), "in progress")
		s.Faults.Set(nil)
		require.Equal(t, 3, s.History(dev).Stack.Version)

		apply(s, terraformState("l", 1, "a"))
		apply(s, terraformState("l", 2))
		lock(s)
		fails(s.Plan(net, 1, false), "is locked")
	})
}

func TestARollbackListsWhatItLeavesUnmanagedAndKeepsPendingOperations(t *testing.T) {
	s := newServer(t)
	pending := func(name string, more ...string) string {
		return `{"type":"creating","resource":` + thing(name, "", more...) + `}`
	}
	write(s, service(s.URL), resources(thing("same", "1"), thing("replaced", "2")),
		`"pending_operations":[`+pending("old")+`,`+pending("both")+`]`, `"novel":1.0`)
	write(s, passphrase, resources(thing("same", "1"), thing("replaced", "3"), thing("later", "4")),
		`"pending_operations":[`+pending("both")+`,`+pending("new", holding(`"ciphertext":"v1:other"`))+`]`)
	s.Do(http.MethodPut, devAPI+"/freeze", `{"reason":"no matter"}`).Is(http.StatusOK)

	plan := s.Plan(dev, 1, false)
	require.Equal(t, []client.Unmanaged{
		{Address: urn + "replaced", Type: "t", ID: "3", Successor: "2"},
		{Address: urn + "later", Type: "t", ID: "4"},
	}, plan.Unmanaged)
	require.Len(t, plan.Warnings, 2)
	require.Equal(t, 2, s.History(dev).Stack.Version, "a plan changes nothing")

	committed, err := s.API().Rollback(t.Context(), plan, "a mistake")
	require.NoError(t, err)
	require.Equal(t, "Rolled back to version 1: a mistake", committed.Version.Message)
	require.Equal(t, []string{"secrets-provider-changed", "pending-operations"}, committed.Version.Flags)
	stored := s.History(dev)
	stored.Versions[0].ResourceChange = nil
	require.Equal(t, client.Committed{Stack: stored.Stack, Version: stored.Versions[0]}, committed)
	require.Equal(t, pulumiState(service(s.URL), resources(thing("same", "1"), thing("replaced", "2")),
		`"pending_operations":[`+pending("old")+`,`+pending("both")+`,`+pending("new")+`]`, `"novel":1.0`),
		s.Get(devAPI+"/state").Body)
}

func TestARollbackRepairsADamagedHead(t *testing.T) {
	for stack, good := range map[string]string{dev: pulumiState(resources(thing("a", "1"))),
		net: terraformState("l", 1, "a")} {
		t.Run(stack, func(t *testing.T) {
			s := newServer(t)
			path := client.Root + "/stacks/" + stack
			s.Post(path+"/state", good).Is(http.StatusOK)
			s.Post(path+"/state", strings.Replace(good, `"a"`, `"b"`, 1)).Is(http.StatusOK)
			damage(t, s, 2)
			s.Get(path + "/rollback?to=1&onlyMissing=true").Is(http.StatusInternalServerError)
			s.Get(path + "/rollback?to=2").Is(http.StatusInternalServerError)
			require.Contains(t, s.Plan(stack, 1, false).Diff.Opaque, "corrupt")
			s.Rollback(stack, 1, false)
			require.Equal(t, strings.Replace(good, `"serial":1`, `"serial":2`, 1), s.Get(path+"/state").Body)
		})
	}
}

func provider(id string) string {
	return `{"urn":"urn:pulumi:dev::shop::pulumi:providers:p::p` + id[:1] +
		`","type":"pulumi:providers:p","custom":true,"id":"` + id + `"}`
}

func through(id string) string {
	return `"provider":"urn:pulumi:dev::shop::pulumi:providers:p::p` + id[:1] + `::` + id + `"`
}

func needing(name string) string { return `"dependencies":["` + urn + name + `"]` }

func TestOnlyMissingPutsBackWhatIsNeededAndNoMore(t *testing.T) {
	s := newServer(t)
	write(s, resources(provider("1"), provider("2-unused"), thing("moved", "m"),
		thing("a", "a", through("1"), needing("moved")),
		thing("b", "b", needing("a"), `"taint":true`), thing("changed", "c2"), thing("changed", "c1", `"delete":true`)))
	later := []string{thing("later", "l"), thing("changed", "c3"), thing("new-name", "m")}
	write(s, resources(later...))

	plan := s.Plan(dev, 1, true)
	require.Empty(t, plan.Unmanaged)
	require.Len(t, plan.Warnings, 2)
	require.Contains(t, plan.Warnings[0], urn+"new-name")
	require.Contains(t, plan.Warnings[1], urn+"changed (c2)")
	require.Equal(t, 1, plan.Displaced)
	s.Rollback(dev, 1, true)
	want := resources(append(later, provider("1"), thing("a", "a", through("1"), needing("new-name")),
		thing("b", "b", needing("a"), `"taint":true`), thing("changed", "c1", `"delete":true`))...)
	require.JSONEq(t, `{"version":4,"features":["taint"],"deployment":{`+want+`}}`, s.Get(devAPI+"/state").Body)
	require.True(t, s.Plan(dev, 1, true).Needless)
}

func TestOnlyMissingRefusesAndNamesTheResource(t *testing.T) {
	s := newServer(t)
	write(s, service(s.URL), resources(provider("1"), thing("a", "a", through("1")),
		thing("b", "b", holding(encrypted(s)))))
	write(s, service(s.URL), resources(strings.Replace(provider("1-replaced"), "{", `{"inputs":{"region":"other"},`,
		1)))
	s.Get(devAPI+"/rollback?to=1&onlyMissing=true").Fails(http.StatusConflict, "other settings", urn+"a")
	write(s, passphrase)
	s.Get(devAPI+"/rollback?to=1&onlyMissing=true").Fails(http.StatusConflict, "secrets provider", urn+"b")
	write(s, resources(thing("c", "c", needing("nowhere"))))
	write(s)
	s.Get(devAPI+"/rollback?to=4&onlyMissing=true").Fails(http.StatusConflict, "integrity check", urn+"c")

	apply(s, terraformState("l", 1, "a", "b"))
	apply(s, strings.Replace(terraformState("l", 2, "b"), `"provider.p"`, `"provider.elsewhere"`, 1))
	s.Get(netAPI+"/rollback?to=1&onlyMissing=true").
		Fails(http.StatusConflict, `net_subnet.private["a"] was managed by provider.p`)
	apply(s, sealedByTofu)
	s.Get(netAPI+"/rollback?to=1&onlyMissing=true").Fails(http.StatusConflict, "cannot see inside")
}

func TestATerraformRollbackRaisesTheSerialAboveAnyBefore(t *testing.T) {
	s := newServer(t)
	apply(s, terraformState("first", 1, "a"))
	s.Do(http.MethodPut, netAPI+"/pins/1", "").Is(http.StatusOK)
	apply(s, terraformState("first", 40, "a", "b"))
	s.Post(netAPI+"/state", terraformState("second", 5, "b")).Is(http.StatusOK)
	_, err := s.Store.Upkeep.Collect(t.Context(), upkeep.Operator{},
		upkeep.Collection{Retention: stack.Retention{Versions: 1}})
	require.NoError(t, err)
	s.Get(netAPI+"/rollback?to=2").Fails(http.StatusGone, "statekeep gc")

	require.Empty(t, s.Rollback(net, 1, true).Version.Flags)
	require.Equal(t, terraformState("second", 41, "b", "a"), s.Get(netAPI+"/state").Body)

	s.WithPassword(servertest.Token).Post("/tf/"+net+"?ID=lost", terraformState("second", 50)).Is(http.StatusConflict)
	s.Rollback(net, 1, false)
	require.Equal(t, terraformState("second", 51, "a"), s.Get(netAPI+"/state").Body)
}

func TestAReasonIsSealedAndStaysText(t *testing.T) {
	s := newServer(t)
	for reason, cause := range map[string]string{
		` `: "needs a reason", `a\r\nSet-Cookie: b`: "one line", `\u001b[2J`: "printable", `<{%fg 1%}>`: "color code",
		strings.Repeat("é", 501): "limit of 500",
	} {
		s.Do(http.MethodPut, devAPI+"/freeze", `{"reason":"`+reason+`"}`).Fails(http.StatusBadRequest, cause)
	}
	require.Nil(t, s.History(dev).Stack.Freeze)

	s.Do(http.MethodPut, devAPI+"/freeze", `{"reason":"an embargoed incident"}`).
		Is(http.StatusOK, "an embargoed incident")
	s.Post(devPulumi+"/import", pulumiState()).Fails(http.StatusPreconditionFailed, "an embargoed incident")
	s.Stop()
	require.NotContains(t, storetest.ReadFolder(t, s.Location.Data)+s.Log(), "embargoed")
}

func TestAProtectedTerraformStackIsNotDeleted(t *testing.T) {
	s := newServer(t)
	apply(s, terraformState("l", 1))
	s.Do(http.MethodPut, netAPI+"/protection", "").Is(http.StatusOK)
	s.WithPassword(servertest.Token).Do(http.MethodDelete, "/tf/"+net, "").
		Fails(http.StatusPreconditionFailed, "statekeep unprotect")
	apply(s, terraformState("l", 2))
}

func TestABrokenPendingOperationIsNotCarriedOn(t *testing.T) {
	const sound = `{"type":"creating","resource":{"urn":"` + urn + `sound","type":"t"}}`
	for label, mend := range map[string]func(*servertest.Server) client.Committed{
		"rollback":       func(s *servertest.Server) client.Committed { return s.Rollback(dev, 1, false) },
		"back to itself": func(s *servertest.Server) client.Committed { write(s); return s.Rollback(dev, 2, false) },
		"only missing":   func(s *servertest.Server) client.Committed { return s.Rollback(dev, 1, true) },
		"import": func(s *servertest.Server) client.Committed {
			return servertest.Decode[client.Committed](s.Post(devAPI+"/state", pulumiState(resources(thing("a", "1")))))
		},
	} {
		s := withDev(servertest.New(t, storetest.SQLite(t)))
		write(s, resources(thing("a", "1")))
		broken := `"pending_operations":[{"type":"creating","resource":{}},` + sound + `]`
		s.Post(devAPI+"/state", pulumiState(broken)).Fails(http.StatusBadRequest, "pending operation 0")
		write(s, broken)
		require.Contains(t, s.History(dev).Versions[0].Flags, history.FlagIntegrity)
		require.Equal(t, []string{history.FlagPending}, mend(s).Version.Flags, label)
	}
}
