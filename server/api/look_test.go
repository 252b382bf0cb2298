package api_test

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

func names(list client.StackList) (all []string) {
	for _, stack := range list.Stacks {
		all = append(all, stack.Name)
	}
	return all
}

func TestStacksAndLocks(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		api := withDev(s).API()
		s.Post("/api/stacks/acme/shop", `{"stackName":"old"}`).Is(http.StatusOK)
		s.Do(http.MethodDelete, "/api/stacks/acme/shop/old", "").Is(http.StatusNoContent)
		lock(s)
		for pattern, want := range map[string][]string{"": {net, dev}, "*": {net, dev}, "shop/*": {dev},
			"*/*/p*d": {net}, "acme/*/*": nil} {
			list, err := api.Stacks(t.Context(), client.StackQuery{Pattern: pattern})
			require.NoError(t, err)
			require.Equal(t, want, names(list), pattern)
		}
		s.Get(client.Root+"/stacks?pattern=a/%5Bb").Fails(http.StatusBadRequest, "not a pattern")
		deleted, err := api.Stacks(t.Context(), client.StackQuery{Deleted: true})
		require.NoError(t, err)
		require.Equal(t, []string{"acme/shop/old"}, names(deleted))

		s.Clock.Advance(time.Hour)
		locked, err := api.Locked(t.Context(), "")
		require.NoError(t, err)
		require.Equal(t, []string{net}, names(locked))
		require.Equal(t, "ci@runner", locked.Stacks[0].Lock.Who)
		require.GreaterOrEqual(t, locked.Now.Sub(locked.Stacks[0].Lock.TakenAt), time.Hour)

		s.Exec(`DELETE FROM stack_keys`)
		s.Get(client.Root+"/stacks").Is(http.StatusOK, net, dev, `"lock":`)
	})
}

func TestHistoryGivesTheChangeInResourcesOnEveryPage(t *testing.T) {
	s := newServer(t)
	for serial, ids := range [][]string{{"a", "b", "c"}, {"a"}, {"a"}} {
		apply(s, terraformState("l", serial, ids...))
	}
	apply(s, sealedByTofu)
	for skip, want := range []*int{nil, new(0), new(-2), new(3)} {
		page := servertest.Decode[client.History](s.Get(netAPI + "/versions?limit=1&skip=" + strconv.Itoa(skip)))
		require.Equal(t, want, page.Versions[0].ResourceChange)
		require.Equal(t, skip < 3, page.More)
	}
}

func blame(t *testing.T, s *servertest.Server, stack, resource string) (lines []string) {
	t.Helper()
	found, err := s.API().Blame(t.Context(), stack, resource, func(int, int) {})
	require.NoError(t, err)
	for _, entry := range found.Entries {
		what := "unreadable"
		if entry.Unreadable == "" {
			what = entry.Changes[0].Action
		}
		lines = append(lines, fmt.Sprintf("%d-%d %s", entry.Since, entry.Version.Number, what))
	}
	return lines
}

func TestBlameFollowsAResourceThroughARenameDamageAndCollection(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const live = "organization/shop/live"
		write(withDev(s), service(s.URL))
		write(s, service(s.URL), resources(thing("db", "1", holding(encrypted(s)))))
		write(s, service(s.URL), resources(thing("other", "2"), thing("db", "1", holding(encrypted(s)))))
		write(s, resources(thing("db", "3")))
		write(s)
		s.Post(devPulumi+"/rename", `{"newName":"live"}`).Is(http.StatusNoContent)
		s.Rollback(live, 4, false)
		want := []string{"6-7 added", "4-5 removed", "3-4 replaced", "1-2 added"}
		require.Equal(t, want, blame(t, s, live, "db"))
		require.Equal(t, want, blame(t, s, live, "urn:pulumi:live::shop::t::db"))
		require.Equal(t, []string{"3-4 replaced", "1-2 added"}, blame(t, s, live, "1"))
		require.Empty(t, blame(t, s, live, "d"))

		damage(t, s, 4)
		require.Equal(t, []string{"6-7 added", "3-5 removed", "3-4 unreadable", "1-2 added"}, blame(t, s, live, "db"))
		_, err := s.Store.Upkeep.Collect(t.Context(), upkeep.Operator{},
			upkeep.Collection{Retention: stack.Retention{Versions: 5}})
		require.NoError(t, err)
		require.Equal(t, "0-3 added", blame(t, s, live, "db")[3])
	})
}

func TestBlameMissesNothingBetweenPages(t *testing.T) {
	s := newServer(t)
	const versions = 205
	var want []string
	for i := range versions {
		if i%2 == 0 {
			apply(s, terraformState("l", i, "a"))
		} else {
			apply(s, terraformState("l", i))
		}
		want = append([]string{fmt.Sprintf("%d-%d %s", i, i+1, []string{"added", "removed"}[i%2])}, want...)
	}
	require.NotZero(t, servertest.Decode[client.Blame](s.Get(netAPI+"/blame?resource=a")).Next)
	require.Equal(t, want, blame(t, s, net, `net_subnet.private["a"]`))
}

func TestSearchSaysWhereItCouldNotLook(t *testing.T) {
	s := newServer(t)
	search := func(text, pattern string) client.Found {
		found, err := s.API().Search(t.Context(), text, pattern, func(int) {})
		require.NoError(t, err)
		return found
	}
	write(s, resources(thing("Orders-DB", "i-0abc")))
	for i := range 51 {
		s.Post(fmt.Sprintf("%s/stacks/many/s/%d/state",
			client.Root, i), terraformState("l", 1, "subnet-"+strconv.Itoa(i))).Is(http.StatusOK)
	}
	for text, want := range map[string]int{"orders-db": 1, "0ABC": 1, "t::Orders-DB": 1, "shop": 0, "net_subnet": 51,
		"subnet-50": 1, `private["subnet-9"]`: 1} {
		found := search(text, "")
		require.Len(t, found.Matches, want, text)
		require.Equal(t, 52, found.Searched)
	}
	orders := client.Match{Stack: dev, Address: urn + "Orders-DB", Type: "t", ID: "i-0abc"}
	require.Equal(t, []client.Match{orders}, search("t", "shop/*").Matches)

	write(s)
	require.Empty(t, search("orders-db", "").Matches, "only current states count")
	damage(t, s, 2)
	apply(s, sealedByTofu)
	skipped := search("x", "").Skipped
	require.Len(t, skipped, 2)
	require.Contains(t, skipped[0].Reason, "cannot see inside")
	require.True(t, skipped[1].Damaged)

	s.Stop()
	require.NotRegexp(t, "(?i)orders-db|i-0abc", storetest.ReadFolder(t, s.Location.Data)+s.Log())
}

func TestBlameFollowsAMoveFromOnePageToTheNext(t *testing.T) {
	s := newServer(t)
	const versions = 204 // more than a page
	for range versions - 1 {
		write(s, resources(thing("old", "1")))
	}
	write(s, resources(thing("new", "1")))
	blame, err := s.API().Blame(t.Context(), dev, urn+"new", func(int, int) {})
	require.NoError(t, err)
	require.Len(t, blame.Entries, 2)
	require.Equal(t, urn+"old", blame.Entries[0].Changes[0].FormerAddress)
	require.Equal(t, 1, blame.Entries[1].Version.Number)
}
