package bandwidth

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// phone is a client with its own clock.
type phone struct {
	history History
	now     time.Time
}

func newPhone() *phone { return &phone{now: time.Unix(1_800_000_000, 0)} }

func (p *phone) report(downloads ...Download) []Skip { return p.history.Record(p.now, downloads, nil) }

func (p *phone) wait(d time.Duration) *phone {
	p.now = p.now.Add(d)
	return p
}

func (p *phone) forecast(network Network) *Forecast {
	model := DefaultModel()
	f := model.Forecast(&p.history, p.now, network, NextSeconds)
	return &f
}

func took(bytes int64, ms float64) Download { return Download{Bytes: bytes, DurationMs: ms} }

func (d Download) waited(ms float64) Download {
	d.TTFBMs, d.HasTTFB = ms, true
	return d
}

func (d Download) ago(ms float64) Download {
	d.AgeMs, d.HasAge = ms, true
	return d
}

func (d Download) on(network Network) Download {
	d.Network = network
	return d
}

func times(n int, d Download) []Download { return slices.Repeat([]Download{d}, n) }

// steady is ten seconds at 8,000 kbit/s.
func steady(network Network) []Download {
	return times(10, took(1_000_000, 1040).waited(40).on(network))
}

func requireBetween(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	if !(got >= low && got <= high) {
		t.Fatalf("%s = %v, want %v to %v", what, got, low, high)
	}
}

func TestOddDownloadsAfterASteadyLink(t *testing.T) {
	check := func(name string, low, high float64, skipped Reason, odd ...Download) {
		t.Run(name, func(t *testing.T) {
			together, apart, atOnce := newPhone(), newPhone(), newPhone()
			atOnce.report(steady(WiFi)...)
			atOnce.report(odd...)
			requireBetween(t, "kbps from two that arrive at once", atOnce.forecast(WiFi).Kbps, low, high)
			together.report(append(steady(WiFi), odd...)...)
			apart.report(steady(WiFi)...)
			for _, d := range odd {
				apart.wait(time.Duration(max(0, d.DurationMs)) * time.Millisecond)
			}
			skips := apart.report(odd...)
			requireBetween(t, "kbps from one message", together.forecast(WiFi).Kbps, low, high)
			requireBetween(t, "kbps from two", apart.forecast(WiFi).Kbps, low, high)
			if (skipped == "") != (len(skips) == 0) || skipped != "" && skips[0].Reason != skipped {
				t.Errorf("skips = %v, want %q", skips, skipped)
			}
		})
	}
	odd := func(bytes int64, ms float64) Download { return took(bytes, ms).on(WiFi) }
	check("nothing more", 8000, 8000, "")
	check("no time", 8000, 8000, Invalid, odd(500_000, 0))
	check("negative time", 8000, 8000, Invalid, odd(500_000, -20))
	check("negative bytes", 8000, 8000, Invalid, odd(-1, 20))
	check("first byte after the last", 8000, 8000, Invalid, odd(500_000, 20).waited(21))
	check("from the future", 8000, 8000, Invalid, odd(500_000, 20).ago(-1))
	check("from last week", 8000, 8000, Expired, odd(500_000, 20).ago(7*maxAgeMs))
	check("flagged cache hit", 8000, 8000, Cached, Download{Bytes: 2_000_000, DurationMs: 4, Cached: true, Network: WiFi})
	check("unflagged cache hit", 7950, 8200, "", odd(130_000, 5))
	check("huge unflagged cache hit", 8000, 8000, TooFast, odd(900_000_000, 500))
	check("huge unflagged cache hit with no network", 8000, 8000, TooFast, took(900_000_000, 500))
	check("large unflagged cache hit", 7950, 16_000, "", odd(100_000_000, 500))
	check("all at the first byte", 7000, 12_000, "", odd(500_000, 90).waited(90))
	check("tiny objects", 8000, 8000, "", times(5, odd(1200, 45))...)
	check("tiny objects with a first byte", 8000, 8000, "", times(5, odd(1200, 45).waited(44))...)
	check("cancelled while waiting", 8000, 8000, "", odd(0, 30))
	check("cut transfers", 1, 2000, "", times(3, odd(30_000, 3000))...)
	check("outage", 1, 1000, "", times(3, odd(0, 3000).waited(3000))...)
}

func TestAllFastMeansFast(t *testing.T) {
	p := newPhone()
	p.report(times(30, took(250_000, 20).waited(4))...)
	requireBetween(t, "kbps", p.forecast(Unknown).Kbps, 124_000, 127_000)
	p = newPhone()
	p.report(times(30, took(250_000, 20))...)
	f := p.forecast(Unknown) // Equal sizes cannot tell the wait from the rate, but they fix the sum.
	requireBetween(t, "kbps with no first byte", f.Kbps, 100_000, 250_000)
	requireBetween(t, "ms for the next", f.RTTMs+8*250_000/f.Kbps, 19, 21)
}

func TestALinkThatGetsFasterIsSoonBelieved(t *testing.T) {
	p := newPhone()
	p.report(steady(WiFi)...)
	p.wait(10 * time.Second).report(times(6, took(10_000_000, 1040).waited(40).on(WiFi))...)
	requireBetween(t, "kbps", p.forecast(WiFi).Kbps, 60_000, 90_000)
}

func TestOverlappingDownloadsSharedTheLink(t *testing.T) {
	var pairs, chain []Download
	for i := range 5 {
		pairs = append(pairs, times(2, took(1_000_000, 2040).waited(40).ago(float64(i)*2040))...)
	}
	for i := range 40 { // Two downloads are always in flight, out of step.
		chain = append(chain, took(1_000_000, 2040).waited(40).ago(float64(i)*1000))
	}
	untimed := slices.Clone(pairs)
	for i := range untimed {
		untimed[i].HasTTFB = false
	}
	for _, downloads := range [][]Download{pairs, chain, untimed} {
		p := newPhone()
		p.report(downloads...)
		requireBetween(t, "kbps", p.forecast(Unknown).Kbps, 7750, 8400)
		lastRound, _ := p.history.LastRoundKbps(p.now, Unknown)
		requireBetween(t, "last round", lastRound, 7750, 8000)
	}
}

func TestHistoryFollowsTheNetworkClass(t *testing.T) {
	check := func(measured, asked Network, want Source) {
		t.Helper()
		p := newPhone()
		p.report(steady(measured)...)
		f := p.forecast(asked)
		_, hasRound := p.history.LastRoundKbps(p.now, asked)
		if f.Source != want || (f.Kbps == 8000) != (want == FromMeasured) || hasRound != (want == FromMeasured) {
			t.Errorf("measured on %v, asked on %v: %+v, last round %v", measured, asked, f, hasRound)
		}
	}
	check(WiFi, Cellular, FromPrior)
	check(WiFi, Ethernet, FromPrior)
	check(WiFi, WiFi, FromMeasured)
	check(Cellular4G, Cellular5G, FromMeasured)
	check(Cellular4G, Unknown, FromMeasured)
	check(Unknown, WiFi, FromMeasured)
}

func TestALongTripDoesNotEraseHomeWiFi(t *testing.T) {
	p := newPhone()
	p.report(steady(WiFi)...)
	for range 100 {
		p.wait(10 * time.Second).report(times(3, took(100_000, 1200).waited(200).on(Cellular))...)
	}
	for network, want := range map[Network][2]float64{WiFi: {8000, 40}, Cellular: {800, 200}, Unknown: {800, 200}} {
		if f := p.forecast(network); math.Abs(f.Kbps/want[0]-1) > 0.01 || f.RTTMs != want[1] {
			t.Errorf("on %v: %+v, want %v", network, f, want)
		}
	}
}

func TestRoundTripIsToldFromRate(t *testing.T) {
	sizes := []int64{100_000, 900_000, 300_000, 50_000, 600_000}
	var timed, untimed []Download
	for _, bytes := range sizes {
		d := took(bytes, 400+float64(bytes)/1000)
		timed, untimed = append(timed, d.waited(400)), append(untimed, d)
	}
	pinged := append(times(3, took(500, 400)), untimed[0])
	slowOrigin := append(slices.Clone(timed), took(100_000, 5100).waited(5000))
	for _, downloads := range [][]Download{timed, untimed, pinged, slowOrigin} {
		p := newPhone()
		p.report(downloads...)
		if f := p.forecast(Unknown); math.Abs(f.Kbps-8000) > 80 || f.RTTMs != 400 {
			t.Errorf("%+v from %+v", f, downloads)
		}
	}
}

func TestRepeats(t *testing.T) {
	check := func(name string, first []Download, wait time.Duration, second []Download, want int) {
		t.Helper()
		p := newPhone()
		if skips := p.report(first...); len(skips) != 0 {
			t.Errorf("%s: first message skips %v", name, skips)
		}
		skips := p.wait(wait).report(second...)
		if len(skips) != want || slices.ContainsFunc(skips, func(s Skip) bool { return s.Reason != Repeat }) {
			t.Errorf("%s: skips = %v, want %d repeats", name, skips, want)
		}
	}
	one := took(700_000, 1310).waited(52)
	var long []Download
	for i := range 256 {
		long = append(long, took(int64(100_000+i), 100))
	}
	check("at once", steady(WiFi), 0, steady(WiFi), 10)
	check("just before 10 s", times(1, one), 9999*time.Millisecond, times(1, one), 1)
	check("at 10 s", times(1, one), 10*time.Second, times(1, one), 0)
	check("much later, with its age", times(1, one.ago(900)), time.Hour, times(1, one.ago(3_600_900)), 1)
	check("beside a new one", times(1, one), time.Second, []Download{one, took(1e6, 900)}, 1)
	check("other bytes", times(1, one), 0, times(1, took(700_001, 1310).waited(52)), 0)
	check("other first byte", times(1, one), 0, times(1, one.waited(53)), 0)
	check("the longest message", long, 2*time.Second, long, 256)
}

func TestLastRoundIsTheLatestMessageWithItsWaits(t *testing.T) {
	p := newPhone()
	p.report(steady(WiFi)...)
	p.wait(10*time.Second).report(took(300_000, 2000).waited(500).on(WiFi), took(0, 1000).on(WiFi))
	p.report(took(9e6, 1000).ago(60_000).on(WiFi)) // This report of an older round comes late.
	if kbps, ok := p.history.LastRoundKbps(p.now, WiFi); !ok || kbps != 800 {
		t.Errorf("last round = %v, %v, want 800", kbps, ok)
	}
}

func TestKnowledgeAges(t *testing.T) {
	p := newPhone()
	p.report(times(10, took(5_000_000, 1015).waited(15).on(Cellular))...)
	previous := 0.0
	for _, wait := range []time.Duration{0, 10 * time.Second, time.Minute, 10 * time.Minute, time.Hour} {
		f := p.wait(wait).forecast(Cellular)
		width := f.HighKbps() / f.LowKbps()
		if width <= previous || f.Source != FromMeasured {
			t.Errorf("after %v more: width %v after %v, %+v", wait, width, previous, f)
		}
		previous = width
	}
	requireBetween(t, "kbps after half a day", p.wait(12*time.Hour).forecast(Cellular).Kbps, 4001, 35_000)
	if got, want := *p.wait(MaxAge).forecast(Cellular), *newPhone().forecast(Cellular); got != want {
		t.Errorf("after a month: %+v, want the prior %+v", got, want)
	}
}

func TestABurstyLinkGetsAWiderForecast(t *testing.T) {
	calm, bursty := newPhone(), newPhone()
	for i := range 20 {
		calm.wait(6 * time.Second).report(took(1_000_000, 1040).waited(40))
		bursty.wait(6 * time.Second).report(took([]int64{100_000, 3_000_000}[i%2], 1040).waited(40))
	}
	width := func(f *Forecast) float64 { return (f.HighKbps() - f.LowKbps()) / f.Kbps }
	if c, b := width(calm.forecast(Unknown)), width(bursty.forecast(Unknown)); b < 1.5*c {
		t.Errorf("width is %v when calm and %v when bursty", c, b)
	}
}

func TestAConstantLinkIsRecoveredFromAnySizes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 300 {
		kbps, rttMs := math.Round(100*math.Pow(1000, rng.Float64())), float64(rng.IntN(500))
		p := newPhone()
		for range 1 + rng.IntN(8) {
			var downloads []Download
			for range 8 + rng.IntN(32) { // The first few may be put down to slow start.
				bytes := 20_000 + int64(kbps*(20+300*rng.Float64()))
				downloads = append(downloads, took(bytes, rttMs+8*float64(bytes)/kbps).waited(rttMs))
			}
			p.wait(time.Minute).report(downloads...)
		}
		f := p.forecast(Unknown)
		requireBetween(t, "kbps", f.Kbps, 0.97*kbps, 1.05*kbps)
		requireBetween(t, "slow kbps", f.SlowKbps, 0.97*kbps, 1.1*kbps)
		requireBetween(t, "round trip", f.RTTMs, rttMs, rttMs)
	}
}

func TestAnyMessagesGiveAProperDistribution(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	wild := func() float64 {
		if rng.IntN(8) == 0 {
			return []float64{0, -1, 5e-324, 1e-9, 1e300, math.NaN(), math.Inf(1)}[rng.IntN(7)]
		}
		return math.Pow(10, 7*rng.Float64())
	}
	for range 300 {
		p := newPhone()
		for range 20 {
			downloads := make([]Download, rng.IntN(40))
			for i := range downloads {
				downloads[i] = Download{
					Bytes: int64(math.Pow(10, 13*rng.Float64())) - 2, DurationMs: wild(), TTFBMs: wild(), AgeMs: wild(),
					HasTTFB: rng.IntN(2) == 0, HasAge: rng.IntN(2) == 0, Network: Network(rng.IntN(len(networks))),
				}
			}
			p.wait(time.Duration(math.Pow(10, 6+8*rng.Float64())) - time.Second).report(downloads...)
			f := p.forecast(Network(rng.IntN(len(networks))))
			requireBetween(t, "kbps", f.Kbps, max(1, f.LowKbps()), min(f.HighKbps(), 1.001*maxKbps))
			requireBetween(t, "round trip", f.RTTMs, 0, 1.001*maxAgeMs)
			requireBetween(t, "chance of the median", f.AtLeast(f.Kbps), 0.5, 0.5)
			requireBetween(t, "chance of the high rate", f.AtLeast(f.HighKbps()), 0.1-1e-6, 0.1+1e-6)
			if f.LowKbps() > 0 {
				requireBetween(t, "chance of the low rate", f.AtLeast(f.LowKbps()), 0.9-1e-6, 0.9+1e-6)
			}
			chance := 1.0
			for kbps := 0.01; kbps < 1e16; kbps *= 7 {
				requireBetween(t, "chance", f.AtLeast(kbps), 0, chance+1e-15)
				chance = f.AtLeast(kbps)
			}
			if !slices.IsSortedFunc(p.history.samples.all(), func(a, b sample) int { return int(a.age) - int(b.age) }) {
				t.Fatalf("samples out of order: %+v", p.history.samples)
			}
		}
	}
}
