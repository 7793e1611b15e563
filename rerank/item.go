package rerank

import (
	"cmp"
	"slices"
)

// item is a candidate as the searches see it.
type item struct {
	ms    float64 // transmit time
	score float64
	rank  float64 // what the current step sorts by, highest first
	index int     // place in the request
}

// dominates says that a can stand in for b in any set, at no loss.
func (a *item) dominates(b *item) bool { return a.ms <= b.ms && a.score >= b.score }

// compare orders by rank, then by score, then as the recommender did.
func compare(a, b item) int {
	switch {
	case a.rank > b.rank:
		return -1
	case a.rank < b.rank:
		return 1
	}
	return cmp.Or(cmp.Compare(b.score, a.score), a.index-b.index)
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

// sortByDensity orders by score per transmit time, which puts cached videos first.
func sortByDensity(items []item) {
	for i := range items {
		items[i].rank = items[i].score / items[i].ms
	}
	sortByRank(items)
}

// leaders keeps the highest values that it is given, highest first. Among
// equals the earlier one leads.
type leaders struct {
	entries []leader
	limit   int
}

type leader struct {
	value float64
	index int
}

func (l *leaders) reset(limit int) { l.entries, l.limit = l.entries[:0], limit }

func (l *leaders) admits(value float64) bool {
	return len(l.entries) < l.limit || value > l.entries[l.limit-1].value
}

// add takes a value that admits has passed.
func (l *leaders) add(value float64, index int) {
	if len(l.entries) < l.limit {
		l.entries = append(l.entries, leader{})
	}
	entries := l.entries
	at := len(entries) - 1
	for ; at > 0 && entries[at-1].value < value; at-- {
		entries[at] = entries[at-1]
	}
	entries[at] = leader{value, index}
}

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
