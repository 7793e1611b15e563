package bandwidth

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func (p *phone) minute() Forecast {
	model := DefaultModel()
	return model.Forecast(&p.history, p.now, Unknown, NextMinute)
}

// stream reports a second of the link at a time, with noise on the rate's logarithm.
func stream(rng *rand.Rand, seconds int, kbps, noise float64) *phone {
	p := newPhone()
	for range seconds {
		p.wait(1040 * time.Millisecond).report(took(int64(125*kbps*math.Exp(noise*rng.NormFloat64())), 1040).waited(40))
	}
	return p
}

func TestTheMinutesForecastTellsSteadyLinksFromVariableOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 50 {
		kbps := 1000 * math.Pow(10, rng.Float64())
		steady, variable, brief := stream(rng, 90, kbps,
			0.05).minute(), stream(rng, 90, kbps, 0.6).minute(), stream(rng, 2, kbps, 0.01).minute()
		requireBetween(t, "a steady link's median", steady.Kbps/kbps, 0.94, 1.06)
		requireBetween(t, "its 10th percentile", steady.LowKbps()/kbps, 0.8, 1)
		requireBetween(t, "a variable link's", variable.LowKbps()/kbps, 0, 0.7)
		requireBetween(t, "the spread of one that was seen briefly", brief.Spread, 2*steady.Spread, priorSpread)
	}
}

func TestOverAMinuteABriefOutageIsExpectedToEnd(t *testing.T) {
	p := newPhone()
	p.report(took(0, 3000))
	requireBetween(t, "the next seconds", p.forecast(Unknown).Kbps, 1, 100)
	requireBetween(t, "the next minute", p.minute().Kbps, 250, 400)
	requireBetween(t, "after ten minutes at 150 kbit/s", stream(rand.New(rand.NewPCG(1, 0)), 600, 150, 0).minute().Kbps,
		149, 151)
}

// The history merges its samples, so its meter is only close to one that keeps them all.
func TestTheMeterFollowsAPlayers(t *testing.T) {
	if _, measured := newPhone().history.MeterKbps(time.Now(), Unknown); measured {
		t.Error("an empty history has a rate")
	}
	rng := rand.New(rand.NewPCG(2, 0))
	for range 200 {
		p, kbps := newPhone(), 3000.0
		var sums, weights [2]float64
		for range 1 + rng.IntN(60) {
			kbps = min(max(kbps*math.Exp(0.1*rng.NormFloat64()), 500), 20_000)
			p.wait(1040 * time.Millisecond).report(took(int64(125*kbps), 1040).waited(40))
			for i, halfLifeS := range []float64{3, 9} {
				kept := math.Exp2(-1 / halfLifeS)
				sums[i], weights[i] = kept*sums[i]+kbps, kept*weights[i]+1
			}
		}
		got, _ := p.history.MeterKbps(p.now, Unknown)
		requireBetween(t, "the meter over a player's", got/min(sums[0]/weights[0], sums[1]/weights[1]), 0.97, 1.03)
	}
}

func TestANewcomerRisksMoreOutagesWhereLinksSwingWidely(t *testing.T) {
	outageAt := func(variability float64) float64 {
		model, prior := DefaultModel(), Prior{Kbps: 5000, Spread: 0.7, Variability: variability}
		return model.ForecastFrom(prior, new(History), time.Now(), Unknown, NextMinute).Outage
	}
	requireBetween(t, "outages where links swing twice as much", outageAt(2)/outageAt(1), 1.9, 2.1)
	requireBetween(t, "outages where they swing beyond belief", outageAt(1000), 0, slowestOutage)
}
