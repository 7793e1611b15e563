package rerank

import "slices"

// Planning a clip is most of stream mode's work. So its search starts from a quick
// estimate of what the link takes from each option, and weighs only the options that come close.

// These were fitted to the values that the model gives: see docs/planning.md.
const (
	mostRisk       = 0.45     // of failing, for a video that is far too heavy
	preloadRelief  = 1.4      // by which a preload lightens a load
	lastingDips    = 1.5      // as the share in lateOdds
	outageExposure = 0.85     // times its load, the share of outages that a video meets
	doubleLoadMs   = 87_000.0 // a clip of which this much is fetched crowds the others as if twice as heavy
	halfLadderLoad = 0.5      // at this load of its lightest rung, a ladder loses half of its range of scores
)

// These were chosen by replaying sessions.
const (
	// A light video leaves time to preload the next, so its loss weighs more in the order than in the choice.
	orderWeight, unqueuedOrderWeight = 4.0, 40.0
	openerWeight                     = 25.0 // the same for the wait for an opener's start
)

// The shortlist has this many videos beyond those that fill the list, and at least so many in all.
const spareVideos, leastShortlist = 2, 8

// estimate is what an option is worth in an average place, without planning it.
func (s *streamObjective) estimate(o int32) float64 {
	if s.losses[o] == 0 {
		s.losses[o] = tiny + s.estimateLoss(&s.options[o])
	}
	return s.options[o].score - s.losses[o]
}

func (s *streamObjective) estimateLoss(o *option) (loss float64) {
	m, v := &s.model, &s.videos[o.video]
	if o.ladder {
		load := o.cost * m.scenarios[0].perKbps
		loss = positive(o.score-v.Renditions[o.rendition].Score) * load / (load + halfLadderLoad)
	}
	kbps, risk := o.cost*(1+min(v.DurationMs, v.longestViewMs(), deepestMs)*(1/doubleLoadMs)), 0.0
	for k := range m.scenarios {
		scenario := &m.scenarios[k]
		load := kbps * scenario.perKbps
		odds := scenario.lateOdds(load*(1/preloadRelief), lastingDips) + outageExposure*scenario.outage*load
		risk += scenario.weight * odds / (1 + odds)
	}
	return loss + mostRisk*risk*(o.score+m.perGiveUp+m.perWaitMs*m.inOutage.ms)
}

// searchStarts starts from the videos with the highest estimates.
func (s *streamObjective) searchStarts(p *Planner) (trySent bool) {
	p.trial = p.onlyPins(p.trial, lightest)
	s.tally(p.trial)
	p.best.resetUnder(s.constraints, s.left, max(s.poolSize()+spareVideos, leastShortlist))
	for o := range int32(len(s.options)) {
		if option := &s.options[o]; p.best.admits(option.score) && !s.listed[option.video] && p.best.admits(s.estimate(o)) {
			p.best.add(s.estimate(o), o)
		}
	}
	shortlist := p.appendBest(p.pool.free[:0])
	p.picks, p.pool.free = append(p.picks[:0], shortlist[:min(len(shortlist), len(s.free))]...), shortlist
	sortByCost(shortlist)
	s.order(p.picks)
	p.place(p.trial, p.picks)
	p.searchFrom(0)
	// On a link that can play little, the estimates say little.
	const littleShare = 0.35
	return p.bestValue < littleShare*s.best
}

// order takes picks that are ranked by their estimates, and puts the best and lightest first.
func (s *streamObjective) order(picks []item) {
	weight := orderWeight
	if s.model.unqueued {
		weight = unqueuedOrderWeight
	}
	for i := range picks {
		picks[i].rank = mix(picks[i].score, picks[i].rank, weight)
	}
	sortByRank(picks)
	if len(picks) == 0 || !s.opens(s.free[0]) {
		return
	}
	m, opener := &s.model, 0
	perCost := openerWeight * m.perDelayMs(m.usualScore) * m.SegmentMs * m.scenarios[0].perKbps
	for i, it := range picks {
		if it.rank-perCost*it.cost > picks[opener].rank-perCost*picks[opener].cost {
			opener = i
		}
	}
	slices.Reverse(picks[:opener])
	slices.Reverse(picks[:opener+1])
}
