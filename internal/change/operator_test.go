package change_test

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/export/migrate"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
)

// operator stands for the role of whoever has the store and its key.
const operator = "operator"

var operatorOperations = map[change.Op]operation{
	change.ReportLock: {operator, func(s *scene) run {
		s.withLock().exec(`UPDATE locks SET taken_at = 1`)
		return func() answer { return resultOf(s.store.Upkeep.ReportOverdueLocks(s.t.Context(), time.Hour)) }
	}},
	change.Collect: {operator, func(s *scene) run {
		s.withTerraform()
		return func() answer {
			newestOnly := upkeep.Collection{Retention: stack.Retention{Versions: 1}}
			report, err := s.store.Upkeep.Collect(s.t.Context(), upkeep.Operator{}, newestOnly)
			return resultOf(err).onlyIf(len(report.Stacks) == 1)
		}
	}},
	change.RotateKey: {operator, func(s *scene) run {
		s.withTerraform()
		return func() answer {
			report, err := s.store.Upkeep.RotateKeys(s.t.Context(), upkeep.Operator{})
			return resultOf(err).onlyIf(report.RotatedStacks == 1)
		}
	}},
	change.CopyStack: {operator, func(s *scene) run {
		source := s.twin()
		return func() answer {
			report, err := source.migrateTo(s.world)
			return resultOf(err).onlyIf(report.Moved)
		}
	}},
	change.RestoreStack: {operator, func(s *scene) run {
		s.terraform = true
		s.growSource(1) // The store is in use.
		backedUp := s.twin().backUp()
		return func() answer {
			report, err := backedUp.Restore(s.t.Context(), export.Options{}, export.Destination{Open: s.open}, true)
			return resultOf(err).onlyIf(report.Complete())
		}
	}},
	change.ChangeKeys: {operator, func(s *scene) run {
		return func() answer {
			_, err := s.store.Upkeep.AddKey(s.t.Context(), upkeep.Operator{}, storetest.NewKey(s.t))
			return resultOf(err)
		}
	}},
	change.ChangeRoster: {operator, func(s *scene) run {
		return func() answer { return resultOf(s.store.Committer.Enter(s.t.Context())) }
	}},
	change.DropSpent: {operator, func(s *scene) run {
		s.user.SignIn(s.token)
		s.exec(`UPDATE tokens SET expires_at = 1 WHERE kind = 'session'`)
		return func() answer { return resultOf(s.store.Access.DropSpent(s.t.Context())) }
	}},
	change.SaveOutcome: {operator, func(s *scene) run {
		passed := outcome.Outcome{Action: audit.Verify, Verdict: outcome.Passed}
		return func() answer {
			return resultOf(s.store.Upkeep.SaveOutcome(s.t.Context(), upkeep.Operator{}, passed, true))
		}
	}},
	change.MarkMoved: {operator, func(s *scene) run {
		target := s.withTerraform().another(s.t)
		return func() answer {
			report, err := s.migrateTo(target)
			return answer{text: fmt.Sprint(err)}.onlyIf(report.Stopped)
		}
	}},
	change.MarkTransfer: {operator, func(s *scene) run {
		s.giveNamesAway()
		return func() answer {
			_, err := migrate.ClaimNames(s.t.Context(), export.Options{}, s.store)
			return resultOf(err)
		}
	}},
}

func resultOf(err error) answer { return answer{refused: err != nil, text: fmt.Sprint(err)} }

// onlyIf counts an answer as a refusal unless it reports the work as done.
func (a answer) onlyIf(done bool) answer {
	a.refused = a.refused || !done
	return a
}

// twin returns a Terraform stack of the scene's name in another store.
func (s *scene) twin() *scene { return s.another(s.t).newScene(s.t, "reader").withTerraform() }

func (s *scene) migrateTo(target *world) (migrate.Report, error) {
	return migrate.Run(s.t.Context(), export.Options{}, s.store, settingsFor(target))
}

func settingsFor(target *world) migrate.Settings {
	open := func(ctx context.Context, _ store.Location, options store.Options) (*store.Store, error) {
		return target.open(ctx, options)
	}
	return migrate.Settings{Target: migrate.Target{Location: target.location, Open: open}}
}

func (s *scene) backUp() *backup.Backup {
	file := filepath.Join(s.t.TempDir(), "store.backup")
	_, err := backup.Create(s.t.Context(), export.Options{}, s.store, file, backup.Retention{})
	require.NoError(s.t, err)
	opened, err := backup.Open(s.t.Context(), file, s.location.KeyURL())
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, opened.Close()) })
	return opened
}
