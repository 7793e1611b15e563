package rerank

import "math"

// pruner drops items that no best list needs: one that count others match or
// beat on both score and time can always give its place to one of them.
type pruner struct {
	best    leaders
	grouped []item
}

// Items are grouped by time, so that most are dropped without being sorted.
const (
	timeGroups     = 96
	timeGroupShift = 49 // of a float64's bits: 8 groups to a doubling
	groupAbove     = 24 // this few are sorted outright
)

// prune returns the items to keep, quickest first, in the memory of items.
func (p *pruner) prune(items []item, count int) []item {
	p.best.reset(count)
	if len(items) <= groupAbove {
		return p.keep(items[:0], items)
	}
	ends := p.groupByTime(items)
	kept, start := items[:0], 0
	for _, end := range ends {
		if end > start {
			kept = p.keep(kept, p.grouped[start:end])
			start = end
		}
	}
	return kept
}

// keep appends the survivors of a group that is slower than all groups before it.
func (p *pruner) keep(kept, group []item) []item {
	hopeful := group[:0]
	for _, it := range group {
		if p.best.admits(it.score) {
			it.rank = -it.ms
			hopeful = append(hopeful, it)
		}
	}
	sortByRank(hopeful)
	return p.keepSorted(kept, hopeful)
}

// pruneSorted is prune for items that are quickest first already.
func (p *pruner) pruneSorted(items []item, count int) []item {
	p.best.reset(count)
	return p.keepSorted(items[:0], items)
}

func (p *pruner) keepSorted(kept, sorted []item) []item {
	for _, it := range sorted {
		if p.best.admits(it.score) {
			p.best.add(it.score, it.index)
			kept = append(kept, it)
		}
	}
	return kept
}

// groupByTime counting-sorts items into p.grouped and returns where each group ends.
func (p *pruner) groupByTime(items []item) (ends [timeGroups]int) {
	// The bits of floats that are 0 or more rise with their values.
	var slowest uint64
	for i := range items {
		slowest = max(slowest, math.Float64bits(items[i].ms))
	}
	group := func(it *item) uint64 {
		return timeGroups - 1 - min((slowest-math.Float64bits(it.ms))>>timeGroupShift, timeGroups-1)
	}
	for i := range items {
		ends[group(&items[i])]++
	}
	start := 0
	for g, size := range ends {
		ends[g] = start
		start += size
	}
	p.grouped = sized(p.grouped, len(items))
	for i := range items {
		g := group(&items[i])
		p.grouped[ends[g]] = items[i]
		ends[g]++
	}
	return ends
}
