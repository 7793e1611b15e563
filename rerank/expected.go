package rerank

import (
	"math"
	"slices"
)

// goal is one mode's part in the expected strategy.
type goal interface {
	objective
	// valueOf weighs any list, without adopting it.
	valueOf(list []int32) float64
	// setCosts gives every option its cost, by which the search prunes.
	setCosts()
	// ceiling bounds the value of any list.
	ceiling(p *Planner) float64
	tolerance() tolerance
	// searchStarts calls p.searchFrom with each list that is worth starting from.
	// It says whether the videos as sent should be a start too.
	searchStarts(p *Planner) (trySent bool)
}

// tolerance is the shares of a list's value that are given up for other ends.
type tolerance struct {
	order    float64 // to keep the recommender's order
	bitrates float64 // in all, to take higher bitrates that score no less
	step     float64 // for each step up in bitrate at the same score, if above 0
	move     float64 // a move must gain more
	pass     float64 // a pass must gain more for another to follow
}

// planExpected sets p.list to the best list that it finds. It reports whether
// that is the videos as sent, which it prefers if they are nearly as good.
func (p *Planner) planExpected(g goal) (asSent bool) {
	s := p.searchFor(g)
	p.sent = p.sent[:0]
	for _, o := range p.top {
		p.sent = append(p.sent, topScored(&p.constraints, p.options[o].video))
	}
	sentValue := math.Inf(-1)
	allowed := !p.hasPoorAhead(p.sent)
	if allowed {
		sentValue = g.valueOf(p.sent)
	}
	nearly := func(value float64) bool { return sentValue >= plusShare(value, -s.tolerance.order) }
	// The first test spares most requests the second, which reads every candidate.
	asSent = nearly(p.wholeScore(p.sent)) && nearly(g.ceiling(p))
	if !asSent && allowed && p.hasLadder() {
		s.start(p.sent)
		sentValue = p.tryTopRenditions(g, s.chooseRenditions())
	}
	asSent = asSent || p.req.Keep == KeepList
	if !asSent {
		p.searchAll(g)
		asSent = nearly(p.bestValue)
	}
	if asSent {
		p.list = append(p.list[:0], p.sent...)
	}
	if p.hasLadder() {
		s.start(p.list)
		s.raiseBitrates()
	}
	return asSent
}

// tryTopRenditions gives p.sent the Top strategy's renditions if they are worth more than its value,
// since changing one rendition at a time may not reach them. It returns the value that p.sent then has.
func (p *Planner) tryTopRenditions(g goal, value float64) float64 {
	p.trial = append(p.trial[:0], p.sent...)
	for place, o := range p.top {
		// A rendition that is both heavier and no better is passed over, as a barred prefix must be.
		if own, top := &p.options[p.sent[place]], &p.options[o]; top.score > own.score || top.bytes < own.bytes {
			p.trial[place] = o
		}
	}
	if slices.Equal(p.trial, p.sent) || g.valueOf(p.trial) <= value {
		return value
	}
	copy(p.sent, p.trial)
	p.search.start(p.sent)
	return p.search.chooseRenditions()
}

// searchFor sets the local search up for a goal.
func (p *Planner) searchFor(g goal) *localSearch {
	s := &p.search
	s.constraints, s.objective, s.tolerance = &p.constraints, g, g.tolerance()
	s.sequential, _ = g.(sequential)
	return s
}

// searchAll sets p.list to the best list that the search finds from any of the goal's starts.
func (p *Planner) searchAll(g goal) {
	g.setCosts()
	p.bestValue = math.Inf(-1)
	trySent := g.searchStarts(p)
	// Few sets keep a gap in the order sent, and this one is known to.
	if trySent || p.ordered && p.gap > 0 {
		p.trial = append(p.trial[:0], p.sent...)
		p.searchFrom(0)
	}
}

// poolSize is how many videos must beat another before no list needs it. That is
// more than there are places, since the groups on both sides of a place cannot have it.
func (c *constraints) poolSize() int { return len(c.free) + 2*c.gap*c.mostOfAGroup() }

// searchFrom improves p.trial, and makes it the list if it is the best so far.
// The places before settled were chosen with care.
func (p *Planner) searchFrom(settled int) {
	if p.ordered && !p.restoreOrder(p.trial) {
		return
	}
	if p.sinkPoor(p.trial); p.gap > 0 && !p.ordered {
		p.spacing.repair(p.trial, topScored, lightest)
	}
	p.search.start(p.trial)
	if value := p.search.improve(p.pool.free, settled); value > p.bestValue {
		p.bestValue, p.list = value, append(p.list[:0], p.trial...)
	}
}

// chooseRenditions changes only renditions, and returns the list's value.
func (s *localSearch) chooseRenditions() float64 {
	for pass, before := 0, math.Inf(-1); pass < maxPasses && s.value > before; pass++ {
		before = s.value
		for place := range s.list {
			s.changeRendition(place)
		}
	}
	return s.value
}

// raiseBitrates takes higher bitrates that score no less, for videos that will most likely still be on time.
func (s *localSearch) raiseBitrates() {
	least := plusShare(s.value, -s.tolerance.bitrates) - math.SmallestNonzeroFloat64
	step := s.tolerance.step * math.Abs(s.value)
	s.upgrade(s.list, func(place int, o int32) bool {
		if !s.objective.likelyOnTime(place, o) {
			return false
		}
		s.trial[place] = o
		if step > 0 && s.options[o].score == s.options[s.list[place]].score {
			return s.keepIfAbove(place, place, s.value-step)
		}
		return s.keepIfAbove(place, place, least)
	})
}
