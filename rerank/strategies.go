package rerank

import "math"

func (p *Planner) planBatch(req *Request, plan *Plan) {
	p.batch.reset(req, &p.constraints)
	if req.choosesRenditions() {
		p.batch.discountPrefixes()
		p.batch.barHeavyPrefixes()
	}
	switch {
	case p.length == 0:
		p.list = p.list[:0]
	case req.Strategy == Expected:
		plan.InOrder = p.planExpected(&p.batch)
	case req.Strategy == Knapsack:
		plan.Approximate = !p.planKnapsack(req)
	case req.Strategy == NetRec && req.LastRound.Measured:
		plan.Approximate = !p.planNetRec(req)
	default:
		p.list, plan.InOrder = append(p.list[:0], p.top...), true
	}
	p.batch.discountPrefixes()
	p.slots = sized(p.slots, len(p.list))
	plan.Slots, plan.Worth, plan.TopWorth = p.slots, p.batch.assess(p.list, p.slots), p.batch.assess(p.top, nil)
	plan.Gain = gainOver(plan.Worth.Expected, plan.TopWorth.Expected, max(p.wholeScore(p.list), p.wholeScore(p.top)))
}

// choosesRenditions is false for the strategies that take each video's first.
func (req *Request) choosesRenditions() bool {
	return req.Mode == Stream || req.Strategy == Expected || req.Strategy == Knapsack
}

// timeOptions makes each option's cost its transmit time on a link.
func (c *constraints) timeOptions(link Link) {
	msPerByte := 8 / link.Kbps
	options := c.options
	for i := range options {
		o := &options[i]
		o.cost = 0
		if o.bytes > 0 {
			o.cost = link.RTTMs + o.bytes*msPerByte
		}
	}
}

// planKnapsack lists the best set that fits at the median rate, by score over
// transmit time, and fills by score. It reports whether the set is proven best.
func (p *Planner) planKnapsack(req *Request) (proven bool) {
	link := req.Link
	leftMs := req.DeadlineMs - link.timeMs(p.batch.pending)
	p.timeOptions(link)
	p.pool.gather(&p.constraints, len(p.free), filter{maxCost: leftMs})
	p.packSet(leftMs, exact)
	p.list = p.onlyPins(p.list, lightest)
	p.fillByScore(p.list, p.placePacked(p.list), topScored, lightest)
	proven = p.knapsack.proven()
	if p.gap > 0 {
		proven = p.spaceKnapsack(link) && proven
	}

	onTime, sofar := p.batch.fitting(p.list)
	p.upgrade(p.list[:onTime], func(place int, o int32) bool {
		next := sofar.plus(p.options[o].load()).minus(p.options[p.list[place]].load())
		if !fits(link.timeMs(next), req.DeadlineMs) {
			return false
		}
		sofar = next
		return true
	})
	return proven
}

// spaceKnapsack makes the knapsack's list keep the gap, and reports whether that cost it nothing. If a change of order
// loses score, the local search takes over, on a link that is certain to keep its median rate.
func (p *Planner) spaceKnapsack(link Link) (lossless bool) {
	best := p.knapsack.bestScore
	keepsAll := func() bool {
		onTime, _ := p.batch.fitting(p.list)
		return p.wholeScore(p.list[:onTime])*sameScore >= best
	}
	p.spacing.repair(p.list, topScored, lightest)
	if !keepsAll() {
		p.batch.forecast(Link{Kbps: link.Kbps, RTTMs: link.RTTMs})
		p.searchFor(&p.batch)
		p.searchAll(&p.batch)
		p.batch.forecast(link)
	}
	return keepsAll()
}

// fitting counts the first videos of a list that meet the deadline at the median rate, and gives their load.
func (b *batchObjective) fitting(list []int32) (count int, sofar load) {
	sofar = b.pending
	for _, o := range list {
		next := sofar.plus(b.options[o].load())
		if !fits(b.link.timeMs(next), b.deadlineMs) {
			break
		}
		count, sofar = count+1, next
	}
	return count, sofar
}

// pack sets p.trial to the knapsack's list for a deadline, filled by score over
// transmit time. It returns how many of its first places the knapsack chose.
func (p *Planner) pack(deadlineMs float64, e effort) (packed int) {
	p.packSet(deadlineMs, e)
	p.trial = p.onlyPins(p.trial, lightest)
	left := p.placePacked(p.trial)
	if len(left) == 0 {
		return 0
	}
	rankByDensity(p.pool.free)
	p.pickBest(p.trial, len(left))
	for i, pick := range p.picks {
		p.trial[left[i]] = pick.option
	}
	p.fillByScore(p.trial, left[len(p.picks):], topScored, lightest)
	return left[0]
}

// packSet finds the start of a list that has the highest score and fits. That start reaches some
// number of the pins, and so must fill every free place ahead of them: each number is one problem.
func (p *Planner) packSet(deadlineMs float64, e effort) {
	k := &p.knapsack
	solveAll := func(e effort) {
		k.allow(e)
		for pins := len(p.pins); pins >= 0 && k.proven(); pins-- {
			k.solve(p.pool.pinned[:pins], p.pool.free, p.freeBefore(pins-1), p.freeBefore(pins), deadlineMs)
		}
	}
	k.forget(&p.constraints)
	if len(p.pins) > 0 && e != priceOnly {
		solveAll(priceOnly) // It finds good sets, which spare the other problems most of their search.
	}
	solveAll(e)
}

// freeBefore is how many free places lie ahead of the nth pin. Pin -1 is at
// the list's start, and the one past the last is at its end.
func (c *constraints) freeBefore(pin int) int {
	switch pin {
	case -1:
		return 0
	case len(c.pins):
		return len(c.free)
	}
	return c.pins[pin] - pin
}

// placePacked puts the knapsack's set in a list, by score over transmit time, and returns the places that are left.
func (p *Planner) placePacked(list []int32) (left []int) {
	k := &p.knapsack
	for pin, o := range k.best[:k.bestPins] {
		list[p.pins[pin]] = o
	}
	p.pick(k.best[k.bestPins:])
	rankByDensity(p.picks)
	sortByRank(p.picks)
	return p.place(list, p.picks)
}

func (p *Planner) pick(options []int32) {
	p.picks = p.picks[:0]
	for _, o := range options {
		p.picks = append(p.picks, p.item(o))
	}
}

// planNetRec solves a knapsack on first renditions and within the groups, with no round trips and no
// count. It then trims or fills the picks by score. Pinned videos take their time from
// the deadline if that leaves more score on time than stopping short of them.
func (p *Planner) planNetRec(req *Request) (proven bool) {
	link, k := Link{Kbps: req.LastRound.Kbps}, &p.knapsack
	leftMs := req.DeadlineMs - link.timeMs(p.batch.pending)
	p.timeOptions(link)
	p.pool.gather(&p.constraints, len(p.videos), filter{maxCost: leftMs, onlyFirst: true})
	var pinned total
	best := math.Inf(-1)
	p.trial = p.trial[:0]
	k.forget(&p.constraints)
	k.allow(exact)
	for pins := 0; pins <= len(p.pins) && fits(pinned.ms, leftMs) && k.proven(); pins++ {
		k.forget(&p.constraints)
		k.solve(nil, p.pool.free, 0, len(p.pool.free), leftMs-pinned.ms)
		p.pick(k.best)
		sortByScore(p.picks)
		picks, score := p.picks[:min(len(p.picks), p.freeBefore(pins))], pinned.score
		for _, pick := range picks {
			score += pick.score
		}
		if score > best && len(picks) >= p.freeBefore(pins-1) {
			best, p.trial = score, p.trial[:0]
			for _, pick := range picks {
				p.trial = append(p.trial, pick.option)
			}
		}
		if pins < len(p.pins) {
			pinned = pinned.plus(&p.pool.pinned[pins][0])
		}
	}
	p.pick(p.trial)
	p.list = p.onlyPins(p.list, first)
	p.fillByScore(p.list, p.place(p.list, p.picks), first, first)
	if p.gap > 0 {
		p.spacing.repair(p.list, first, first)
	}
	return k.proven()
}
