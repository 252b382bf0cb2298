package metrics

import (
	"context"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/inspect"
)

const scrapeTimeout = 5 * time.Second

// A storeCollector asks for the store's health at each scrape.
type storeCollector struct {
	health func(context.Context) (inspect.Health, error)
}

// Describe describes nothing, since the gauges are absent while the catalog is down.
func (storeCollector) Describe(chan<- *prometheus.Desc) {}

func (c storeCollector) Collect(into chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64) {
		description := prometheus.NewDesc("statekeep_"+name, help, nil, nil)
		into <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value)
	}
	const upHelp = "Whether the catalog answered this scrape."
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	h, err := c.health(ctx)
	if err != nil {
		gauge("catalog_up", upHelp, 0)
		return
	}
	gauge("catalog_up", upHelp, 1)
	gauge("locks", "Stacks that are locked.", float64(h.Locks))
	gauge("oldest_lock_age_seconds", "Age of the oldest lock, or 0.", age(h, h.OldestLock))
	gauge("held_stacks", "Stacks that the guard, a restore or a recovery holds.", float64(h.Held))
	gauge("frozen_stacks", "Stacks that are frozen.", float64(h.Frozen))
	gauge("last_good_backup_age_seconds", "Time since a whole backup succeeded, or +Inf.", sincePass(h, audit.BackUp))
	gauge("last_good_drill_age_seconds", "Time since a drill of the whole store passed, or +Inf.",
		sincePass(h, audit.Drill))
	gauge("last_good_verify_age_seconds", "Time since a verify found no damage, or +Inf.", sincePass(h, audit.Verify))
	gauge("oldest_undelivered_event_age_seconds", "Age of the oldest event that a webhook has yet to take, or 0.",
		age(h, h.OldestUndelivered))
}

func age(h inspect.Health, since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(0, h.Now.Sub(since).Seconds())
}

// sincePass is infinite where nothing has passed, so that the alert for a late pass also covers that.
func sincePass(h inspect.Health, action audit.Action) float64 {
	at, passed := h.LastPass[action]
	if !passed {
		return math.Inf(1)
	}
	return age(h, at)
}
