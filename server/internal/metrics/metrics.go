// Package metrics tells Prometheus how a server and its store are doing. No label holds a stack's name.
package metrics

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/statekeep/statekeep/internal/doctor"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/server/internal/web"
)

// A Set is one server's metrics.
type Set struct {
	registry  *prometheus.Registry
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	commits   prometheus.Histogram
}

// New returns the metrics of a server, whose store reports its health at each scrape.
func New(
	health func(context.Context) (inspect.Health, error), glance func(context.Context) (doctor.Report, error),
	gate *web.Gate,
) *Set {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		storeCollector{health, glance},
	)
	add := promauto.With(registry)
	add.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "statekeep_state_memory_bytes", Help: "Memory set aside for large states.",
	}, func() float64 {
		reserved, _ := gate.Load()
		return float64(reserved)
	})
	add.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "statekeep_requests_waiting", Help: "Requests with large states that wait for memory.",
	}, func() float64 {
		_, waiting := gate.Load()
		return float64(waiting)
	})
	return &Set{
		registry: registry,
		requests: add.NewCounterVec(prometheus.CounterOpts{
			Name: "statekeep_requests_total", Help: "Requests that have ended.",
		}, []string{"route", "method", "code"}),
		durations: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "statekeep_request_duration_seconds", Help: "Time to answer a request.",
			Buckets: prometheus.ExponentialBuckets(0.002, 4, 9),
		}, []string{"route"}),
		commits: add.NewHistogram(prometheus.HistogramOpts{
			Name:    "statekeep_commit_duration_seconds",
			Help:    "Time from asking the catalog for a write until it is durable.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 16),
		}),
	}
}

// Commit counts a write to the catalog.
func (s *Set) Commit(took time.Duration) { s.commits.Observe(took.Seconds()) }

var methods = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
	"LOCK", "UNLOCK",
}

// Request counts a request. route is the router's template, never the path.
func (s *Set) Request(route, method string, status int, took time.Duration) {
	if !slices.Contains(methods, method) {
		method = "other"
	}
	s.requests.WithLabelValues(route, method, strconv.Itoa(status)).Inc()
	s.durations.WithLabelValues(route).Observe(took.Seconds())
}

// Handler serves /metrics.
func (s *Set) Handler() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{}))
	return routes
}
