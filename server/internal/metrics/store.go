package metrics

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/internal/webhook"
	"github.com/statekeep/statekeep/locks"
)

const scrapeTimeout = 5 * time.Second

// storeCollector reads the catalog at each scrape, so every replica gives the same figures.
type storeCollector struct{ db *catalog.DB }

// Describe announces nothing, since the gauges are absent while the catalog is down.
func (storeCollector) Describe(chan<- *prometheus.Desc) {}

func (c storeCollector) Collect(into chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64) {
		into <- prometheus.MustNewConstMetric(prometheus.NewDesc("statekeep_"+name, help, nil, nil), prometheus.GaugeValue, value)
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	up := 0.0
	if f, err := c.read(ctx); err == nil {
		up = 1
		gauge("locks", "Stacks that are locked.", float64(len(f.locks)))
		gauge("oldest_lock_age_seconds", "Age of the oldest lock, or 0.", f.oldestLock())
		gauge("held_stacks", "Stacks that the guard or a restore holds.", f.count(catalog.Restrictions.Held))
		gauge("frozen_stacks", "Stacks that are frozen.", f.count(func(r catalog.Restrictions) bool { return r.Freeze != nil }))
		gauge("last_good_backup_age_seconds", "Time since a whole backup succeeded, or +Inf.", f.sinceGood(audit.BackUp))
		gauge("last_good_drill_age_seconds", "Time since a drill of the whole store passed, or +Inf.", f.sinceGood(audit.Drill))
		gauge("last_good_verify_age_seconds", "Time since a verify found no damage, or +Inf.", f.sinceGood(audit.Verify))
		gauge("oldest_undelivered_event_age_seconds", "Age of the oldest event that a webhook has yet to take, or 0.", f.age(f.undelivered))
	}
	gauge("catalog_up", "Whether the catalog answered this scrape.", up)
}

type facts struct {
	now         time.Time
	locks       []locks.Lock
	marked      []catalog.Stack
	outcomes    []upkeep.Outcome
	undelivered time.Time
}

func (c storeCollector) read(ctx context.Context) (f facts, err error) {
	if f.now, err = c.db.Now(ctx); err == nil {
		f.locks, err = locks.All(ctx, c.db)
	}
	if err == nil {
		f.marked, err = catalog.MarkedStacks(ctx, c.db)
	}
	if err == nil {
		f.outcomes, err = upkeep.Outcomes(ctx, c.db)
	}
	if err == nil {
		f.undelivered, err = webhook.OldestWaiting(ctx, c.db)
	}
	return f, err
}

func (f facts) age(since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(0, f.now.Sub(since).Seconds())
}

func (f facts) oldestLock() float64 {
	if len(f.locks) == 0 {
		return 0
	}
	return f.age(f.locks[0].TakenAt)
}

func (f facts) count(applies func(catalog.Restrictions) bool) (count float64) {
	for _, stack := range f.marked {
		if applies(stack.Restrictions) {
			count++
		}
	}
	return count
}

// sinceGood is infinite where there was none, so that the rule for a late one also covers that.
func (f facts) sinceGood(action audit.Action) float64 {
	if i := slices.IndexFunc(f.outcomes, func(o upkeep.Outcome) bool { return o.Passed && o.Action == action }); i >= 0 {
		return f.age(f.outcomes[i].At)
	}
	return math.Inf(1)
}
