package rerank

// This is stream mode's part in the expected strategy, beside its objective.

// likelyOnTime asks only whether the link sustains the option, since a first video may start late in any rendition.
func (s *streamObjective) likelyOnTime(_ int, o int32) bool {
	return s.videos[s.options[o].video].neededStreamKbps(s.rendition(o)) < s.req.Link.Kbps
}

// neededStreamKbps is the rate at which what is left of a rendition plays, or at which an image arrives within a view.
func (v *Video) neededStreamKbps(r *Rendition) float64 {
	switch v.Kind {
	case Clip:
		return v.kbps(r.BytesLeft())
	case Live:
		return r.Kbps
	}
	return 8 * r.BytesLeft() / (v.WatchMs + littleWaitMs)
}

const littleWaitMs = 2000

// setCosts gives each option the rate that it needs for a long view with a little waiting.
func (s *streamObjective) setCosts() {
	const longView = 1.5 // over the mean
	s.costed = true
	options, segmentMs := s.options, s.model.SegmentMs
	for i := range options {
		o := &options[i]
		v := &s.videos[o.video]
		r := &v.Renditions[o.rendition]
		if v.Kind != Clip {
			o.cost = v.neededStreamKbps(r)
			continue
		}
		viewMs := min(v.DurationMs, segmentMs+longView*v.WatchMs)
		o.cost = 8 * positive(r.Bytes*viewMs-r.CachedBytes*v.DurationMs) / (v.DurationMs * (viewMs + littleWaitMs))
	}
}

func (s *streamObjective) ceiling(*Planner) float64 { return s.best }

// The value covers the later videos too, so these shares of it are a larger part of this list's.
func (s *streamObjective) tolerance() tolerance {
	const orderShare, stepShare, moveShare, passShare = 0.001, 0.003, 4e-4, 0.005
	t := tolerance{order: orderShare, step: stepShare, move: moveShare, pass: passShare}
	if s.model.chargesAll {
		t.step = 0
	}
	return t
}

// searchStarts starts from the videos that would be worth the most in an average place, the best first.
func (s *streamObjective) searchStarts(p *Planner) {
	// A video is taken to fail at most this often, and half as often at this load in the slowest scenario.
	const mostRisk, halfLoad = 0.5, 2.2
	m := &s.model
	atStake := m.perGiveUp + m.perWaitMs*m.inOutage.ms
	for i := range p.pool.free {
		it := &p.pool.free[i]
		load := it.cost * m.scenarios[0].perKbps
		it.rank = it.score - mostRisk*load*load/(load*load+halfLoad*halfLoad)*(it.score+atStake)
	}
	p.trial = p.onlyPins(p.trial, lightest)
	p.pickBest(p.trial, len(p.free))
	p.place(p.trial, p.picks)
	p.searchFrom(0)
}
