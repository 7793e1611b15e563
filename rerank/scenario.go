package rerank

import "math"

// Stream mode plays every list out on a few scenarios of the rate that the link will keep, and averages the outcomes.
const scenarios = 3

// scenarioBands are parts of the forecast's distribution, slowest first, each with a value of
// Student's t to stand for it. The slow one is narrow, since that is where the waiting is.
var scenarioBands = [scenarios]struct{ weight, t float64 }{{0.12, -1.7}, {0.38, -0.5}, {0.5, 0.75}}

// These were fitted to simulated waiting: see docs/planning.md.
const (
	leastLevel  = 0.85     // times the doubt, the level of a scenario that the forecast puts at 0
	outageLevel = 0.13     // the square of the level under which a slower scenario has no more outages
	outageMs    = 24_000.0 // what is usually left of an outage that a view meets
	// In a dip, fetching takes longer by this share, and by more on a link that swings.
	leastDelay, delayPerSwing = 0.099, 0.85
)

// scenario is a rate that the link keeps, and how it departs from that.
type scenario struct {
	weight        float64
	kbps, perKbps float64
	swing         float64 // as Link.Spread, around kbps
	delayShare    float64 // by which fetching takes longer in a dip
	outage        float64 // the share of time in which nothing arrives
	outageWeight  float64 // from 0 with no outages, to 1 where they are common
}

// swingOf is the link's swing while it keeps its median rate.
func swingOf(link *Link) float64 { return link.Spread * math.Sqrt(1-link.LevelShare) }

func scenariosOf(link *Link) (all [scenarios]scenario) {
	doubt, usualSwing := link.Spread*math.Sqrt(link.LevelShare), swingOf(link)
	least := leastLevel * doubt
	for k, band := range scenarioBands {
		level := 1 + doubt*band.t + link.Upside*positive(band.t)
		level = (level + math.Sqrt(level*level+4*least*least)) / 2
		// The slower a link is, the deeper it swings for its size, and the more often it fails.
		kbps, swing := link.Kbps*level*level, usualSwing/math.Sqrt(level)
		outage := link.Outage * (1 + outageLevel) / (level*level + outageLevel)
		all[k] = scenario{
			band.weight, kbps, 1 / kbps, swing, leastDelay + delayPerSwing*swing,
			outage / (1 + outage), outage / (halfOutage + outage),
		}
	}
	return all
}

// lateOdds takes a load: the time that some fetching needs at the scenario's rate, over the time that there is for
// it. The odds turn sharply as that passes 1. Below it, they are those of a dip, of which a share lasts long enough.
func (s *scenario) lateOdds(load, lasting float64) float64 {
	if load > 1e3 {
		load = 1e3
	}
	square := load * load
	fourth := square * square
	return fourth*fourth + s.swing*s.swing*lasting*square
}

// delayMs is by how much late fetching usually is.
func (s *scenario) delayMs(workMs, allowedMs float64) float64 {
	return s.delayShare*workMs + positive(workMs-allowedMs)
}

// tiny keeps a quotient of two zeros finite.
const tiny = 1e-200
