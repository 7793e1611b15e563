package rerank

import "math"

// poorShare is the share of a video's score under which another is poor beside it. A light video
// ahead of a heavy one gives that time to preload, but showing a poor one is no way to buy such time.
const poorShare = 0.25

// leadOverPoor is the least by which the best option outscores those that are poor beside it, or infinity.
func (c *constraints) leadOverPoor() float64 {
	best, poor := 0.0, math.Inf(-1)
	for i := range c.options {
		best = max(best, c.options[i].score)
	}
	for i := range c.options {
		if score := c.options[i].score; score < poorShare*best && score > poor {
			poor = score
		}
	}
	return best - poor
}

// hasPoorAhead says whether a list breaks constraints.poorLast.
func (c *constraints) hasPoorAhead(list []int32) bool {
	if !c.poorLast || len(c.free) == 0 {
		return false
	}
	lowest := c.videoScore(list[c.free[0]])
	for _, place := range c.free[1:] {
		switch score := c.videoScore(list[place]); {
		case lowest < poorShare*score:
			return true
		case score < lowest:
			lowest = score
		}
	}
	return false
}

// sinkPoor moves each video of a list ahead of those that are poor beside it.
func (c *constraints) sinkPoor(list []int32) {
	if !c.hasPoorAhead(list) {
		return
	}
	for slot, place := range c.free {
		o, to := list[place], 0
		for to < slot && c.videoScore(list[c.free[to]]) >= poorShare*c.videoScore(o) {
			to++
		}
		for ; slot > to; slot-- {
			list[c.free[slot]] = list[c.free[slot-1]]
		}
		list[c.free[to]] = o
	}
}

// restoreOrder puts a list's free places in the order sent, and says whether it then keeps the gap.
func (c *constraints) restoreOrder(list []int32) bool {
	for slot := 1; slot < len(c.free); slot++ {
		for at := slot; at > 0 && list[c.free[at]] < list[c.free[at-1]]; at-- {
			list[c.free[at]], list[c.free[at-1]] = list[c.free[at-1]], list[c.free[at]]
		}
	}
	return c.gap == 0 || c.spacing.holds(list)
}

// arrange moves a list's videos to where the rules on order allow them. If it returns false, it could not.
func (c *constraints) arrange(list []int32) bool {
	if c.ordered {
		return c.restoreOrder(list)
	}
	c.sinkPoor(list)
	return c.gap == 0 || c.spacing.postpone(list)
}
