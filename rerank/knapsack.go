package rerank

// Budgets are in branches weighed and not in time, so that the answer does not
// depend on the machine's load. Nearly every search ends within the first.
const (
	quickBudget = 20_000
	fullBudget  = 2_500_000
)

// fewItems are quicker to search at a price of 0 than to find a price for.
const fewItems = 12

// sameScore is the ratio under which two sums differ by rounding error alone.
const sameScore = 1 + 1e-12

// solver solves the 0/1 knapsack with real weights and a limit on the count,
// by depth-first branch and bound.
//
// The bound puts a price on time. An item's gain is its score less the price
// of its time, and no set that fits is worth more than the price of the whole
// deadline plus the highest gains that the count allows. That holds for any
// price; choosePrice finds the one that makes it tightest.
type solver struct {
	pruner pruner
	best   leaders

	items []item // by gain, which is their rank
	nodes []node // one for each item, and one past the end
	price float64
	work  int // what is left of the budget; below 0 when it ran out

	path      []int // the set under way
	bestPath  []int
	bestScore float64
	picks     []item
}

// node is what the search knows of an item and those after it.
type node struct {
	gainsBefore float64 // sum of the positive gains of earlier items
	quickestMs  float64 // from here on
	topScore    float64 // from here on
	needs       int     // an earlier item that dominates this one, or -1
	taken       bool
}

// solve returns the best set of at most count items within deadlineMs, and
// whether it is proven best. Every item must fit alone. It reorders items, and
// the set is valid until the next call.
func (s *solver) solve(items []item, count int, deadlineMs float64) ([]item, bool) {
	return s.solvePruned(s.pruner.prune(items, count), count, deadlineMs, fullBudget)
}

// solvePruned is solve for items that are already pruned, with a budget for
// the second search.
func (s *solver) solvePruned(items []item, count int, deadlineMs float64, budget int) ([]item, bool) {
	room := mostThatFit(items, deadlineMs)
	if room == len(items) && room <= count {
		return items, true
	}
	count = min(count, room)
	s.items, s.price = items, 0
	var fittingPrice float64
	if len(items) > fewItems {
		s.items = s.pruner.pruneSorted(items, count)
		s.price, fittingPrice = s.choosePrice(count, deadlineMs)
	}
	s.prepare()

	s.work, s.bestScore = quickBudget, 0
	s.path, s.bestPath = s.path[:0], s.bestPath[:0]
	if s.search(0, count, deadlineMs, 0); s.work < 0 {
		s.fillUp(fittingPrice, count, deadlineMs)
		s.work = budget
		s.search(0, count, deadlineMs, 0)
	}

	s.picks = s.picks[:0]
	for _, at := range s.bestPath {
		s.picks = append(s.picks, s.items[at])
	}
	return s.picks, s.work >= 0
}

// mostThatFit takes items quickest first.
func mostThatFit(items []item, deadlineMs float64) int {
	var ms float64
	for i := range items {
		if ms += items[i].ms; !fits(ms, deadlineMs) {
			return i
		}
	}
	return len(items)
}

// prepare sorts the items by gain and fills in their nodes.
func (s *solver) prepare() {
	items := s.items
	for i := range items {
		items[i].rank = items[i].score - s.price*items[i].ms
	}
	sortByRank(items)

	s.nodes = zeroed(s.nodes, len(items)+1)
	for i := range items {
		s.nodes[i+1].gainsBefore = s.nodes[i].gainsBefore + max(0, items[i].rank)
	}
	quickest, top := items[len(items)-1].ms, 0.0
	for i := len(items) - 1; i >= 0; i-- {
		quickest, top = min(quickest, items[i].ms), max(top, items[i].score)
		needs := i - 1
		for needs >= 0 && !items[needs].dominates(&items[i]) {
			needs--
		}
		n := &s.nodes[i]
		n.quickestMs, n.topScore, n.needs = quickest, top, needs
	}
}

// search extends the set under way with up to count of the items from first on.
func (s *solver) search(first, count int, leftMs, score float64) {
	s.consider(score)
	if count == 0 {
		return
	}
	for i := first; i < len(s.items); i++ {
		it, n := &s.items[i], &s.nodes[i]
		// Each test below only gets stricter further on, so it ends the loop.
		laterGains := s.nodes[min(i+count, len(s.items))].gainsBefore - s.nodes[i+1].gainsBefore
		toBeat := s.bestScore*sameScore - score
		if s.price*leftMs+it.rank+laterGains <= toBeat || float64(count)*n.topScore <= toBeat || !fits(n.quickestMs, leftMs) {
			return
		}
		if s.work--; s.work < 0 {
			return
		}
		if !fits(it.ms, leftMs) || (n.needs >= 0 && !s.nodes[n.needs].taken) {
			continue
		}
		n.taken = true
		s.path = append(s.path, i)
		s.search(i+1, count-1, leftMs-it.ms, score+it.score)
		s.path = s.path[:len(s.path)-1]
		n.taken = false
	}
}

// consider keeps the set under way if it is the best so far.
func (s *solver) consider(score float64) {
	if score > s.bestScore*sameScore {
		s.bestScore = score
		s.bestPath = append(s.bestPath[:0], s.path...)
	}
}

// fillUp finds a good set where gains are too alike to guide the search, as
// when score follows size. It starts from the highest gains at a price where
// they fit, and gives each place in turn to the best item that has room.
func (s *solver) fillUp(fittingPrice float64, count int, deadlineMs float64) {
	const passes = 3
	set := s.highestGains(fittingPrice, count)
	for _, leader := range s.best.entries {
		s.path, s.nodes[leader.index].taken = append(s.path, leader.index), true
	}
	for turn := range passes * count {
		place := min(turn%count, len(s.path))
		var old item // an empty place costs nothing to give up
		if place < len(s.path) {
			old = s.items[s.path[place]]
		}
		pick, pickScore := -1, old.score
		for i := range s.items {
			if it := &s.items[i]; it.score > pickScore && !s.nodes[i].taken && fits(set.ms-old.ms+it.ms, deadlineMs) {
				pick, pickScore = i, it.score
			}
		}
		if pick < 0 {
			continue
		}
		if place == len(s.path) {
			s.path = append(s.path, pick)
		}
		s.nodes[s.path[place]].taken = false
		s.path[place], s.nodes[pick].taken = pick, true
		set = total{set.score - old.score + pickScore, set.ms - old.ms + s.items[pick].ms}
	}
	if fits(set.ms, deadlineMs) {
		s.consider(set.score)
	}
	for _, at := range s.path {
		s.nodes[at].taken = false
	}
	s.path = s.path[:0]
}
