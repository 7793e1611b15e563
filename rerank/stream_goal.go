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
	s.losses = zeroed(s.losses, len(s.options))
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
	const leastSavedMs = 15 // of waiting, for which the recommender's order is changed
	t := tolerance{order: 7e-4, step: 0.003, move: 4e-4, pass: 0.005}
	if m := &s.model; !m.pricesWaiting {
		t.order = max(t.order, leastSavedMs*m.perOpeningMs*s.scale/(s.best+tiny))
	}
	if s.model.chargesAll {
		t.step = 0
	}
	return t
}
