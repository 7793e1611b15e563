package rerank

import "slices"

func (p *Planner) planStream(req *Request, plan *Plan) {
	p.slots = sized(p.slots, p.length)
	plan.Queued = req.Queued
	if p.length == 0 {
		plan.Worth.PStay, plan.TopWorth.PStay = 1, 1
		return
	}
	s := &p.stream
	s.reset(p)
	for place, o := range p.top {
		p.top[place] = s.stockOption(o)
	}
	s.topSlots, s.rungs = sized(s.topSlots, p.length), s.rungs[:0]
	plan.Costs = s.model.costs()
	// With no score and no price at stake, the search could not tell a list that stalls from one that plays.
	searched := req.Strategy == Expected && (s.best > 0 || s.model.perWaitMs > 0 || s.model.perByte > 0)
	if searched {
		plan.Slots, plan.InOrder = p.slots, p.planExpected(s)
		plan.Worth, plan.Gain.Plan = s.assess(p.list, p.slots, s.at)
	}
	plan.TopWorth, plan.Gain.Top = s.assess(p.top, s.topSlots, s.stockAt)
	// The search cannot reach Top's list, whose settings differ. Only higher bitrates may leave a plan below it.
	least := plan.TopWorth.Expected
	if p.hasLadder() || slices.ContainsFunc(p.top, func(o int32) bool { return p.options[o].ladder }) {
		least = plusShare(least, -0.005)
	}
	if !searched || plan.Worth.Expected < least && !p.hasPoorAhead(p.top) {
		plan.Slots, plan.InOrder, plan.Worth, plan.Gain.Plan = s.topSlots, true, plan.TopWorth, plan.Gain.Top
	}
	for i := 0; req.Strategy == AsSent && i < len(plan.Slots); i++ {
		slot := &plan.Slots[i]
		slot.Ladder, slot.PreloadMs, slot.PreloadBytes, slot.BufferMs = nil, 0, 0, 0
	}
}

// assess fills in a list's slots. It also returns the share of the best session's
// score that the viewer would get if every list were like this one.
func (s *streamObjective) assess(
	list []int32, slots []Slot, clipAt func(place int, o int32) *plannedClip,
) (w Worth, share float64) {
	state := s.places[0].session
	var value, stays [scenarios]float64
	var expected, score float64
	untired := 1.0
	for at, o := range list {
		c, slot := clipAt(at, o), &slots[at]
		s.describe(slot, c, o)
		var late, waitMs, bytes, present float64
		for k := range scenarios {
			const leastPresent = 1e-300 // keeps the shares finite at a place that no viewer reaches
			outlook, weight := &c.outlooks[k], state.present[k]+leastPresent*s.model.scenarios[k].weight
			start, rest := outlook.arrived(state.spareMs[k])
			late, waitMs = late+weight*outlook.late.mean(start, rest), waitMs+weight*outlook.waitMs.mean(start, rest)
			bytes, present = bytes+weight*c.demands[k].kbps/8*c.fetchedMs.mean(start, rest), present+weight
			score += state.present[k] * outlook.score.mean(start, rest)
		}
		slot.POnTime, slot.WaitMs = min(1, positive(1-late/present)), positive(waitMs/present)
		w.WaitMs, w.PreloadBytes = w.WaitMs+slot.WaitMs, w.PreloadBytes+slot.PreloadBytes
		w.FetchBytes += bytes / present
		if slot.POnTime >= 0.5 {
			w.OnTime += slot.Score
		}
		expected += s.watch(&state, c, &value, &stays)
		untired *= c.stays
	}
	w.Expected, w.PStay = s.total(expected, &state), min(1, state.anyPresent()/untired)
	return w, min(1, positive(score)/(1-state.anyPresent())/(s.ideal+tiny))
}

// describe overwrites a slot with what the player is told.
func (s *streamObjective) describe(slot *Slot, c *plannedClip, o int32) {
	first := &c.rungs[c.first]
	*slot = Slot{
		Index: int(s.options[o].video), Rendition: first.rendition, Score: c.rungs[c.pick(s.req.Link.Kbps)].score,
		PreloadMs: c.preloadMs, PreloadBytes: c.bytesOf(first, c.preloadMs),
	}
	if c.kind == Image {
		slot.PreloadMs = 0
	}
	if s.model.described && (c.kind == Clip || c.kind == Live) {
		slot.BufferMs = c.bufferMs
	}
	if s.model.PicksByLadder() && c.kind != External {
		from := len(s.rungs)
		for i := c.height - 1; i >= 0; i-- {
			s.rungs = append(s.rungs, Rung{c.rungs[i].rendition, c.rungs[i].minKbps})
		}
		slot.Ladder = s.rungs[from:] // If the buffer grows, earlier ladders stay whole in the old one.
	}
}
