package upkeep_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func TestAfterAnyCommandsARebuiltCatalogEqualsTheLiveOne(t *testing.T) {
	t.Parallel()
	for name, place := range map[string]func(testing.TB) store.Location{
		"sqlite": storetest.SQLiteWithLedger, "postgres": storetest.PostgresWithLedger,
	} {
		for seed := range longtest.Choose[uint64](1, 12) {
			storetest.On(t, fmt.Sprintf("%s/seed-%d", name, seed), place, func(t *testing.T, location store.Location) {
				playAndCompare(newPlayer(t, location, seed), place)
			})
		}
	}
}

func TestAPurgedStackThatWasRestoredKeepsItsObjectsInARebuiltCatalog(t *testing.T) {
	t.Parallel()
	p := newPlayer(t, storetest.SQLiteWithLedger(t), 0)
	p.updateWholly(devName).Is(http.StatusNoContent)
	file := filepath.Join(t.TempDir(), "backup")
	_, err := backup.Create(t.Context(), export.Options{}, p.Store, file, backup.Retention{})
	require.NoError(t, err)
	p.Do(http.MethodDelete, dev+"?force=true", "").Is(http.StatusNoContent)
	p.Post(api+devName+"/purge", `{}`).Is(http.StatusOK)

	opened, err := backup.Open(t.Context(), file, p.Location.KeyURL())
	require.NoError(t, err)
	defer opened.Close()
	_, err = opened.Restore(t.Context(), export.Options{}, exporttest.Destination(p.Location, &p.Faults), true)
	require.NoError(t, err)
	p.Get(dev + "/update/3/events").Is(http.StatusOK)
	p.requireRebuiltEqual(storetest.SQLite(t))
}

func TestTheObjectsOfAForgottenUpdateAreCollectedAfterARecovery(t *testing.T) {
	t.Parallel()
	for name, forget := range map[string]func(*world){
		"by a purge": func(w *world) {
			w.Do(http.MethodDelete, dev+"?force=true", "").Is(http.StatusNoContent)
			w.Post(api+devName+"/purge", `{}`).Is(http.StatusOK)
		},
		"by a collection that is cut off before its snapshot": func(w *world) {
			w.Clock.Advance(31 * day)
			w.Faults.SetAll(func(_, key string) error {
				if strings.HasPrefix(key, string(ledger.Parts)) {
					return errFault
				}
				return nil
			})
			_, err := w.Store.Upkeep.Collect(t.Context(), operator, upkeep.Collection{Grace: day})
			require.ErrorIs(t, err, errFault)
		},
	} {
		w := embeddedWorld(t)
		w.mustBegin(true).complete().Is(http.StatusNoContent)
		forget(w)
		require.Zero(t, w.Count("updates WHERE dry_run"), name)
		w.Stop()
		_, report := w.recovered()
		require.Empty(t, report.Unconfirmed, name)
	}
}

func playAndCompare(p *player, place func(testing.TB) store.Location) {
	const leastRounds, mostRounds = 4, 30
	// A command that is always refused would prove nothing, so the game goes on until each has had its way.
	for round := 0; round < leastRounds || len(p.neverAccepted()) > 0; round++ {
		require.Less(p.t, round, mostRounds, "never accepted: %v", p.neverAccepted())
		p.playRound()
		p.requireRebuiltEqual(place(p.t))
		// A snapshot makes up for what earlier records omit, and later records for what it omits. So it stands
		// between two comparisons.
		switch round % 3 {
		case 0:
			p.rotate()
		case 1:
			require.NoError(p.t, p.Store.Ledger.TakeSnapshot(p.t.Context()))
			p.requireRebuiltEqual(place(p.t))
		case 2:
			p.Clock.Advance(31 * day)
			p.collect(keep(2, 0))
			p.requireRebuiltEqual(place(p.t))
		}
	}
}

func (p *player) requireRebuiltEqual(empty store.Location) {
	p.Stop()
	defer p.Start()
	rebuilt := storetest.OverCopyOfBlobs(p.t, empty, p.Location)
	report, err := recoverAt(p.t, rebuilt, vouched)
	require.NoError(p.t, err)
	require.False(p.t, report.InDoubt)

	want := readTables(p.t, p.Location)
	want.holdLockedStacks(p.t)
	got := readTables(p.t, rebuilt)
	got.dropRecovery(p.t)
	for name := range want {
		wanted, found := want.lines(name), got.lines(name)
		assert.Empty(p.t, without(wanted, found), "rows of %s that only the live catalog has", name)
		assert.Empty(p.t, without(found, wanted), "rows of %s that only the rebuilt catalog has", name)
	}
	require.False(p.t, p.t.Failed(), "after these commands: %q", p.played)
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// unrecorded names the tables and columns that may differ. Any other is compared, and so is one that is added later.
var unrecorded = []string{
	// Each catalog has its own place in the ledger.
	"log", "commits", "snapshots", "continuity", "servers", "addresses", "team", "directory", "statekeep_schema",
	"store.created_at",
	// These change without a record.
	"journal_batches", "event_batches", "updates.journal_batches", "updates.sent_bytes", "tokens.last_used_at",
	"webhook_deliveries", "webhooks.delivered_at", "webhooks.last_error", "locks.heartbeat_at", "outcomes",
	// A recovery begins each grace period anew, and knows only the sizes that versions give.
	"objects.created_at", "objects.retired_at", "objects.size",
}

// tables has a catalog's rows by table. It is read with plain SQL, so that it shares no omission with the records.
type tables map[string][]tableRow

// A tableRow has the text of each column that is not NULL.
type tableRow map[string]string

func readTables(t *testing.T, location store.Location) tables {
	t.Helper()
	driver, source := "pgx", location.Database
	listing := `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`
	if source == "" {
		driver, source = "sqlite", filepath.Join(location.Data, "catalog.db")
		listing = `SELECT name AS tablename FROM sqlite_schema WHERE type = 'table'`
	}
	db, err := sql.Open(driver, source)
	require.NoError(t, err)
	defer db.Close()

	all := tables{}
	for _, listed := range readRows(t, db, listing) {
		if name := listed["tablename"]; !slices.Contains(unrecorded, name) {
			all[name] = readRows(t, db, `SELECT * FROM `+name)
		}
	}
	require.NotEmpty(t, all["versions"])
	all["audit_entries"] = slices.DeleteFunc(all["audit_entries"], isUnrecordedEntry)
	all.normalize()
	return all
}

// normalize removes the differences that mean nothing, or that a recovery makes on purpose.
func (all tables) normalize() {
	for _, row := range all["stacks"] {
		if row["pins"] == "[]" {
			row["pins"] = "null"
		}
	}
	for _, row := range all["updates"] {
		if row["status"] == "running" || row["status"] == "closed" {
			// A recovery notes its crossing, and makes the guard look at the whole update again.
			delete(row, "crossings")
			delete(row, "watch")
		}
	}
}

// isUnrecordedEntry picks the entries of reads, and the summary that a collection writes outside any commit.
func isUnrecordedEntry(entry tableRow) bool {
	action := audit.Action(entry["action"])
	isSummary := action == audit.Collect && entry["stack_id"] == ""
	return isSummary || !action.IsChange()
}

func readRows(t *testing.T, db *sql.DB, query string) []tableRow {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	require.NoError(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	require.NoError(t, err)
	values := make([]sql.NullString, len(columns))
	fields := make([]any, len(columns))
	for i := range values {
		fields[i] = &values[i]
	}
	var all []tableRow
	for rows.Next() {
		require.NoError(t, rows.Scan(fields...))
		row := tableRow{}
		for i, value := range values {
			if value.Valid {
				row[columns[i]] = value.String
			}
		}
		all = append(all, row)
	}
	require.NoError(t, rows.Err())
	return all
}

// lines returns the recorded columns of each row of a table.
func (all tables) lines(table string) []string {
	var lines []string
	for _, row := range all[table] {
		line := ""
		for _, column := range slices.Sorted(maps.Keys(row)) {
			if !slices.Contains(unrecorded, table+"."+column) {
				line += fmt.Sprintf("%s=%q ", column, row[column])
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// holdLockedStacks adds the hold that a recovery puts on each stack that is locked for writing.
func (all tables) holdLockedStacks(t *testing.T) {
	t.Helper()
	for _, lock := range all["locks"] {
		if lock["operation"] == tfstate.PlanOperation {
			continue
		}
		takenAt, err := strconv.ParseInt(lock["taken_at"], 10, 64)
		require.NoError(t, err)
		at := slices.IndexFunc(all["stacks"], func(row tableRow) bool { return row["id"] == lock["stack_id"] })
		row := all["stacks"][at]
		var restrictions stack.Restrictions
		require.NoError(t, json.Unmarshal([]byte(row["restrictions"]), &restrictions))
		restrictions.Interrupted = &stack.Interruption{
			Kind: lock["operation"], User: lock["user_name"], StartedAt: time.UnixMicro(takenAt).UTC(),
		}
		text, err := json.Marshal(restrictions)
		require.NoError(t, err)
		row["restrictions"] = string(text)
	}
}

// dropRecovery removes the recovery's own audit entry.
func (all tables) dropRecovery(t *testing.T) {
	t.Helper()
	at := slices.IndexFunc(all["audit_entries"], func(entry tableRow) bool {
		return audit.Action(entry["action"]) == audit.Recover
	})
	require.GreaterOrEqual(t, at, 0)
	all["audit_entries"] = slices.Delete(all["audit_entries"], at, at+1)
}
