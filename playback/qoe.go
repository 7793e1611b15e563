package playback

import "math"

// PlayMetrics say how one video played.
type PlayMetrics struct {
	StartupMs     float64 `json:"startup_ms"`
	Stalls        int64   `json:"stalls,omitempty"`
	LargeSwitches int64   `json:"large_switches,omitempty"`
	DegradedShare float64 `json:"degraded_share,omitempty"`
}

// Formula turns plays into QoE: 100 less a weighted mean of four percentages.
type Formula struct {
	Stall, Switch, SlowStart, Degraded float64 // weights, which need not sum to 1

	SlowStartMs float64 // past which a start is slow
	MinStalls   int     // for a play to count as stalled
	MinSwitches int     // large ones, for a play to count as unsteady
	// The degraded share is averaged over the plays between these quantiles.
	TailFrom, TailTo float64
}

// DefaultFormula gives the paper's formula, with a slow-start threshold that suits short videos.
func DefaultFormula() Formula {
	return Formula{
		Stall: 1, Switch: 1.0 / 3, SlowStart: 0.1, Degraded: 0.1,
		SlowStartMs: 1000, MinStalls: 1, MinSwitches: 1, TailFrom: 0.8, TailTo: 0.99,
	}
}

// Rates are the formula's four terms, each from 0 to 1.
type Rates struct{ Stall, Switch, SlowStart, Degraded float64 }

// points is the QoE that a term of weight 1 costs at a rate of 1.
func (f Formula) points() float64 { return 100 / (f.Stall + f.Switch + f.SlowStart + f.Degraded) }

// QoE gives the score of the rates, from 0 to 100.
func (f Formula) QoE(r Rates) float64 {
	return 100 - f.points()*(f.Stall*r.Stall+f.Switch*r.Switch+f.SlowStart*r.SlowStart+f.Degraded*r.Degraded)
}

// OnScale trims a score that a change of level took past the ends of QoE.
func OnScale(qoe float64) float64 { return min(max(qoe, 0), 100) }

// ratesOf is one play's own rates. A play that failed or never started has the worst
// of each, since it had no chance to stall, and must not score better than one that did.
func (f Formula) ratesOf(p *Play) Rates {
	if p.Outcome == OutcomeError || p.NeverStarted() {
		return Rates{1, 1, 1, 1}
	}
	r := Rates{Degraded: p.DegradedShare}
	if p.Stalls >= int64(f.MinStalls) || p.Outcome == OutcomeLeftWaiting {
		r.Stall = 1
	}
	if p.LargeSwitches >= int64(f.MinSwitches) {
		r.Switch = 1
	}
	if p.StartupMs > f.SlowStartMs {
		r.SlowStart = 1
	}
	return r
}

// degradedBins splits shares above 0 evenly. A share of 0 has a bin of its own.
const degradedBins = 20

// Tally is weighted counters of plays. Every field is a sum, so the order of
// adding does not matter. The zero value is empty.
type Tally struct {
	Weight   float64 `json:"weight"`
	Squares  float64 `json:"squares"` // the sum of the squared weights
	Stalled  float64 `json:"stalled"`
	Switched float64 `json:"switched"`
	Slow     float64 `json:"slow"`
	// Bins is a histogram of the degraded share, and Sums has the weighted sum of the shares in each bin.
	Bins [1 + degradedBins]float64 `json:"bins"`
	Sums [1 + degradedBins]float64 `json:"sums"`
}

// Add counts a play.
func (t *Tally) Add(f Formula, p *Play, weight float64) {
	r := f.ratesOf(p)
	t.Weight += weight
	t.Squares += weight * weight
	t.Stalled += weight * r.Stall
	t.Switched += weight * r.Switch
	t.Slow += weight * r.SlowStart
	bin := int(math.Ceil(r.Degraded * degradedBins))
	t.Bins[bin] += weight
	t.Sums[bin] += weight * r.Degraded
}

// Scale multiplies the weight of every play.
func (t *Tally) Scale(by float64) {
	t.Weight, t.Squares = t.Weight*by, t.Squares*by*by
	t.Stalled, t.Switched, t.Slow = t.Stalled*by, t.Switched*by, t.Slow*by
	for bin := range t.Bins {
		t.Bins[bin], t.Sums[bin] = t.Bins[bin]*by, t.Sums[bin]*by
	}
}

// tail gives the mean degraded share between the formula's quantiles, and the shares at them.
func (t *Tally) tail(f Formula) (mean, low, high float64) {
	from, to := f.TailFrom*t.Weight, f.TailTo*t.Weight
	var below float64
	for bin, weight := range t.Bins {
		if weight > 0 && below+weight > from && below < to {
			inside := min(below+weight, to) - max(below, from)
			high = t.Sums[bin] / weight
			mean += high * inside / (to - from)
			if below <= from {
				low = high
			}
		}
		below += weight
	}
	return mean, low, high
}

// QoE is the formula's value for a tally that is not empty.
func (t *Tally) QoE(f Formula) float64 {
	degraded, _, _ := t.tail(f)
	return f.QoE(Rates{t.Stalled / t.Weight, t.Switched / t.Weight, t.Slow / t.Weight, degraded})
}

// Variance gives the variance of QoE if plays were independent. It uses a Beta distribution for
// each of the three rates, and Student's t for the tail's mean.
func (t *Tally) Variance(f Formula) float64 {
	plays := min(t.Weight, t.Weight*t.Weight/t.Squares) // Uneven or faded weights are worth fewer plays.
	beta := func(weight, sum float64) float64 {
		a, b := plays*sum/t.Weight+1, plays*(1-sum/t.Weight)+1
		return weight * weight * a * b / ((a + b) * (a + b) * (a + b + 1))
	}
	// A trimmed mean varies as the values do when clamped to its ends.
	_, low, high := t.tail(f)
	var mean, square float64
	for bin, weight := range t.Bins {
		if weight > 0 {
			share := min(max(t.Sums[bin]/weight, low), high)
			mean, square = mean+share*weight/t.Weight, square+share*share*weight/t.Weight
		}
	}
	width := f.TailTo - f.TailFrom
	degreesOfFreedom := max(3, plays*width-1)
	tail := f.Degraded * f.Degraded * max(0, square-mean*mean) / (width * width * max(1, plays))
	tail *= degreesOfFreedom / (degreesOfFreedom - 2)
	rates := beta(f.Stall, t.Stalled) + beta(f.Switch, t.Switched) + beta(f.SlowStart, t.Slow)
	return f.points() * f.points() * (rates + tail)
}

// Influence is what a play adds to the tally's QoE, up to a constant, as if QoE
// were a plain mean over plays. Sums of it show how groups of plays differ.
func (t *Tally) Influence(f Formula, p *Play) float64 {
	r := f.ratesOf(p)
	if r.Degraded > 0 {
		_, low, high := t.tail(f)
		r.Degraded = (min(max(r.Degraded, low), high) - low) / (f.TailTo - f.TailFrom)
	}
	return f.QoE(r) - 100
}
