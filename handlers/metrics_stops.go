package handlers

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"

	"feedfit/playback"
	"feedfit/playback/live"
	"feedfit/playback/tuning"
)

// stopsCollector shows what the guardrails have stopped. Its treatments are the catalogue's, and at most 100.
type stopsCollector struct{ learner *live.Host }

var (
	stopsDesc = prometheus.NewDesc("feedfit_stops",
		"Stops, each of one treatment in one cohort.", []string{"reason"}, nil)
	stoppedCohortsDesc = prometheus.NewDesc("feedfit_stopped_cohorts",
		"Cohorts in which a treatment is stopped, for the 100 commonest.", []string{"treatment", "reason"}, nil)
)

// censusOf is empty until the store has been read.
func censusOf(host *live.Host) tuning.Census {
	return cmp.Or(host.Snapshot().Figures, new(live.Figures)).Census
}

func (stopsCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- stopsDesc
	descs <- stoppedCohortsDesc
}

func (c stopsCollector) Collect(metrics chan<- prometheus.Metric) {
	census := censusOf(c.learner)
	send := func(desc *prometheus.Desc, count int, labels ...string) {
		metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, float64(count), labels...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		metrics <- metric
	}
	for _, reason := range playback.Reasons() {
		send(stopsDesc, census.Stops[reason], string(reason))
	}
	for _, s := range census.Stopped {
		send(stoppedCohortsDesc, s.Cohorts, s.ID, string(s.Reason))
	}
}
