package rerank

// These were fitted to simulated waiting: see docs/planning.md.
const (
	// Half of the viewers have a preload's start, and its rest, after this many times the link time that each takes.
	startTime, restTime = 1.1, 0.9
	// An outage that a view meets may have begun in time to stop its preload too. Each part needs this much more for
	// that where outages are common, and half as much where they take halfOutage of the time.
	startOutageMs, restOutageMs = 2800.0, 3600.0
	halfOutage                  = 0.02
)

// forecast is what a clip's settings are expected to bring.
type forecast struct {
	outlooks  [scenarios]outlook
	fetchedMs byPreload

	// These are for a view that has its start, and no more than is cached.
	head   head
	stalls [scenarios]waits
}

// outlook is what a clip does in one scenario. Its preload arrives in two parts, as far as the
// spare link time before it allows: the start, and then the rest.
type outlook struct {
	startMs, restMs float64 // half of the viewers have each part after this much spare time

	value   byPreload // its score, less what is lost and what it costs
	stays   byPreload // the chance that the viewer goes on
	spareMs byPreload

	score, waitMs, late byPreload // not read by the search
}

// byPreload is a figure for a view that begins with only what is cached, and what each part of the preload adds.
type byPreload struct{ cached, start, rest float64 }

// mean takes the shares of viewers who have each part.
func (b *byPreload) mean(start, rest float64) float64 { return b.cached + start*b.start + rest*b.rest }

// arrived gives the shares of viewers who have each part after spareMs of link time.
// They rise only slowly towards 1, since an early swipe may have left no time at all.
func (o *outlook) arrived(spareMs float64) (start, rest float64) {
	per := spareMs / ((spareMs + o.startMs) * (spareMs + o.restMs))
	return per * (spareMs + o.restMs), per * spareMs
}

// noTimeMs stands for a part that takes none, and keeps it from dividing 0 by 0.
const noTimeMs = 1e-3

// restMs is an outlook's, for a part of this length.
func (s *scenario) restMs(d *demand, lengthMs float64) float64 {
	return noTimeMs + restTime*d.load*lengthMs + restOutageMs*s.outageWeight
}

// fetchedMs is a head's, with its share of the preloads of the viewers who leave just before it.
func (m *model) fetchedMs(c *clip, h *head) float64 {
	return h.fetchedMs + m.unreached*positive(h.heldMs-max(c.cachedMs, c.startMs))
}

// foreseeStart sets a clip's forecast for a preload of only its start, or of nothing if it has no preload.
func (m *model) foreseeStart(c *plannedClip, opener bool) {
	h := &c.head
	c.findHead(max(c.cachedMs, c.startMs), h)
	if c.blind {
		m.startBlind(&c.clip, h)
	}
	m.findStalls(h, &c.demands, &c.stalls)
	cold, warm := c.stalls, &c.stalls
	missingMs := positive(c.startMs - c.cachedMs)
	if missingMs > 0 {
		m.addColdStarts(&c.clip, &c.demands, &cold)
	}
	preloadedMs := missingMs
	if c.preloadMs < c.startMs {
		warm, preloadedMs = &cold, 0
	}
	c.fetchedMs = byPreload{cached: h.fetchedMs - c.cachedMs}
	chargedMs, leaves := 0.0, c.stays*m.patience.LeaveShare
	if m.chargesAll {
		chargedMs = c.fetchedMs.cached
	} else if m.described {
		chargedMs = positive(h.fetchedMs - h.heldMs - h.urgentMs)
	}
	for k := range c.outlooks {
		o, d, w := &c.outlooks[k], &c.demands[k], &cold[k]
		severe := w.giveUp * m.patience.MeanMs / (w.ms + tiny) // the share of its waiting that is long
		o.startMs, o.restMs = 1+startTime*d.load*missingMs+startOutageMs*severe*m.scenarios[k].outageWeight, noTimeMs
		spareMs := c.spareMs(d, h.urgentMs+missingMs)
		o.spareMs = byPreload{spareMs, c.spareMs(d, h.urgentMs+missingMs-preloadedMs) - spareMs, 0}
		o.waitMs, o.late = byPreload{w.ms, warm[k].ms - w.ms, 0}, byPreload{w.late, warm[k].late - w.late, 0}
		o.score = byPreload{d.score * (1 - w.lost), d.score * (w.lost - warm[k].lost), 0}
		o.stays = byPreload{c.stays - leaves*w.giveUp, leaves * (w.giveUp - warm[k].giveUp), 0}
		o.value = byPreload{
			o.score.cached - m.perWaitMs*w.ms - m.perByte*d.kbps/8*chargedMs, o.score.start - m.perWaitMs*o.waitMs.start, 0,
		}
		if startMs := w.ms - c.stalls[k].ms; opener {
			o.value.cached -= m.openingCost(startMs) - m.perWaitMs*startMs
		}
	}
}

// foreseeRest completes a forecast with the rest of the clip's preload, in the stead of any that it had.
func (m *model) foreseeRest(c *plannedClip) {
	h, stalls := c.head, c.stalls
	if c.preloadMs > h.heldMs {
		c.findHead(c.preloadMs, &h)
		m.findStalls(&h, &c.demands, &stalls)
	}
	c.fetchedMs.rest = m.fetchedMs(&c.clip, &h) - c.head.fetchedMs
	for k := range c.outlooks {
		o, d, was, w := &c.outlooks[k], &c.demands[k], &c.stalls[k], &stalls[k]
		o.restMs, o.spareMs.rest = noTimeMs, 0
		if h.heldMs > c.head.heldMs {
			o.restMs = m.scenarios[k].restMs(d, h.heldMs-c.head.heldMs)
			o.spareMs.rest = c.spareMs(d, h.urgentMs) - o.spareMs.mean(1, 0)
		}
		o.waitMs.rest, o.late.rest, o.score.rest = w.ms-was.ms, w.late-was.late, d.score*(was.lost-w.lost)
		o.stays.rest = c.stays * m.patience.LeaveShare * (was.giveUp - w.giveUp)
		o.value.rest = o.score.rest - m.perWaitMs*o.waitMs.rest - m.perByte*d.kbps/8*c.fetchedMs.rest
	}
}
