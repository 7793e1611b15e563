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

func sortByRank(items []item) { slices.SortFunc(items, compare) }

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
