package metrics

import (
	"context"
	"math"
	"path"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/statekeep/statekeep/internal/doctor"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/outcome"
)

const scrapeTimeout = 5 * time.Second

// A storeCollector asks for the store's health at each scrape.
type storeCollector struct {
	health func(context.Context) (inspect.Health, error)
	glance func(context.Context) (doctor.Report, error)
}

// Describe describes nothing, since the gauges are absent while the catalog is down.
func (storeCollector) Describe(chan<- *prometheus.Desc) {}

func (c storeCollector) Collect(into chan<- prometheus.Metric) {
	const upHelp = "Whether the catalog answered this scrape."
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	s := scrape(into)
	h, healthErr := c.health(ctx)
	report, glanceErr := c.glance(ctx)
	if healthErr != nil || glanceErr != nil {
		s.gauge("catalog_up", upHelp, 0, nil)
		return
	}
	s.gauge("catalog_up", upHelp, 1, nil)
	s.gauge("locks", "Stacks that are locked.", float64(h.Locks), nil)
	s.gauge("oldest_lock_age_seconds", "Age of the oldest lock, or 0.", age(h, h.OldestLock), nil)
	s.gauge("held_stacks", "Stacks that the guard, a restore or a recovery holds.", float64(h.Held), nil)
	s.gauge("frozen_stacks", "Stacks that are frozen.", float64(h.Frozen), nil)
	s.gauge("oldest_undelivered_event_age_seconds", "Age of the oldest event that a webhook has yet to take, or 0.",
		age(h, h.OldestUndelivered), nil)
	s.run("backup", h, report.Runs.Backup)
	s.run("drill", h, report.Runs.Drill)
	s.run("verify", h, report.Runs.Verify)
	s.findings(report.Findings)
}

// A scrape is where the gauges of one scrape go.
type scrape chan<- prometheus.Metric

func (s scrape) gauge(name, help string, value float64, labels prometheus.Labels) {
	description := prometheus.NewDesc("statekeep_"+name, help, nil, labels)
	s <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value)
}

func (s scrape) run(kind string, h inspect.Health, status outcome.Status) {
	sincePass := math.Inf(1) // The alert for a late pass then also covers that none has ever passed.
	if status.Pass != nil {
		sincePass = age(h, status.Pass.At)
	}
	s.gauge("last_good_"+kind+"_age_seconds", "Time since a "+kind+" of the whole store passed, or +Inf.",
		sincePass, nil)

	overdue := 0.0
	if status.IsOverdue {
		overdue = 1
	}
	s.gauge("run_overdue", "Whether a pass is later than the schedule allows.", overdue, prometheus.Labels{"run": kind})
	if failure := status.Failure; failure != nil {
		_, file := path.Split(failure.File)
		s.gauge("run_failed", "A failure that no later run has made up for.", 1,
			prometheus.Labels{"run": kind, "cause": string(failure.Cause), "file": file})
	}
}

func (s scrape) findings(findings []doctor.Finding) {
	counts := map[doctor.Check]float64{}
	for _, finding := range findings {
		counts[finding.Check]++
	}
	for _, check := range doctor.Checks {
		s.gauge("doctor_findings", "What `statekeep doctor` would report.", counts[check],
			prometheus.Labels{"check": string(check), "danger": strconv.FormatBool(check.IsDanger())})
	}
}

func age(h inspect.Health, since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(0, h.Now.Sub(since).Seconds())
}
