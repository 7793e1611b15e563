package rerank

// workBudget is how many branches one search may weigh. It counts steps and
// not time, so that the answer does not depend on the machine's load.
const workBudget = 3_000_000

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
	work  int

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
	if len(items) == 0 {
		return nil, true
	}
	items = s.pruner.prune(items, count)
	room := mostThatFit(items, deadlineMs)
	if room == len(items) && room <= count {
		return items, true
	}
	if room < count {
		count = room
		items = s.pruner.prune(items, count)
	}
	s.items = items
	s.price = s.choosePrice(count, deadlineMs)
	s.prepare()

	s.work, s.bestScore = 0, 0
	s.path, s.bestPath = s.path[:0], s.bestPath[:0]
	s.search(0, count, deadlineMs, 0)

	s.picks = s.picks[:0]
	for _, at := range s.bestPath {
		s.picks = append(s.picks, s.items[at])
	}
	return s.picks, s.work <= workBudget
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

// total is the score and time of a set.
type total struct{ score, ms float64 }

func (t total) gain(price float64) float64 { return t.score - price*t.ms }

// choosePrice minimises the bound, which is convex in the price. It keeps a set
// that overruns the deadline and one that does not, and tries the price at
// which the two gain the same, until no other set gains more there.
func (s *solver) choosePrice(count int, deadlineMs float64) float64 {
	const maxTries, closeEnough = 24, 1 + 1e-9
	var within total
	over := s.highestGains(0, count)
	price := 0.0
	for try := 0; try < maxTries && !fits(over.ms, deadlineMs); try++ {
		price = max(0, (over.score-within.score)/(over.ms-within.ms))
		next := s.highestGains(price, count)
		if next.gain(price) <= within.gain(price)*closeEnough {
			break
		}
		if fits(next.ms, deadlineMs) {
			within = next
		} else {
			over = next
		}
	}
	return price
}

// highestGains totals the best count items at a price, ignoring the deadline.
func (s *solver) highestGains(price float64, count int) total {
	s.best.reset(count)
	for i := range s.items {
		if gain := s.items[i].score - price*s.items[i].ms; gain > 0 && s.best.admits(gain) {
			s.best.add(gain, i)
		}
	}
	var sum total
	for _, leader := range s.best.entries {
		sum.score += s.items[leader.index].score
		sum.ms += s.items[leader.index].ms
	}
	return sum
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
	if score > s.bestScore*sameScore {
		s.bestScore = score
		s.bestPath = append(s.bestPath[:0], s.path...)
	}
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
		if s.work++; s.work > workBudget {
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
