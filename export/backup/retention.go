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
	// These keep the last backup of each of that many days, weeks and months, in UTC. A period without a backup does
	// not count, so a long outage removes nothing.
	Daily, Weekly, Monthly int
}

// KeepsAll reports whether this is the zero value.
func (r Retention) KeepsAll() bool { return r == Retention{} }

// expired returns the backups that need not be kept. They must come newest first.
func (r Retention) expired(all []shelved) []shelved {
	kept := map[string]bool{}
	r.choose(all, kept)
	// A backup that is known to be bad must not push out one that may be good.
	r.choose(slices.DeleteFunc(slices.Clone(all), shelved.isBad), kept)
	for _, isProven := range []func(shelved) bool{shelved.hasPassedLast, shelved.hasOncePassed, shelved.hasRestored} {
		if i := slices.IndexFunc(all, isProven); i >= 0 {
			kept[all[i].name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(s shelved) bool { return kept[s.name] })
}

func (r Retention) choose(newestFirst []shelved, kept map[string]bool) {
	keepOneIn := func(periods int, periodOf func(shelved) string) {
		seen := map[string]bool{}
		for _, s := range newestFirst {
			if len(seen) < periods && !seen[periodOf(s)] {
				seen[periodOf(s)] = true
				kept[s.name] = true
			}
		}
	}
	keepOneIn(r.Newest, func(s shelved) string { return s.name })
	keepOneIn(r.Daily, func(s shelved) string { return s.asOf.Format(time.DateOnly) })
	keepOneIn(r.Weekly, func(s shelved) string { return fmt.Sprint(s.asOf.ISOWeek()) })
	keepOneIn(r.Monthly, func(s shelved) string { return s.asOf.Format("2006-01") })
}

// prune removes the backups of a new backup's series that have expired, and returns their names, the oldest first.
func (d directory) prune(ctx context.Context, newest dated, keep Retention, dryRun bool) ([]string, error) {
	series, err := d.listShelved(ctx, newest.series)
	if err != nil {
		return nil, err
	}
	all := []shelved{{dated: newest}}
	for _, backup := range slices.Backward(series) {
		if backup.name >= newest.name { // A later one is another run's.
			continue
		}
		if err := d.readNotes(ctx, &backup); err != nil {
			return nil, err
		}
		all = append(all, backup)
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
func (d directory) remove(ctx context.Context, expired shelved) error {
	if err := d.removeNotes(ctx, expired.notes); err != nil {
		return err
	}
	return d.files.Delete(ctx, expired.name)
}
