package rerank

import "math"

// objective is what a list is worth in one mode. It keeps partial results for the
// list that it last adopted, which is the current list, so that small changes are quick to weigh.
type objective interface {
	// adopt makes list the current one, and returns its value. It differs from the last only from first on.
	adopt(list []int32, first int) float64
	// evaluate returns the value of a trial that differs from the current list only from first
	// to last. It may stop early, with any value up to least, once the trial cannot beat that.
	evaluate(trial []int32, first, last int, least float64) float64

	// These estimate a move's gain in constant time.
	// The search evaluates only the moves that they call a gain.

	// replaceGain is for option o in the stead of the one at a place.
	replaceGain(place int, o int32) float64
	// swapGain is for exchanging the videos at two places, the later one arriving as option o.
	swapGain(early, late int, o int32) float64

	// matters is false from the place on where no change could add much, even with a video of this score.
	matters(place int, score float64) bool
	// likelyOnTime says whether option o would more likely than not be on time at a place.
	likelyOnTime(place int, o int32) bool
}

// sequential is an objective under which each video delays all that follow, however far behind. The search then
// also moves videos far along the list. Under any other, replacing videos and swapping neighbours end as high.
type sequential interface {
	// Both estimate the gain of option o at place in, with the one at out removed and those between moved along.

	// bringInGains is for an in before out. It also gives replaceGain for place in, which shares most of the work.
	bringInGains(in, out int, o int32) (replace, shift float64)
	// sendBackGain is for an in after out.
	sendBackGain(in, out int, o int32) float64
}

// These bound the work, whatever the request.
const (
	maxPasses               = 8
	maxEvaluatedPlaces      = 400_000
	maxAlternativesByPlaces = 2000
	maxSwapDistance         = 12
)

// localSearch improves a list by small moves that keep the constraints, for as long as
// one raises the objective. It is the only search for the best expected value, in both modes.
type localSearch struct {
	*constraints
	objective  objective
	sequential sequential // the same objective, or nil
	tolerance  tolerance

	list  []int32
	value float64
	trial []int32 // the list, but for the move under way
	work  int     // left of maxEvaluatedPlaces

	pool         []item
	alternatives []int32 // the options that could come in, cheapest first
}

// start takes a list that later calls change in place.
func (s *localSearch) start(list []int32) {
	s.list, s.trial, s.work = list, append(s.trial[:0], list...), maxEvaluatedPlaces
	s.value = s.objective.adopt(list, 0)
	s.tally(list)
}

// improve searches with options from a pool that is cheapest first, and returns the value that it ends on.
// It tidies the places from settled on first, so that a good start is not given up for what follows it badly.
func (s *localSearch) improve(pool []item, settled int) float64 {
	s.pool = pool
	s.findAlternatives()
	if settled > 0 {
		s.pass(settled, len(s.list))
	}
	for pass, unsettled := 0, len(s.list); pass < maxPasses && unsettled > 0; pass++ {
		before := s.value
		unsettled = s.pass(0, unsettled)
		if s.value <= plusShare(before, s.tolerance.pass) {
			unsettled = 0
		}
		if unsettled == 0 && s.sequential != nil && (s.replaceWeakest() || s.tradeRenditions()) {
			unsettled = len(s.list)
		}
	}
	return s.value
}

// pass tries every move at the places from first up to end, and on to the list's
// end once one is made. The places before unsettled deserve another pass.
func (s *localSearch) pass(first, end int) (unsettled int) {
	slot := 0 // of the place, among the free ones
	for place := 0; place < end && s.matters(place); place++ {
		before, free := s.value, s.pinned[place] == empty
		if place >= first && s.hasLadder() {
			s.changeRendition(place)
		}
		if place >= first && free {
			s.moveVideos(slot)
		}
		if free {
			slot++
		}
		if s.value > before {
			end, unsettled = len(s.list), place+1
		}
	}
	return unsettled
}

func (s *localSearch) matters(place int) bool {
	var score float64
	if n := len(s.alternatives); n > 0 {
		score = s.options[s.alternatives[n-1]].score
	}
	return s.work > 0 && s.objective.matters(place, score)
}

// findAlternatives keeps the options of unlisted videos, less those that one which fits anywhere dominates.
func (s *localSearch) findAlternatives() {
	s.alternatives = s.alternatives[:0]
	highest := -1.0
	for i := range s.pool {
		it := &s.pool[i]
		if it.score <= highest || s.listed[s.options[it.option].video] {
			continue
		}
		s.alternatives = append(s.alternatives, it.option)
		if s.fitsAnywhere(it.option) {
			highest = it.score
		}
	}
	if len(s.alternatives)*len(s.list) > maxAlternativesByPlaces {
		s.alternatives = thin(s.alternatives, max(2, maxAlternativesByPlaces/len(s.list)))
	}
}

// fitsAnywhere says whether the rules let an unlisted option take any free place.
func (s *localSearch) fitsAnywhere(o int32) bool {
	return !s.ordered && s.left[s.options[o].group] > 0 && (s.gap == 0 || s.spacing.groupOf(o) == 0)
}

// promising says whether an estimated gain is worth evaluating.
func (s *localSearch) promising(gain float64) bool { return gain > s.tolerance.move*math.Abs(s.value) }

// plusShare moves a value up by a share of its size. Costs can make a value negative.
func plusShare(value, share float64) float64 { return value + share*math.Abs(value) }

// keepIfBetter makes the trial the list if that gains enough. They differ only from first to last.
func (s *localSearch) keepIfBetter(first, last int) bool {
	if s.gap > 0 || s.ordered || s.hasPoorAhead(s.trial) {
		first, last = s.arrangeTrial()
	}
	return first <= last && s.keepIfAbove(first, last, plusShare(s.value, s.tolerance.move))
}

// arrangeTrial moves the trial's videos to where the rules allow them, or undoes the trial if it cannot.
// It returns the first and the last place at which the trial then differs. With none, first is the greater.
func (s *localSearch) arrangeTrial() (first, last int) {
	s.work -= len(s.list) * (1 + s.gap/4)
	if s.work <= 0 || !s.arrange(s.trial) {
		copy(s.trial, s.list)
	}
	last = len(s.list) - 1
	for first <= last && s.trial[first] == s.list[first] {
		first++
	}
	for first <= last && s.trial[last] == s.list[last] {
		last--
	}
	return first, last
}

// keepIfAbove makes the trial the list if its value is above least, and otherwise undoes the trial.
func (s *localSearch) keepIfAbove(first, last int, least float64) bool {
	s.work -= len(s.list) - first
	changed, was := s.trial[first:last+1], s.list[first:last+1]
	if s.objective.evaluate(s.trial, first, last, least) <= least {
		copy(changed, was)
		return false
	}
	for _, o := range was {
		s.release(o)
	}
	for i, o := range changed {
		s.take(o)
		was[i] = o
	}
	s.value = s.objective.adopt(s.list, first)
	return true
}
