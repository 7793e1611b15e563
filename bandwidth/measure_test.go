package bandwidth

import (
	"testing"
	"time"
)

// inEveryWay reports downloads with and without their first bytes, in one message and one by one, and checks each
// horizon's forecast. The downloads are gapMs apart.
func inEveryWay(t *testing.T, gapMs float64, downloads []Download, check func(f Forecast) bool) {
	t.Helper()
	model := DefaultModel()
	for way := range 8 {
		timed, apart, network := way&1 > 0, way&2 > 0, []Network{Unknown, Cellular4G}[way>>2]
		p, message, leftMs := newPhone(), []Download(nil), 0.0
		for _, d := range downloads {
			leftMs += gapMs + d.DurationMs
		}
		for i, d := range downloads {
			d.Bytes, d.HasTTFB, d.Network = d.Bytes+int64(i), timed, network // Equal ones would be repeats.
			p.wait(time.Duration(gapMs+d.DurationMs) * time.Millisecond)
			leftMs -= gapMs + d.DurationMs
			if apart {
				p.report(d)
			} else {
				message = append(message, d.ago(leftMs))
			}
		}
		p.report(message...)
		for _, horizon := range []Horizon{NextSeconds, NextMinute} {
			f := model.Forecast(&p.history, p.now, network, horizon)
			if !check(f) {
				t.Errorf("gap %v, timed %v, apart %v, %v, horizon %d: %.0f kbit/s, up to %.0f, after %v ms",
					gapMs, timed, apart, network, horizon, f.Kbps, f.HighKbps(), f.RTTMs)
			}
		}
	}
}

func TestAudioSegmentsDoNotSlowAFastLink(t *testing.T) {
	for _, gapMs := range []float64{0, 2000} {
		for _, audio := range []Download{took(32_000, 160), took(64_000, 230)} {
			inEveryWay(t, gapMs, append(steady(Unknown), times(8, audio.waited(40))...),
				func(f Forecast) bool { return f.Kbps > 5500 && f.Kbps < 11_000 })
		}
	}
}

func TestSmallSegmentsStillShowAFall(t *testing.T) {
	inEveryWay(t, 2000, append(steady(Unknown), times(20, took(32_000, 900).waited(40))...),
		func(f Forecast) bool { return 8*32_000/f.Kbps+f.RTTMs > 400 })
}

func TestCacheHitsAroundRealDownloadsAreNotBelieved(t *testing.T) {
	hit, slow := took(900_000, 7).waited(1), took(250_000, 2080).waited(80)
	for _, gapMs := range []float64{0, 2000} {
		for _, downloads := range [][]Download{
			{hit, slow, slow, slow, hit}, {hit, hit, hit, slow, slow, slow, hit, hit, hit}, {hit, slow, hit, slow, hit, slow},
			{took(300_000, 12).waited(2), slow, slow, slow, took(300_000, 12).waited(2)},
		} {
			inEveryWay(t, gapMs, downloads,
				func(f Forecast) bool { return f.Kbps < 1500 && f.HighKbps() < 8000 && f.RTTMs > 20 })
		}
	}
}

func TestALinkThatKeepsLookingLikeACacheIsBelieved(t *testing.T) {
	p := newPhone()
	p.report(times(3, took(250_000, 2080).waited(80))...)
	for i := range int64(150) {
		p.wait(2 * time.Second).report(took(900_000+i, 18).waited(3))
	}
	requireBetween(t, "kbps", p.forecast(Unknown).Kbps, 50_000, 600_000)
	requireBetween(t, "round trip", p.forecast(Unknown).RTTMs, 3, 10)
}
