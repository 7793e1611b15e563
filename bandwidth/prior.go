package bandwidth

import "math"

// Prior is what is expected of a link before it is measured.
type Prior struct {
	Kbps   float64 // the median
	Spread float64 // as a Forecast's: how much links differ, and how much each swings
	Upside float64 // as a Forecast's
	// SecondsUpside is added to Upside for NextSeconds.
	SecondsUpside float64
	// Variability is how much links swing around their own rates, where 1 is usual for mobile ones.
	Variability float64
}

// Traces of single trips cannot settle these, so they are judgements.
const (
	priorSpread   = 0.5
	unknownUpside = 0.8 // when the kind of network is not known either
)

// Prior is the built-in guess for a kind of network.
func (n Network) Prior() Prior {
	p := Prior{Kbps: networks[n].kbps, Spread: priorSpread, Variability: 1}
	if n == Unknown || n == Other {
		p.SecondsUpside = unknownUpside
	}
	return p
}

// PriorOf is the prior for links whose rates have this 10th percentile, median and 90th percentile.
func PriorOf(lowKbps, kbps, highKbps float64) Prior {
	const leastSpread = 0.05
	below, above := (1-levelOf(lowKbps/kbps))/decile, (levelOf(highKbps/kbps)-1)/decile
	// The upper side cannot be the narrower one, so the two then meet halfway.
	spread := max(min(below, (below+above)/2), leastSpread)
	return Prior{Kbps: kbps, Spread: spread, Upside: max(0, above-spread)}
}

// WithVariability takes as much of a Variability as the prior's spread has room for.
func (p Prior) WithVariability(variability float64) Prior {
	p.Variability = min(variability, square(p.Spread)/((1+driftDoubt)*usualSwing(levelOf(p.Kbps))))
	return p
}

// Towards moves a prior's rates a share of the way to another. Halfway, it is as unsure as they disagree.
func (p Prior) Towards(other Prior, share float64) Prior {
	gap, spread := math.Log(other.Kbps/p.Kbps), mix(p.Spread, other.Spread, share)
	return Prior{
		Kbps:          p.Kbps * math.Exp(share*gap),
		Spread:        min(math.Sqrt(square(spread)+square(share*(1-share)*gap)), max(spread, priorSpread)),
		Upside:        mix(p.Upside, other.Upside, share),
		SecondsUpside: mix(p.SecondsUpside, other.SecondsUpside, share),
		Variability:   p.Variability,
	}
}

// MostKbps is the highest rate that is believed of a kind of network.
func (n Network) MostKbps() float64 { return networks[n].mostKbps }
