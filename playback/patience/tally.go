package patience

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"feedfit/playback"
)

// edgesMs bound the bins of waiting on one video. The first is the grace that the planner
// takes every viewer to give, and a wait past the last counts as having lasted that long.
var edgesMs = [...]float64{500, 1000, 1500, 2000, 3000, 4000, 6000, 8000, 12_000, 20_000, 30_000}

const bins = len(edgesMs) - 1

func widthMs(bin int) float64 { return edgesMs[bin+1] - edgesMs[bin] }

// halfLifeMs is a week, which is long enough to cover every kind of day.
const halfLifeMs = 7 * 86_400_000

type byCluster = [playback.Great + 1]float64

// tally is what plays show about waiting. Its sums fade.
type tally struct {
	AtMs int64 `json:"at_ms"` // when the sums were last faded

	WaitedMs [bins]float64    `json:"waited_ms"` // within each bin
	GiveUps  [bins]float64    `json:"give_ups"`
	Ended    [endings]float64 `json:"ended"`   // plays, by their ending
	WentOn   [endings]float64 `json:"went_on"` // those after which the session went on

	WithoutOutcome float64 `json:"without_outcome"` // plays that Ended leaves out

	Plays       byCluster `json:"plays"` // whose waiting a plan predicted
	PredictedMs byCluster `json:"predicted_ms"`
	ReportedMs  byCluster `json:"reported_ms"`
	AsSentPlays byCluster `json:"as_sent_plays"`
	AsSentMs    byCluster `json:"as_sent_ms"`
}

func (t *tally) sums() [9][]float64 {
	return [...][]float64{
		t.WaitedMs[:], t.GiveUps[:], t.Ended[:], t.WentOn[:],
		t.Plays[:], t.PredictedMs[:], t.ReportedMs[:], t.AsSentPlays[:], t.AsSentMs[:],
	}
}

func (t *tally) fade(toMs int64) {
	by := math.Exp2(-float64(toMs-t.AtMs) / halfLifeMs)
	for _, sums := range t.sums() {
		floats.Scale(by, sums)
	}
	t.AtMs, t.WithoutOutcome = toMs, by*t.WithoutOutcome
}

// ending is how a play ended, as far as patience goes.
type ending uint8

const (
	unclear ending = iota
	finished
	gaveUp
	endings
)

func (s *shard) count(p *playback.Play) {
	t := &s.Waits
	if p.AtMs-t.AtMs > halfLifeMs/100 {
		t.fade(p.AtMs)
	}
	if p.Outcome == playback.OutcomeUnknown {
		t.WithoutOutcome++
	}
	if !p.Reached() {
		return
	}
	own := s.sessionOf(p)
	if own == nil {
		return
	}
	last := own.ending
	if last != unclear {
		t.WentOn[last]++
	}
	own.ending = unclear
	if own.plays == mostSessionPlays {
		return
	}
	own.plays++
	t.addMeans(p)
	if own.giveUps < mostSessionGiveUps {
		own.ending = t.addWait(p, last)
	}
	if own.ending == gaveUp {
		own.giveUps++
	}
}

// isWhole says whether a play gives all of its waiting.
func isWhole(p *playback.Play) bool { return p.StallMs.Known || !p.Stalled() }

func (t *tally) addMeans(p *playback.Play) {
	const longestMs = 60_000
	switch waitedMs := min(p.WaitedMs(), longestMs); {
	case !isWhole(p):
	case p.ExpectedWait != 0:
		t.Plays[p.Cluster]++
		t.PredictedMs[p.Cluster] += p.ExpectedWait.Ms()
		t.ReportedMs[p.Cluster] += waitedMs
	case p.Treatment == 0:
		t.AsSentPlays[p.Cluster]++
		t.AsSentMs[p.Cluster] += waitedMs
	}
}

// addWait counts a wait for as long as it lasted, whether the video then played or the viewer gave up.
// That is what allows for the viewers whose patience was never used up. A wait that ended in an error is left out,
// since a player's time-out runs on when nobody is waiting.
//
// An app that sends an outcome only when it is bad would add only its give-ups. So unless nearly all plays have an
// outcome, a wait counts only if the session's last play had a clear ending, and the first such must be one that
// played. Since that is settled before the wait begins, it favours neither outcome.
func (t *tally) addWait(p *playback.Play, last ending) (end ending) {
	if p.Outcome == playback.OutcomeUnknown {
		return unclear
	}
	const mostWithoutOutcome = 0.02
	counts := p.Outcome != playback.OutcomeError &&
		(last != unclear || t.WithoutOutcome <= mostWithoutOutcome*floats.Sum(t.Ended[:]))
	if p.Outcome == playback.OutcomePlayed {
		end = finished
	}
	for bin, waitedMs := 0, p.WaitedMs(); counts && bin < bins && waitedMs > edgesMs[bin]; bin++ {
		t.WaitedMs[bin] += min(waitedMs, edgesMs[bin+1]) - edgesMs[bin]
		if p.Outcome == playback.OutcomeLeftWaiting && isWhole(p) && waitedMs <= edgesMs[bin+1] {
			t.GiveUps[bin]++
			end = gaveUp
		}
	}
	t.Ended[end]++
	return end
}

// tallies are each shard's tally, faded to the time of the latest, and their sum.
type tallies struct {
	each [playback.Partitions]tally
	all  tally
}

func (l *Learner) tallies() *tallies {
	ts := new(tallies)
	for _, s := range l.shards {
		ts.all.AtMs = max(ts.all.AtMs, s.Waits.AtMs)
	}
	for i, s := range l.shards {
		ts.each[i] = s.Waits
		ts.each[i].fade(ts.all.AtMs)
		for list, sums := range ts.each[i].sums() {
			floats.Add(ts.all.sums()[list], sums)
		}
	}
	return ts
}
