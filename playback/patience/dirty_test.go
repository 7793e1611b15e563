package patience

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"feedfit/playback"
	"feedfit/playback/operator"
)

// dirt changes the plays of a session, in some hour of the week.
type dirt func(plays []playback.Play, hour int, rng *rand.Rand) []playback.Play

func eachPlay(change func(p *playback.Play, hour int, rng *rand.Rand)) dirt {
	return func(plays []playback.Play, hour int, rng *rand.Rand) []playback.Play {
		for i := range plays {
			change(&plays[i], hour, rng)
		}
		return plays
	}
}

func hang(p *playback.Play, ms float64, outcome playback.Outcome) {
	p.StartupMs, p.Stalls, p.StallMs, p.Outcome = ms, 0, known(0), outcome
	if outcome != playback.OutcomePlayed {
		p.WatchMs = known(0)
	}
}

func outage(ms float64, outcome playback.Outcome) dirt {
	return eachPlay(func(p *playback.Play, hour int, _ *rand.Rand) {
		if hour == 100 {
			hang(p, ms, outcome)
		}
	})
}

func background(leastMs, mostMs float64) dirt {
	return eachPlay(func(p *playback.Play, _ int, rng *rand.Rand) {
		if rng.IntN(100) == 0 {
			hang(p, leastMs+(mostMs-leastMs)*rng.Float64(), playback.OutcomePlayed)
		}
	})
}

// bots are one client in a hundred. Each gives up on some share of 100 videos, at a time in a range.
func bots(share, leastMs, mostMs float64) dirt {
	return func(plays []playback.Play, _ int, rng *rand.Rand) []playback.Play {
		if plays[0].Client%100 != 0 {
			return plays
		}
		plays = slices.Repeat(plays[:1], 100)
		for i := range plays {
			hang(&plays[i], 100, playback.OutcomePlayed)
			if rng.Float64() < share {
				hang(&plays[i], leastMs+(mostMs-leastMs)*rng.Float64(), playback.OutcomeLeftWaiting)
			}
		}
		return plays
	}
}

func lastPlayLost(plays []playback.Play, _ int, _ *rand.Rand) []playback.Play {
	return plays[:len(plays)-1]
}

// week has 2,000 clients come ten times each. Their median wait is usualMs.
func (w *world) week(of playback.Patience, usualMs float64, dirts ...dirt) {
	const sessions = 20_000
	var plays []playback.Play
	for i := range sessions {
		w.pass(7 * day / sessions)
		plays = plays[:0]
		for goesOn := true; goesOn; {
			p := w.needing(w.watching(playback.Play{Client: playback.Client(i % 2000)}), usualMs, of.MeanMs)
			goesOn = w.rng.IntN(20) > 0 && (p.Outcome == playback.OutcomePlayed || w.rng.Float64() >= of.LeaveShare)
			plays = append(plays, p)
		}
		for _, spoil := range dirts {
			plays = spoil(plays, i*7*24/sessions, w.rng)
		}
		for _, p := range plays {
			w.play(p)
		}
	}
}

func TestDirtyDataLeavesPatienceWithinAQuarterOfTheTruthOrAtTheDefault(t *testing.T) {
	for name, dirts := range map[string][]dirt{
		"each session's last play is lost": {lastPlayLost},
		"an outage that times out":         {outage(8000, playback.OutcomeError)},
		"an outage that ends in playing":   {outage(25_000, playback.OutcomePlayed)},
		"an outage that is left late":      {outage(45_000, playback.OutcomeLeftWaiting)},
		"starts timed in the background":   {background(30_000, 600_000)},
		"shorter times in the background":  {background(2000, 60_000)},
		"bots that give up at once":        {bots(1, 600, 600)},
		"bots that give up at random":      {bots(0.5, 500, 2000)},
		"all of them": {
			outage(25_000, playback.OutcomePlayed), background(2000, 60_000), bots(1, 600, 600), lastPlayLost,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// On the better links under one wait in ten is past the grace, so a little dirt is much of the waiting.
			for _, usualMs := range []float64{50, 200} {
				for _, want := range []playback.Patience{usual, {MeanMs: 2000, LeaveShare: 0.2}, {MeanMs: 8000, LeaveShare: 0.2}} {
					w := newWorld()
					w.week(want, usualMs, dirts...)
					got := w.learn()
					t.Logf("usual wait %v ms: %v is learnt as %v", usualMs, want, got)
					if got == (playback.Patience{}) && usualMs == 50 { // Plans keep the default.
						continue
					}
					within(t, "the mean", got.MeanMs, 0.75*want.MeanMs, 1.25*want.MeanMs)
					within(t, "the share who leave", got.LeaveShare, 0.75*want.LeaveShare, 1.25*want.LeaveShare)
				}
			}
		})
	}
}

func TestScriptsAmongClientsOfOnePlayAreLeftOut(t *testing.T) {
	w := newWorld()
	for client := range 100_000 {
		w.pass(time.Second)
		p := w.needing(w.watching(playback.Play{Client: playback.Client(client)}), 50, 4000)
		if client%100 == 0 {
			hang(&p, 600, playback.OutcomeLeftWaiting)
		}
		w.play(p)
	}
	within(t, "the mean", w.Figures().Patience.Measured.MeanMs, 3400, 4600)
}

func TestAResetOutlastsAReplayOfTheLog(t *testing.T) {
	w := newWorld()
	began := w.group.Now
	w.sessions(3000, playback.Patience{MeanMs: 1000}, nil)
	within(t, "the mean", w.learn().MeanMs, 900, 1100)
	w.pass(time.Second)
	resetAt := w.group.Now
	w.group.Set(w.group.Files, &operator.Commands{PatienceResetMs: resetAt.UnixMilli()})
	w.group.Now = began
	w.sessions(2000, playback.Patience{MeanMs: 1000}, nil)
	got, status := w.learn(), w.Figures().Patience
	if got.MeanMs != 0 || status.Source != FromDefault || status.GiveUps != 0 {
		t.Errorf("after a reset, plans get %v, and the status is %+v", got, status)
	}
	w.group.Now = resetAt
	w.sessions(5000, usual, nil)
	within(t, "the mean since", w.learn().MeanMs, 3600, 4400)
}
