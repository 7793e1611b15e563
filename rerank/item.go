package rerank

import (
	"cmp"
	"math"
	"slices"
)

// item is a copy of an option's figures, for sorting.
type item struct {
	cost   float64
	score  float64
	rank   float64 // what the current step sorts by, highest first
	option int32
}

func (c *constraints) item(o int32) item {
	return item{cost: c.options[o].cost, score: c.options[o].score, option: o}
}

// dominates says that a can stand in for b in any set, at no loss.
func (a *item) dominates(b *item) bool { return a.cost <= b.cost && a.score >= b.score }

// compare orders by rank, then by score, then as the recommender did.
func compare(a, b item) int {
	switch {
	case a.rank > b.rank:
		return -1
	case a.rank < b.rank:
		return 1
	}
	return cmp.Or(cmp.Compare(b.score, a.score), int(a.option-b.option))
}

// sortByRank sorts the few items of a usual request by insertion, which spares
// a call for each comparison.
func sortByRank(items []item) {
	if len(items) > 32 {
		slices.SortFunc(items, compare)
		return
	}
	for i := 1; i < len(items); i++ {
		it, at := items[i], i
		for ; at > 0 && it.rank >= items[at-1].rank && (it.rank > items[at-1].rank || compare(it, items[at-1]) < 0); at-- {
			items[at] = items[at-1]
		}
		items[at] = it
	}
}

// sortByCost puts the cheapest first.
func sortByCost(items []item) {
	for i := range items {
		items[i].rank = -items[i].cost
	}
	sortByRank(items)
}

// sortByScore puts the highest first.
func sortByScore(items []item) {
	for i := range items {
		items[i].rank = items[i].score
	}
	sortByRank(items)
}

// rankByDensity ranks by score over cost, which puts cached videos first, even with no score.
func rankByDensity(items []item) {
	for i := range items {
		items[i].rank = math.Inf(1)
		if items[i].cost > 0 {
			items[i].rank = items[i].score / items[i].cost
		}
	}
}

// positive is max(0, x), without that built-in's slow care for NaN.
func positive(x float64) float64 { return (x + math.Abs(x)) / 2 }

func mix(from, to, share float64) float64 { return from + share*(to-from) }

// sized returns n values of any content, in s's memory if there is room.
func sized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func zeroed[T any](s []T, n int) []T {
	s = sized(s, n)
	clear(s)
	return s
}

// thin keeps an even spread of at most most values, which is 2 or more.
func thin[T any](s []T, most int) []T {
	if len(s) <= most {
		return s
	}
	for i := range most {
		s[i] = s[i*(len(s)-1)/(most-1)]
	}
	return s[:most]
}
