package bandwidth

// Prior is what is expected of a link before it is measured.
type Prior struct {
	Kbps   float64 // the median
	Spread float64 // as a Forecast's: how much links differ, and how much each swings
	Upside float64 // as a Forecast's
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
		p.Upside = unknownUpside
	}
	return p
}

// MostKbps is the highest rate that is believed of a kind of network.
func (n Network) MostKbps() float64 { return networks[n].mostKbps }
