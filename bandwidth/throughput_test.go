package bandwidth

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// estimated is a player's throughput from some seconds ago.
func (p *phone) estimated(kbps, secondsAgo float64) Throughput {
	return Throughput{Kbps: kbps, Time: p.now.Add(-time.Duration(secondsAgo * float64(time.Second)))}
}

func (p *phone) send(sent ...Throughput) (reasons []Reason) {
	for _, s := range p.history.recordThroughputs(p.now, sent, nil) {
		reasons = append(reasons, s.Reason)
	}
	return reasons
}

func (p *phone) transferMs() (ms float64) {
	for _, s := range p.history.samples.all() {
		ms += float64(s.ms)
	}
	return ms
}

func requireReasons(t *testing.T, what string, got []Reason, want ...Reason) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: skipped as %v, want %v", what, got, want)
	}
}

func TestAHundredThroughputsAreNotAHundredSamples(t *testing.T) {
	burst, one, timed := newPhone(), newPhone(), newPhone()
	for range 100 {
		burst.wait(10 * time.Millisecond).send(burst.estimated(8000, 0))
	}
	one.send(one.estimated(8000, 0))
	timed.report(times(100, took(1_000_000, 1040).waited(40))...)
	requireBetween(t, "transfer time of the burst", burst.transferMs(), 2900, 3100)
	requireBetween(t, "kbps", burst.forecast(Unknown).Kbps, 7600, 8400)
	requireBetween(t, "spread over one's", burst.forecast(Unknown).Spread/one.forecast(Unknown).Spread, 0.85, 1)
	requireBetween(t, "spread over downloads'", burst.forecast(Unknown).Spread/timed.forecast(Unknown).Spread, 1.5, 9)
}

func TestTheLastOfAQuickRunOfThroughputsCountsMost(t *testing.T) {
	p := newPhone()
	for _, kbps := range []float64{3000, 9000, 15_000, 20_000} {
		p.wait(50 * time.Millisecond).send(p.estimated(kbps, 0))
	}
	requireBetween(t, "kbps", p.forecast(Unknown).Kbps, 18_000, 22_000)
}

func TestAnOpeningGuessIsNoMeasurement(t *testing.T) {
	p := newPhone()
	opening := func(kbps float64) Throughput { return Throughput{Kbps: kbps, Time: p.now, Opening: true} }
	idle := func(kbps float64) Throughput { return Throughput{Kbps: kbps, Time: p.now, Idle: true} }
	requireReasons(t, "the opening", p.send(opening(500)), Guess)
	requireReasons(t, "the same, later", p.wait(time.Second).send(p.estimated(500, 0)), Guess)
	requireReasons(t, "the same, from a paused player", p.wait(time.Minute).send(idle(500)), Guess)
	if source := p.forecast(Unknown).Source; source != FromPrior {
		t.Errorf("the forecast is %s", source)
	}
	requireReasons(t, "the same, after a minute of fetching", p.send(p.estimated(500, 0)))
	requireReasons(t, "a new figure", p.wait(time.Second).send(idle(900)))
	requireReasons(t, "that, from a paused player", p.wait(time.Minute).send(idle(900)), Repeat)
	requireReasons(t, "that, carried to the next video", p.send(opening(900)), Guess)
	requireReasons(t, "and then confirmed", p.wait(time.Second).send(p.estimated(900, 0)))
}

func TestThroughputsMayComeTwiceAndInAnyOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 0))
	for range 200 {
		clean, messy := newPhone(), newPhone()
		sent := make([]Throughput, 1+rng.IntN(40))
		for i := range sent {
			sent[i] = clean.estimated(float64(100*(1+rng.IntN(200))), float64(rng.IntN(60)))
		}
		clean.send(sent...)
		twice := slices.Repeat(sent, 2)
		rng.Shuffle(len(twice), func(i, j int) { twice[i], twice[j] = twice[j], twice[i] })
		messy.send(twice...)
		late := messy.wait(7 * time.Second).send(twice[:rng.IntN(len(twice))+1]...)
		clean.history.advance(messy.now)
		if clean.history != messy.history || slices.ContainsFunc(late, func(r Reason) bool { return r != Repeat }) {
			t.Fatalf("%+v, want %+v; skipped as %v", messy.history, clean.history, late)
		}
	}
}

func TestOddThroughputs(t *testing.T) {
	p := newPhone()
	p.report(steady(Unknown)...)
	requireReasons(t, "from before the downloads", p.send(p.estimated(300, 5)), Repeat)
	requireReasons(t, "from two days ago", newPhone().send(p.estimated(300, 2*86_400)), Expired)
	requireReasons(t, "in bit/s", p.wait(time.Second).send(p.estimated(8e6, 0)), TooFast)
	requireReasons(t, "from a cache", p.send(p.estimated(900_000, 0)))
	requireBetween(t, "kbps after it", p.forecast(Unknown).Kbps, 8000, 20_000)

	p = newPhone()
	requireReasons(t, "by a clock that is ahead", p.send(p.estimated(900, -20), p.estimated(3000, -30)))
	requireBetween(t, "kbps", p.forecast(Unknown).Kbps, 2400, 3300)
}
