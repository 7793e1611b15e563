package handlers

import (
	"github.com/prometheus/client_golang/prometheus"

	"feedfit/playback/experiment"
	"feedfit/playback/live"
	"feedfit/playback/stats"
)

func newDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	ratioDesc = newDesc("feedfit_experiment_ratio",
		"A measured figure over the control arm's, and its interval. It is absent until it can be told.",
		"experiment", "network_cluster", "figure", "bound")
	armClientsDesc  = newDesc("feedfit_experiment_clients", "Clients that those ratios rest on.", "experiment", "arm")
	mismatchDesc    = newDesc("feedfit_experiment_mismatch", "1 if the ranking arms' sizes do not fit control-share.")
	disagreeDesc    = newDesc("feedfit_replicas_disagree", "1 while replicas put viewers in different arms.")
	setAsideDesc    = newDesc("feedfit_set_aside_share", "Recent plays that count in no experiment, as a share.", "reason")
	plannedWaitDesc = newDesc("feedfit_planned_wait_seconds",
		"Mean waiting on a planned video, as predicted and as reported.", "network_cluster", "source")
	asSentWaitDesc = newDesc("feedfit_unplanned_wait_seconds",
		"Mean waiting on a video that was served as sent.", "network_cluster", "source")
	patienceDesc   = newDesc("feedfit_patience_seconds", "The mean patience that plans assume.", "source")
	leaveShareDesc = newDesc("feedfit_patience_leave_share", "The share of giving up that plans take to end a session.")
)

// experimentCollector shows the learner's last report. Its series come and go, so it describes none beforehand.
type experimentCollector struct{ learner *live.Host }

// Describe implements prometheus.Collector.
func (experimentCollector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c experimentCollector) Collect(out chan<- prometheus.Metric) {
	snapshot := c.learner.Snapshot()
	if snapshot.Figures == nil {
		return
	}
	report, waiting := &snapshot.Figures.Experiments, &snapshot.Figures.Waiting
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	ratios := func(name, cluster string, r *experiment.Ratios) {
		for figure, ratio := range map[string]*stats.Comparison{
			"watch_time": r.WatchTime, "waiting": r.Waiting, "data": r.Data,
			"bitrate": r.Bitrate, "best_rendition": r.BestRendition, "heavy_videos": r.HeavyVideos,
		} {
			if ratio != nil {
				gauge(ratioDesc, ratio.Ratio, name, cluster, figure, "estimate")
				gauge(ratioDesc, ratio.Low, name, cluster, figure, "low")
				gauge(ratioDesc, ratio.High, name, cluster, figure, "high")
			}
		}
	}
	ranking, holdout := &report.Ranking, &report.Playback
	ratios("ranking", "all", &ranking.Ratios)
	ratios("playback", "all", &holdout.Ratios)
	for _, own := range ranking.ByCluster {
		ratios("ranking", own.Cluster.String(), &own.Ratios)
	}
	gauge(armClientsDesc, float64(ranking.Clients), "ranking", "planned")
	gauge(armClientsDesc, float64(ranking.ControlClients), "ranking", "control")
	gauge(armClientsDesc, float64(holdout.Clients), "playback", "tuned")
	gauge(armClientsDesc, float64(holdout.ControlClients), "playback", "holdout")
	gauge(mismatchDesc, map[bool]float64{true: 1}[ranking.Mismatch && ranking.Running])
	gauge(disagreeDesc, map[bool]float64{true: 1}[snapshot.Policy.Disputed])
	if len(report.SetAside) == 0 { // An alert can then tell none from a missing metric.
		gauge(setAsideDesc, 0, string(experiment.Disputed))
	}
	for _, own := range report.SetAside {
		gauge(setAsideDesc, own.Share, string(own.Reason))
	}
	for _, own := range waiting.Waits {
		gauge(plannedWaitDesc, *own.PredictedMs/1000, own.Cluster.String(), "predicted")
		gauge(plannedWaitDesc, own.ReportedMs/1000, own.Cluster.String(), "reported")
	}
	for _, own := range waiting.AsSentWaits {
		gauge(asSentWaitDesc, own.ReportedMs/1000, own.Cluster.String(), "reported")
	}
	gauge(patienceDesc, waiting.Patience.Assumed.MeanMs/1000, string(waiting.Patience.Source))
	gauge(leaveShareDesc, waiting.Patience.Assumed.LeaveShare)
}
