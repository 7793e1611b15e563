package rerank

import "math"

// climber improves a list by small changes, for as long as one raises its
// expected on-time score.
//
// Weighing a change exactly takes a chance for every place that it delays. So
// each is first estimated from the list's slope, and most go no further.
type climber struct {
	odds     odds
	rttBytes float64 // what the link carries in a round trip

	pool   []video // quickest first
	listed []bool  // by place in the pool
	rivals []video // unlisted, and dominated by no other unlisted video

	list  []video
	sums  []sum   // of the videos before each place, and of all
	trial []video // empty, with room for a list
}

type video struct {
	load
	score float64
	at    int // place in the pool
}

func (v *video) dominates(other *video) bool { return v.score >= other.score && v.bytes <= other.bytes }

// sum describes the start of the list.
type sum struct {
	load
	chance float64 // that all of it arrives
	worth  float64 // its expected on-time score
	fall   float64 // the worth that a byte ahead of it would cost
	score  float64
}

// These bound the work, whatever the request.
const (
	maxPasses         = 8
	maxRivalsByPlaces = 2000
)

// Shares of the list's worth that are too small to work for.
const (
	leastChange = 2e-4
	leastTail   = 2e-2 // what the remaining places could add at the very most
)

// hope scales an estimate in a change's favour, since a slope holds only nearby.
const hope = 0.7

func (c *climber) reset(req *Request, odds odds, pool []item, count int) {
	c.odds, c.rttBytes = odds, req.Link.RTTMs*req.Link.Kbps/8
	c.pool = c.pool[:0]
	for at := range pool {
		c.pool = append(c.pool, video{loadOf(req.Candidates[pool[at].index].Bytes), pool[at].score, at})
	}
	c.trial = sized(c.trial, count)[:0]
	c.sums = sized(c.sums, count+1)
	c.sums[0] = sum{chance: 1}
}

// restart empties the list.
func (c *climber) restart() { c.list, c.listed = c.list[:0], zeroed(c.listed, len(c.pool)) }

// push adds a video of the pool to the list that the climb starts from.
func (c *climber) push(at int) { c.list, c.listed[at] = append(c.list, c.pool[at]), true }

// climb returns the worth of the list that it ends on. It tidies the places from
// chosen on first, so that a start is not given up for what follows it badly.
func (c *climber) climb(chosen int) float64 {
	c.resum(0)
	c.findRivals()
	if chosen > 0 {
		c.pass(chosen, len(c.list))
	}
	for pass, unsettled := 0, len(c.list); pass < maxPasses && unsettled > 0; pass++ {
		if unsettled = c.pass(0, unsettled); unsettled == 0 && c.trade() {
			unsettled = len(c.list)
		}
	}
	return c.sums[len(c.list)].worth
}

// pass tries every change at the places from first up to end, and on to the
// list's end once one is made. The places before unsettled deserve another.
func (c *climber) pass(first, end int) (unsettled int) {
	all := &c.sums[len(c.list)]
	for at := first; at < end && c.matters(at); at++ {
		before := all.worth
		c.swap(at)
		c.bringIn(at)
		c.sendBack(at)
		if all.worth > before {
			end, unsettled = len(c.list), at+1
		}
	}
	return unsettled
}

// matters is false from the place on where videos are too unlikely to arrive.
func (c *climber) matters(at int) bool {
	all := &c.sums[len(c.list)]
	score := all.score - c.sums[at].score
	if len(c.rivals) > 0 {
		score += c.rivals[len(c.rivals)-1].score
	}
	return c.sums[at].chance*score > leastTail*all.worth
}

// trade tries each rival last, in return for the video that adds least. It is
// for lists that run out of places before they run out of time.
func (c *climber) trade() bool {
	end := len(c.list)
	if !c.matters(end) {
		return false
	}
	out, least := 0, math.Inf(1)
	for at := range c.list {
		v := &c.list[at]
		if adds := v.score*c.sums[at+1].chance + c.delay(at+1, end, -v.bytes); adds < least {
			out, least = at, adds
		}
	}
	rest := load{c.sums[end].bytes - c.list[out].bytes, c.sums[end].fetches - c.list[out].fetches}
	for _, v := range c.rivals {
		if v.score*c.odds.chance(rest.plus(v.load)) > least && c.try(out, append(append(c.trial, c.list[out+1:]...), v)) {
			c.findRivals()
			return true
		}
	}
	return false
}

// delay estimates what bytes more, ahead of them, cost the places from first up to end.
func (c *climber) delay(first, end int, bytes float64) float64 {
	cost := bytes * (c.sums[end].fall - c.sums[first].fall)
	return min(cost*hope, cost*(1/hope), c.sums[end].worth-c.sums[first].worth)
}

// swap tries each later video at this place.
func (c *climber) swap(at int) {
	for from := at + 1; from < len(c.list); from++ {
		here, v := &c.list[at], &c.list[from]
		if here.dominates(v) {
			continue
		}
		there := c.sums[from+1].chance
		gain := v.score*(c.odds.chance(c.sums[at].plus(v.load))-there) - here.score*(c.sums[at+1].chance-there)
		if gain > c.delay(at+1, from, v.bytes-here.bytes) {
			c.try(at, append(append(append(c.trial, *v), c.list[at+1:from]...), *here))
		}
	}
}

// bringIn tries each rival at this place, instead of the video there or of the last.
func (c *climber) bringIn(at int) {
	end := len(c.list)
	changed := false
	for i := range c.rivals {
		here, v := &c.list[at], &c.rivals[i]
		if here.dominates(v) {
			continue
		}
		worth := v.score * c.odds.chance(c.sums[at].plus(v.load))
		if worth-here.score*c.sums[at+1].chance > c.delay(at+1, end, v.bytes-here.bytes) &&
			c.try(at, append(append(c.trial, *v), c.list[at+1:]...)) ||
			worth-c.list[end-1].score*c.sums[end].chance > c.delay(at, end-1, (v.bytes+c.rttBytes)/hope) &&
				c.try(at, append(append(c.trial, *v), c.list[at:end-1]...)) {
			changed = true
		}
	}
	if changed {
		c.findRivals()
	}
}

// sendBack tries this place's video last. The slope says little about videos
// that are far behind a large one, so it is given much more hope.
func (c *climber) sendBack(at int) {
	here, end := &c.list[at], len(c.list)
	loss := here.score * (c.sums[at+1].chance - c.sums[end].chance)
	if at+2 < end && -c.delay(at+1, end, -here.bytes-c.rttBytes) > loss/3 {
		c.try(at, append(append(c.trial, c.list[at+1:]...), *here))
	}
}

// try puts trial in the places from first on, if that is better. A trial that
// stops short of the list's end must hold the same videos as those places.
func (c *climber) try(first int, trial []video) bool {
	sofar, worth := c.sums[first].load, c.sums[first].worth
	for i := range trial {
		sofar = sofar.plus(trial[i].load)
		worth += trial[i].score * c.odds.chance(sofar)
	}
	end := first + len(trial)
	if worth-c.sums[end].worth <= leastChange*c.sums[len(c.list)].worth {
		return false
	}
	for _, v := range c.list[first:end] {
		c.listed[v.at] = false
	}
	for i, v := range trial {
		c.list[first+i], c.listed[v.at] = v, true
	}
	c.resum(first)
	return true
}

func (c *climber) resum(from int) {
	for i := from; i < len(c.list); i++ {
		v, before, s := &c.list[i], &c.sums[i], &c.sums[i+1]
		sofar := before.plus(v.load)
		chance, fall := c.odds.chanceAndFall(sofar)
		s.load, s.chance = sofar, chance
		s.worth, s.fall, s.score = before.worth+v.score*chance, before.fall+v.score*fall, before.score+v.score
	}
}

func (c *climber) findRivals() {
	c.rivals = c.rivals[:0]
	var top float64
	for i := range c.pool {
		if v := &c.pool[i]; v.score > top && !c.listed[i] {
			c.rivals, top = append(c.rivals, *v), v.score
		}
	}
	if n := len(c.rivals); n*len(c.list) > maxRivalsByPlaces {
		c.rivals = thin(c.rivals, max(2, maxRivalsByPlaces/len(c.list)))
	}
}
