package rerank

// batchObjective is the sum of each video's score times the chance that it,
// and all before it, arrive by the deadline.
type batchObjective struct {
	*constraints
	link       Link
	deadlineMs float64
	pending    load
	odds       odds
	rttBytes   float64   // what the link carries in a round trip
	needed     []float64 // by option, the rate that its rest needs; empty if no video is a prefix
	sustained  []float64 // the chance that the link has that rate

	list   []int32
	totals []runningTotal // of the videos before each place, and of all
}

// runningTotal sums up the start of the current list.
type runningTotal struct {
	load
	chance float64 // that all of it arrives
	value  float64
	slope  float64 // the value that one more byte ahead of it would cost
	score  float64
}

func (b *batchObjective) reset(req *Request, c *constraints) {
	b.constraints, b.link, b.deadlineMs = c, req.Link, req.DeadlineMs
	b.pending, b.rttBytes = load{bytes: req.PendingBytes}, req.Link.RTTMs*req.Link.Kbps/8
	b.forecast(req.Link)
	b.findPrefixes()
	b.totals = sized(b.totals, c.length+1)
	b.totals[0] = runningTotal{load: b.pending, chance: 1}
}

// forecast sets the link by which lists are weighed.
func (b *batchObjective) forecast(link Link) {
	b.link = link
	b.odds.reset(link, b.deadlineMs, b.length)
	b.odds.addPending(link, b.deadlineMs, b.pending)
}

func (b *batchObjective) adopt(list []int32, first int) float64 {
	b.list = list
	for place := first; place < len(list); place++ {
		o, before, next := &b.options[list[place]], &b.totals[place], &b.totals[place+1]
		sofar := before.plus(o.load())
		chance, slope := b.odds.chanceAndSlope(sofar)
		next.load, next.chance, next.score = sofar, chance, before.score+o.score
		next.value, next.slope = before.value+o.score*chance, before.slope+o.score*slope
	}
	return b.totals[len(list)].value
}

func (b *batchObjective) evaluate(trial []int32, first, last int, least float64) float64 {
	sofar, value, all := b.totals[first].load, b.totals[first].value, &b.totals[len(trial)]
	for place := first; place < len(trial); place++ {
		o, old := &b.options[trial[place]], &b.totals[place+1]
		sofar = sofar.plus(o.load())
		chance := b.odds.chance(sofar)
		value += o.score * chance
		if place < last {
			continue
		}
		// The rest holds the same videos. They gain only if they come sooner, and none is likelier than this one.
		rest := all.value - old.value
		if sofar == old.load {
			return value + rest
		}
		delayed := sofar.bytes >= old.bytes && sofar.fetches >= old.fetches
		if delayed && value+rest <= least || value+chance*(all.score-old.score) <= least {
			return least
		}
	}
	return value
}

// pruneSlack scales an estimate in a move's favour, since a slope holds only nearby.
const pruneSlack = 0.7

// delay estimates what more bytes ahead of them cost the places from first up to end. Fewer bytes cost less than 0.
func (b *batchObjective) delay(first, end int, bytes float64) float64 {
	from, to := &b.totals[first], &b.totals[end]
	cost := bytes * (to.slope - from.slope)
	return min(cost*pruneSlack, cost*(1/pruneSlack), to.value-from.value)
}

// valueAt is what an option would add by itself after the videos before a place.
func (b *batchObjective) valueAt(place int, o *option) float64 {
	return o.score * b.odds.chance(b.totals[place].plus(o.load()))
}

func (b *batchObjective) replaceGain(place int, o int32) float64 {
	return b.valueAt(place, &b.options[o]) - b.replaceLoss(place, &b.options[o])
}

// replaceLoss estimates what the list loses when an option takes over a place, leaving out the option's own value.
func (b *batchObjective) replaceLoss(place int, in *option) float64 {
	at, next := &b.totals[place], &b.totals[place+1]
	return next.value - at.value + b.delay(place+1, len(b.list), in.bytes-(next.bytes-at.bytes))
}

func (b *batchObjective) swapGain(early, late int, o int32) float64 {
	in, sentBack, was := &b.options[o], &b.options[b.list[early]], &b.options[b.list[late]]
	lateChance := b.totals[late+1].chance
	gain := b.valueAt(early, in) - was.score*lateChance - sentBack.score*(b.totals[early+1].chance-lateChance) -
		b.delay(early+1, late, in.bytes-sentBack.bytes)
	if in != was {
		gain -= b.delay(late, len(b.list), in.bytes-was.bytes)
	}
	return gain
}

func (b *batchObjective) bringInGains(in, out int, o int32) (replace, shift float64) {
	comes := &b.options[o]
	value := b.valueAt(in, comes)
	delay := b.delay(in, out, (comes.bytes+b.rttBytes)*(1/pruneSlack))
	return value - b.replaceLoss(in, comes), value - b.replaceLoss(out, comes) - delay
}

func (b *batchObjective) sendBackGain(in, out int, o int32) float64 {
	comes, goes := &b.options[o], &b.options[b.list[out]]
	loss, saved := goes.score*b.totals[out+1].chance, -b.delay(out+1, in+1, -goes.bytes-b.rttBytes)
	if comes == goes {
		// The slope says little about videos that are far behind a large one, so this move gets much more slack.
		return comes.score*b.totals[in+1].chance - loss + 3*saved
	}
	chance := b.odds.chance(b.totals[in+1].minus(goes.load()).plus(comes.load()))
	return comes.score*chance - loss + pruneSlack*saved
}

// leastTail is the share of a list's value that the remaining places must be able to add at the very most.
const leastTail = 0.03

func (b *batchObjective) matters(place int, score float64) bool {
	at, all := &b.totals[place], &b.totals[len(b.list)]
	return at.chance*(all.score-at.score+score) > leastTail*all.value
}

func (b *batchObjective) likelyOnTime(place int, o int32) bool {
	return b.odds.chance(b.totals[place].plus(b.options[o].load())) >= 0.5
}

func (b *batchObjective) valueOf(list []int32) float64 { return b.assess(list, nil).Expected }

func (b *batchObjective) setCosts() { b.timeOptions(b.link) }

func (*batchObjective) ceiling(p *Planner) float64 { return p.highestScore() }

func (*batchObjective) tolerance() tolerance {
	return tolerance{order: 0.005, bitrates: 0.005, move: 2e-4, pass: 0.01}
}

// steadyBelow is the spread under which the deadline is a cliff, so that the search must start
// from well-packed lists. Above it, starting from score over transmit time ends as high, and is quicker.
const steadyBelow = 0.08

func (b *batchObjective) searchStarts(p *Planner) (trySent bool) {
	const mostInPool = 2000 // This bounds the work where long ladders leave nothing to prune.
	p.pool.gather(b.constraints, b.poolSize(), anyOption)
	p.pool.free = thin(p.pool.free, mostInPool)
	from := func(deadlineMs float64, e effort) {
		settled := p.pack(deadlineMs-b.link.timeMs(b.pending), e)
		p.searchFrom(settled)
	}
	switch spread := b.link.Spread; {
	case spread < steadyBelow:
		from(b.deadlineMs, quick)
		// A list that ends close to the cliff may lose to one packed for about the 10th percentile.
		if w := b.assess(p.list, nil); w.Expected < 0.92*w.OnTime {
			from(b.deadlineMs*(1-3*spread), priceOnly)
		}
	case len(b.pins) > 0 || b.exclusive || b.gap > 0 || b.ordered:
		// A pin can part good lists by a valley that no small move crosses.
		from(b.deadlineMs, priceOnly)
	default:
		p.trial = p.onlyPins(p.trial, lightest)
		rankByDensity(p.pool.free)
		p.pickBest(p.trial, len(p.free))
		p.place(p.trial, p.picks)
		p.searchFrom(0)
	}
	if b.gap > 0 && !b.ordered {
		// The knapsack's set may have no good order, so a second start takes the gap into account from the first place.
		p.trial = p.onlyPins(p.trial, lightest)
		p.spacing.fillByDensity(p.trial)
		p.searchFrom(0)
	}
	return false
}

// assess times a list that is fetched in order. It fills in slots, unless they are nil.
func (b *batchObjective) assess(list []int32, slots []Slot) (w Worth) {
	sofar := b.pending
	for place, o := range list {
		option := &b.options[o]
		sofar = sofar.plus(option.load())
		readyMs, chance := b.link.timeMs(sofar), b.odds.chance(sofar)
		onTime := fits(readyMs, b.deadlineMs)
		w.Expected += option.score * positive(chance)
		score, likely := option.score, onTime
		if len(b.sustained) > 0 {
			chance *= b.sustained[o]
			score, likely = b.rendition(o).Score, onTime && (b.sustained[o] == 1 || chance >= 0.5)
		}
		if likely {
			w.OnTime += score
		}
		if slots != nil {
			slot := &slots[place]
			*slot = Slot{Score: b.rendition(o).Score, ReadyMs: readyMs, Fits: onTime, POnTime: min(positive(chance), 1)}
			slot.Index, slot.Rendition = b.locate(o)
		}
	}
	return w
}
