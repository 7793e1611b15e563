package rerank

import "math"

// odds gives the chance that a load arrives by the deadline. It has a line for
// each number of fetches, since every round trip shortens the time for bytes.
type odds []line

// line turns the square root of a load's bytes into Student's t of the rate that it needs.
type line struct {
	scale, offset float64
	relief        float64 // the share that the link's Upside takes off a t above 0
}

const certain, leastSpread = 1e30, 1e-9

// reset prepares for loads of up to count fetches.
func (o *odds) reset(link Link, deadlineMs float64, count int) {
	perSpread, relief := spreadsOf(link)
	*o = append((*o)[:0], line{offset: -certain})
	for fetches := 1; fetches <= count; fetches++ {
		*o = append(*o, lineOf(link.Kbps, perSpread, relief, deadlineMs-float64(fetches)*link.RTTMs))
	}
}

// addPending allows for bytes that are on their way already, and so take no round trip.
func (o odds) addPending(link Link, deadlineMs float64, pending load) {
	if pending.bytes > 0 {
		perSpread, relief := spreadsOf(link)
		o[0] = lineOf(link.Kbps, perSpread, relief, deadlineMs)
	}
}

func spreadsOf(link Link) (perSpread, relief float64) {
	spread := max(link.Spread, leastSpread)
	return 1 / spread, link.Upside / (spread + link.Upside)
}

func lineOf(kbps, perSpread, relief, flowMs float64) line {
	if flowMs <= 0 {
		return line{offset: certain}
	}
	return line{perSpread * math.Sqrt(8/(flowMs*kbps)), -perSpread, relief}
}

// chance may be outside 0 to 1 by a rounding error.
func (o odds) chance(of load) float64 {
	l := &o[of.fetches]
	t := math.Sqrt(of.bytes)*l.scale + l.offset
	t = min(t, t-l.relief*t)
	u := t / math.Sqrt(4+t*t)
	return 0.5 - u*(0.75-0.25*u*u)
}

// chanceAndSlope also gives how much of the chance one more byte would cost.
func (o odds) chanceAndSlope(of load) (chance, slope float64) {
	l, root := o[of.fetches], math.Sqrt(of.bytes)
	t := root*l.scale + l.offset
	if t > 0 {
		t, l.scale = t*(1-l.relief), l.scale*(1-l.relief)
	}
	w := 1 / math.Sqrt(4+t*t)
	u := t * w
	return 0.5 - u*(0.75-0.25*u*u), 6 * (w * w) * (w * w) * w * l.scale / (root + 1)
}
