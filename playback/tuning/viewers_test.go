package tuning

import (
	"math"
	"math/rand/v2"
	"time"

	"feedfit/playback"
)

// viewer is a simulated client. Its plays are alike, and viewers differ widely.
type viewer struct {
	id          uint64
	plays       int     // in each visit
	watchMs     float64 // the median; viewers who swipe sooner play more
	slow, fails float64 // the chances of a slow start and of an error
}

func newViewer(id uint64) viewer {
	rng := rand.New(rand.NewPCG(id, 7))
	haste := rng.NormFloat64()
	v := viewer{
		id: rng.Uint64(), plays: 1 + int(math.Exp(1+haste)), watchMs: 8000 * math.Exp(0.6*rng.NormFloat64()-0.4*haste),
		slow: 0.03,
	}
	if rng.IntN(10) == 0 {
		v.slow = 0.8
	}
	if rng.IntN(50) == 0 {
		v.fails = 0.5
	}
	return v
}

// play is how a working treatment plays: it stalls 15% of the time.
func (v viewer) play(rng *rand.Rand) playback.Play {
	p := playback.Play{Client: playback.Client(v.id)}
	p.StartupMs, p.Outcome = 100+800*rng.Float64(), playback.OutcomePlayed
	watchMs := v.watchMs * math.Exp(rng.NormFloat64())
	if rng.Float64() < v.slow {
		p.StartupMs += 1000
	}
	if rng.Float64() < 0.15 {
		p.Stalls = 1
	}
	if rng.Float64() < 0.2 {
		p.DegradedShare = rng.Float64()
	}
	if rng.Float64() < 0.03 {
		p.PlayMetrics, p.Outcome, watchMs = playback.PlayMetrics{StartupMs: p.StartupMs}, playback.OutcomeLeftWaiting, 0
	}
	if rng.Float64() < v.fails {
		p.Outcome = playback.OutcomeError
	}
	p.WatchMs, p.Bytes = known(watchMs), known(300_000+200*watchMs)
	return p
}

func known(value float64) playback.Optional { return playback.Optional{Value: value, Known: true} }

// fault changes a working play into what a bad treatment gives.
type fault func(*playback.Play, *rand.Rand)

func blackScreen(p *playback.Play, rng *rand.Rand) {
	p.PlayMetrics = playback.PlayMetrics{StartupMs: 1500 + 2500*rng.Float64()}
	p.WatchMs, p.Outcome = known(0), playback.OutcomeLeftWaiting
}

// lowCap is a cap of 400 kbit/s. It never stalls, degrades every play, and loses 30% of the watch time.
func lowCap(p *playback.Play, _ *rand.Rand) {
	p.Stalls, p.DegradedShare = 0, 1
	p.WatchMs.Value *= 0.7
	p.Bytes.Value *= 0.2
}

// app leaves out what a viewer's app does not send.
type app func(*playback.Play)

func allFields(*playback.Play)    {}
func fourFields(p *playback.Play) { p.Viewing = playback.Viewing{} }

// audience is a cohort's viewers, who come back at random.
type audience struct {
	of      playback.Cohort
	first   uint64 // the first viewer's number
	viewers int
	visits  int // in each hour
	app     app
	faults  map[string]fault // by treatment's id
}

// visit has one viewer report its plays, and counts them by treatment.
func (w *world) visit(a audience, v viewer, counts map[string]float64) {
	treatment, served := w.policy().Assign(v.id, a.of)
	plays := make([]playback.Play, v.plays)
	for i := range plays {
		plays[i] = v.play(w.rng)
		plays[i].Served = served
		if spoil := a.faults[treatment.ID]; spoil != nil {
			spoil(&plays[i], w.rng)
		}
		a.app(&plays[i])
	}
	counts[treatment.ID] += float64(len(plays))
	w.append(plays...)
}

// watch lets hours pass, and gives each treatment's plays.
func (w *world) watch(hours int, audiences ...audience) map[string]float64 {
	counts := map[string]float64{}
	for range hours {
		for _, a := range audiences {
			for range a.visits {
				w.visit(a, newViewer(a.first+uint64(w.rng.IntN(a.viewers))), counts)
			}
		}
		w.clock = w.clock.Add(time.Hour)
		w.round()
	}
	return counts
}
