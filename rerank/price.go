package rerank

import "math"

// total is the score and time of a set.
type total struct{ score, ms float64 }

func (t total) gain(price float64) float64 { return t.score - price*t.ms }

// choosePrice minimises the bound, which is convex in the price. It keeps a set
// that overruns the deadline and one that does not, and tries the price at
// which the two gain the same, until no other set gains more there. It
// also returns the price that chose the set that does not overrun.
func (s *solver) choosePrice(count int, deadlineMs float64) (price, fittingPrice float64) {
	const maxTries, closeEnough = 24, 1 + 1e-9
	var within total
	over := s.highestGains(0, count)
	fittingPrice = math.MaxFloat64
	for try := 0; try < maxTries && !fits(over.ms, deadlineMs); try++ {
		price = max(0, (over.score-within.score)/(over.ms-within.ms))
		next := s.highestGains(price, count)
		if next.gain(price) <= within.gain(price)*closeEnough {
			break
		}
		if fits(next.ms, deadlineMs) {
			within, fittingPrice = next, price
		} else {
			over = next
		}
	}
	return price, fittingPrice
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
