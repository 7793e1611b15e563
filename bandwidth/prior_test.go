package bandwidth

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

const day = 24 * time.Hour

func (p *phone) forecastFrom(prior Prior, horizon Horizon) *Forecast {
	model := DefaultModel()
	f := model.ForecastFrom(prior, &p.history, p.now, Unknown, horizon)
	return &f
}

// fetch reports a steady link, in transfers of a second.
func (p *phone) fetch(seconds int, kbps float64) *phone {
	for i := range int64(seconds) {
		p.wait(1040 * time.Millisecond).report(took(int64(125*kbps)+i, 1040).waited(40))
	}
	return p
}

func TestAnOldHistoryTellsSlowFromFastAndFadesTowardsThePrior(t *testing.T) {
	for _, prior := range []Prior{Unknown.Prior(), PriorOf(1500, 5000, 15_000).WithVariability(1)} {
		for _, horizon := range []Horizon{NextSeconds, NextMinute} {
			slow, fast := newPhone().fetch(10, 600), newPhone().fetch(10, 40_000)
			lastSlow, lastFast := 0.0, math.Inf(1)
			for _, wait := range []time.Duration{time.Hour, 7 * time.Hour, day, 2 * day, 3*day + 15*time.Hour} {
				s, f := slow.wait(wait).forecastFrom(prior, horizon), fast.wait(wait).forecastFrom(prior, horizon)
				requireBetween(t, "the slow link", s.Kbps, lastSlow+1, prior.Kbps/1.4)
				requireBetween(t, "the fast link", f.Kbps, 1.4*prior.Kbps, lastFast-1)
				lastSlow, lastFast = s.Kbps, f.Kbps
			}
			requireBetween(t, "the slow link after a week", lastSlow, 1200, prior.Kbps)
			requireBetween(t, "the fast link after a week", lastFast, prior.Kbps, 25_000)
		}
	}
}

func TestEvidenceOfAFasterLinkNeverGivesASlowerForecast(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 0))
	for range 3000 {
		median := 300 * math.Pow(200, rng.Float64())
		prior := PriorOf(median/(1+9*rng.Float64()), median, median*(1+5*rng.Float64()))
		prior = prior.WithVariability(0.02 * math.Pow(150, rng.Float64()))
		kbps, seconds := 200*math.Pow(500, rng.Float64()), 1+rng.IntN(20)
		fasterKbps, wait := kbps*(1.05+3*rng.Float64()), time.Duration(1e9*math.Pow(600_000, rng.Float64()))
		slower, faster := newPhone().fetch(seconds, kbps).wait(wait), newPhone().fetch(seconds, fasterKbps).wait(wait)
		for _, horizon := range []Horizon{NextSeconds, NextMinute} {
			s, f := slower.forecastFrom(prior, horizon), faster.forecastFrom(prior, horizon)
			stranger := newPhone().forecastFrom(prior, horizon)
			// In a region of all but equal links, one client's own range may reach lower than theirs.
			lower := s.Kbps < stranger.Kbps || prior.Spread > 0.25 && s.LowKbps() < 0.99*stranger.LowKbps()
			if f.Kbps < s.Kbps || kbps > 1.1*median && lower {
				t.Fatalf("horizon %d, %v after %d s at %.0f and %.0f, from %+v:\n%+v\n%+v\n%+v",
					horizon, wait, seconds, kbps, fasterKbps, prior, s, f, stranger)
			}
		}
	}
}

func TestTheMinutesForecastFollowsALinkThatChanges(t *testing.T) {
	p := newPhone().fetch(15, 10_000)
	requireBetween(t, "20 s after a fall", p.fetch(20, 700).minute().Kbps, 350, 1400)
	requireBetween(t, "a minute after", p.fetch(40, 700).minute().Kbps, 490, 910)
	requireBetween(t, "two minutes after a fall from 40", newPhone().fetch(60, 40_000).fetch(120, 1000).minute().Kbps,
		700, 1300)

	p = newPhone()
	for range 60 {
		p.wait(10 * time.Second).report(took(0, 10_000))
	}
	requireBetween(t, "the slow average after a long stall", p.fetch(90, 20_000).minute().SlowKbps, 5000, 21_000)
}
