package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/period"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/webhook"
	"github.com/statekeep/statekeep/server/servertest"
)

// tfState returns a Terraform state with these resources.
func tfState(serial int, resources ...string) string {
	return fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l","resources":[%s]}`, serial, strings.Join(resources, ","))
}

const (
	cloudResource = `{"mode":"managed","type":"aws_vpc","name":"main","provider":"provider.aws",` +
		`"instances":[{"attributes":{"id":"vpc-1"}}]}`
	localResource = `{"mode":"managed","type":"terraform_data","name":"n",` +
		`"provider":"provider[\"terraform.io/builtin/terraform\"]","instances":[{"attributes":{"id":"1"}}]}`
)

func remoteStateOf(name string) string {
	return `{"mode":"data","type":"terraform_remote_state","name":"it",` +
		`"provider":"provider[\"terraform.io/builtin/terraform\"]","instances":[{"attributes":{"backend":"http",` +
		`"config":{"value":{"address":"https://state.example.com/tf/` + name + `/outputs"}}}}]}`
}

func terraformAt(s *servertest.Server) servertest.Client { return s.WithPassword(servertest.Token) }

// as returns the environment of a caller who has only a token.
func as(s *servertest.Server, token string) environment {
	return environment{"STATEKEEP_URL": s.URL, "STATEKEEP_TOKEN": token}
}

func (e environment) namesOf(t *testing.T, filter ...string) []string {
	t.Helper()
	return strings.Fields(e.succeeds(t, append([]string{"stacks", "--names"}, filter...)...))
}

func TestCreateMakesAStackOfEitherToolOnce(t *testing.T) {
	t.Parallel()
	env, s := remote(t)
	for name, tool := range map[string]string{"acme/a/tf": "terraform", "acme/a/pu": "pulumi"} {
		require.Equal(t, tool, decode[client.Stack](t, env.succeeds(t, "create", name, "--tool", tool, "--json")).Tool)
		env.fails(t, exitFailed, "already exists", "create", name, "--tool", tool)
		env.succeeds(t, "create", name, "--tool", tool, "--if-missing")
	}
	env.fails(t, exitFailed, "acme/a/pu", "create", "acme/a/pu", "--if-missing")
	s.Get("/api/stacks/acme/a/pu/export").Is(http.StatusOK)
	terraformAt(s).Get("/tf/acme/a/tf").Is(http.StatusNotFound)
	as(s, s.NewToken("planner", auth.Planner, "*")).fails(t, exitFailed, "role writer", "create", "acme/a/more")
}

func TestARenameShowsWhatItBreaksAndLeavesNoEmptyAddress(t *testing.T) {
	t.Parallel()
	const from, to, app = "acme/net/production", "acme/core/prod", "acme/app/prod"
	env, s := remote(t)
	state := tfState(1, cloudResource)
	terraformAt(s).Post("/tf/"+from, state).Is(http.StatusOK)
	terraformAt(s).Post("/tf/"+app, tfState(1, remoteStateOf(from))).Is(http.StatusOK)
	s.NewToken("net", auth.Writer, "acme/net/*")
	s.NewToken("wide", auth.Writer, "acme/*/*")
	env.succeeds(t, "protect", "*/*/prod")
	receiver := s.NewReceiver(client.WebhookRequest{Name: "old", On: "acme/net/*"})

	impact := decode[impactReport](t, env.succeeds(t, "rename", from, to, "--dry-run", "--json")).Impact
	require.Equal(t, []client.Dependent{{Stack: app, Tool: "terraform", Resources: []string{"data.terraform_remote_state.it"}}},
		impact.References.Dependents)
	require.Len(t, impact.Grants, 1)
	require.Equal(t, "token:net", impact.Grants[0].Subject)
	require.Len(t, impact.GainedRules, 1)
	unasked := env.run(t, "rename", from, to)
	require.Equal(t, exitUsage, unasked.status)
	require.Contains(t, unasked.stdout, app)
	terraformAt(s).Get("/tf/" + from).Is(http.StatusOK)

	terraformAt(s).Do("LOCK", "/tf/"+from, `{"ID":"1"}`).Is(http.StatusOK)
	require.Contains(t, env.reportsFailure(t, "rename", from, to, "--dry-run"), "locked")
	terraformAt(s).Do("UNLOCK", "/tf/"+from, `{"ID":"1"}`).Is(http.StatusOK)
	env.reportsFailure(t, "rename", from, app, "--yes")
	require.Zero(t, env.runWith(t, input{text: "yes\n", typed: true}, "rename", from, to).status)

	require.Equal(t, state, terraformAt(s).Get("/tf/"+to).Is(http.StatusOK).Body)
	terraformAt(s).Get("/tf/"+from).Is(http.StatusGone, to)
	terraformAt(s).Get("/tf/"+from+"/outputs").Is(http.StatusGone, to)
	terraformAt(s).Do("LOCK", "/tf/"+from, `{"ID":"2"}`).Is(http.StatusGone, to)
	env.fails(t, exitFailed, to, "history", from)
	require.Len(t, decode[client.Dependents](t, env.succeeds(t, "dependents", from, "--json")).Dependents, 1)
	events := receiver.Events(s)
	require.Len(t, events, 1)
	require.Equal(t, []string{"stack.renamed", from, to}, []string{string(events[0].Type), events[0].Data.From, events[0].Data.To})

	as(s, s.NewToken("squatter", auth.Writer, "*")).fails(t, exitFailed, "role maintainer", "create", from)
	env.succeeds(t, "create", from)
	terraformAt(s).Get("/tf/" + from).Is(http.StatusNotFound)
}

func TestNoOtherStackSlipsIntoAnAddressThatAnswers410(t *testing.T) {
	t.Parallel()
	const renamed, deleted, purged, blank, full = "acme/a/renamed", "acme/a/deleted", "acme/a/purged", "acme/a/blank", "acme/a/full"
	env, s := remote(t)
	for _, name := range []string{renamed, deleted, purged, full} {
		terraformAt(s).Post("/tf/"+name, tfState(1, cloudResource)).Is(http.StatusOK)
	}
	writer := as(s, s.NewToken("writer", auth.Writer, "*"))
	writer.succeeds(t, "rename", renamed, "acme/a/there")
	env.succeeds(t, "rm", deleted, "--force")
	env.succeeds(t, "rm", purged, "--force")
	env.succeeds(t, "purge", purged, "--yes")
	writer.succeeds(t, "create", blank)

	for _, address := range []string{renamed, deleted, purged} {
		writer.reportsFailure(t, "rename", blank, address)
		writer.reportsFailure(t, "rename", full, address)
		s.As(writer["STATEKEEP_TOKEN"]).Post(client.Root+"/stacks/"+full+"/rename", `{"to":"`+address+`"}`).Is(http.StatusForbidden)
	}
	env.reportsFailure(t, "rename", blank, deleted)
	env.succeeds(t, "rm", blank)
	env.reportsFailure(t, "undelete", blank, "--as", deleted)
	terraformAt(s).Get("/tf/" + deleted).Is(http.StatusGone)

	writer.succeeds(t, "rename", "acme/a/there", renamed)
	env.succeeds(t, "rename", full, deleted)
}

func TestDependentsAreOfCurrentStatesAndNameOnlyWhatTheCallerMaySee(t *testing.T) {
	t.Parallel()
	env, s := remote(t)
	for _, name := range []string{"acme/app/a", "acme/app/b", "acme/app/gone", "acme/hidden/c"} {
		terraformAt(s).Post("/tf/"+name, tfState(1, remoteStateOf(network))).Is(http.StatusOK)
	}
	terraformAt(s).Post("/tf/acme/app/sealed", `{"serial":1,"lineage":"l","encrypted_data":"AAAA"}`).Is(http.StatusOK)
	require.Len(t, decode[client.Dependents](t, env.succeeds(t, "dependents", network, "--json")).Dependents, 4)
	terraformAt(s).Post("/tf/acme/app/b", tfState(2, remoteStateOf(network+"2"))).Is(http.StatusOK)
	env.succeeds(t, "rm", "acme/app/gone")

	token := s.NewToken("viewer", auth.Viewer, "acme/app/*")
	as(s, token).fails(t, exitFailed, "role viewer", "dependents", network)
	s.Grant("token:viewer", auth.Viewer, network)
	answer := as(s, token).succeeds(t, "dependents", network, "--json")
	require.NotContains(t, answer, "acme/hidden")
	found := decode[client.Dependents](t, answer)
	require.Len(t, found.Dependents, 1)
	require.Equal(t, "acme/app/a", found.Dependents[0].Stack)
	require.Equal(t, 1, found.Hidden)
	require.Len(t, found.Skipped, 1)
}

func TestAReferenceToAWorkspaceIsADependent(t *testing.T) {
	t.Parallel()
	env, s := remote(t)
	for name, source := range map[string]string{
		"acme/app/outputs": `"type":"tfe_outputs","instances":[{"attributes":{"organization":"acme","workspace":"net.prod"}}]`,
		"acme/app/remote": `"type":"terraform_remote_state","instances":[{"attributes":{"backend":"remote",
			"config":{"value":{"organization":"acme","workspaces":{"name":"net.prod"}}}}}]`,
		"acme/app/prefix": `"type":"terraform_remote_state","instances":[{"attributes":{"backend":"remote","workspace":"prod",
			"config":{"value":{"organization":"acme","workspaces":{"prefix":"net."}}}}}]`,
	} {
		resource := `{"mode":"data","name":"it","provider":"provider.t",` + source + `}`
		terraformAt(s).Post("/tf/"+name, tfState(1, resource)).Is(http.StatusOK)
	}
	require.Len(t, decode[client.Dependents](t, env.succeeds(t, "dependents", network, "--json")).Dependents, 3)
	require.Empty(t, decode[client.Dependents](t, env.succeeds(t, "dependents", "acme/net/dev", "--json")).Dependents)
}

func TestEveryWayToDeleteRefusesCloudResourcesUnlessForced(t *testing.T) {
	t.Parallel()
	env, s := remote(t)
	s.Post("/api/stacks/organization/shop", `{"stackName":"dev"}`).Is(http.StatusOK)
	exporttest.Begin(s.Client, dev, "a").Complete().Is(http.StatusNoContent)
	terraformAt(s).Post("/tf/"+network, tfState(1, cloudResource)).Is(http.StatusOK)
	terraformAt(s).Post("/tf/acme/net/sealed", `{"serial":1,"lineage":"l","encrypted_data":"AAAA"}`).Is(http.StatusOK)
	receiver := s.NewReceiver(client.WebhookRequest{Name: "all", On: "*"})
	writer := as(s, s.NewToken("writer", auth.Writer, "*"))

	s.Do(http.MethodDelete, "/api/stacks/"+dev, "").Is(http.StatusBadRequest)
	terraformAt(s).Do(http.MethodDelete, "/tf/"+network, "").Is(http.StatusConflict)
	workspace := servertest.WorkspacePath(stack.Name{Org: "acme", Project: "net", Stack: "prod"})
	s.AsCloudBackend(servertest.Token).Post(workspace+"/actions/safe-delete", "").Is(http.StatusConflict)
	for _, name := range []string{dev, network, "acme/net/sealed"} {
		require.Contains(t, env.reportsFailure(t, "rm", name), "--force")
		require.Contains(t, writer.reportsFailure(t, "rm", name, "--force"), "role maintainer")
		env.reportsFailure(t, "rm", name, "--dry-run")
		env.succeeds(t, "rm", name, "--force", "--dry-run")
	}
	require.Len(t, env.namesOf(t), 3)

	env.succeeds(t, "rm", dev, "--force")
	terraformAt(s).Do(http.MethodDelete, "/tf/"+network+"?force=true", "").Is(http.StatusOK)
	terraformAt(s).Get("/tf/" + network).Is(http.StatusGone)
	env.fails(t, exitFailed, "undelete", "create", network)
	env.succeeds(t, "undelete", network)
	env.succeeds(t, "purge", dev, "--yes")
	require.ElementsMatch(t,
		[]webhook.Type{webhook.StackDeleted, webhook.StackDeleted, webhook.StackUndeleted, webhook.StackPurged},
		receiver.Types(s))
}

func TestAWriterDeletesOnlyWhatIsEmptyAndCanUseTheNameAgain(t *testing.T) {
	t.Parallel()
	const name = "acme/app/pr-1"
	env, s := remote(t)
	writer := as(s, s.NewToken("pr", auth.Writer, "acme/app/pr-*"))
	terraformAt(s).Post("/tf/"+name, tfState(1, localResource)).Is(http.StatusOK)
	require.Contains(t, writer.reportsFailure(t, "rm", name), "role maintainer")
	terraformAt(s).Post("/tf/"+name, tfState(2)).Is(http.StatusOK)
	env.succeeds(t, "protect", name)
	require.Contains(t, writer.reportsFailure(t, "rm", name), "protected")
	env.succeeds(t, "unprotect", name)

	writer.succeeds(t, "rm", name)
	terraformAt(s).Get("/tf/" + name).Is(http.StatusGone)
	writer.succeeds(t, "create", name, "--if-missing")
	terraformAt(s).Post("/tf/"+name, tfState(1, cloudResource)).Is(http.StatusOK)
}

func TestWaitReturnsWhenTheLockIsFree(t *testing.T) {
	t.Parallel()
	env, s := remote(t)
	terraformAt(s).Do("LOCK", "/tf/"+network, `{"ID":"1"}`).Is(http.StatusOK)
	env.fails(t, exitFailed, "not free within", "wait", network, "--timeout", "50ms")
	env.succeeds(t, "wait", "acme/net/to-come")

	var holders []string
	meanwhile := []func(){
		func() {},
		func() {
			terraformAt(s).Do("UNLOCK", "/tf/"+network, `{"ID":"1"}`).Is(http.StatusOK)
			terraformAt(s).Do("LOCK", "/tf/"+network, `{"ID":"2"}`).Is(http.StatusOK)
		},
		s.Stop,
		s.Start,
		func() { terraformAt(s).Do("UNLOCK", "/tf/"+network, `{"ID":"2"}`).Is(http.StatusOK) },
	}
	wait := client.LockWait{
		Stack: network, OnHolder: func(lock client.Lock) { holders = append(holders, lock.ID) },
		Pause: func(int) <-chan time.Time {
			meanwhile[0]()
			meanwhile = meanwhile[1:]
			return time.After(0)
		},
	}
	_, err := wait.Until(t.Context(), s.API())
	require.NoError(t, err)
	require.Empty(t, meanwhile)
	require.Equal(t, []string{"1", "2"}, holders)
}

func TestWaitDoesNotWaitForAnUpdateThatHasDied(t *testing.T) {
	t.Parallel()
	env, s := remote(t)
	env.succeeds(t, "create", dev, "--tool", "pulumi")
	exporttest.Begin(s.Client, dev, "a")
	env.fails(t, exitFailed, "not free within", "wait", dev, "--timeout", "50ms")
	s.Clock.Advance(time.Hour)
	env.succeeds(t, "wait", dev)
	exporttest.Begin(s.Client, dev, "b").Complete().Is(http.StatusNoContent)
}

func TestStacksFilters(t *testing.T) {
	t.Parallel()
	const older, newer, pulumi = "acme/a/older", "acme/a/newer", "acme/b/pulumi"
	env, s := remote(t)
	terraformAt(s).Post("/tf/"+older, tfState(1, cloudResource)).Is(http.StatusOK)
	env.succeeds(t, "create", pulumi, "--tool", "pulumi")
	s.Clock.Advance(10 * period.Day)
	terraformAt(s).Post("/tf/"+newer, tfState(1, cloudResource)).Is(http.StatusOK)
	terraformAt(s).Do("LOCK", "/tf/"+newer, `{"ID":"1"}`).Is(http.StatusOK)
	env.succeeds(t, "tag", older, "team=net", "tier=1")
	env.succeeds(t, "tag", pulumi, "team=shop")
	env.succeeds(t, "freeze", "acme/b/*", "--reason", "why")

	for filter, want := range map[string][]string{
		"--tool pulumi":                    {pulumi},
		"--tag team":                       {older, pulumi},
		"--tag team=net":                   {older},
		"--tag team --tag tier=1":          {older},
		"--tag team=nobody":                {},
		"--status frozen,locked":           {newer, pulumi},
		"--status empty":                   {pulumi},
		"--older-than 7d":                  {older, pulumi},
		"--newer-than 7d":                  {newer},
		"acme/a/* --older-than 7d":         {older},
		"--tool terraform --status frozen": {},
	} {
		require.Equal(t, want, env.namesOf(t, strings.Fields(filter)...), filter)
	}
	require.NotZero(t, env.run(t, "stacks", "--status", "frozn").status)
}

func TestSearchFindsValuesAndConfirmsNoSecret(t *testing.T) {
	t.Parallel()
	env, s := remote(t)
	terraformAt(s).Post("/tf/"+network, tfState(1, `{"module":"module.edge","mode":"managed","type":"aws_db_instance",
		"name":"main","provider":"provider.aws","instances":[{"attributes":{"id":"db-1",
		"arn":"arn:aws:rds:eu-west-1:111122223333:db:orders","tags":{"CostCenter":"cc-42"},
		"password":"correct-horse-battery","url":"postgres://app:correct-horse-battery@orders.internal/app"},
		"sensitive_attributes":[[{"type":"get_attr","value":"password"}]]}]}`, cloudResource)).Is(http.StatusOK)
	search := func(text string) string { return env.succeeds(t, "search", text, "--json") }

	for text, path := range map[string]string{
		"arn:aws:rds:eu-west-1:111122223333:db:orders": "attributes.arn",
		"module.edge":      "",
		"CC-42":            "attributes.tags.CostCenter",
		"costcenter=cc-42": "attributes.tags.CostCenter",
		"orders.internal":  "attributes.url",
	} {
		matches := decode[client.Found](t, search(text)).Matches
		require.Len(t, matches, 1, text)
		require.Equal(t, path, matches[0].Path, text)
		require.NotContains(t, search(text), "horse")
	}
	for _, guess := range []string{"correct-horse", "password=c", "app:c", "y@orders", "team=cc-42"} {
		require.Empty(t, decode[client.Found](t, search(guess)).Matches, guess)
	}
}

func TestAMistypedCommandSuggestsTheRightOne(t *testing.T) {
	for typed, meant := range map[string]string{
		"histroy": "history", "rolback": "rollback", "delete": "rm", "token rotat": "token rotate",
		"backup ls": "backup list", "restore": "backup restore",
	} {
		result := environment{}.run(t, strings.Fields(typed)...)
		require.Equal(t, exitUsage, result.status)
		require.Contains(t, result.stderr, "`statekeep "+meant+"`", typed)
		require.NotContains(t, result.stderr, `\`, typed)
	}
}
