package rerank

// effort is how hard the knapsack works.
type effort int

const (
	priceOnly effort = iota // It considers only the sets that choosing a price turns up.
	quick
	exact
)

// Budgets are in branches weighed and not in time, so that the answer does not
// depend on the machine's load. Nearly every search ends within the quick one.
var budgets = [...]int{priceOnly: 500_000, quick: 20_000, exact: 1_000_000}

// sameScore is the ratio under which two sums differ by rounding error alone.
const sameScore = 1 + 1e-12

// knapsack finds the set with the highest score that fits a deadline, by depth-first branch and
// bound. A set has some pinned videos that must be in, from need to count others, one option
// of each, and no group over its room. An item's cost is its transmit time.
//
// The bound puts a price on time. An item's gain is its score less the price of its time, and no
// set that fits is worth more than the price of the whole deadline plus the highest gains that the
// rules allow. That holds for any price; choosePrice finds the one that makes it tightest.
type knapsack struct {
	*constraints
	gains  topK
	effort effort
	work   int // left of the budget; below 0 once that has run out

	// These describe the problem under way.
	pinned  [][]item // the options of each pinned video that must be in
	pool    []item   // the other videos' options, quickest first
	need    int
	price   float64
	offers  []offer // The pinned videos come first, and then the others by gain.
	choices []item  // the offers' options, with their gains as ranks
	spare   []item
	places  []int32 // the index of each video's offer, plus one

	path      []int32 // the set under way
	fitting   []int32 // the set at the lowest price tried at which one fits
	longest   []int32 // the set with the most videos that fits
	best      []int32 // the best set, with its pinned videos first
	bestPins  int     // how many of the best set are pinned
	bestScore float64
}

// forget drops the best set, so that later problems compete only with each other.
func (k *knapsack) forget(c *constraints) {
	k.constraints, k.best, k.bestPins, k.bestScore = c, k.best[:0], 0, 0
}

// allow gives the problems that follow one budget between them.
func (k *knapsack) allow(e effort) {
	k.effort, k.work = e, budgets[e]
	if e == exact && !k.exclusive {
		k.work *= 2 // Steps cost the least when each video has one option and no group binds.
	}
}

// proven is false once the budget has run out.
func (k *knapsack) proven() bool { return k.work >= 0 }

// solve keeps the best set of a problem if it beats the best so far. pool must be quickest first.
func (k *knapsack) solve(pinned [][]item, pool []item, need, count int, deadlineMs float64) {
	k.pinned, k.need, k.work = pinned, need, k.work-len(pool)
	quickest, count, leftMs := k.quickest(pool, count, deadlineMs)
	if count < need {
		return
	}
	k.gains.resetUnder(k.constraints, k.room, count)
	k.pool = k.gains.keep(k.pool[:0], pool)
	k.work -= len(k.pool) * count / 8
	for len(k.pool) > 0 && !fits(k.pool[len(k.pool)-1].cost, leftMs) {
		k.pool = k.pool[:len(k.pool)-1]
	}
	if bound := k.choosePrice(quickest, count, deadlineMs); bound <= k.bestScore*sameScore || k.effort == priceOnly {
		return
	}
	k.prepare()
	// A search that is not quick is one that the gains do not guide, and needs a good set to beat.
	rest := max(0, k.work-budgets[quick])
	k.work -= rest
	k.searchPinned(0, count, deadlineMs, 0)
	if k.work < 0 && rest > 0 {
		k.work, rest = rest, 0
		k.fillUp(k.fitting, count, deadlineMs)
		k.fillUp(k.longest, count, deadlineMs)
		k.searchPinned(0, count, deadlineMs, 0)
	}
	k.work += rest
}

// quickest considers the quickest set that the problem allows, and gives its total, how
// many unpinned videos can fit (-1 if the pinned do not), and the time that they have.
func (k *knapsack) quickest(pool []item, count int, deadlineMs float64) (set total, most int, leftMs float64) {
	k.path = k.path[:0]
	for _, options := range k.pinned {
		set, k.path = set.plus(&options[0]), append(k.path, options[0].option)
	}
	if !fits(set.ms, deadlineMs) {
		return set, -1, 0
	}
	leftMs = deadlineMs - set.ms
	k.tally(nil)
	k.longest = append(k.longest[:0], k.path...)
	ms := set.ms
	for i := 0; i < len(pool) && most < count && fits(ms+pool[i].cost, deadlineMs); i++ {
		if o := pool[i].option; k.open(&k.options[o]) {
			k.take(o)
			ms, most, k.longest = ms+pool[i].cost, most+1, append(k.longest, o)
			if most <= k.need {
				set, k.path = set.plus(&pool[i]), append(k.path, o)
			}
		}
	}
	if most >= k.need {
		k.consider(set.score)
	}
	k.fitting = append(k.fitting[:0], k.path...)
	return set, most, leftMs
}

// total is the score and time of a set.
type total struct{ score, ms float64 }

func (t total) gain(price float64) float64 { return t.score - price*t.ms }

func (t total) plus(it *item) total { return total{t.score + it.score, t.ms + it.cost} }

func (k *knapsack) consider(score float64) {
	if score > k.bestScore*sameScore {
		k.best, k.bestPins, k.bestScore = append(k.best[:0], k.path...), len(k.pinned), score
	}
}

// choosePrice minimises the bound, which is convex in the price, and returns it. It keeps a set that
// overruns the deadline and one that does not, and tries the price at which the two gain the
// same, until no other set gains more there. It considers each set that fits.
func (k *knapsack) choosePrice(within total, count int, deadlineMs float64) (bound float64) {
	const maxTries, closeEnough = 24, 1e-9
	k.price = 0
	next := k.highestGains(count, deadlineMs)
	for try, over := 0, next; try < maxTries && !fits(over.ms, deadlineMs); try++ {
		bound = next.gain(k.price) + k.price*deadlineMs
		if bound <= k.bestScore {
			return bound
		}
		k.price = max(0, (over.score-within.score)/(over.ms-within.ms))
		next = k.highestGains(count, deadlineMs)
		if next.gain(k.price) <= within.gain(k.price)+closeEnough*within.score {
			break
		}
		if fits(next.ms, deadlineMs) {
			within, k.fitting = next, append(k.fitting[:0], k.path...)
		} else {
			over = next
		}
	}
	return next.score + k.price*(deadlineMs+slackMs-next.ms)
}

// highestGains totals the best set at the price, ignoring the deadline, and considers it if it fits.
func (k *knapsack) highestGains(count int, deadlineMs float64) (set total) {
	k.path, k.work = k.path[:0], k.work-len(k.pool)
	for _, options := range k.pinned {
		best := &options[0]
		for i := range options {
			if k.gain(&options[i]) > k.gain(best) {
				best = &options[i]
			}
		}
		set, k.path = set.plus(best), append(k.path, best.option)
	}
	k.gains.resetUnder(k.constraints, k.room, count)
	for i := range k.pool {
		if gain := k.gain(&k.pool[i]); (gain > 0 || k.need > 0) && k.gains.admits(gain) {
			k.gains.add(gain, k.pool[i].option)
			k.work -= len(k.gains.members) / 4
		}
	}
	for i, m := range k.gains.members {
		if m.value > 0 || i < k.need {
			set, k.path = total{set.score + k.options[m.id].score, set.ms + k.options[m.id].cost}, append(k.path, m.id)
		}
	}
	if fits(set.ms, deadlineMs) {
		k.consider(set.score)
	}
	return set
}

func (k *knapsack) gain(it *item) float64 { return it.score - k.price*it.cost }
