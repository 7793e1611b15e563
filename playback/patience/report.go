package patience

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"feedfit/playback"
)

// Figures are as docs/launching.md describes them. They never change.
type Figures struct {
	Patience    Status         `json:"patience"`
	Waits       []ClusterWaits `json:"predicted_waits"`
	AsSentWaits []ClusterWaits `json:"as_sent_waits"`
}

// Status is what plans assume about viewers' patience, and what has been measured of it.
type Status struct {
	Assumed  playback.Patience `json:"assumed"`
	Source   Source            `json:"source"`
	GiveUps  float64           `json:"give_ups"` // fading with age
	Measured *Estimate         `json:"measured"` // nil until there are enough give-ups
	Curve    []CurvePoint      `json:"curve"`
}

// CurvePoint is the share of viewers who would put up with a wait.
type CurvePoint struct {
	WaitMs  float64 `json:"wait_ms"`
	Staying float64 `json:"staying"`
}

// ClusterWaits is the mean waiting on a video, over recent plays.
type ClusterWaits struct {
	Cluster     playback.Cluster `json:"network_cluster"`
	Plays       float64          `json:"plays"`
	PredictedMs *float64         `json:"predicted_ms,omitempty"` // nil for videos that were served as sent
	ReportedMs  float64          `json:"reported_ms"`
}

// Figures gives what has been found.
func (l *Learner) Figures() Figures {
	ts := l.tallies()
	all := &ts.all
	s := Status{GiveUps: math.Round(floats.Sum(all.GiveUps[:])), Measured: ts.estimate(), Curve: []CurvePoint{}}
	s.Assumed, s.Source = l.assumed()
	if s.Measured != nil {
		s.Curve = all.curve()
	}
	planned := meansOf(&all.Plays, &all.ReportedMs, &all.PredictedMs)
	return Figures{s, planned, meansOf(&all.AsSentPlays, &all.AsSentMs, nil)}
}

func meansOf(plays, reportedMs, predictedMs *byCluster) []ClusterWaits {
	waits := []ClusterWaits{}
	for cluster, count := range plays {
		if count < 0.5 {
			continue
		}
		own := ClusterWaits{playback.Cluster(cluster), math.Round(count), nil, math.Round(reportedMs[cluster] / count)}
		if predictedMs != nil {
			own.PredictedMs = new(math.Round(predictedMs[cluster] / count))
		}
		waits = append(waits, own)
	}
	return waits
}

// curve assumes a steady rate of giving up only within each bin. It ends where too few have waited to tell.
func (t *tally) curve() []CurvePoint {
	const leastWaits = 10
	points, staying := []CurvePoint{{0, 1}, {edgesMs[0], 1}}, 1.0
	for bin, waitedMs := range t.WaitedMs {
		if waitedMs < leastWaits*widthMs(bin) {
			break
		}
		staying *= math.Exp(-widthMs(bin) * t.GiveUps[bin] / waitedMs)
		points = append(points, CurvePoint{edgesMs[bin+1], math.Round(1000*staying) / 1000})
	}
	return points
}
