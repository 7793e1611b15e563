package handlers

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"feedfit/bandwidth"
	"feedfit/handlers/feed"
)

// Metrics counts what the main listener does, for the admin listener to show.
// Every label takes its values from a fixed set, never from a caller's text.
type Metrics struct {
	registry    *prometheus.Registry
	requests    *prometheus.CounterVec
	seconds     *prometheus.HistogramVec
	skipped     *prometheus.CounterVec
	plans       map[bandwidth.Source]prometheus.Counter
	approximate prometheus.Counter
}

// NewMetrics returns metrics at zero.
func NewMetrics(service *feed.Service) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		registry: registry,
		requests: counters("feedfit_requests_total", "Requests answered.", "route", "status"),
		seconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "feedfit_request_seconds", Help: "Time from a request's headers to its answer.",
			Buckets: prometheus.ExponentialBuckets(25e-6, 2, 16),
		}, []string{"route"}),
		skipped:     counters("feedfit_skipped_total", "Downloads and plays that were not used.", "reason"),
		approximate: counters("feedfit_approximate_plans_total", "Plans whose search ran out of its budget.").WithLabelValues(),
		plans:       map[bandwidth.Source]prometheus.Counter{},
	}
	plans := counters("feedfit_plans_total", "Plans, by where their forecast came from.", "source")
	for _, source := range []bandwidth.Source{bandwidth.FromCaller, bandwidth.FromMeasured, bandwidth.FromPrior} {
		m.plans[source] = plans.WithLabelValues(string(source))
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "feedfit_clients", Help: "Clients whose bandwidth is remembered."},
		func() float64 { return float64(service.Histories.Len()) })
	return m
}

// measure looks its labels up once, and not for each request that succeeds.
func (m *Metrics) measure(route string, next handler) handler {
	succeeded, seconds := m.requests.WithLabelValues(route, "200"), m.seconds.WithLabelValues(route)
	return func(w http.ResponseWriter, r *http.Request) error {
		start := time.Now()
		err := recovering(next, w, r)
		seconds.Observe(time.Since(start).Seconds())
		if err == nil {
			succeeded.Inc()
		} else {
			m.requests.WithLabelValues(route, strconv.Itoa(problemOf(err).Status)).Inc()
		}
		return err
	}
}

func (m *Metrics) countPlan(a *rerankAnswer) {
	m.plans[a.Bandwidth.Source].Inc()
	if a.Approximate {
		m.approximate.Inc()
	}
	m.countSkips(a.Skipped)
}

func (m *Metrics) countSkips(list []skipped) {
	for _, s := range list {
		m.skipped.WithLabelValues(s.Reason).Inc()
	}
}
