package patience

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"feedfit/playback"
)

// impatient has a play need a wait, which is usually none to speak of, and has its viewer give up if that is too long.
func (w *world) impatient(p playback.Play, meanMs float64) playback.Play {
	return w.needing(p, 200, meanMs)
}

func (w *world) needing(p playback.Play, usualMs, meanMs float64) playback.Play {
	neededMs, patienceMs := usualMs*math.Exp(1.6*w.rng.NormFloat64()), 500+meanMs*w.rng.ExpFloat64()
	waitedMs := min(neededMs, patienceMs)
	p.StartupMs, p.Outcome = min(waitedMs, 700), playback.OutcomePlayed
	p.StallMs = known(waitedMs - p.StartupMs)
	if p.StallMs.Value > 0 {
		p.Stalls = 1
	}
	if neededMs > patienceMs {
		p.Outcome = playback.OutcomeLeftWaiting
		if p.Stalls == 0 { // The viewer left before the first frame.
			p.WatchMs = known(0)
		}
	}
	return p
}

// sessions has each of 500 clients come back again and again. One video in 20 is the last anyway.
func (w *world) sessions(count int, of playback.Patience, change func(*playback.Play)) {
	for i := range count {
		first := playback.Play{Client: playback.Client(i % 500)}
		w.pass(10 * time.Second)
		for goesOn := true; goesOn; {
			p := w.impatient(w.watching(first), of.MeanMs)
			goesOn = w.rng.IntN(20) > 0 && (p.Outcome == playback.OutcomePlayed || w.rng.Float64() >= of.LeaveShare)
			if change != nil {
				change(&p)
			}
			w.play(p)
		}
	}
}

func TestPatienceIsRecoveredThoughFewViewersUseItUp(t *testing.T) {
	for _, want := range []playback.Patience{
		{MeanMs: 1000, LeaveShare: 0.5}, {MeanMs: 4000, LeaveShare: 0.2}, {MeanMs: 10_000}, {MeanMs: 60_000},
	} {
		w := newWorld()
		w.sessions(20_000, want, nil)
		got := w.learn()
		within(t, "the mean", got.MeanMs, 0.9*want.MeanMs, 1.1*want.MeanMs)
		report := w.Figures().Patience
		within(t, "the share who leave", report.Measured.LeaveShare, want.LeaveShare-0.03, want.LeaveShare+0.03)
		assumed := max(usual.LeaveShare, want.LeaveShare)
		within(t, "the share that plans assume", got.LeaveShare, assumed-0.03, assumed+0.03)
		within(t, "the true mean", want.MeanMs, report.Measured.LowMs, report.Measured.HighMs)
		within(t, "the curve's points", float64(len(report.Curve)), 6, 12)
		for _, point := range report.Curve {
			staying := math.Exp(-max(0, point.WaitMs-500) / want.MeanMs)
			within(t, "the curve", point.Staying, staying-0.04, staying+0.04)
		}
		if report.Source != FromViewers || report.Assumed != got {
			t.Errorf("%+v", report)
		}
	}
}

func TestPatienceIsUsedOnlyOnceItIsKnown(t *testing.T) {
	unused := func(what string, w *world) {
		t.Helper()
		if got := w.learn(); got != (playback.Patience{}) {
			t.Errorf("%s: learnt %+v", what, got)
		}
	}
	w := newWorld()
	w.sessions(100, usual, nil)
	unused("from a few sessions", w)

	w = newWorld()
	w.sessions(3000, usual, func(p *playback.Play) { p.Outcome = playback.OutcomePlayed })
	unused("from apps that call every play played", w)

	w = newWorld()
	w.sessions(3000, usual, func(p *playback.Play) {
		if p.Outcome == playback.OutcomePlayed {
			p.Outcome = playback.OutcomeUnknown
		}
	})
	unused("from apps that send an outcome only when it is bad", w)

	w = newWorld()
	w.sessions(3000, usual, func(p *playback.Play) { p.Client = 7 })
	unused("from one client", w)
}

func TestAppsThatLeaveOutOutcomesDoNotBiasPatience(t *testing.T) {
	for what, leaveOut := range map[string]func(*playback.Play){
		"every outcome": func(p *playback.Play) { p.Outcome = playback.OutcomeUnknown },
		"played": func(p *playback.Play) {
			if p.Outcome == playback.OutcomePlayed {
				p.Outcome = playback.OutcomeUnknown
			}
		},
		"all of a play that went well": func(p *playback.Play) {
			if p.Outcome == playback.OutcomePlayed {
				p.Viewing = playback.Viewing{}
			}
		},
	} {
		w := newWorld()
		w.sessions(20_000, playback.Patience{MeanMs: 4000, LeaveShare: 0.2}, func(p *playback.Play) {
			if p.Client%3 > 0 {
				leaveOut(p)
			}
		})
		got := w.learn()
		within(t, "the mean without "+what, got.MeanMs, 3600, 4400)
		within(t, "the share who leave without "+what, got.LeaveShare, 0.17, 0.23)
	}
}

func TestPatienceIsLearntFromSessionsOfOneVideo(t *testing.T) {
	w := newWorld()
	for client := range 30_000 {
		w.pass(time.Second)
		w.play(w.impatient(w.watching(playback.Play{Client: playback.Client(client)}), 4000))
	}
	within(t, "the mean", w.learn().MeanMs, 3600, 4400)
}

func TestPatienceIsSteadyAndFollowsARealChange(t *testing.T) {
	w := newWorld()
	w.sessions(10_000, usual, nil)
	learnt := w.learn()
	flood := playback.Play{PlayMetrics: playback.PlayMetrics{StartupMs: 501}, Client: 9999}
	flood.Outcome = playback.OutcomeLeftWaiting
	for range 3000 {
		w.play(flood)
	}
	within(t, "after one client's flood", w.learn().MeanMs, 0.95*learnt.MeanMs, learnt.MeanMs)

	w.pass(200 * day)
	w.sessions(1, usual, nil)
	if got := w.learn(); got != learnt {
		t.Errorf("with hardly any plays left, %+v became %+v", learnt, got)
	}
	w.sessions(3000, playback.Patience{MeanMs: 2000}, nil)
	within(t, "after a change", w.learn().MeanMs, 1800, 2200)
}

func TestStallsOfNoStatedLengthDoNotBiasPatience(t *testing.T) {
	w := newWorld()
	w.sessions(10_000, playback.Patience{MeanMs: 4000}, func(p *playback.Play) { p.StallMs = playback.Optional{} })
	within(t, "the mean", w.learn().MeanMs, 3600, 4400)
}

// Some players count a stall only once it ends.
func TestAStallThatWasLeftAndNotCountedDoesNotBiasPatience(t *testing.T) {
	w := newWorld()
	w.sessions(10_000, playback.Patience{MeanMs: 4000}, func(p *playback.Play) {
		if p.Outcome == playback.OutcomeLeftWaiting {
			p.Stalls = 0
		}
		p.StallMs = playback.Optional{}
	})
	within(t, "the mean", w.learn().MeanMs, 3600, 4400)
}

func TestWaitingIsSetAgainstItsPredictionWhereThereIsOne(t *testing.T) {
	w := newWorld()
	for i, wait := range []playback.ExpectedWait{playback.ExpectedWaitOf(400), playback.ExpectedWaitOf(400), 0, 0} {
		p := w.watching(playback.Play{ExpectedWait: wait})
		p.Cluster, p.StartupMs, p.StallMs = playback.Fair, 100, known(float64(100*i))
		if i == 3 { // The third is of a batch list, and this one was served as sent.
			p.Treatment = 0
		}
		w.play(p)
	}
	got, _ := json.Marshal([][]ClusterWaits{w.Figures().Waits, w.Figures().AsSentWaits})
	const want = `[[{"network_cluster":"fair","plays":2,"predicted_ms":400,"reported_ms":150}],` +
		`[{"network_cluster":"fair","plays":1,"reported_ms":400}]]`
	if string(got) != want {
		t.Errorf("%s, want %s", got, want)
	}
}
