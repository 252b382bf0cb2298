package main

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestStandingRulesCoverTheStacksToCome(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) {
		env, s := emptyAt(t, location)
		replica := s.Replica()
		env.succeeds(t, "freeze", "*/*/prod", "--reason", "the holidays")
		env.succeeds(t, "protect", "acme/*/*")
		for _, name := range []string{network, "acme/net/dev"} {
			env.succeeds(t, "create", name)
		}
		env.succeeds(t, "create", "shop/prod", "--tool", "pulumi")

		const apply = `{"ID":"1","Operation":"OperationTypeApply"}`
		terraformAt(replica).Do("LOCK", "/tf/"+network, apply).Is(http.StatusLocked, "the holidays")
		exporttest.Apply(replica.Client, network, 1).Is(http.StatusPreconditionFailed)
		exporttest.Apply(replica.Client, "acme/new/prod", 1).Is(http.StatusPreconditionFailed)
		replica.Post("/api/stacks/organization/shop/prod/begin-update", `{"updateKind":"update"}`).
			Fails(http.StatusPreconditionFailed, "the holidays")
		exporttest.Apply(replica.Client, "acme/net/dev", 1).Is(http.StatusOK)
		require.Contains(t, env.reportsFailure(t, "rm", "acme/net/dev", "--force"), "acme/*/*")
		env.fails(t, exitFailed, "*/*/prod", "unfreeze", network)
		env.fails(t, exitFailed, "acme/*/*", "unprotect", network)
		env.fails(t, exitFailed, "statekeep rules", "unfreeze", "acme/*/prod")
		require.Len(t, decode[client.RuleList](t, env.succeeds(t, "rules", "--json")).Rules, 2)

		env.succeeds(t, "unfreeze", "*/*/prod")
		env.succeeds(t, "unprotect", "acme/*/*")
		exporttest.Apply(replica.Client, network, 1).Is(http.StatusOK)
		env.succeeds(t, "rm", "acme/net/dev", "--force")
	})
}

func TestARuleTakesItsRoleOnTheWholePattern(t *testing.T) {
	t.Parallel()
	env, s := remote(t)
	env.succeeds(t, "protect", "other/*/*")
	lead := as(s, s.NewToken("lead", auth.Maintainer, "acme/*/*"))
	lead.succeeds(t, "require-create", "acme/net/*")
	lead.fails(t, exitFailed, "role maintainer", "protect", "*/*/prod")
	lead.fails(t, exitFailed, "role maintainer", "unprotect", "other/*/*")
	lead.fails(t, exitFailed, "role admin", "retain", "acme/*/*", "--keep-versions", "1")
	require.Len(t, decode[client.RuleList](t, lead.succeeds(t, "rules", "--json")).Rules, 1)
}

func TestUnderRequireCreateAMistypedAddressIsAnError(t *testing.T) {
	t.Parallel()
	const typo = "acme/net/prdo"
	env, s := remote(t)
	env.succeeds(t, "require-create", "acme/*/*")
	terraformAt(s).Get("/tf/"+typo).Is(http.StatusPreconditionFailed, "statekeep create")
	terraformAt(s).Get("/tf/" + typo + "/outputs").Is(http.StatusPreconditionFailed)
	terraformAt(s).Do("LOCK", "/tf/"+typo, `{"ID":"1"}`).Is(http.StatusLocked, "statekeep create")
	exporttest.Apply(s.Client, typo, 1).Is(http.StatusPreconditionFailed)
	s.Post("/api/stacks/acme/net", `{"stackName":"prdo"}`).Fails(http.StatusPreconditionFailed, "statekeep create")
	_, answer := s.FindWorkspace(servertest.Token, stack.Name{Org: "acme", Project: "net", Stack: "prdo"})
	require.NotContains(t, []int{http.StatusOK, http.StatusNotFound}, answer.Status)
	require.NotZero(t, env.runWith(t, input{text: tfState(1)}, "import", typo, "-").status)
	require.Empty(t, env.namesOf(t))

	as(s, s.NewToken("writer", auth.Writer, "*")).succeeds(t, "create", network)
	terraformAt(s).Get("/tf/" + network).Is(http.StatusNotFound)
	exporttest.Apply(s.Client, network, 1).Is(http.StatusOK)
	exporttest.Apply(s.Client, "other/net/prod", 1).Is(http.StatusOK)
	env.succeeds(t, "require-create", "acme/*/*", "--remove")
	terraformAt(s).Get("/tf/" + typo).Is(http.StatusNotFound)
}

func versionsOf(s *servertest.Server, name string) (numbers []int) {
	for _, version := range s.History(name).Versions {
		numbers = append(numbers, version.Number)
	}
	return numbers
}

func TestTheServerAppliesTheNarrowestRetention(t *testing.T) {
	t.Parallel()
	const staging, unruled = "acme/net/staging", "other/net/dev"
	storetest.Each(t, func(t *testing.T, location store.Location) {
		env, s := emptyAt(t, location)
		retainer := s.Store.Upkeep.NewRetainer(upkeep.Collection{})
		for serial := 1; serial <= 4; serial++ {
			for _, name := range []string{network, staging, unruled} {
				exporttest.Apply(s.Client, name, serial).Is(http.StatusOK)
			}
		}
		env.succeeds(t, "pin", staging, "--version", "1")
		env.succeeds(t, "retain", "acme/*/prod", "--keep-all")
		wide := []string{"retain", "acme/*/*", "--keep-versions", "2"}
		require.Equal(t, []client.StackLoss{{Stack: staging, Versions: []int{2}}},
			decode[retainReport](t, env.succeeds(t, append(wide, "--dry-run", "--json")...)).Plan.Stacks)
		require.Equal(t, exitUsage, env.run(t, wide...).status, "a loss needs a yes")
		require.NoError(t, retainer.Tend(t.Context()))
		require.Len(t, versionsOf(s, staging), 4)

		env.succeeds(t, append(wide, "--yes")...)
		require.NoError(t, retainer.Tend(t.Context()))
		require.Equal(t, []int{4, 3, 1}, versionsOf(s, staging))
		exporttest.Apply(s.Client, staging, 5).Is(http.StatusOK)
		s.Clock.Advance(time.Hour)
		require.NoError(t, retainer.Tend(t.Context()))
		require.Equal(t, []int{5, 4, 1}, versionsOf(s, staging))
		require.Len(t, versionsOf(s, unruled), 4)

		require.Equal(t, exitUsage, env.run(t, "retain", "acme/*/prod", "--remove").status, "the wider rule would apply")
		env.succeeds(t, "gc", "--keep-versions", "1")
		require.Equal(t, []int{4}, versionsOf(s, unruled))
		require.Len(t, versionsOf(s, staging), 3)
		require.Len(t, versionsOf(s, network), 4)
		env.succeeds(t, "verify")
	})
}

func TestStandingRulesOutliveTheStore(t *testing.T) {
	t.Parallel()
	env, s := emptyAt(t, storetest.SQLiteWithLedger(t))
	for serial := 1; serial <= 3; serial++ {
		exporttest.Apply(s.Client, network, serial).Is(http.StatusOK)
	}
	env.succeeds(t, "freeze", "*/*/prod", "--reason", "why")
	env.succeeds(t, "retain", "*", "--keep-versions", "1", "--yes")
	want := env.succeeds(t, "rules", "--json")

	restored := store.Location{Data: t.TempDir(), Key: s.Location.Key}
	at(restored).succeeds(t, "backup", "restore", env.backUp(t))
	recovered := storetest.OverCopyOfBlobs(t, store.Location{Data: t.TempDir()}, s.Location)
	at(recovered).succeeds(t, "recover")
	for _, location := range []store.Location{restored, recovered} {
		there, server := emptyAt(t, location)
		require.Equal(t, want, there.succeeds(t, "rules", "--json"))
		require.NoError(t, server.Store.Upkeep.NewRetainer(upkeep.Collection{}).Tend(t.Context()))
		require.Len(t, versionsOf(server, network), 3, "a stack in doubt loses nothing")
	}
}

func TestOnlyAnAdminRenamesAStackIntoAShorterRetention(t *testing.T) {
	t.Parallel()
	env, s := remote(t)
	env.succeeds(t, "retain", "shop/*", "--keep-versions", "1")
	exception := decode[retainReport](t, env.succeeds(t, "retain", "shop/prod", "--keep-all", "--json"))
	require.Equal(t, &client.Retention{}, exception.Result.Rule.Keep)
	env.succeeds(t, "create", "shop/prod", "--tool", "pulumi")
	token := s.NewToken("lead", auth.Maintainer, "*")
	lead := as(s, token)

	s.As(token).Post("/api/stacks/organization/shop/prod/rename", `{"newName":"production"}`).Is(http.StatusForbidden)
	require.Contains(t, lead.reportsFailure(t, "rename", "shop/prod", "shop/production", "--dry-run"), "role admin")
	asAdmin := env.succeeds(t, "rename", "shop/prod", "shop/production", "--dry-run", "--json")
	gained := decode[impactReport](t, asAdmin).Impact.GainedRules
	require.Len(t, gained, 1)
	require.Equal(t, &client.Retention{Versions: 1}, gained[0].Keep)
	lead.succeeds(t, "rm", "shop/prod")
	require.Contains(t, lead.reportsFailure(t, "undelete", "shop/prod", "--as", "shop/production"), "role admin")
	lead.succeeds(t, "undelete", "shop/prod", "--as", "store/production")

	env.succeeds(t, "rename", "store/production", "shop/production", "--yes")
	lead.succeeds(t, "rename", "shop/production", "shop/live")
}
