package rerank

import "math"

func (r *ruled) planKnapsack(req *Request) (exact bool) {
	leftMs := req.DeadlineMs - req.Link.timeMs(r.pending)
	r.gather(req.Link, leftMs, false, len(r.seats))
	r.list, exact = r.pack(r.list, leftMs, searchBudget)

	var onTime int
	sofar := r.pending
	for ; onTime < len(r.list) && fits(req.Link.timeMs(sofar.plus(r.options[r.list[onTime]].load)), req.DeadlineMs); onTime++ {
		sofar = sofar.plus(r.options[r.list[onTime]].load)
	}
	r.upgrade(r.list[:onTime], func(place int, o int32) bool {
		old := r.options[r.list[place]].load
		next := sofar.plus(r.options[o].load).plus(load{-old.bytes, -old.fetches})
		if !fits(req.Link.timeMs(next), req.DeadlineMs) {
			return false
		}
		sofar = next
		return true
	})
	return exact
}

// planNetRec is the paper's knapsack on first renditions, within the groups.
// Pinned videos take their time from it if that leaves more score on time than stopping short of them.
func (r *ruled) planNetRec(req *Request) (exact bool) {
	link, p := Link{Kbps: req.LastRound.Kbps}, &r.packer
	leftMs := req.DeadlineMs - link.timeMs(r.pending)
	r.gather(link, leftMs, true, len(r.Videos))
	var pinned total
	budget, best := searchBudget, math.Inf(-1)
	r.trial = r.trial[:0]
	for pins := 0; pins <= len(r.pins) && fits(pinned.ms, leftMs) && budget >= 0; pins++ {
		p.start(&r.frame, budget)
		p.solve(nil, r.pool, 0, len(r.pool), leftMs-pinned.ms)
		budget = p.work
		r.picksOf(p.best)
		for i := range r.picks {
			r.picks[i].rank = r.picks[i].score
		}
		sortByRank(r.picks)
		picks, score := r.picks[:min(len(r.picks), r.seatsBefore(pins))], pinned.score
		for _, pick := range picks {
			score += pick.score
		}
		if score > best && (pins == 0 || len(picks) >= r.seatsBefore(pins-1)) {
			best, r.trial = score, r.trial[:0]
			for _, pick := range picks {
				r.trial = append(r.trial, int32(pick.index))
			}
		}
		if pins < len(r.pins) {
			pinned = pinned.plus(&r.pinned[pins][0])
		}
	}
	r.picksOf(r.trial)
	r.list = r.blank(r.list, r.first)
	r.seat(r.list, r.first, r.first)
	return budget >= 0
}

// planExpected reports whether the videos as sent, in their best renditions, are as good as any list.
func (r *ruled) planExpected(req *Request, odds odds) (asSent bool) {
	s := &r.shaper
	s.reset(&r.frame, odds)
	r.sent = r.asSent(r.sent)
	for place, o := range r.sent {
		r.sent[place] = r.topScored(r.options[o].video)
	}
	sentWorth := s.tune(r.sent)
	best := sentWorth
	if sentWorth < keepOrderAbove*r.ceiling() {
		best = r.climb(req)
	}
	if asSent = sentWorth >= keepOrderAbove*best; asSent {
		r.list = append(r.list[:0], r.sent...)
	}
	s.upgrade(r.list)
	return asSent
}

// ceiling is the worth of the best-scored list if all of it were sure to arrive.
func (r *ruled) ceiling() (sum float64) {
	r.picks, r.trial = r.picks[:0], r.blank(r.trial, r.topScored)
	r.seat(r.trial, r.topScored, r.topScored)
	for _, o := range r.trial {
		sum += r.options[o].score
	}
	return sum
}

// climb starts from packed lists, since a pin can part good lists by a valley
// that no small change crosses. On a steady link it packs exactly, and for a low rate too.
func (r *ruled) climb(req *Request) (best float64) {
	const mostInPool = 500
	r.gather(req.Link, math.Inf(1), false, len(r.seats))
	r.pool, best = thin(r.pool, mostInPool), math.Inf(-1)
	from := func(deadlineMs float64, budget int) {
		r.trial, _ = r.pack(r.trial, deadlineMs-req.Link.timeMs(r.pending), budget)
		if worth := r.shaper.climb(r.trial, r.pool); worth > best {
			best, r.list = worth, append(r.list[:0], r.trial...)
		}
	}
	if spread := req.Link.Spread; spread < steadyBelow {
		from(req.DeadlineMs, quickBudget)
		from(req.DeadlineMs*(1-3*spread), quickBudget)
	} else {
		from(req.DeadlineMs, 0)
	}
	return best
}

// upgrade breaks ties: it raises each video's bitrate in turn, a step at a
// time, among renditions that score no less, for as long as accept allows.
func (f *frame) upgrade(list []int32, accept func(place int, o int32) bool) {
	for raised := true; raised; {
		raised = false
		for place, was := range list {
			from, _ := f.optionsOf(f.options[was].video)
			renditions := f.Videos[f.options[was].video].Renditions
			for above := renditions[was-from].Kbps; ; {
				next := -1
				for i, r := range renditions {
					if r.Kbps > above && r.Score >= f.options[was].score &&
						(next < 0 || r.Kbps < renditions[next].Kbps || r.Kbps == renditions[next].Kbps && r.Bytes < renditions[next].Bytes) {
						next = i
					}
				}
				if next < 0 {
					break
				}
				if accept(place, from+int32(next)) {
					list[place], raised = from+int32(next), true
					break
				}
				above = renditions[next].Kbps // a higher one may be cached
			}
		}
	}
}
