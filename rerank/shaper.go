package rerank

// shaper is climber for a list under rules: it makes small changes that keep
// them, for as long as one raises the list's expected on-time score.
type shaper struct {
	*frame
	odds odds
	work int // what is left of the budget, in chances worked out

	list   []int32
	trial  []int32 // the list, but for the change under way
	sums   []sum   // of the videos before each place, and of all
	rivals []int32
}

// shapeBudget bounds one climb, whatever the request.
const shapeBudget = 400_000

func (s *shaper) reset(f *frame, odds odds) {
	s.frame, s.odds, s.sums = f, odds, sized(s.sums, f.length+1)
	s.sums[0] = sum{load: f.pending, chance: 1}
}

func (s *shaper) adopt(list []int32) {
	s.list, s.trial, s.work = list, append(s.trial[:0], list...), shapeBudget
	s.resum(0)
}

func (s *shaper) worth() float64 { return s.sums[len(s.list)].worth }

func (s *shaper) resum(from int) {
	for place := from; place < len(s.list); place++ {
		o, before, next := &s.options[s.list[place]], &s.sums[place], &s.sums[place+1]
		next.load = before.plus(o.load)
		next.chance = s.odds.chance(next.load)
		next.worth, next.score = before.worth+o.score*next.chance, before.score+o.score
	}
	s.work -= len(s.list) - from
}

// try makes the trial the list if it is worth more than least. They differ only from first to last.
func (s *shaper) try(first, last int, least float64) bool {
	sofar, worth, all := s.sums[first].load, s.sums[first].worth, &s.sums[len(s.list)]
	place := first
	for ; place < len(s.list); place++ {
		o, old := &s.options[s.trial[place]], &s.sums[place+1]
		sofar = sofar.plus(o.load)
		chance := s.odds.chance(sofar)
		if worth += o.score * chance; place < last {
			continue
		}
		// The rest is as it was. It can gain only if it comes sooner, and never more than it scores.
		rest := chance * (all.score - old.score)
		if sofar.bytes >= old.bytes && sofar.fetches >= old.fetches {
			rest = min(rest, all.worth-old.worth)
		}
		if worth+rest <= least {
			break
		}
	}
	s.work -= 1 + place - first
	if place < len(s.list) {
		copy(s.trial[first:last+1], s.list[first:])
		return false
	}
	copy(s.list[first:last+1], s.trial[first:])
	s.resum(first)
	return true
}

func (s *shaper) improves(first, last int) bool { return s.try(first, last, s.worth()*(1+leastChange)) }

// tune changes only renditions, and returns the list's worth.
func (s *shaper) tune(list []int32) float64 {
	s.adopt(list)
	for pass, before := 0, -1.0; pass < maxPasses && s.worth() > before; pass++ {
		before = s.worth()
		for place := range s.list {
			s.reencode(place)
		}
	}
	return s.worth()
}

func (s *shaper) reencode(place int) {
	from, to := s.optionsOf(s.options[s.list[place]].video)
	for o := from; o < to; o++ {
		if o != s.list[place] {
			s.trial[place] = o
			s.improves(place, place)
		}
	}
}

// climb changes list, with options from pool, and returns its worth.
func (s *shaper) climb(list []int32, pool []item) float64 {
	s.adopt(list)
	for pass, before := 0, -1.0; pass < maxPasses && s.worth() > before && s.work > 0; pass++ {
		before = s.worth()
		s.findRivals(pool)
		for _, place := range s.pins {
			s.reencode(place)
		}
		for seat := 0; seat < len(s.seats) && s.matters(s.seats[seat]) && s.work > 0; seat++ {
			s.reencode(s.seats[seat])
			s.reorder(seat)
			s.bringIn(seat)
		}
		if s.worth() == before {
			s.tradeQuality()
		}
	}
	return s.worth()
}

// matters is false from the place on where videos are too unlikely to arrive.
func (s *shaper) matters(place int) bool {
	score := s.sums[len(s.list)].score - s.sums[place].score
	if len(s.rivals) > 0 {
		score += s.options[s.rivals[len(s.rivals)-1]].score
	}
	return s.sums[place].chance*score > leastTail*s.worth()
}

// findRivals keeps the options of unlisted videos that none which has room dominates.
func (s *shaper) findRivals(pool []item) {
	s.tally(s.list)
	s.rivals = s.rivals[:0]
	top := -1.0
	for _, it := range pool {
		if o := &s.options[it.index]; it.score > top && !s.listed[o.video] {
			if s.rivals = append(s.rivals, int32(it.index)); s.open(o) {
				top = it.score
			}
		}
	}
	s.rivals = thin(s.rivals, max(2, maxRivalsByPlaces/len(s.list)))
}

// move tries an option at one seat, with the video at another taken out and those between shifted along.
func (s *shaper) move(o int32, in, out int) bool {
	for seat := out; seat > in; seat-- {
		s.trial[s.seats[seat]] = s.list[s.seats[seat-1]]
	}
	for seat := out; seat < in; seat++ {
		s.trial[s.seats[seat]] = s.list[s.seats[seat+1]]
	}
	s.trial[s.seats[in]] = o
	return s.improves(s.seats[min(in, out)], s.seats[max(in, out)])
}

// reorder tries each later video at this seat, in each rendition, and this seat's video last.
func (s *shaper) reorder(seat int) {
	place := s.seats[seat]
	for other := seat + 1; other < len(s.seats); other++ {
		there := s.seats[other]
		from, to := s.optionsOf(s.options[s.list[there]].video)
		for o := from; o < to; o++ {
			if here := &s.options[s.list[place]]; here.score >= s.options[o].score && here.bytes <= s.options[o].bytes {
				continue
			}
			s.trial[place], s.trial[there] = o, s.list[place]
			if s.improves(place, there) || other > seat+1 && s.move(o, seat, other) {
				break
			}
		}
	}
	if last := len(s.seats) - 1; seat < last-1 {
		s.move(s.list[place], last, seat)
	}
}

// bringIn tries each rival at this seat, in return for the video there, or for
// the last. One whose group is full can only take the place of that group's.
func (s *shaper) bringIn(seat int) {
	for _, o := range s.rivals {
		in, here := &s.options[o], &s.options[s.list[s.seats[seat]]]
		if s.listed[in.video] || here.score >= in.score && here.bytes <= in.bytes {
			continue
		}
		full, last := s.left[in.group] == 0, len(s.seats)-1
		for full && last >= 0 && s.options[s.list[s.seats[last]]].group != in.group {
			last--
		}
		if (!full || here.group == in.group) && s.move(o, seat, seat) || last >= 0 && last != seat && s.move(o, seat, last) {
			s.tally(s.list)
			s.work -= len(s.Videos) / 16
		}
	}
}

// tradeQuality tries a lighter rendition of one video for a better one of another.
func (s *shaper) tradeQuality() {
	for a := 0; a < len(s.list) && s.matters(a) && s.work > 0; a++ {
		for b := a + 1; b < len(s.list) && s.matters(b); b++ {
			fromA, toA := s.optionsOf(s.options[s.list[a]].video)
			fromB, toB := s.optionsOf(s.options[s.list[b]].video)
			for x := fromA; x < toA; x++ {
				for y := fromB; y < toB; y++ {
					oldA, oldB, newA, newB := &s.options[s.list[a]], &s.options[s.list[b]], &s.options[x], &s.options[y]
					if (newA.bytes-oldA.bytes)*(newB.bytes-oldB.bytes) < 0 && newA.score+newB.score > oldA.score+oldB.score {
						s.trial[a], s.trial[b] = x, y
						s.improves(a, b)
					}
				}
			}
		}
	}
}

// upgradeCost is the share of a list's worth that higher bitrates may cost together.
const upgradeCost = 0.005

// upgrade raises the bitrates of videos that will still most likely arrive.
func (s *shaper) upgrade(list []int32) {
	s.adopt(list)
	least := s.worth()*(1-upgradeCost) - 1e-300
	s.frame.upgrade(list, func(place int, o int32) bool {
		if s.odds.chance(s.sums[place].plus(s.options[o].load)) < 0.5 {
			return false
		}
		s.trial[place] = o
		return s.try(place, place, least)
	})
}
