package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/internal/period"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/webhook"
	"github.com/statekeep/statekeep/server/servertest"
)

// An estate is a team's stacks on two replicas, which do their chores by themselves.
type estate struct {
	t *testing.T
	// environment is the admin's, and has no access to the store.
	environment
	s, other *servertest.Server
	shelf    string
	alerts   *servertest.Receiver
	// stacks are Terraform's at even places, and Pulumi's at odd ones.
	stacks []string
	serial int
}

func newEstate(t *testing.T, location store.Location, size int) *estate {
	t.Helper()
	e := &estate{t: t, shelf: t.TempDir()}
	clock := &storetest.Clock{}
	start := func(s *servertest.Server) {
		flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
		settings := addServeSettings(flags, func(string) string { return "" })
		require.NoError(t, flags.Parse([]string{
			"--backup-to", e.shelf, "--backup-keep-daily", "3", "--audit-keep-reads", "3d", "--grace", "1d",
		}))
		s.Clock, s.Policy = clock, settings.options.Policy
		s.Config.Backups, s.Config.Collection = settings.config.Backups, settings.config.Collection
		s.Config.TendEvery = 100 * time.Millisecond
	}
	e.s, e.other = servertest.New(t, location, start), servertest.New(t, location, start)
	e.environment = as(e.s, servertest.Token)
	e.alerts = e.s.NewReceiver(client.WebhookRequest{Name: "alerts", Events: []string{
		"backup.failed", "drill.failed", "stack.renamed", "stack.rolled-back", "stack.deleted", "stack.purged",
	}})

	e.succeeds(t, "require-create", "*/*/prod")
	e.succeeds(t, "protect", "*/*/prod")
	e.succeeds(t, "retain", "*/*/prod", "--keep-all")
	e.succeeds(t, "retain", "*", "--keep-versions", "2", "--keep-for", "1d")
	for i := range size {
		name := fmt.Sprintf("acme/team%03d/%s", i, []string{"prod", "dev"}[i/2%2])
		e.succeeds(t, "create", name, "--tool", []string{"terraform", "pulumi"}[i%2])
		e.stacks = append(e.stacks, name)
	}
	return e
}

func (e *estate) deployAll() {
	e.serial++
	for i, name := range e.stacks {
		if i%2 == 1 {
			exporttest.Begin(e.s.Client, name, fmt.Sprint("r", e.serial)).Complete().Is(http.StatusNoContent)
			continue
		}
		terraformAt(e.s).Get("/tf/" + name)
		terraformAt(e.s).Post("/tf/"+name, tfState(e.serial, cloudResource, remoteStateOf(e.stacks[2]))).Is(http.StatusOK)
	}
}

// restoreAsNewVersion does what the command does, on the servers' clock. On the real one, its commit would be days old
// to them.
func (e *estate) restoreAsNewVersion(name string) {
	e.t.Helper()
	opened, err := backup.Open(e.t.Context(), e.shelf, e.s.Location.KeyURL())
	require.NoError(e.t, err)
	defer opened.Close()
	parsed, err := stack.ParseName(name)
	require.NoError(e.t, err)
	live := export.Destination{Open: func(ctx context.Context, options store.Options) (*store.Store, error) {
		options.Catalog.ClockOffset = e.s.Clock.Offset
		return store.Open(ctx, e.s.Location, options)
	}}
	_, err = opened.RestoreOne(e.t.Context(), export.Options{}, live, backup.OneStack{Name: parsed})
	require.NoError(e.t, err)
}

func (e *estate) await(what string, isDone func() bool) {
	e.t.Helper()
	require.Eventually(e.t, isDone, 2*time.Minute, 100*time.Millisecond, what)
}

// night returns once the servers have proven a backup of the day's work.
func (e *estate) night() {
	e.t.Helper()
	began, err := e.s.Store.Catalog.Now(e.t.Context())
	require.NoError(e.t, err)
	e.s.Clock.Advance(period.Day)
	e.awaitProofAfter(began)
}

func (e *estate) awaitProofAfter(at time.Time) {
	e.t.Helper()
	e.await("a backup that has passed its drill", func() bool {
		diagnosis, err := e.s.API().Examine(e.t.Context())
		listing, listErr := backup.List(e.t.Context(), e.shelf)
		if err != nil || listErr != nil || diagnosis.Drill.Pass == nil || len(listing.Backups) == 0 {
			return false
		}
		newest := listing.Backups[len(listing.Backups)-1]
		return newest.AsOf.After(at) && diagnosis.Drill.Pass.File == newest.File
	})
}

// events returns how many of each type the webhook has had, once no delivery is left.
func (e *estate) events() map[webhook.Type]int {
	e.t.Helper()
	e.await("the deliveries", func() bool { return e.s.Count("webhook_deliveries") == 0 })
	heard := map[webhook.Type]int{}
	seen := map[string]bool{}
	for len(e.alerts.Arrivals) > 0 {
		event := <-e.alerts.Arrivals
		if !seen[event.Text] { // An event that was on its way when the clock jumped arrives twice.
			heard[event.Type]++
		}
		seen[event.Text] = true
	}
	return heard
}

func TestAWeekWithoutScripts(t *testing.T) {
	t.Parallel()
	location := storetest.SQLiteWithLedger(t)
	if storetest.HasPostgres() {
		location = storetest.PostgresWithLedger(t)
	}
	size := longtest.Choose(8, 200)
	e := newEstate(t, location, size)
	e.awaitProofAfter(time.Time{})
	tfProd, pulumiProd, tfDev := e.stacks[0], e.stacks[1], e.stacks[2]
	token := strings.TrimSpace(e.succeeds(t, "token", "create", "pr", "--role", "writer", "--on", "acme/*/pr-*"))
	var restoredSecrets []string

	week := []func(){
		func() { // A pull request comes and goes, and someone mistypes an address.
			job := as(e.s, token)
			job.succeeds(t, "create", "acme/team000/pr-1", "--if-missing")
			job.succeeds(t, "wait", "acme/team000/pr-1")
			job.succeeds(t, "rm", "acme/team000/pr-1")
			terraformAt(e.s).Get("/tf/acme/taem000/prod").Is(http.StatusPreconditionFailed)
		},
		func() { // The token is rotated, and a stack is renamed.
			e.succeeds(t, "token", "rotate", "pr")
			as(e.s, token).succeeds(t, "stacks")
			require.Len(t, decode[client.Dependents](t, e.succeeds(t, "dependents", tfDev, "--json")).Dependents, size/2-1)
			e.stacks[2] = "acme/network/dev"
			e.succeeds(t, "rename", tfDev, e.stacks[2], "--yes")
		},
		func() { // Production is frozen for an afternoon, and one stack is rolled back.
			require.NotZero(t, as(e.s, token).run(t, "stacks").status)
			e.succeeds(t, "freeze", "*/*/prod", "--reason", "an incident")
			require.Len(t, e.namesOf(t, "--status", "frozen"), size/2)
			e.succeeds(t, "rollback", tfProd, "--to", "1", "--yes")
			e.succeeds(t, "unfreeze", "*/*/prod")
			e.serial++
			restoredSecrets = secretsOf(t, e.s, pulumiProd)
		},
		func() { // One stack comes back from last night's backup.
			e.restoreAsNewVersion(pulumiProd)
			require.Equal(t, restoredSecrets, secretsOf(t, e.s, pulumiProd))
			require.Equal(t, []string{"doubt"}, e.findings(t))
			e.succeeds(t, "accept", pulumiProd)
		},
		func() { e.other.Stop() },
		func() { // Last night's backup is cut short.
			kept := backupsIn(t, e.shelf)
			require.NoError(t, os.Truncate(kept[len(kept)-1].File, 1000))
			e.s.Clock.Advance(time.Minute)
			e.await("the loss to show", func() bool { return slices.Contains(e.findings(t), "backup") })
		},
		func() {},
	}
	for _, day := range week {
		e.deployAll()
		day()
		e.night()
		require.Empty(t, e.findings(t))
	}

	require.Equal(t, map[webhook.Type]int{
		webhook.StackDeleted: 1, webhook.StackPurged: 1, webhook.StackRenamed: 1, webhook.StackRolledBack: 2,
		webhook.BackupFailed: 1,
	}, e.events())
	e.await("retention", func() bool { return len(versionsOf(e.s, e.stacks[size-1])) == 2 })
	require.Len(t, versionsOf(e.s, tfProd), len(week)+1)
	require.Contains(t, e.actionsOn(t, e.stacks[2]), "stack.create "+tfDev)
	require.LessOrEqual(t, len(backupsIn(t, e.shelf)), 4)

	restored := store.Location{Data: t.TempDir(), Key: location.Key}
	at(restored).succeeds(t, "backup", "restore", e.shelf)
	require.Equal(t, exporttest.Picture(t, e.s.Client, tfProd, pulumiProd),
		exporttest.Picture(t, servertest.New(t, restored).Client, tfProd, pulumiProd))
	e.s.Stop()
	at(location).succeeds(t, "verify")
}
