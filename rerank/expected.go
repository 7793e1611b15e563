package rerank

import "math"

// keepOrderAbove is the share of the best worth at which the recommender's own
// order is left alone.
const keepOrderAbove = 0.995

// steadyBelow is the spread under which the deadline is a cliff, so that the
// climb must start from well-packed lists. Above it, starting from the knapsack
// ends no higher than starting from score per transmit time, and takes longer.
const steadyBelow = 0.08

// planExpected seeks the list with the highest expected on-time score. It
// reports whether the first count candidates, as sent, are as good.
func (p *Planner) planExpected(req *Request, count int) (asSent bool) {
	var sentScore, sentWorth float64
	var sofar load
	for _, c := range req.Candidates[:count] {
		sofar = sofar.plus(loadOf(c.Bytes))
		sentScore += c.Score
		sentWorth += c.Score * p.odds.chance(sofar)
	}
	if sentWorth >= keepOrderAbove*sentScore && sentWorth >= keepOrderAbove*p.ceiling(req.Candidates, count) {
		return true
	}

	// A video that misses the deadline at the median rate may still arrive.
	pool := p.solver.pruner.prune(p.fitting(req.Candidates, req.Link, math.Inf(1)), count)
	p.climber.reset(req, p.odds, pool, count)
	best := math.Inf(-1)
	if spread := req.Link.Spread; spread < steadyBelow {
		// Packed for the median rate, and for about the 10th percentile.
		best = p.climbFrom(p.pack(pool, count, req.DeadlineMs), pool, count, best)
		best = p.climbFrom(p.pack(pool, count, req.DeadlineMs*(1-3*spread)), pool, count, best)
	} else {
		best = p.climbFrom(nil, pool, count, best)
	}
	if sentWorth >= keepOrderAbove*best {
		p.order = p.order[:0]
		return true
	}
	p.fillByScore(req.Candidates, count)
	return false
}

// ceiling is the worth of the best-scored candidates if all were sure to arrive.
func (p *Planner) ceiling(candidates []Candidate, count int) (sum float64) {
	p.best.reset(count)
	for i, c := range candidates {
		if p.best.admits(c.Score) {
			p.best.add(c.Score, i)
		}
	}
	for _, leader := range p.best.entries {
		sum += leader.value
	}
	return sum
}

// pack returns the knapsack's picks in its order, indexed by their
// place in the pool, which is quickest first.
func (p *Planner) pack(pool []item, count int, deadlineMs float64) []item {
	p.fit = p.fit[:0]
	for at, it := range pool {
		if it.index = at; fits(it.ms, deadlineMs) {
			p.fit = append(p.fit, it)
		}
	}
	picks, _ := p.solver.solvePruned(p.fit, count, deadlineMs, 0)
	sortByDensity(picks)
	return picks
}

// climbFrom improves a list that starts with first and goes on by score per
// transmit time. If that is worth more than best, it becomes the order.
func (p *Planner) climbFrom(first, pool []item, count int, best float64) float64 {
	c := &p.climber
	c.restart()
	for _, it := range first {
		c.push(it.index)
	}
	if len(first) < count {
		p.best.reset(count - len(first))
		for at := range pool {
			if density := pool[at].score / pool[at].ms; !c.listed[at] && p.best.admits(density) {
				p.best.add(density, at)
			}
		}
		for _, leader := range p.best.entries {
			c.push(leader.index)
		}
	}
	worth := c.climb(len(first))
	if worth > best {
		p.order = p.order[:0]
		for _, v := range c.list {
			p.order = append(p.order, pool[v.at].index)
		}
	}
	return max(worth, best)
}
