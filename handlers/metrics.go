package handlers

import (
	"context"
	"net/http"
	"runtime/pprof"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"feedfit/bandwidth"
	"feedfit/handlers/admission"
	"feedfit/handlers/endpoint"
	"feedfit/handlers/feed"
	"feedfit/handlers/problem"
	"feedfit/playback"
	"feedfit/playback/live"
	"feedfit/rerank"
)

// Metrics counts what the main listener does, for the admin listener to show.
// Every label takes its values from a fixed set, never from a caller's text.
type Metrics struct {
	registry              *prometheus.Registry
	requests              *prometheus.CounterVec
	seconds               *prometheus.HistogramVec
	warnings              *prometheus.CounterVec
	skipped, cmcdLines    *prometheus.CounterVec
	usedDownloads         prometheus.Counter
	skippedDownloads      map[bandwidth.Reason]prometheus.Counter
	plans                 map[bandwidth.Source]prometheus.Counter
	onTime                map[rerank.Strategy][2]prometheus.Counter // the plan's, and the top's
	streams               map[rerank.Strategy]*streamCounters
	approximate, degraded prometheus.Counter
	forecastRatio         *prometheus.HistogramVec
	forecastBand          *prometheus.CounterVec
	arms                  *armCounters
}

// streamCounters are one strategy's. Each pair is for the plan, and for the top strategy's list.
type streamCounters struct {
	videos                           prometheus.Counter
	worth, waitSeconds, preloadBytes [2]prometheus.Counter
}

// Gauges are read at each scrape, and must not wait.
type Gauges struct {
	Clients func() int
	StoreUp func() bool
	Learner *live.Host
	Wait    *admission.WaitMeter
}

// NewMetrics returns metrics at zero.
func NewMetrics(gauges Gauges) *Metrics {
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
		skipped:   counters("feedfit_skipped_total", "Downloads and plays that were not used.", "reason"),
		warnings:  counters("feedfit_warnings_total", "Plans with a warning, by the name of its field.", "field"),
		cmcdLines: counters("feedfit_cmcd_lines_total", "CMCD lines, as used or by why they were skipped.", "outcome"),
		approximate: counters("feedfit_approximate_plans_total",
			"Plans whose search ran out of its budget.").WithLabelValues(),
		degraded: counters("feedfit_degraded_plans_total", "Plans made without Valkey.").WithLabelValues(),
		forecastRatio: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "feedfit_forecast_ratio", Help: "The rate that a client measured, over the forecast's median.",
			Buckets: []float64{0.25, 0.5, 0.67, 0.8, 0.9, 1.1, 1.25, 1.5, 2, 4},
		}, []string{"source"}),
		forecastBand: counters("feedfit_forecasts_total",
			"Measured rates, by where they fell against the 10th and 90th percentile.", "source", "outcome"),
		arms:    newArmCounters(with),
		plans:   map[bandwidth.Source]prometheus.Counter{},
		onTime:  map[rerank.Strategy][2]prometheus.Counter{},
		streams: map[rerank.Strategy]*streamCounters{},
	}
	m.cmcdLines.WithLabelValues(lineUsed)
	for _, field := range []string{"size_bytes", "duration_ms", "bitrate_kbps"} { // The others show once they occur.
		m.warnings.WithLabelValues(field)
	}
	downloads := counters("feedfit_downloads_total", "Downloads, as used or by why they were skipped.", "outcome")
	m.usedDownloads, m.skippedDownloads = downloads.WithLabelValues("used"), map[bandwidth.Reason]prometheus.Counter{}
	for _, reason := range bandwidth.Reasons() {
		m.skippedDownloads[reason] = downloads.WithLabelValues(string(reason))
	}
	plans := counters("feedfit_plans_total", "Plans, by where their forecast came from.", "source")
	for _, source := range []bandwidth.Source{bandwidth.FromCaller, bandwidth.FromMeasured, bandwidth.FromPrior} {
		m.plans[source] = plans.WithLabelValues(string(source))
	}
	onTime := counters("feedfit_expected_worth_total",
		"Expected on-time score of batch plans, and of the plain top, with each request scaled to at most 1.",
		"strategy", "list")
	for _, strategy := range rerank.Batch.Strategies() {
		m.onTime[strategy] = pairOf(onTime, strategy)
	}
	videos := counters("feedfit_stream_videos_total", "Videos listed in stream mode.", "strategy")
	worth := counters("feedfit_stream_worth_total",
		"Expected share of a session's score under stream plans, and under the stock app.", "strategy", "list")
	wait := counters("feedfit_stream_wait_seconds_total", "Expected waiting on those lists.", "strategy", "list")
	preload := counters("feedfit_stream_preload_bytes_total", "Preloads that those lists ask for.", "strategy", "list")
	for _, strategy := range rerank.Stream.Strategies() {
		m.streams[strategy] = &streamCounters{
			videos.WithLabelValues(string(strategy)),
			pairOf(worth, strategy), pairOf(wait, strategy), pairOf(preload, strategy),
		}
	}
	registry.MustRegister(experimentCollector{gauges.Learner})
	gauges.register(with)
	registry.MustRegister(stopsCollector{gauges.Learner})
	return m
}

// Handler shows the metrics to Prometheus.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func pairOf[Label ~string](counters *prometheus.CounterVec, label Label) [2]prometheus.Counter {
	return [2]prometheus.Counter{
		counters.WithLabelValues(string(label), "plan"), counters.WithLabelValues(string(label), "top"),
	}
}

func addPair(pair [2]prometheus.Counter, plan, top float64) {
	pair[0].Add(plan)
	pair[1].Add(top)
}

func (g Gauges) register(with promauto.Factory) {
	gauge := func(name, help string, labels prometheus.Labels, read func() float64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, read)
	}
	flag := func(read func() bool) func() float64 {
		return func() float64 { return map[bool]float64{true: 1}[read()] }
	}
	gauge("feedfit_clients", "Clients whose bandwidth is in this process's memory.", nil,
		func() float64 { return float64(g.Clients()) })
	gauge("feedfit_store_up", "1 while the store takes plays.", nil, flag(g.StoreUp))
	gauge("feedfit_leader", "1 on the replica that learns.", nil, flag(g.Learner.Leads))
	gauge("feedfit_learner_silence_seconds", "How long it is since this replica's learner heard from the store.", nil,
		func() float64 { return g.Learner.Silence().Seconds() })
	gauge("feedfit_sample_share", "The share of clients whose plays are kept.", nil,
		func() float64 { return g.Learner.Snapshot().Sample.Share() })
	gauge("feedfit_catalogue_differs", "1 if this replica's treatments or trial file are not those being served.", nil,
		flag(func() bool { return g.Learner.Snapshot().Catalogue.Differs }))
	gauge("feedfit_wait_seconds", "How long requests wait for the processor, once a queue has lasted.", nil,
		func() float64 { return g.Wait.Wait().Usual.Seconds() })
	gauge("feedfit_shedding_up", "1 while that wait can be measured, and so overload can be shed.", nil, flag(g.Wait.Up))
	for _, phase := range playback.Phases() {
		gauge("feedfit_cohorts", "Cohorts, by phase.", prometheus.Labels{"phase": string(phase)},
			func() float64 { return float64(censusOf(g.Learner).Phases[phase]) })
	}
}

// measure looks its labels up once, and not for each request that succeeds. It labels profiles too.
func (m *Metrics) measure(route string, next endpoint.Func) endpoint.Func {
	succeeded, seconds := m.requests.WithLabelValues(route, "200"), m.seconds.WithLabelValues(route)
	labelled := pprof.WithLabels(context.Background(), pprof.Labels("route", route))
	return func(w http.ResponseWriter, r *http.Request) error {
		start := time.Now()
		pprof.SetGoroutineLabels(labelled) // They stay until the connection's next request.
		err := endpoint.Recover(next, w, r)
		seconds.Observe(time.Since(start).Seconds())
		if err == nil {
			succeeded.Inc()
		} else {
			m.requests.WithLabelValues(route, strconv.Itoa(problem.Of(err).Status)).Inc()
		}
		return err
	}
}

func (m *Metrics) countPlan(a *rerankAnswer, result *feed.Answer) {
	m.plans[a.Bandwidth.Source].Inc()
	m.arms.count(result)
	if a.Approximate {
		m.approximate.Inc()
	}
	if a.Degraded {
		m.degraded.Inc()
	}
	if a.Mode == rerank.Stream {
		c, plan, top := m.streams[a.Strategy], &result.Worth, &result.TopWorth
		c.videos.Add(float64(len(a.Videos)))
		addPair(c.worth, result.Gain.Plan, result.Gain.Top)
		addPair(c.waitSeconds, plan.WaitMs/1000, top.WaitMs/1000)
		addPair(c.preloadBytes, plan.PreloadBytes, top.PreloadBytes)
	} else {
		addPair(m.onTime[a.Strategy], result.Gain.Plan, result.Gain.Top)
	}
	m.countWarnings(result.Warnings)
	m.countSkips(a.Skipped)
	m.countHindsight(result.Hindsight)
}

// countWarnings counts each name once for a plan.
func (m *Metrics) countWarnings(warnings []rerank.Warning) {
	for i, w := range warnings {
		if !slices.ContainsFunc(warnings[:i], func(other rerank.Warning) bool { return other.Field.Name == w.Field.Name }) {
			m.warnings.WithLabelValues(w.Field.Name).Inc()
		}
	}
}

func (m *Metrics) countSkips(list []skipped) {
	for _, s := range list {
		m.skipped.WithLabelValues(s.Reason).Inc()
	}
}

func (m *Metrics) countDownloads(sent int, skips []bandwidth.Skip) {
	if sent > len(skips) {
		m.usedDownloads.Add(float64(sent - len(skips)))
	}
	for _, s := range skips {
		m.skippedDownloads[s.Reason].Inc()
	}
}

// countHindsight passes over the zero value.
func (m *Metrics) countHindsight(h bandwidth.Hindsight) {
	if h.Source == "" {
		return
	}
	outcome := "within"
	if h.MeasuredKbps < h.LowKbps() {
		outcome = "below"
	} else if h.MeasuredKbps > h.HighKbps() {
		outcome = "above"
	}
	m.forecastRatio.WithLabelValues(string(h.Source)).Observe(h.MeasuredKbps / h.Kbps)
	m.forecastBand.WithLabelValues(string(h.Source), outcome).Inc()
}
