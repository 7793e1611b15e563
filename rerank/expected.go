package rerank

// keepOrderAbove is the share of the best worth at which the recommender's own
// order is left alone.
const keepOrderAbove = 0.995

// planExpected seeks the list with the highest expected on-time score. It
// reports whether the first count candidates, as sent, are as good.
func (p *Planner) planExpected(req *Request, count int) (asSent bool) {
	var sentWorth float64
	var sofar load
	for _, c := range req.Candidates[:count] {
		sofar = sofar.plus(loadOf(c.Bytes))
		sentWorth += c.Score * p.odds.chance(sofar)
	}
	if sentWorth >= keepOrderAbove*p.ceiling(req.Candidates, count) {
		return true
	}

	p.items = p.items[:0]
	for i, c := range req.Candidates {
		if c.Score > 0 {
			p.items = append(p.items, item{ms: req.Link.TransmitMs(c.Bytes), score: c.Score, index: i})
		}
	}
	pool := p.solver.pruner.prune(p.items, count)
	p.climber.reset(req, p.odds, pool, count)
	p.startFromKnapsack(req, pool, count)
	if best := p.climber.climb(); sentWorth >= keepOrderAbove*best {
		return true
	}
	for _, v := range p.climber.list {
		p.order = append(p.order, pool[v.at].index)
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

// startFromKnapsack gives the climber the best set at the median rate, then the
// rest, each part by score per transmit time. The pool is quickest first.
func (p *Planner) startFromKnapsack(req *Request, pool []item, count int) {
	p.fit = p.fit[:0]
	for at, it := range pool {
		if it.index = at; fits(it.ms, req.DeadlineMs) {
			p.fit = append(p.fit, it)
		}
	}
	picks, _ := p.solver.solvePruned(p.fit, count, req.DeadlineMs, 0)
	sortByDensity(picks)
	for _, pick := range picks {
		p.climber.push(pick.index)
	}
	if len(picks) == count {
		return
	}
	p.best.reset(count - len(picks))
	for at, it := range pool {
		if density := it.score / it.ms; !p.climber.listed[at] && p.best.admits(density) {
			p.best.add(density, at)
		}
	}
	for _, leader := range p.best.entries {
		p.climber.push(leader.index)
	}
}
