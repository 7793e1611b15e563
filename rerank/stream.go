package rerank

import (
	"slices"
)

// streamObjective is the score that the viewer is expected to get from the list and, if they stay, from the videos
// after it, less the costs of waiting and data. It is scaled so that, with neither, the best list is worth its scores.
type streamObjective struct {
	*constraints
	req   *Request
	model model
	best  float64 // the highest sum of scores that a list can have
	ideal float64 // what each list like that one would bring, over a whole session with no waiting
	scale float64

	// By option, these have an index of planned plus one, or 0 until that is needed.
	followers, openers []int32
	planned            []plannedClip
	stock              plannedClip

	losses []float64 // by option, estimated when first needed; empty until the options have their costs

	list   []int32
	places []place // one for each place, and one past the end

	topSlots []Slot
	rungs    []Rung
}

// plannedClip is an option with its settings, and what they are expected to bring.
type plannedClip struct {
	forecast
	stays float64 // the chance that the viewer does not tire after it
	clip
}

// session is the state as the viewer reaches a place.
type session struct {
	present [scenarios]float64 // the scenario's weight, times the chance that the viewer has not left
	spareMs [scenarios]float64 // the link time that there has been for preloading
}

// place is what is known of one place in the current list.
type place struct {
	session session
	before  float64 // the value expected from the earlier places
	lost    float64 // of the value, by waiting here and by its cost, for a viewer who is present
	// By scenario, for a viewer who is present:
	value, stays [scenarios]float64 // of this place
	onward       [scenarios]float64 // the value from here on
}

func (s *streamObjective) reset(p *Planner) {
	s.constraints, s.req = &p.constraints, &p.req
	s.model.reset(s.req)
	if s.req.Costs.Megabyte.Set {
		s.chargeOptions()
	}
	s.best = p.highestScore()
	var watchMs float64
	for _, o := range p.trial {
		watchMs += s.videos[s.options[o].video].WatchMs
	}
	s.model.setPrices(s.req.Costs, s.hasLadder() && !s.model.PicksByLadder(), s.length, s.best, watchMs)
	score, present := 0.0, 1.0
	for _, o := range p.trial {
		score, present = score+present*s.options[o].score, present*staysAfter(s.options[o].score, s.model.usualScore)
	}
	s.ideal, s.scale = score/(1-present), (s.best+tiny)/(score+present*s.model.laterScore+tiny)

	s.followers, s.openers, s.planned = zeroed(s.followers, len(s.options)), s.openers[:0], s.planned[:0]
	if s.model.unqueued {
		s.openers = zeroed(s.openers, len(s.options))
	}
	if m := &s.model; m.unqueued && m.perOpeningMs > m.perPlainMs {
		m.mostOpening = s.leadOverPoor()
	}
	s.places = sized(s.places, s.length+1)
	s.places[0].session, s.places[0].before = s.afterQueue(), 0
	s.losses = s.losses[:0]
	for k := range scenarios {
		s.places[s.length].onward[k] = s.model.laterScore
	}
}

// chargeOptions takes the least that its data can cost off each option's score, so that pruning sees the price.
func (s *streamObjective) chargeOptions() {
	perByte, c := s.req.Costs.Megabyte.Value/1e6, &s.stock.clip
	for o := range s.options {
		s.setClip(c, int32(o))
		leanMs, score := positive(c.wholeViewMs-c.cachedMs), 0.0
		for _, r := range c.rungs[:c.height] {
			score = max(score, r.score-perByte*r.kbps*leanMs/8)
		}
		s.options[o].score = score
	}
}

// afterQueue gives the state in which a viewer reaches the list.
func (s *streamObjective) afterQueue() (state session) {
	m, c := &s.model, &s.stock.clip
	for k := range scenarios {
		state.present[k] = m.scenarios[k].weight
	}
	for i := range s.req.Queued {
		c.setRest(m, &s.req.Queued[i])
		var h head
		c.findHead(c.cachedMs, &h)
		for k := range scenarios {
			d := m.demandAt(c, &c.rungs[0], &m.scenarios[k])
			state.spareMs[k] = c.spareMs(&d, h.urgentMs) + m.carry*state.spareMs[k]
		}
	}
	return state
}

// opens says whether a place's video is needed now.
func (s *streamObjective) opens(place int) bool { return place == 0 && s.model.unqueued }

func (s *streamObjective) indexAt(place int) []int32 {
	if s.opens(place) {
		return s.openers
	}
	return s.followers
}

// at gives an option as it is planned for a place. It is valid until the next call.
func (s *streamObjective) at(place int, o int32) *plannedClip {
	index := s.indexAt(place)
	if index[o] == 0 {
		s.planned = slices.Grow(s.planned, 1)[:len(s.planned)+1]
		index[o] = int32(len(s.planned))
		s.planClip(&s.planned[index[o]-1], o, s.opens(place))
	}
	return &s.planned[index[o]-1]
}

// staysAfter is the chance that the viewer does not tire after an option's video.
func (s *streamObjective) staysAfter(o int32) float64 {
	return staysAfter(s.videoScore(o), s.model.usualScore)
}

// watch moves a session past one video. It gives that video's value, and the chance of going on, by scenario.
func (s *streamObjective) watch(state *session, c *plannedClip, value, stays *[scenarios]float64) (expected float64) {
	for k := range scenarios {
		o, spareMs := &c.outlooks[k], state.spareMs[k]
		start, rest := o.arrived(spareMs)
		value[k], stays[k] = o.value.mean(start, rest), o.stays.mean(start, rest)
		expected += state.present[k] * value[k]
		state.present[k] *= stays[k]
		state.spareMs[k] = o.spareMs.mean(start, rest) + rest*s.model.carry*spareMs
	}
	return expected
}

func (s *session) anyPresent() (chance float64) {
	for _, present := range s.present {
		chance += present
	}
	return chance
}

// total takes the value expected from a whole list, and the state after it.
func (s *streamObjective) total(value float64, end *session) float64 {
	return s.scale * (value + end.anyPresent()*s.model.laterScore)
}

func (s *streamObjective) adopt(list []int32, first int) float64 {
	s.list = list
	for at := first; at < len(list); at++ {
		here, next := &s.places[at], &s.places[at+1]
		next.session = here.session
		next.before = here.before + s.watch(&next.session, s.at(at, list[at]), &here.value, &here.stays)
	}
	for at := len(list) - 1; at >= 0; at-- {
		here, next := &s.places[at], &s.places[at+1]
		stays := s.at(at, list[at]).stays
		here.lost = s.options[list[at]].score
		for k := range scenarios {
			here.onward[k] = here.value[k] + here.stays[k]*next.onward[k]
			here.lost += s.model.weights[k] * (stays*next.onward[k] - here.onward[k])
		}
	}
	end := &s.places[len(list)]
	return s.total(end.before, &end.session)
}

// play gives the value of options from a place on, and moves a session past them.
func (s *streamObjective) play(state *session, first int, options ...int32) (expected float64) {
	var value, stays [scenarios]float64
	for i, o := range options {
		expected += s.watch(state, s.at(first+i, o), &value, &stays)
	}
	return expected
}

func (s *streamObjective) evaluate(trial []int32, first, _ int, _ float64) float64 {
	state := s.places[first].session
	return s.total(s.places[first].before+s.play(&state, first, trial[first:]...), &state)
}

// changeGain is for other options from a place on. It is exact for those and for
// the next video, and takes the later ones to fare as they do now.
func (s *streamObjective) changeGain(first int, options ...int32) float64 {
	here, end := &s.places[first], min(first+len(options)+1, len(s.list))
	state := here.session
	gain := s.play(&state, first, options...) + s.play(&state, first+len(options), s.list[first+len(options):end]...)
	for k := range scenarios {
		gain += state.present[k]*s.places[end].onward[k] - here.session.present[k]*here.onward[k]
	}
	return s.scale * gain
}

// replaceGain rules out most options before they are planned: one with
// a lower estimate can win back only a part of what is lost at the place.
func (s *streamObjective) replaceGain(at int, o int32) float64 {
	const mostWonBack = 0.4
	if len(s.losses) > 0 && s.estimate(s.list[at])-s.estimate(o) > mostWonBack*s.places[at].lost {
		return 0
	}
	return s.changeGain(at, o)
}

// swapGain takes the two places to be independent, unless they are neighbours.
func (s *streamObjective) swapGain(early, late int, o int32) float64 {
	if late > early+1 {
		return s.changeGain(early, o) + s.changeGain(late, s.list[early])
	}
	return s.changeGain(early, o, s.list[early])
}

func (s *streamObjective) matters(at int, _ float64) bool {
	return s.places[at].session.anyPresent() > leastTail
}

func (s *streamObjective) valueOf(list []int32) float64 { return s.evaluate(list, 0, len(list)-1, 0) }
