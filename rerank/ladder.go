package rerank

import (
	"cmp"
	"math"
)

// stockShare is how much of the measured rate the Top strategy lets a rendition take.
const stockShare = 0.7

// These were chosen by replaying sessions: see docs/planning.md.
const (
	// On a mobile link, a rung that takes all of the measured rate adds this share
	// of a view in waiting, on it and on the videos after it. That falls with the square of what it takes.
	// It is more on a list with no queue before it, which starts with nothing preloaded.
	rungRisk, unqueuedRungRisk = 0.034, 0.061
	// unwatchedShare is how much a preloaded part that is not watched adds to that risk, beside one that is.
	unwatchedShare = 0.25
	// A threshold holds for the whole video. So unless the caller's own price asks for more, a quick
	// start holds a rung back only until the link fetches it this many times as fast as it plays.
	mostStartMargin = 5.0
	// calmSwing is the swing under which a link has less of that risk.
	calmSwing = 0.09
	// dipShare of the slowest scenario's rate is what a feed is taken to open on, on a link that swings.
	dipShare = 0.3
	// equalWorth is the share of a usual score that a higher bitrate is taken to add, where it scores the same.
	equalWorth = 0.04
)

// dipRisk is a link's share of a mobile link's risk of dips.
func dipRisk(swing float64) float64 { return min(1, swing/calmSwing) }

// setRungs gives a clip a set of its video's renditions, lightest first. Of those with one bitrate it takes the best.
func (c *clip) setRungs(v *Video, set renditionSet) {
	c.height = 0
	for i := len(v.Renditions) - 1; i >= 0; i-- {
		if !set.has(i) {
			continue
		}
		r, at := c.rungOf(&v.Renditions[i], i), c.height
		for at > 0 && c.rungs[at-1].declaredKbps >= r.declaredKbps {
			at--
		}
		switch {
		case at == c.height || c.rungs[at].declaredKbps > r.declaredKbps:
			copy(c.rungs[at+1:], c.rungs[at:c.height])
			c.rungs[at], c.height = r, c.height+1
		case r.score >= c.rungs[at].score:
			c.rungs[at] = r
		}
	}
}

// stockThresholds lets each rung take a fixed share of the measured rate.
func (c *clip) stockThresholds(bounds *Bounds) {
	for i := 1; i < c.height; i++ {
		c.rungs[i].minKbps = max(wholeKbps(c.rungs[i].declaredKbps/bounds.stockShare()), c.rungs[i-1].minKbps+1)
	}
}

// wholeKbps rounds a threshold up, but not for a rounding error.
func wholeKbps(kbps float64) float64 { return math.Ceil(kbps * (1 - 1e-12)) }

func (b *Bounds) stockShare() float64 { return min(stockShare, cmp.Or(b.RateShare, 1)) }

// chooseThresholds gives each rung the measured rate from which it is worth more than the
// one below. It drops the rungs that no rate makes the best. An opener is the video that is needed now.
func (m *model) chooseThresholds(c *clip, bounds *Bounds, opener bool) {
	kept, share := 1, 1/c.overhead
	// A treatment's share stands in for a price on waiting, so a caller's own price replaces it.
	if bounds.RateShare > 0 && !m.pricesWaiting {
		share = min(share, bounds.RateShare)
	}
	for _, r := range c.rungs[1:c.height] {
		for {
			below := &c.rungs[kept-1]
			r.minKbps = wholeKbps(max(m.breakEven(c, below, &r, opener), max(r.kbps, r.declaredKbps)/share))
			if kept == 1 || r.minKbps > below.minKbps {
				break
			}
			kept--
		}
		if r.minKbps <= KbpsRange.High {
			c.rungs[kept], kept = r, kept+1
		}
	}
	c.height = kept
}

// breakEven is the measured rate at which a higher rung's score pays for the waiting and the data that it adds.
func (m *model) breakEven(c *clip, low, high *rung, opener bool) float64 {
	gain := high.score - low.score
	switch {
	case m.chargesAll:
		gain -= m.perByte * (high.kbps - low.kbps) / 8 * c.leanMs()
	case gain == 0:
		gain = equalWorth * m.usualScore
	}
	if gain <= 0 {
		return noLimit
	}
	perWaitMs := m.perDelayMs(high.score)
	// This is the swing that the link would have at about the rate which the rung needs.
	swing := swingOf(m.link) * math.Sqrt(math.Sqrt(m.link.Kbps/(2*high.kbps+1)))
	fetchedMs := mix(c.wholeViewMs, min(c.DurationMs, c.longestViewMs()), unwatchedShare)
	risk := rungRisk
	if m.unqueued {
		risk = unqueuedRungRisk
	}
	stalls := perWaitMs * risk * dipRisk(swing) * fetchedMs * positive(high.kbps*high.kbps-low.kbps*low.kbps)
	if !opener && m.PreloadCount > 0 && c.kind == Clip {
		return math.Sqrt(stalls / gain)
	}
	// This solves gain = start/rate + stalls/rate².
	atPrice := func(perStartMs float64) float64 {
		start := perStartMs * 1000 * positive(high.startKbit-low.startKbit)
		return (start + math.Sqrt(start*start+4*gain*stalls)) / (2 * gain)
	}
	var asked float64
	if m.pricesWaiting {
		asked = m.perWaitMs
	}
	return min(atPrice(perWaitMs), max(atPrice(asked), mostStartMargin*1000*high.startKbit/c.startMs))
}

// leanMs is the mean that a view fetches, with the shallowest settings.
func (c *clip) leanMs() float64 {
	return c.watchedMs(c.DurationMs-2*c.segmentMs) + 2*c.segmentMs
}

// pick is the rung that a player takes at a measured rate.
func (c *clip) pick(kbps float64) (at int) {
	for at+1 < c.height && kbps >= c.rungs[at+1].minKbps {
		at++
	}
	return at
}

// blindKbps picks the rendition that opens a feed with nothing measured. The feed may open in a dip.
func (m *model) blindKbps() float64 {
	slowest := &m.scenarios[0]
	return slowest.kbps * mix(1, dipShare, dipRisk(slowest.swing))
}

// lowerFirst lowers the first rung to one of a set, or else to the lowest.
func (c *clip) lowerFirst(startable renditionSet) {
	for c.first > 0 && !startable.has(c.rungs[c.first].rendition) {
		c.first--
	}
}
