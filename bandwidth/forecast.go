package bandwidth

import "math"

// Source says where a forecast's rate came from.
type Source string

// These are the sources of a forecast.
const (
	FromCaller   Source = "caller"
	FromMeasured Source = "measured"
	FromPrior    Source = "prior"
)

// Forecast is the distribution of a link's rate over a Horizon.
//
// The rate's level follows Student's t with 4 degrees of freedom, whose heavy
// tails allow for sudden changes. The part of it below level 0 is an outage.
type Forecast struct {
	Kbps     float64 // the median; above 0
	RTTMs    float64
	SlowKbps float64 // a slow average, for sorting clients into clusters
	Source   Source
	Stale    bool    // nothing was measured in this sitting, so the client's player has no measure of its own
	Spread   float64 // the scale of the level's distribution, over the median's level
	Upside   float64 // added to Spread above the median, where the link may be faster than it could show

	// Only a forecast for NextMinute sets these.
	LevelShare  float64 // of Spread's variance, the part that is doubt about the rate which the link will keep
	Outage      float64 // the share of time in which nothing arrives, while it keeps the median rate
	Variability float64 // as a Prior's
}

// AtLeast gives the chance of a mean rate of kbps or more.
func (f *Forecast) AtLeast(kbps float64) float64 {
	distance := levelOf(kbps/f.Kbps) - 1
	spread := f.Spread
	if distance > 0 {
		spread += f.Upside
	}
	u := distance / math.Sqrt(4*spread*spread+distance*distance)
	return max(0, 0.5-u*(0.75-0.25*u*u))
}

// decile is the 90th percentile of Student's t with 4 degrees of freedom.
const decile = 1.533206274

// LowKbps is the 10th percentile. It is 0 when an outage is that likely.
func (f *Forecast) LowKbps() float64 { return f.Kbps * kbpsOf(1-decile*f.Spread) }

// HighKbps is the 90th percentile.
func (f *Forecast) HighKbps() float64 { return f.Kbps * kbpsOf(1+decile*(f.Spread+f.Upside)) }
