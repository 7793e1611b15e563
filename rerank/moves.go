package rerank

import "math"

// These are the local search's moves. A slot is an index of constraints.free, so that moving
// videos from slot to slot leaves the pinned ones where they are.

// moveVideos tries the moves that change which video has a slot.
func (s *localSearch) moveVideos(slot int) {
	if s.ordered {
		s.exchange(slot)
		return
	}
	s.bringForward(slot)
	s.bringIn(slot)
	s.sendBack(slot)
}

// exchange tries each alternative in return for a slot's video, where the order is fixed. The newcomer
// then takes the place that the order gives it, of which no estimate knows, so each is weighed in full.
func (s *localSearch) exchange(slot int) {
	place, before := s.free[slot], s.value
	for _, o := range s.alternatives {
		if in := &s.options[o]; !s.listed[in.video] && s.makesRoom(place, in) {
			s.trial[place] = o
			s.keepIfBetter(place, place)
		}
	}
	if s.value > before {
		s.findAlternatives()
	}
}

// replace tries option o in the stead of the one at a place, if its estimated gain is promising.
func (s *localSearch) replace(place int, o int32, gain float64) bool {
	if !s.promising(gain) {
		return false
	}
	s.trial[place] = o
	return s.keepIfBetter(place, place)
}

// swap tries the video at a late place, as option o, in exchange for the one at an early place.
func (s *localSearch) swap(early, late int, o int32) bool {
	if !s.promising(s.objective.swapGain(early, late, o)) {
		return false
	}
	s.trial[early], s.trial[late] = o, s.list[early]
	return s.keepIfBetter(early, late)
}

// shift tries option o at slot in, with the video at slot out removed and those between moved along.
func (s *localSearch) shift(in, out int, o int32, gain float64) bool {
	// The estimate takes every video between to move by one place, which is not so across a pin.
	acrossPin := s.free[in]-s.free[out] != in-out
	if !acrossPin && !s.promising(gain) {
		return false
	}
	for slot := out; slot > in; slot-- {
		s.trial[s.free[slot]] = s.list[s.free[slot-1]]
	}
	for slot := out; slot < in; slot++ {
		s.trial[s.free[slot]] = s.list[s.free[slot+1]]
	}
	s.trial[s.free[in]] = o
	return s.keepIfBetter(s.free[min(in, out)], s.free[max(in, out)])
}

// changeRendition tries each other rendition of the video at a place.
func (s *localSearch) changeRendition(place int) {
	from, to := s.siblings(s.list[place])
	for o := from; o < to; o++ {
		if o != s.list[place] {
			s.replace(place, o, s.objective.replaceGain(place, o))
		}
	}
}

// bringForward tries later videos at a slot, in each of their renditions.
func (s *localSearch) bringForward(slot int) {
	place := s.free[slot]
	reach := 1
	if s.sequential != nil || s.gap > 0 {
		reach = maxSwapDistance
	}
	for _, late := range s.free[slot+1 : min(slot+1+reach, len(s.free))] {
		from, to := s.siblings(s.list[late])
		for o := from; o < to; o++ {
			if !s.options[s.list[place]].dominates(&s.options[o]) && s.swap(place, late, o) {
				break
			}
		}
	}
}

// sendBack tries a slot's video last.
func (s *localSearch) sendBack(slot int) {
	if last := len(s.free) - 1; s.sequential != nil && slot < last-1 {
		o := s.list[s.free[slot]]
		s.shift(last, slot, o, s.sequential.sendBackGain(s.free[last], s.free[slot], o))
	}
}

// bringIn tries each alternative at a slot, in return for the video there or for the
// last one. If its group is full, the video that goes must be of that group.
func (s *localSearch) bringIn(slot int) {
	place, before := s.free[slot], s.value
	for _, o := range s.alternatives {
		in, here := &s.options[o], &s.options[s.list[place]]
		if here.dominates(in) || s.listed[in.video] {
			continue
		}
		fitsHere, out := s.makesRoom(place, in), len(s.free)-1
		for out > slot && !s.makesRoom(s.free[out], in) {
			out--
		}
		if s.sequential != nil && out > slot {
			replaceGain, shiftGain := s.sequential.bringInGains(place, s.free[out], o)
			if !fitsHere || !s.replace(place, o, replaceGain) {
				s.shift(slot, out, o, shiftGain)
			}
		} else if fitsHere {
			s.replace(place, o, s.objective.replaceGain(place, o))
		}
	}
	if s.value > before {
		s.findAlternatives()
	}
}

// makesRoom says whether an unlisted option may come in once the video at a place has gone.
func (s *localSearch) makesRoom(place int, in *option) bool {
	return s.left[in.group] > 0 || s.options[s.list[place]].group == in.group
}

// replaceWeakest tries each alternative last, in return for the video that adds least.
// It is for lists that run out of places before they run out of time.
func (s *localSearch) replaceWeakest() bool {
	last := len(s.free) - 1
	if last < 1 || len(s.alternatives) == 0 || !s.matters(len(s.list)) {
		return false
	}
	gain := func(slot int, o int32) float64 { return s.sequential.sendBackGain(s.free[last], s.free[slot], o) }
	weakest, highest := 0, math.Inf(-1)
	for slot := range last {
		if own := gain(slot, s.alternatives[0]); own > highest {
			weakest, highest = slot, own
		}
	}
	for _, o := range s.alternatives {
		in := &s.options[o]
		if !s.listed[in.video] && s.makesRoom(s.free[weakest], in) && s.shift(last, weakest, o, gain(weakest, o)) {
			s.findAlternatives()
			return true
		}
	}
	return false
}

// tradeRenditions tries a lighter rendition of one video for a better one of another.
func (s *localSearch) tradeRenditions() bool {
	before := s.value
	for a := 0; s.hasLadder() && a < len(s.list) && s.matters(a); a++ {
		for b := a + 1; b < len(s.list) && s.matters(b); b++ {
			s.tradeBetween(a, b)
		}
	}
	return s.value > before
}

func (s *localSearch) tradeBetween(a, b int) {
	fromA, toA := s.siblings(s.list[a])
	fromB, toB := s.siblings(s.list[b])
	for x := fromA; x < toA; x++ {
		for y := fromB; y < toB; y++ {
			oldA, oldB, newA, newB := &s.options[s.list[a]], &s.options[s.list[b]], &s.options[x], &s.options[y]
			opposite := (newA.bytes-oldA.bytes)*(newB.bytes-oldB.bytes) < 0
			if opposite && newA.score+newB.score > oldA.score+oldB.score {
				s.trial[a], s.trial[b] = x, y
				s.keepIfBetter(a, b)
			}
		}
	}
}
