package experiment

import (
	"cmp"
	"math"
	"time"

	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/stats"
)

// Report is every figure, as docs/launching.md describes them. It never changes.
type Report struct {
	Ranking  Ranking    `json:"ranking"`
	Playback Comparison `json:"playback"`
	Holdout  Arm        `json:"holdout"`
	Tuned    Arm        `json:"tuned"`
	Gain     *Gain      `json:"gain"`
	SetAside []SetAside `json:"set_aside"`
}

// Comparison is a run of an experiment.
type Comparison struct {
	Ratios
	Verdict     string    `json:"verdict"`
	Since       time.Time `json:"since,omitzero"` // its first play
	Until       time.Time `json:"until,omitzero"` // its last
	SampleShare float64   `json:"sample_share"`   // of the clients with stored plays, for which there is room
}

// Ranking compares planned clients with control clients.
type Ranking struct {
	Comparison
	ControlShare float64         `json:"control_share"`
	Running      bool            `json:"running"`  // this replica is giving clients those arms
	Mismatch     bool            `json:"mismatch"` // the arms' sizes do not fit the share
	ByCluster    []ClusterRatios `json:"by_cluster"`
}

// ClusterRatios are the ratios among the clients that began the run in one cluster.
type ClusterRatios struct {
	Cluster playback.Cluster `json:"network_cluster"`
	Ratios
}

// comparisons are the part of a report that reads every client.
type comparisons struct {
	of       runKey // of the holdout
	ranking  Ranking
	playback Comparison
}

// Report takes some tens of milliseconds once runs are full, and calls pause as it goes.
func (l *Learner) Report(v *learner.View, pause func()) Report {
	if key := holdoutKey(v); l.compared == nil || l.compared.of != key {
		l.compared = &comparisons{of: key, ranking: l.ranking(v, pause)}
		l.compared.playback, _ = l.compare(func(s *shard) *run { return s.Holdout.get(key) }, pause)
	}
	r := Report{Ranking: l.compared.ranking, Playback: l.compared.playback}
	g := cmp.Or(l.summary.Gains[v.Policy.Default.Version], new(gain))
	r.Holdout, r.Tuned, r.Gain = g.report(&l.batch.Scoring, v.Now)
	r.SetAside = l.summary.setAside(v.Now, l.batch.HalfLife)
	return r
}

// ranking shows the last run if none is being served, so that a launch keeps its evidence. A restart then begins
// no run, and leaves that one.
func (l *Learner) ranking(v *learner.View, pause func()) Ranking {
	key, running := l.rankingKey(v), isSplit(l.Control)
	var lastMs int64
	for _, s := range l.shards {
		for _, r := range s.Ranking {
			if !running && r.LastMs > lastMs {
				key, lastMs = r.runKey, r.LastMs
			}
		}
	}
	r := Ranking{ControlShare: playback.Split(key.Variant).Share(), Running: running}
	r.Comparison, r.ByCluster = l.compare(func(s *shard) *run { return s.Ranking.get(key) }, pause)
	r.Mismatch = stats.Mismatched(r.ControlClients, r.Clients+r.ControlClients, r.ControlShare)
	if r.Mismatch {
		r.Verdict = "Not to be trusted: the arms' sizes do not fit the control share."
	}
	return r
}

// compare takes a function that gives a shard's part of the run, or nil.
func (l *Learner) compare(partOf func(*shard) *run, pause func()) (Comparison, []ClusterRatios) {
	var parts []*run
	for _, s := range l.shards {
		if r := partOf(s); r != nil {
			parts = append(parts, r)
		}
	}
	var pairs [playback.Great + 1]armPair
	var firstMs, lastMs, stalled, untimed int64
	caps, whole := capsOf(parts, pause), Comparison{SampleShare: 1}
	for _, r := range parts {
		for i := range r.Clients {
			if c := &r.Clients[i]; c.isControl {
				pairs[c.cluster].control.add(c, &caps)
			} else {
				pairs[c.cluster].arm.add(c, &caps)
			}
			if i%1000 == 0 {
				pause()
			}
		}
		firstMs, lastMs = min(cmp.Or(firstMs, r.FirstMs), r.FirstMs), max(lastMs, r.LastMs)
		stalled, untimed = stalled+r.Stalled, untimed+r.Untimed
		if r.Limit != 0 {
			whole.SampleShare -= (1 - float64(r.Limit)/math.MaxUint32) / float64(len(parts))
		}
	}
	var all armPair
	byCluster := []ClusterRatios{}
	for cluster := range pairs {
		pair := &pairs[cluster]
		pair.addImplied()
		if 10*untimed > stalled { // Waiting would be little more than start-up.
			pair.arm.waiting, pair.control.waiting = stats.Ratio{}, stats.Ratio{}
		}
		all.merge(pair)
		if pair.arm.clients+pair.control.clients > 0 {
			byCluster = append(byCluster, ClusterRatios{playback.Cluster(cluster), pair.ratios()})
		}
	}
	whole.Ratios = all.ratios()
	whole.Verdict = whole.verdict()
	if lastMs != 0 {
		whole.Since, whole.Until = time.UnixMilli(firstMs).UTC(), time.UnixMilli(lastMs).UTC()
	}
	return whole, byCluster
}
