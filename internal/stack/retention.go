package stack

import (
	"fmt"
	"slices"
	"time"

	"github.com/statekeep/statekeep/internal/period"
)

// Retention says which versions to keep: those that either field names. The zero value keeps all. Its JSON is stored
// format.
type Retention struct {
	// Versions is how many of a stack's newest to keep.
	Versions int `json:"versions,omitempty"`
	// For is the age up to which to keep a version. Only this field ever lets go of a refused write or a deleted stack.
	For time.Duration `json:"for,omitempty"`
}

// KeepsAll reports whether this is the zero value.
func (r Retention) KeepsAll() bool { return r == Retention{} }

// Outlives reports whether something from that time is too old to keep.
func (r Retention) Outlives(at, now time.Time) bool { return r.For > 0 && now.Sub(at) > r.For }

func (r Retention) String() string {
	switch {
	case r.KeepsAll():
		return "keep all"
	case r.For == 0:
		return fmt.Sprintf("keep the newest %d", r.Versions)
	case r.Versions == 0:
		return "keep for " + period.Format(r.For)
	}
	return fmt.Sprintf("keep the newest %d, and all for %s", r.Versions, period.Format(r.For))
}

// Retentions keep what any one of them keeps. With none, all is kept.
type Retentions []Retention

// KeepAll reports whether nothing could be let go.
func (all Retentions) KeepAll() bool {
	return len(all) == 0 || slices.ContainsFunc(all, Retention.KeepsAll)
}

// Outlive reports whether something from that time is too old for each.
func (all Retentions) Outlive(at, now time.Time) bool {
	keeps := func(r Retention) bool { return !r.Outlives(at, now) }
	return !all.KeepAll() && !slices.ContainsFunc(all, keeps)
}

// KeepAsMuchAs reports whether these keep every version that others would.
func (all Retentions) KeepAsMuchAs(others Retentions) bool {
	if all.KeepAll() || others.KeepAll() {
		return all.KeepAll()
	}
	kept := all.widest()
	needed := others.widest()
	return kept.Versions >= needed.Versions && kept.For >= needed.For
}

func (all Retentions) widest() (widest Retention) {
	for _, r := range all {
		widest = Retention{Versions: max(widest.Versions, r.Versions), For: max(widest.For, r.For)}
	}
	return widest
}
