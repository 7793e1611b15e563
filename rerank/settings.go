package rerank

// setClip makes a clip of an option, with its whole ladder if it has one, and nothing chosen yet.
func (s *streamObjective) setClip(c *clip, o int32) (v *Video, bounds *Bounds) {
	option := &s.options[o]
	v = &s.videos[option.video]
	bounds = s.req.boundsOf(v)
	c.set(&s.model, v, s.rendition(o), int(option.rendition), bounds)
	if option.ladder {
		c.setRungs(v, s.req.usable(v))
		c.setCached(0) // Each rendition that is partly cached is an option of its own.
	}
	return v, bounds
}

// planClip gives an option the thresholds, preload and buffer that suit it. An opener is the video that is needed now.
func (s *streamObjective) planClip(planned *plannedClip, o int32, opener bool) {
	m, c := &s.model, &planned.clip
	v, bounds := s.setClip(c, o)
	if c.height > 1 {
		m.chooseThresholds(c, bounds, opener)
		c.first = c.pick(m.link.Kbps)
		if c.blind = opener && s.req.Unmeasured; c.blind {
			c.first = c.pick(m.blindKbps())
		}
		c.lowerFirst(s.req.startable(v, s.req.usable(v)))
	}
	leastMs, mostMs := 0.0, m.mostPreloadMs(c, s.req.MaxPreloadMs)
	if !m.described {
		leastMs = StockPreloadMs
	}
	c.preloadMs = min(max(c.wholeSegments(leastMs), c.startMs), mostMs)

	m.findDemands(c)
	if m.described {
		m.chooseBuffer(c)
	}
	planned.stays = s.staysAfter(o)
	m.foreseeStart(planned, opener)
	if !opener {
		m.deepen(planned, mostMs)
	}
	m.foreseeRest(planned)
}

// stockAt is at, with the Top strategy's settings.
func (s *streamObjective) stockAt(place int, o int32) *plannedClip {
	m, stock, index := &s.model, &s.stock, s.indexAt(place)
	// A clip that the search has planned often differs only in the depth of its preload, and is then taken over.
	planned := index[o] > 0 && !s.options[o].ladder && (!m.described || s.at(place, o).fullBuffer)
	if planned {
		stock, index[o] = s.at(place, o), 0
	}
	c := &stock.clip
	if !planned {
		v, bounds := s.setClip(c, o)
		if c.height > 1 {
			c.stockThresholds(bounds)
			c.first, c.blind = c.pick(s.req.MeterKbps), s.opens(place) && s.req.Unmeasured
			c.lowerFirst(s.req.startable(v, s.req.usable(v)))
		}
		if m.described {
			c.bufferMs = c.mostBufferMs()
		}
	}
	c.preloadMs = min(max(c.wholeSegments(StockPreloadMs), c.startMs), m.mostPreloadMs(c, s.req.MaxPreloadMs))
	if !planned {
		m.findDemands(c)
		stock.stays = s.staysAfter(o)
		m.foreseeStart(stock, s.opens(place))
	}
	m.foreseeRest(stock)
	return stock
}

// stockOption is the option of o's video that the Top strategy takes: its ladder, or else the
// highest bitrate within a share of the measured rate, or else the lowest.
func (s *streamObjective) stockOption(o int32) int32 {
	best, to := s.siblings(o)
	if s.options[best].ladder {
		return best
	}
	limitKbps := s.req.boundsOf(&s.videos[s.options[o].video]).stockShare() * s.req.MeterKbps
	for other := best + 1; other < to; other++ {
		kbps, bestKbps := s.rendition(other).Kbps, s.rendition(best).Kbps
		if kbps > bestKbps && kbps <= limitKbps || kbps < bestKbps && bestKbps > limitKbps {
			best = other
		}
	}
	return best
}
