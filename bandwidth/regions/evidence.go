package regions

import (
	"math"

	"feedfit/bandwidth"
)

// Evidence is what a region's viewers say of one network. The zero value says nothing.
type Evidence struct {
	Viewers  float64 `json:"viewers"`  // in the sample, with stand-ins from other networks counting less
	LowKbps  float64 `json:"low_kbps"` // the 10th percentile
	Kbps     float64 `json:"kbps"`
	HighKbps float64 `json:"high_kbps"` // the 90th

	Watched     float64 `json:"watched"`     // viewers whose swings are known
	Variability float64 `json:"variability"` // their mean
}

// shareOf is how far so many viewers move a prior: two not at all, a dozen halfway, and fifty nearly all the way.
func shareOf(viewers float64) float64 {
	const ignored, half = 2, 10
	n := max(0, viewers-ignored)
	return n * n / (n*n + half*half)
}

// move moves a prior as far as the evidence goes.
func (e *Evidence) move(prior bandwidth.Prior) bandwidth.Prior {
	share := shareOf(e.Viewers)
	if share == 0 {
		return prior
	}
	moved := prior.Towards(bandwidth.PriorOf(e.LowKbps, e.Kbps, e.HighKbps), share)
	return moved.WithVariability(prior.Variability + shareOf(e.Watched)*(e.Variability-prior.Variability))
}

// differs says whether a change of evidence is worth telling every replica.
func (e Evidence) differs(other Evidence) bool {
	far := func(a, b, ratio float64) bool { return a > ratio*b || b > ratio*a }
	return far(e.Viewers, other.Viewers, 1.1) || far(e.Kbps, other.Kbps, 1.06) ||
		far(e.LowKbps, other.LowKbps, 1.15) || far(e.HighKbps, other.HighKbps, 1.15) ||
		far(e.Watched, other.Watched, 1.25) || far(e.Variability, other.Variability, 1.25)
}

// tally sums up viewers.
type tally struct {
	byRate                        [math.MaxUint8 + 1]float64
	viewers, watched, variability float64
}

func (t *tally) add(v viewer, weight float64) {
	t.byRate[v.rate] += weight
	t.viewers += weight
	if v.swing > 0 {
		t.watched += weight
		t.variability += weight * float64(v.swing) / swingUnit
	}
}

func (t *tally) percentile(share float64) float64 {
	left := share * t.viewers
	for r, viewers := range t.byRate {
		if left -= viewers; left < 0 {
			return math.Round(kbpsOf[r])
		}
	}
	return 0
}

// evidenceOf sums up a region's samples for a network. Viewers on others stand in as far as its own are too few.
func evidenceOf(samples *[bandwidth.Networks]*sample, network bandwidth.Network) Evidence {
	var t tally
	var standIns []viewer
	for sampled, s := range samples {
		for i := 0; s != nil && i < slots; i++ {
			switch v := s[i]; {
			case v.rate == 0:
			case bandwidth.Network(sampled) == network:
				t.add(v, 1)
			case network.Resembles(bandwidth.Network(sampled), kbpsOf[v.rate]):
				standIns = append(standIns, v)
			}
		}
	}
	const mostStandIns = 50
	weight := (1 - shareOf(t.viewers)) * min(1, mostStandIns/float64(len(standIns)))
	for _, v := range standIns {
		t.add(v, weight)
	}
	e := Evidence{t.viewers, t.percentile(0.1), t.percentile(0.5), t.percentile(0.9), t.watched, 0}
	if t.watched > 0 {
		e.Variability = t.variability / t.watched
	}
	return e
}
