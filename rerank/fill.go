package rerank

// place puts the picks in the first free places of a list, and returns the free places that are left.
func (p *Planner) place(list []int32, picks []item) (free []int) {
	for slot, pick := range picks {
		list[p.free[slot]] = pick.option
	}
	return p.free[len(picks):]
}

// fillByScore gives a list's empty places to the best-scored videos that have room, best first.
// It scores a video by the option that judge picks, and lists the one that choose picks.
func (p *Planner) fillByScore(list []int32, places []int, judge, choose chooser) {
	if len(places) == 0 {
		return
	}
	c := &p.constraints
	c.tally(list)
	p.best.resetUnder(c, c.left, len(places))
	options, least := c.options, p.best.threshold()
	for i := range options {
		// The judge is asked last, since few options get that far.
		if o := &options[i]; o.score > least && !c.listed[o.video] && judge(c, o.video) == int32(i) {
			p.best.add(o.score, int32(i))
			least = p.best.threshold()
		}
	}
	for i, m := range p.best.members {
		list[places[i]] = choose(c, c.options[m.id].video)
	}
}

// highestScore is the most that the scores of a list can add up to.
func (p *Planner) highestScore() float64 {
	p.trial = p.onlyPins(p.trial, topScored)
	p.fillByScore(p.trial, p.free, topScored, topScored)
	return p.wholeScore(p.trial)
}

// pickBest sets p.picks to the pool's options of highest rank that can fill count
// of a list's empty places, best first.
func (p *Planner) pickBest(list []int32, count int) {
	p.tally(list)
	p.best.resetUnder(&p.constraints, p.left, count)
	for i := range p.pool.free {
		it := &p.pool.free[i]
		if p.best.admits(it.rank) && !p.listed[p.options[it.option].video] {
			p.best.add(it.rank, it.option)
		}
	}
	p.picks = p.appendBest(p.picks[:0])
}

// appendBest appends the members of p.best, ranked by their values.
func (p *Planner) appendBest(items []item) []item {
	for _, m := range p.best.members {
		it := p.item(m.id)
		it.rank = m.value
		items = append(items, it)
	}
	return items
}

// upgrade raises each video's bitrate in turn, a step
// at a time, among renditions that score no less, for as long as accept allows.
func (c *constraints) upgrade(list []int32, accept func(place int, o int32) bool) {
	for raised := true; raised; {
		raised = false
		for place, was := range list {
			// A refused step does not end the climb, since a higher rendition may be cached.
			for o := c.nextBitrate(was, was); o != empty; o = c.nextBitrate(was, o) {
				if accept(place, o) {
					list[place], raised = o, true
					break
				}
			}
		}
	}
}

// nextBitrate is the rendition with the lowest bitrate above that of above, among those
// that score no less than was. It is empty if there is none.
func (c *constraints) nextBitrate(was, above int32) int32 {
	next, floor := int32(empty), c.rendition(above).Kbps
	from, to := c.siblings(was)
	for o := from; o < to; o++ {
		kbps := c.rendition(o).Kbps
		if kbps <= floor || c.options[o].score < c.options[was].score {
			continue
		}
		if next == empty || kbps < c.rendition(next).Kbps ||
			kbps == c.rendition(next).Kbps && c.options[o].bytes < c.options[next].bytes {
			next = o
		}
	}
	return next
}
