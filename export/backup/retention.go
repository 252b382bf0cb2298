package backup

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Retention says which backups of a series to keep: those that any field names. The zero value keeps all.
type Retention struct {
	Newest int
	// These keep the last backup of each of that many days, weeks and months, in UTC. A period without a backup does not
	// count, so a long outage removes nothing.
	Daily, Weekly, Monthly int
}

// KeepsAll reports whether this is the zero value.
func (r Retention) KeepsAll() bool { return r == Retention{} }

// A candidate is a dated backup with its verdicts, the oldest first.
type candidate struct {
	dated
	notes []noteFile
}

func (c candidate) has(verdict Verdict) bool {
	return slices.ContainsFunc(c.notes, func(n noteFile) bool { return n.verdict == verdict })
}

func (c candidate) lastVerdict() Verdict {
	if len(c.notes) == 0 {
		return NotDrilled
	}
	return c.notes[len(c.notes)-1].verdict
}

func (c candidate) isBad() bool { return c.lastVerdict() == Failed || c.lastVerdict() == Incomplete }

// expired returns the backups that need not be kept. They must come newest first.
func (r Retention) expired(all []candidate) []candidate {
	kept := map[string]bool{}
	r.choose(all, kept)
	// A backup that is known to be bad must not push out one that may be good.
	r.choose(slices.DeleteFunc(slices.Clone(all), candidate.isBad), kept)
	// A later failure may have been only that of a key service, so a pass before it still counts.
	for _, isProven := range []func(candidate) bool{
		func(c candidate) bool { return c.lastVerdict() == Passed },
		func(c candidate) bool { return c.has(Passed) },
		func(c candidate) bool { return c.lastVerdict() == Passed || c.lastVerdict() == Unproven },
	} {
		if i := slices.IndexFunc(all, isProven); i >= 0 {
			kept[all[i].name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return kept[c.name] })
}

func (r Retention) choose(newestFirst []candidate, kept map[string]bool) {
	keepOneIn := func(periods int, periodOf func(candidate) string) {
		seen := map[string]bool{}
		for _, c := range newestFirst {
			if len(seen) < periods && !seen[periodOf(c)] {
				seen[periodOf(c)] = true
				kept[c.name] = true
			}
		}
	}
	keepOneIn(r.Newest, func(c candidate) string { return c.name })
	keepOneIn(r.Daily, func(c candidate) string { return c.asOf.Format(time.DateOnly) })
	keepOneIn(r.Weekly, func(c candidate) string { return fmt.Sprint(c.asOf.ISOWeek()) })
	keepOneIn(r.Monthly, func(c candidate) string { return c.asOf.Format("2006-01") })
}

// prune removes the backups of a new backup's series that have expired, and returns their names, the oldest first.
func (d directory) prune(ctx context.Context, newest dated, keep Retention, dryRun bool) ([]string, error) {
	series, err := d.listSeries(ctx)
	if err != nil {
		return nil, err
	}
	notes, err := d.listNotes(ctx)
	if err != nil {
		return nil, err
	}
	all := []candidate{{dated: newest}}
	for _, backup := range slices.Backward(series[newest.series]) {
		if backup.name < newest.name { // A later one is another run's.
			all = append(all, candidate{dated: backup, notes: notes[backup.name]})
		}
	}
	var removed []string
	for _, expired := range slices.Backward(keep.expired(all)) {
		if !dryRun {
			if err := d.remove(ctx, expired); err != nil {
				return removed, err
			}
		}
		removed = append(removed, expired.name)
	}
	return removed, nil
}

// remove takes the notes first, so that none outlives its backup.
func (d directory) remove(ctx context.Context, expired candidate) error {
	if err := d.removeNotes(ctx, expired.notes); err != nil {
		return err
	}
	return d.files.Delete(ctx, expired.name)
}
