package bandwidth

import "math"

// Source says where a forecast's rate came from.
type Source string

// The sources.
const (
	FromCaller   Source = "caller"
	FromMeasured Source = "measured"
	FromPrior    Source = "prior"
)

// Forecast is the distribution of a link's mean rate over the next few seconds.
//
// The rate's level follows Student's t with 4 degrees of freedom, scaled apart
// on each side of the median. The part of it below level 0 is an outage.
type Forecast struct {
	Kbps     float64 // the median, above 0
	RTTMs    float64
	SlowKbps float64 // a slow average, for sorting clients into clusters
	Source   Source

	level        float64
	below, above float64 // the scales
}

// newForecast takes its spread in levels.
func newForecast(kbps, spread, skew float64) Forecast {
	return Forecast{Kbps: kbps, SlowKbps: kbps, level: levelOf(kbps), below: spread * skew, above: spread / skew}
}

// AtLeast gives the chance of a mean rate of kbps or more.
func (f *Forecast) AtLeast(kbps float64) float64 {
	distance, scale := levelOf(kbps)-f.level, f.above
	if distance < 0 {
		scale = f.below
	}
	u := distance / math.Sqrt(4*scale*scale+distance*distance)
	return 0.5 - u*(0.75-0.25*u*u)
}

// decile is the 90th percentile of Student's t with 4 degrees of freedom.
const decile = 1.533206274

// LowKbps is the 10th percentile.
func (f *Forecast) LowKbps() float64 { return kbpsOf(f.level - decile*f.below) }

// HighKbps is the 90th percentile.
func (f *Forecast) HighKbps() float64 { return kbpsOf(f.level + decile*f.above) }
