package rerank

// packer solves the knapsack under rules, by depth-first branch and bound: some
// pinned videos that must be in, from need to count others, one option of each,
// and no group over its room. Its bound puts a price on time, as solver's does.
type packer struct {
	*frame
	basis     basis
	onlyPrice bool // solve stops at the sets that choosing a price turns up
	work      int  // what is left of the budget; below 0 when it ran out

	// The problem under way.
	pinned  [][]item // the options of each pinned video that must be in
	pool    []item   // the others', quickest first; an item's index is its option
	need    int
	price   float64
	offers  []offer // pinned videos first, then the others by gain
	choices []item  // the offers' options, with their gains as ranks
	spare   []item
	places  []int32 // of each video's offer, plus one
	left    []int   // of each group's room

	path      []int32
	best      []int32 // options of the best set, pinned videos first
	bestPins  int     // how many of those are pinned
	bestScore float64
}

// offer is a video, as the search sees it.
type offer struct {
	gain       float64 // of its best option
	from, to   int     // its choices, best first
	group      int32
	quickestMs float64 // from here on, among the unpinned
	topScore   float64 // likewise
	taken      bool
}

// start forgets the best set, so that later problems compete only with each other.
func (p *packer) start(f *frame, budget int) {
	p.frame, p.work, p.best, p.bestPins, p.bestScore = f, budget, p.best[:0], 0, 0
}

// solve keeps the best set of a problem if it beats the best so far. pool must be quickest first.
func (p *packer) solve(pinned [][]item, pool []item, need, count int, deadlineMs float64) {
	p.pinned, p.need, p.work = pinned, need, p.work-len(pool)
	quickest, count, leftMs := p.quickest(pool, count, deadlineMs)
	if count < need {
		return
	}
	p.basis.reset(p.options, p.room, count)
	p.pool = p.basis.keep(p.pool[:0], pool)
	p.work -= len(p.pool) * count / 8
	for len(p.pool) > 0 && !fits(p.pool[len(p.pool)-1].ms, leftMs) {
		p.pool = p.pool[:len(p.pool)-1]
	}
	if bound := p.choosePrice(quickest, count, deadlineMs); bound > p.bestScore*sameScore && !p.onlyPrice {
		p.prepare()
		p.searchPinned(0, count, deadlineMs, 0)
	}
}

// quickest considers the quickest set that the problem allows, and gives its total, how
// many unpinned videos can fit (-1 if the pinned do not), and the time that they have.
func (p *packer) quickest(pool []item, count int, deadlineMs float64) (set total, most int, leftMs float64) {
	p.path = p.path[:0]
	for _, options := range p.pinned {
		set, p.path = set.plus(&options[0]), append(p.path, int32(options[0].index))
	}
	if leftMs = deadlineMs - set.ms; !fits(set.ms, deadlineMs) {
		return set, -1, 0
	}
	p.tally(nil)
	ms := set.ms
	for i := 0; i < len(pool) && most < count && fits(ms+pool[i].ms, deadlineMs); i++ {
		if o := int32(pool[i].index); p.open(&p.options[o]) {
			p.take(o)
			if ms, most = ms+pool[i].ms, most+1; most <= p.need {
				set, p.path = set.plus(&pool[i]), append(p.path, o)
			}
		}
	}
	if most >= p.need {
		p.consider(set.score)
	}
	return set, most, leftMs
}

func (t total) plus(it *item) total { return total{t.score + it.score, t.ms + it.ms} }

func (p *packer) consider(score float64) {
	if score > p.bestScore*sameScore {
		p.best, p.bestPins, p.bestScore = append(p.best[:0], p.path...), len(p.pinned), score
	}
}

// choosePrice works as solver's does, and returns the bound. It considers each set that fits.
func (p *packer) choosePrice(within total, count int, deadlineMs float64) (bound float64) {
	const maxTries, closeEnough = 24, 1e-9
	p.price = 0
	next := p.highestGains(count, deadlineMs)
	for try, over := 0, next; try < maxTries && !fits(over.ms, deadlineMs); try++ {
		if bound = next.gain(p.price) + p.price*deadlineMs; bound <= p.bestScore {
			return bound
		}
		p.price = max(0, (over.score-within.score)/(over.ms-within.ms))
		if next = p.highestGains(count, deadlineMs); next.gain(p.price) <= within.gain(p.price)+closeEnough*within.score {
			break
		}
		if fits(next.ms, deadlineMs) {
			within = next
		} else {
			over = next
		}
	}
	return next.score + p.price*(deadlineMs+slackMs-next.ms)
}

// highestGains totals the best set at the price, ignoring the deadline, and considers it if it fits.
func (p *packer) highestGains(count int, deadlineMs float64) (set total) {
	p.path, p.work = p.path[:0], p.work-len(p.pool)
	for _, options := range p.pinned {
		best := &options[0]
		for i := range options {
			if p.gain(&options[i]) > p.gain(best) {
				best = &options[i]
			}
		}
		set, p.path = set.plus(best), append(p.path, int32(best.index))
	}
	p.basis.reset(p.options, p.room, count)
	for i := range p.pool {
		if gain := p.gain(&p.pool[i]); (gain > 0 || p.need > 0) && p.basis.admits(gain) {
			p.basis.add(gain, int32(p.pool[i].index))
			p.work -= len(p.basis.entries) / 4
		}
	}
	for i, m := range p.basis.entries {
		if m.value > 0 || i < p.need {
			set, p.path = total{set.score + p.options[m.option].score, set.ms + p.options[m.option].ms}, append(p.path, m.option)
		}
	}
	if fits(set.ms, deadlineMs) {
		p.consider(set.score)
	}
	return set
}

func (p *packer) gain(it *item) float64 { return it.score - p.price*it.ms }

// prepare makes the offers.
func (p *packer) prepare() {
	p.offers, p.choices, p.path = p.offers[:0], p.choices[:0], p.path[:0]
	p.left, p.places = append(p.left[:0], p.room...), zeroed(p.places, len(p.Videos))
	p.spare = p.spare[:0]
	for _, options := range p.pinned {
		p.sortIn(options)
	}
	p.sortIn(p.pool)
	p.work -= 10 * len(p.spare)

	// A video's first option, in that order, places it.
	for _, it := range p.spare {
		o := &p.options[it.index]
		if p.places[o.video] == 0 {
			p.offers = append(p.offers, offer{gain: it.rank, group: o.group})
			p.places[o.video] = int32(len(p.offers))
		}
		p.offers[p.places[o.video]-1].to++
	}
	from := 0
	for i := range p.offers {
		o := &p.offers[i]
		o.from, o.to, from = from, from, from+o.to
	}
	p.choices = sized(p.choices, from)
	for _, it := range p.spare {
		o := &p.offers[p.places[p.options[it.index].video]-1]
		p.choices[o.to] = it
		o.to++
	}
	for i, quickest, top := len(p.offers)-1, maxMs, 0.0; i >= len(p.pinned); i-- {
		o := &p.offers[i]
		for _, it := range p.choices[o.from:o.to] {
			quickest, top = min(quickest, it.ms), max(top, it.score)
		}
		o.quickestMs, o.topScore = quickest, top
	}
}

const maxMs = 1e300

// sortIn appends items to spare, by gain.
func (p *packer) sortIn(items []item) {
	from := len(p.spare)
	for _, it := range items {
		it.rank = p.gain(&it)
		p.spare = append(p.spare, it)
	}
	sortByRank(p.spare[from:])
}

// laterGains is the most that from need to count offers can gain, from first on.
func (p *packer) laterGains(first, need, count int) (sum float64) {
	var room [128]int32
	taken, i := room[:0], first
	for ; i < len(p.offers) && len(taken) < count && (p.offers[i].gain > 0 || len(taken) < need); i++ {
		if o := &p.offers[i]; p.left[o.group] > 0 {
			p.left[o.group]--
			sum, taken = sum+o.gain, append(taken, o.group)
		}
	}
	for _, group := range taken {
		p.left[group]++
	}
	if p.work -= (i - first) / 4; len(taken) < need {
		return -maxMs
	}
	return sum
}

// searchPinned chooses an option for each pinned video from first on, and then the other videos.
func (p *packer) searchPinned(first, count int, leftMs, score float64) {
	if first == len(p.pinned) {
		p.search(first, p.need, count, leftMs, score)
		return
	}
	later, laterMs := p.laterGains(len(p.pinned), p.need, count), 0.0
	for i := first + 1; i < len(p.pinned); i++ {
		later, laterMs = later+p.offers[i].gain, laterMs+p.pinned[i][0].ms
	}
	p.work -= len(p.pinned) / 4
	for _, it := range p.choices[p.offers[first].from:p.offers[first].to] {
		if p.work--; p.work < 0 || score+p.price*(leftMs+slackMs)+it.rank+later <= p.bestScore*sameScore {
			return
		}
		if fits(it.ms+laterMs, leftMs) {
			p.path = append(p.path, int32(it.index))
			p.searchPinned(first+1, count, leftMs-it.ms, score+it.score)
			p.path = p.path[:len(p.path)-1]
		}
	}
}

// search extends the set under way with from need to count of the offers from first on.
func (p *packer) search(first, need, count int, leftMs, score float64) {
	if need <= 0 {
		p.consider(score)
	}
	for i := first; i < len(p.offers) && count > 0; i++ {
		o := &p.offers[i]
		// Each test that returns only gets stricter further on.
		if p.work--; p.work < 0 || score+float64(count)*o.topScore <= p.bestScore*sameScore || !fits(float64(max(1, need))*o.quickestMs, leftMs) {
			return
		}
		if p.left[o.group] == 0 {
			continue
		}
		base := score + p.price*(leftMs+slackMs)
		if base+p.laterGains(i, max(1, need), count) <= p.bestScore*sameScore {
			return
		}
		p.left[o.group]--
		later := p.laterGains(i+1, need-1, count-1)
		for _, it := range p.choices[o.from:o.to] {
			if base+it.rank+later <= p.bestScore*sameScore {
				break
			}
			if fits(it.ms, leftMs) && !p.passedOver(i, &it) {
				o.taken, p.path = true, append(p.path, int32(it.index))
				p.search(i+1, need-1, count-1, leftMs-it.ms, score+it.score)
				o.taken, p.path = false, p.path[:len(p.path)-1]
			}
		}
		p.left[o.group]++
	}
}

// passedOver says whether one of the last few offers was left out, though it could stand in for this choice.
func (p *packer) passedOver(at int, it *item) bool {
	const few = 8
	for i := at - 1; i >= max(len(p.pinned), at-few); i-- {
		if o := &p.offers[i]; !o.taken && (o.group == 0 || o.group == p.offers[at].group) {
			for c := o.from; c < o.to; c++ {
				if p.choices[c].dominates(it) {
					return true
				}
			}
		}
	}
	p.work -= few / 4
	return false
}
