package rerank

import "slices"

// ruled holds the memory that planning under rules reuses. A list is an option for each place.
type ruled struct {
	frame
	pruner  pruner
	basis   basis
	packer  packer
	shaper  shaper
	pool    []item   // the options of unpinned videos that a best list may need, quickest first
	pinned  [][]item // those of each pinned video, likewise
	pinPool []item
	picks   []item

	list, sent, trial []int32
}

// PlanUnder is Plan for the rules' videos, and not the request's candidates.
// Its only error is a *PinError.
func (p *Planner) PlanUnder(req *Request, rules *Rules) (Plan, error) {
	r := &p.ruled
	if err := r.reset(rules, max(0, req.Count)); err != nil {
		return Plan{}, err
	}
	p.odds.reset(req.Link, req.DeadlineMs, r.length)
	p.odds.addPending(req.Link, req.DeadlineMs, r.pending)
	plan := Plan{Short: r.short}
	switch {
	case r.length == 0:
		r.list = r.list[:0]
	case req.Strategy == Expected:
		plan.AsSent = r.planExpected(req, p.odds)
	case req.Strategy == Knapsack:
		plan.Approximate = !r.planKnapsack(req)
	case req.Strategy == NetRec && req.LastRound.Measured:
		plan.Approximate = !r.planNetRec(req)
	default:
		r.list, plan.AsSent = r.asSent(r.list), true
	}
	p.slots = r.appendSlots(p.slots[:0], req, p.odds, r.list)
	plan.Slots, plan.Gain = p.slots, r.gain(p.odds)
	return plan, nil
}

// gather times the options on a link, and keeps those that a best list of count may need.
func (r *ruled) gather(link Link, deadlineMs float64, onlyFirst bool, count int) {
	all := r.picks[:0]
	r.pinPool = sized(r.pinPool, len(r.options))[:0] // never regrown, since pinned points into it
	for i := range r.options {
		o := &r.options[i]
		o.ms = link.timeMs(o.load)
		if !r.Videos[o.video].Pinned && fits(o.ms, deadlineMs) && (!onlyFirst || int32(i) == r.first(o.video) && o.score > 0) {
			all = append(all, item{ms: o.ms, score: o.score, index: i})
		}
	}
	r.picks, r.pool = all, r.pool[:0]
	r.basis.reset(r.options, r.room, count)
	start := 0
	for _, end := range r.pruner.groupByTime(all) {
		hopeful := slices.DeleteFunc(r.pruner.grouped[start:end], func(it item) bool { return !r.basis.admits(it.score) })
		sortByTime(hopeful)
		r.pool, start = r.basis.keep(r.pool, hopeful), end
	}

	r.pinned = r.pinned[:0]
	for _, place := range r.pins {
		from, to := r.optionsOf(r.frame.pinned[place])
		if onlyFirst {
			to = from + 1
		}
		start := len(r.pinPool)
		for o := from; o < to; o++ {
			r.pinPool = append(r.pinPool, item{ms: r.options[o].ms, score: r.options[o].score, index: int(o)})
		}
		sortByTime(r.pinPool[start:])
		r.basis.reset(r.options, r.room, 1)
		r.pinned = append(r.pinned, r.basis.keep(r.pinPool[start:start], r.pinPool[start:]))
	}
}

func sortByTime(items []item) {
	for i := range items {
		items[i].rank = -items[i].ms
	}
	sortByRank(items)
}

// seatsBefore is how many unpinned places lie ahead of a pin, or in the whole list if it is past the last.
func (r *ruled) seatsBefore(pin int) int {
	if pin == len(r.pins) {
		return len(r.seats)
	}
	return r.pins[pin] - pin
}

// Budgets for pricing and for searching. A step costs more than one of solver's.
const (
	priceBudget  = 500_000
	searchBudget = 1_000_000
)

// pack overwrites list with one whose start has the highest score that fits. That start
// takes in some number of the pins and so fills every seat ahead of them: each number is a problem.
func (r *ruled) pack(list []int32, deadlineMs float64, budget int) (_ []int32, exact bool) {
	p := &r.packer
	solveAll := func(budget int) {
		p.work = budget
		for pins := len(r.pins); pins >= 0 && p.work >= 0; pins-- {
			need := 0
			if pins > 0 {
				need = r.seatsBefore(pins - 1)
			}
			p.solve(r.pinned[:pins], r.pool, need, r.seatsBefore(pins), deadlineMs)
		}
	}
	// Pricing alone finds good sets, which spare the other problems most of their search.
	p.start(&r.frame, 0)
	if p.onlyPrice = true; len(r.pins) > 0 || budget == 0 {
		solveAll(priceBudget)
	}
	if p.onlyPrice = false; budget > 0 {
		solveAll(budget)
	}
	list = r.blank(list, r.lightest)
	for pin, o := range p.best[:p.bestPins] {
		list[r.pins[pin]] = o
	}
	r.picksOf(p.best[p.bestPins:])
	sortByDensity(r.picks)
	r.seat(list, r.topScored, r.lightest)
	return list, budget > 0 && p.work >= 0
}

func (r *ruled) picksOf(options []int32) {
	r.picks = r.picks[:0]
	for _, o := range options {
		r.picks = append(r.picks, item{ms: r.options[o].ms, score: r.options[o].score, index: int(o)})
	}
}

// seat gives a blank list's seats to the picks, and those left over to the best-scored videos
// that have room. It scores a video by the option that judge gives, and lists the one that choose does.
func (r *ruled) seat(list []int32, judge, choose func(video int32) int32) {
	seats := r.seats
	for _, pick := range r.picks {
		list[seats[0]], seats = int32(pick.index), seats[1:]
	}
	if len(seats) == 0 {
		return
	}
	r.tally(list)
	r.basis.reset(r.options, r.left, len(seats))
	for video := range int32(len(r.Videos)) {
		if r.listed[video] {
			continue
		}
		if o := judge(video); r.basis.admits(r.options[o].score) {
			r.basis.add(r.options[o].score, o)
		}
	}
	for i, m := range r.basis.entries {
		list[seats[i]] = choose(m.video)
	}
}
