package rerank

// offer is a video, as the search sees it.
type offer struct {
	gain       float64 // of its best option
	from, to   int     // of its choices, which are best first
	group      int32
	quickestMs float64 // the least time among the unpinned offers from here on
	topScore   float64 // the highest among the same offers
	taken      bool
}

// prepare makes the offers.
func (k *knapsack) prepare() {
	k.offers, k.choices, k.path = k.offers[:0], k.choices[:0], k.path[:0]
	k.left, k.places = append(k.left[:0], k.room...), zeroed(k.places, len(k.videos))
	k.spare = k.spare[:0]
	for _, options := range k.pinned {
		k.sortIn(options)
	}
	k.sortIn(k.pool)
	k.work -= 10 * len(k.spare)

	// A video's first option, in that order, places it.
	for _, it := range k.spare {
		o := &k.options[it.option]
		if k.places[o.video] == 0 {
			k.offers = append(k.offers, offer{gain: it.rank, group: int32(o.group)})
			k.places[o.video] = int32(len(k.offers))
		}
		k.offers[k.places[o.video]-1].to++
	}
	from := 0
	for i := range k.offers {
		o := &k.offers[i]
		o.from, o.to, from = from, from, from+o.to
	}
	k.choices = sized(k.choices, from)
	for _, it := range k.spare {
		o := &k.offers[k.places[k.options[it.option].video]-1]
		k.choices[o.to] = it
		o.to++
	}
	for i, quickest, top := len(k.offers)-1, maxMs, 0.0; i >= len(k.pinned); i-- {
		o := &k.offers[i]
		for _, it := range k.choices[o.from:o.to] {
			quickest, top = min(quickest, it.cost), max(top, it.score)
		}
		o.quickestMs, o.topScore = quickest, top
	}
}

const maxMs = 1e300

// sortIn appends items to spare, by gain.
func (k *knapsack) sortIn(items []item) {
	from := len(k.spare)
	for _, it := range items {
		it.rank = k.gain(&it)
		k.spare = append(k.spare, it)
	}
	sortByRank(k.spare[from:])
}

// laterGains is the most that from need to count offers can gain, from first on.
func (k *knapsack) laterGains(first, need, count int) (sum float64) {
	var room [128]int32
	taken, i := room[:0], first
	for ; i < len(k.offers) && len(taken) < count && (k.offers[i].gain > 0 || len(taken) < need); i++ {
		if o := &k.offers[i]; k.left[o.group] > 0 {
			k.left[o.group]--
			sum, taken = sum+o.gain, append(taken, o.group)
		}
	}
	for _, group := range taken {
		k.left[group]++
	}
	k.work -= (i - first) / 4
	if len(taken) < need {
		return -maxMs
	}
	return sum
}

// searchPinned chooses an option for each pinned video from first on, and then the other videos.
func (k *knapsack) searchPinned(first, count int, leftMs, score float64) {
	if first == len(k.pinned) {
		k.search(first, k.need, count, leftMs, score)
		return
	}
	later, laterMs := k.laterGains(len(k.pinned), k.need, count), 0.0
	for i := first + 1; i < len(k.pinned); i++ {
		later, laterMs = later+k.offers[i].gain, laterMs+k.pinned[i][0].cost
	}
	k.work -= len(k.pinned) / 4
	for _, it := range k.choices[k.offers[first].from:k.offers[first].to] {
		k.work--
		if k.work < 0 || score+k.price*(leftMs+slackMs)+it.rank+later <= k.bestScore*sameScore {
			return
		}
		if fits(it.cost+laterMs, leftMs) {
			k.path = append(k.path, it.option)
			k.searchPinned(first+1, count, leftMs-it.cost, score+it.score)
			k.path = k.path[:len(k.path)-1]
		}
	}
}

// search extends the set under way with from need to count of the offers from first on.
func (k *knapsack) search(first, need, count int, leftMs, score float64) {
	if need <= 0 {
		k.consider(score)
	}
	for i := first; i < len(k.offers) && count > 0; i++ {
		o := &k.offers[i]
		// Each test that returns only gets stricter further on.
		k.work--
		if k.work < 0 || score+float64(count)*o.topScore <= k.bestScore*sameScore ||
			!fits(float64(max(1, need))*o.quickestMs, leftMs) {
			return
		}
		if k.left[o.group] == 0 {
			continue
		}
		base := score + k.price*(leftMs+slackMs)
		if base+k.laterGains(i, max(1, need), count) <= k.bestScore*sameScore {
			return
		}
		k.left[o.group]--
		later := k.laterGains(i+1, need-1, count-1)
		for _, it := range k.choices[o.from:o.to] {
			if base+it.rank+later <= k.bestScore*sameScore {
				break
			}
			if fits(it.cost, leftMs) && !k.passedOver(i, &it) {
				o.taken, k.path = true, append(k.path, it.option)
				k.search(i+1, need-1, count-1, leftMs-it.cost, score+it.score)
				o.taken, k.path = false, k.path[:len(k.path)-1]
			}
		}
		k.left[o.group]++
	}
}

// passedOver says whether one of the last few offers was left out, though it could stand in for this choice.
func (k *knapsack) passedOver(at int, it *item) bool {
	const few = 8
	for i := at - 1; i >= max(len(k.pinned), at-few); i-- {
		if o := &k.offers[i]; !o.taken && (o.group == 0 || o.group == k.offers[at].group) {
			for c := o.from; c < o.to; c++ {
				if k.choices[c].dominates(it) {
					return true
				}
			}
		}
	}
	k.work -= few / 4
	return false
}

// fillUp finds a good set where gains are too alike to guide the search, as when score follows
// size. It starts from a set that fits, and gives each place in turn to the best item that has room.
func (k *knapsack) fillUp(from []int32, count int, deadlineMs float64) {
	const passes = 3
	pins := len(k.pinned)
	k.path = append(k.path[:0], from...)
	k.tally(k.path)
	var set total
	for _, o := range k.path {
		set = total{set.score + k.options[o].score, set.ms + k.options[o].cost}
	}
	for turn := range passes * count {
		place := min(pins+turn%count, len(k.path))
		pick := item{option: empty} // An empty place costs nothing to give up.
		if place < len(k.path) {
			pick = k.item(k.path[place])
			k.release(pick.option)
		}
		rest := total{set.score - pick.score, set.ms - pick.cost}
		for i := 0; i < len(k.pool) && fits(rest.ms+k.pool[i].cost, deadlineMs); i++ {
			if it := &k.pool[i]; it.score > pick.score && k.open(&k.options[it.option]) {
				pick = *it
			}
		}
		if pick.option == empty {
			continue
		}
		if place == len(k.path) {
			k.path = append(k.path, pick.option)
		}
		k.take(pick.option)
		k.path[place], set = pick.option, rest.plus(&pick)
	}
	k.work -= passes * count * len(k.pool) / 16
	k.consider(set.score)
	k.path, k.left = k.path[:0], append(k.left[:0], k.room...)
}
