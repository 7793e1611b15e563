// Package loadtest holds the yardsticks that feedfit's speed is measured
// against, and the benchmarks that compare them.
package loadtest

import (
	"math"
	"slices"

	"feedfit/rerank"
)

// Table solves the knapsack as a textbook does, with a cell for every
// millisecond of the deadline. It reuses its memory; the zero value is ready.
type Table struct {
	best  []float64 // indexed by count, and then by millisecond
	taken []bool    // indexed by candidate, and then as best is
	picks []int
}

// Solve returns the best set at transmit times rounded up to whole ms. Without
// withCount the set may be of any size, which is NetRec's easier problem.
func (t *Table) Solve(req *rerank.Request, withCount bool) []int {
	width, rows, rowStep := int(req.DeadlineMs)+1, 1, 0
	if withCount {
		rows, rowStep = req.Count+1, 1
	}
	cells := rows * width
	t.best = slices.Grow(t.best[:0], cells)[:cells]
	t.taken = slices.Grow(t.taken[:0], len(req.Videos)*cells)[:len(req.Videos)*cells]
	clear(t.best)
	clear(t.taken)
	wholeMs := func(i int) int { return int(math.Ceil(req.Link.TransmitMs(req.Videos[i].Renditions[0].Bytes))) }

	for i, v := range req.Videos {
		ms := wholeMs(i)
		for row := rows - 1; row >= rowStep && ms < width; row-- {
			to := t.best[row*width+ms : (row+1)*width]
			from := t.best[(row-rowStep)*width:][:len(to)]
			taken := t.taken[i*cells+row*width+ms:][:len(to)]
			for at := len(to) - 1; at >= 0; at-- {
				if score := from[at] + v.Renditions[0].Score; score > to[at] {
					to[at], taken[at] = score, true
				}
			}
		}
	}
	t.picks = t.picks[:0]
	for i, cell := len(req.Videos)-1, cells-1; i >= 0; i-- {
		if t.taken[i*cells+cell] {
			t.picks = append(t.picks, i)
			cell -= rowStep*width + wholeMs(i)
		}
	}
	return t.picks
}
