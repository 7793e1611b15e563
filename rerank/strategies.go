package rerank

// planKnapsack lists the best set that fits at the median rate, by score per
// transmit time, and fills by score. It reports whether the set is proven best.
func (p *Planner) planKnapsack(req *Request, count int) bool {
	picks, exact := p.solver.solve(p.fitting(req.Candidates, req.Link, req.DeadlineMs), count, req.DeadlineMs)
	sortByDensity(picks)
	p.list(picks, count)
	p.fillByScore(req.Candidates, count)
	return exact
}

// planNetRec follows the paper: no round trips, no count inside the knapsack,
// and the picks trimmed or filled by score.
func (p *Planner) planNetRec(req *Request, count int) bool {
	items := p.fitting(req.Candidates, Link{Kbps: req.LastRound.Kbps}, req.DeadlineMs)
	picks, exact := p.solver.solve(items, len(items), req.DeadlineMs)
	for i := range picks {
		picks[i].rank = picks[i].score
	}
	sortByRank(picks)
	p.list(picks, count)
	p.fillByScore(req.Candidates, count)
	return exact
}

// fitting returns the candidates that are worth something and fit on their own.
func (p *Planner) fitting(candidates []Candidate, link Link, deadlineMs float64) []item {
	p.items = p.items[:0]
	for i, c := range candidates {
		if ms := link.TransmitMs(c.Bytes); c.Score > 0 && fits(ms, deadlineMs) {
			p.items = append(p.items, item{ms: ms, score: c.Score, index: i})
		}
	}
	return p.items
}

// list starts the order with at most count of the picks.
func (p *Planner) list(picks []item, count int) {
	for _, pick := range picks[:min(count, len(picks))] {
		p.order = append(p.order, pick.index)
	}
}

// fillByScore brings the order up to count with the best-scored of the rest.
func (p *Planner) fillByScore(candidates []Candidate, count int) {
	if len(p.order) == count {
		return
	}
	p.listed = zeroed(p.listed, len(candidates))
	for _, index := range p.order {
		p.listed[index] = true
	}
	p.best.reset(count - len(p.order))
	for i, c := range candidates {
		if !p.listed[i] && p.best.admits(c.Score) {
			p.best.add(c.Score, i)
		}
	}
	for _, leader := range p.best.entries {
		p.order = append(p.order, leader.index)
	}
}
