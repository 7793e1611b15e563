package rerank

import "math"

// StockPreloadMs is the Top strategy's preload, and the least for an app that has not described its player.
const StockPreloadMs = 3000

// deepestMs bounds the preload of a long clip, which would otherwise hold up the preloads of those after it.
const deepestMs = 60_000

// These were chosen by replaying sessions: see docs/planning.md.
const (
	leastBufferMs = 14_000.0 // for brief outages, which the model leaves out; a caller's price on data lifts it
	busyKbps      = 5000.0   // on a slower link a buffer seldom fills, so a long one wastes little
	usualSpare    = 8.0      // the link time that a deep preload is taken to find, over what its own video leaves
	holdUp        = 0.5      // the share of the time that it takes which the next videos' starts would have had
)

// mostPreloadMs is in whole segments, or is the whole clip.
func (m *model) mostPreloadMs(c *clip, limit Optional) float64 {
	mostMs := float64(deepestMs)
	if limit.Set {
		mostMs = min(mostMs, limit.Value)
	}
	switch {
	case c.kind == Live || c.kind == External || m.PreloadCount == 0 || mostMs == 0:
		return 0
	case mostMs >= c.DurationMs:
		return c.DurationMs
	}
	return min(c.segmentsWithin(mostMs), c.DurationMs)
}

// mostBufferMs is in whole segments, unless the treatment allows less than one.
func (c *clip) mostBufferMs() float64 {
	return min(c.bufferMs, c.segmentsWithin(min(c.bufferMs, deepestMs)))
}

// longer is the next depth to try: one more segment at first, and then twice as many.
func (c *clip) longer(ms float64) float64 {
	if ms < 3.5*c.segmentMs {
		return ms + c.segmentMs
	}
	return 2 * ms
}

// meanCost weighs the scenarios as given.
func (m *model) meanCost(w *[scenarios]waits, all *demands, weights *[scenarios]float64) (cost float64) {
	for k := range all {
		cost += weights[k] * m.costOf(w[k], all[k].score)
	}
	return cost
}

func (m *model) stallCost(h *head, all *demands, weights *[scenarios]float64) float64 {
	if h.restMs <= 0 {
		return 0
	}
	var w [scenarios]waits
	m.findStalls(h, all, &w)
	return m.meanCost(&w, all, weights)
}

// dataCost is that of one unit of playing time.
func (m *model) dataCost(all *demands, weights *[scenarios]float64) (cost float64) {
	for k := range all {
		cost += weights[k] * m.perByte * all[k].kbps / 8
	}
	return cost
}

// chooseBuffer takes the buffer with the least cost in stalls and in data, for a view that has only its start.
func (m *model) chooseBuffer(c *clip) {
	all := &c.demands
	mostMs, leastMs := c.mostBufferMs(), c.wholeSegments(leastBufferMs)
	if m.chargesAll {
		leastMs = 2 * c.segmentMs
	} else if m.link.Kbps < busyKbps {
		c.bufferMs, c.fullBuffer = mostMs, true
		return
	}
	var h head
	c.findHead(max(c.cachedMs, c.startMs), &h)
	perMs := m.dataCost(all, &m.weights)
	costAt := func(ms float64) float64 {
		c.bufferMs = ms
		c.fitBuffer(&h)
		return m.stallCost(&h, all, &m.weights) + perMs*h.fetchedMs
	}
	// The cost falls and then rises, so the search starts from the end at which the best usually is.
	leastMs = min(max(leastMs, c.startMs), mostMs)
	best, next := mostMs, func(ms float64) float64 { return max(c.segmentsWithin(min(ms, c.DurationMs)/2), leastMs) }
	if m.chargesAll {
		best, next = leastMs, func(ms float64) float64 { return min(c.longer(ms), mostMs) }
	}
	for least := costAt(best); next(best) != best; {
		cost := costAt(next(best))
		if cost >= least {
			break
		}
		best, least = c.bufferMs, cost
	}
	c.bufferMs, c.fullBuffer = best, best == mostMs
}

// deepen raises a clip's preload to the depth with the least cost: that of the stalls
// which are left, and of the data that early swipes waste, for the viewers for whom it arrives in time.
func (m *model) deepen(planned *plannedClip, mostMs float64) {
	c, all := &planned.clip, &planned.demands
	fromMs := max(c.cachedMs, c.preloadMs)
	if fromMs >= mostMs {
		return
	}
	h, stalls := planned.head, planned.stalls
	if fromMs > h.heldMs {
		c.findHead(fromMs, &h)
		m.findStalls(&h, all, &stalls)
	}
	var weights [scenarios]float64
	var perHoldUp float64
	for k := range weights {
		o, d := &planned.outlooks[k], &all[k]
		spareMs := o.spareMs.mean(1, 0) + 1
		weights[k] = m.weights[k] * usualSpare * spareMs / (usualSpare*spareMs + m.scenarios[k].restMs(d, mostMs-fromMs))
		// The next video is taken to be like this one.
		slope := o.startMs / ((2*spareMs + o.startMs) * (2*spareMs + o.startMs))
		perHoldUp += weights[k] * holdUp * slope * d.load * (o.value.start + o.stays.start*m.laterScore)
	}
	perMs := m.dataCost(all, &weights)
	fetchCost := func() float64 { return perMs*m.fetchedMs(c, &h) + perHoldUp*h.heldMs }
	baseData := fetchCost()
	least := m.meanCost(&stalls, all, &weights) + baseData

	// A whole clip cannot stall, so the cost drops at its end. A part risks at least the outages at that end.
	c.findHead(mostMs, &h)
	if cost := m.stallCost(&h, all, &weights) + fetchCost(); cost < least {
		reachEnd, _ := c.at(c.DurationMs)
		if c.preloadMs = mostMs; cost-baseData < reachEnd*(least-baseData) {
			return
		}
		least = cost
	}
	for ms, last := c.longer(c.segmentsWithin(fromMs)), math.Inf(1); ms < mostMs; ms = c.longer(ms) {
		c.findHead(ms, &h)
		cost := fetchCost()
		if cost >= least {
			return
		}
		if cost += m.stallCost(&h, all, &weights); cost >= last {
			return
		}
		if last = cost; cost < least {
			least, c.preloadMs = cost, ms
		}
	}
}
