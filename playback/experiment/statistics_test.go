package experiment

import (
	"math"
	"slices"
	"testing"

	"feedfit/playback"
)

// viewer has habits of its own, so that its plays are alike. Over all viewers a
// total's standard deviation is about three times its mean, and the top 1% have a fifth of all watch time.
type viewer struct {
	id             playback.Client
	arm            playback.RankingArm
	appetite, link float64
	firstDay       int
}

// drawViewers gives them in the order of their ids, which only makes them quicker to fold in.
func (w *world) drawViewers(count, days int) []viewer {
	viewers, apart := make([]viewer, count), math.MaxUint32/uint32(count)
	for i := range viewers {
		viewers[i] = viewer{
			playback.Client(uint32(i)*apart + w.rng.Uint32N(apart)), w.newClient().Ranking,
			math.Exp(1.3 * w.rng.NormFloat64()), math.Exp(w.rng.NormFloat64()), w.rng.IntN(days),
		}
	}
	return viewers
}

// visit is all of a viewer's plays of one day. The plan multiplies watch time by effect.
func (w *world) visit(v *viewer, effect float64, dirty bool) {
	p := playback.Play{Served: playback.Served{Ranking: v.arm, Split: w.Control}, Client: v.id}
	ms := 60_000 * v.appetite * w.rng.ExpFloat64()
	if v.arm != playback.RankingControl {
		ms *= effect
	}
	p.WatchMs, p.Bytes, p.StartupMs = known(ms), known(200*ms*math.Sqrt(v.link)), 300*w.rng.ExpFloat64()/v.link
	p.BitrateKbps, p.Heft = float32(1600*math.Sqrt(v.link)), playback.Light+playback.Heft(w.rng.IntN(2))
	if !dirty {
		w.play(p)
		return
	}
	switch chance := w.rng.IntN(100); {
	case v.id%100 == 0: // a bot
		p.StartupMs, p.WatchMs, p.Outcome = 600, known(0), playback.OutcomeLeftWaiting
		w.play(slices.Repeat([]playback.Play{p}, 20)...)
	case chance < 10: // The app was killed.
	case chance == 10:
		p.WatchMs = known(float64(w.group.Now.UnixMilli()))
		w.play(p)
	case chance == 11: // a start that was timed in the background, or an outage
		p.StartupMs = 600_000 * w.rng.Float64()
		w.play(p)
	default:
		w.play(p)
	}
}

// Clients arrive over four weeks and keep coming back, and someone looks at every figure every day.
func TestDailyLooksSeldomShowAnEffectWhereThereIsNone(t *testing.T) {
	t.Parallel()
	const experiments, days = 200, 28
	for _, c := range []struct {
		name                string
		controlShare        float64
		clients, maxClients int
		dirty               bool
	}{
		{"even arms", 0.5, 3000, DefaultMaxClients, false},
		{"a small control arm", 0.05, 6000, DefaultMaxClients, false},
		{"more clients than there is room for", 0.5, 6000, 1500, false},
		{"even arms, dirty", 0.5, 3000, DefaultMaxClients, true},
		{"a small control arm, dirty", 0.05, 6000, DefaultMaxClients, true},
	} {
		var anyRatio, mismatches int
		for seed := range uint64(experiments) {
			w := newWorld(seed, c.controlShare)
			w.MaxClients = c.maxClients
			viewers, shown, warned := w.drawViewers(c.clients, days), false, false
			for today := range days {
				for i := range viewers {
					if v := &viewers[i]; v.firstDay == today || v.firstDay < today && w.rng.IntN(6) == 0 {
						w.visit(v, 1, c.dirty)
					}
				}
				r := w.look().Ranking
				shown = shown || r.WatchTime.Differs() || r.Waiting.Differs() || r.Data.Differs() ||
					r.Bitrate.Differs() || r.HeavyVideos.Differs()
				warned, w.group.Now = warned || r.Mismatch, w.group.Now.Add(day)
			}
			if shown {
				anyRatio++
			}
			if warned {
				mismatches++
			}
		}
		t.Logf("%s: %d of %d ever showed an effect on any figure, and %d a mismatch",
			c.name, anyRatio, experiments, mismatches)
		within(t, c.name+": experiments that showed an effect", float64(anyRatio), 0, 0.07*experiments)
		within(t, c.name+": experiments that warned", float64(mismatches), 0, 1)
	}
}

// The test looks only at the end, which finds an effect less often than daily looks do.
func TestFivePercentIsFoundAtAHundredThousandClientsAnArm(t *testing.T) {
	for name, dirty := range map[string]bool{"clean": false, "dirty": true} {
		t.Run(name, func(t *testing.T) { findFivePercent(t, dirty) })
	}
}

func findFivePercent(t *testing.T, dirty bool) {
	t.Parallel()
	const experiments = 40
	var found, covered, sum float64
	clients := 200_000
	if dirty {
		clients = 225_000 // Of these, one in nine has no play that counts.
	}
	for seed := range uint64(experiments) {
		w := newWorld(seed, 0.5)
		viewers := w.drawViewers(clients, 1)
		for i := range viewers {
			w.visit(&viewers[i], 1.05, dirty)
		}
		r := w.look().Ranking.WatchTime
		if r.Low > 1 {
			found++
		}
		if r.Low <= 1.05 && r.High >= 1.05 {
			covered++
		}
		sum += r.Ratio
	}
	t.Logf("found in %v of %d, covered in %v, with a mean ratio of %.4f", found, experiments, covered, sum/experiments)
	within(t, "the share found", found/experiments, 0.8, 1)
	within(t, "the share covered", covered/experiments, 0.95, 1)
	// The cap hides the part of the effect that is on the heaviest clients, which here is about a tenth of it.
	within(t, "the mean ratio", sum/experiments, 1.04, 1.05)
}
