package azeem

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"feedfit/playback"
)

// A trial past these sizes is learnt from its best-covered cohorts, which
// bounds the time and memory of training.
const (
	maxRows  = 1000
	maxCells = 500_000
)

// Matrix is a trial with its missing cells filled in. It never changes.
type Matrix struct {
	rows       []playback.Row
	filled     [][]float64
	features   *Features
	lowRank    *LowRank
	tried      []int // the treatments that some cohort measured
	neighbours map[int][]int
}

// NewMatrix takes rows that each have a result.
func NewMatrix(rows []playback.Row, features *Features, pace Pace) *Matrix {
	if most := min(maxRows, maxCells/features.Len()); len(rows) > most {
		fullerFirst := func(a, b playback.Row) int { return len(b.Results) - len(a.Results) }
		rows = slices.SortedStableFunc(slices.Values(rows), fullerFirst)[:most]
	}
	const rank, ridge = 5, 0.5
	m := &Matrix{
		rows: rows, features: features,
		lowRank: FitLowRank(rows, features.Len(), rank, ridge, rand.New(rand.NewPCG(0, 0)), pace),
	}
	m.findNeighbours(pace)
	for _, row := range rows {
		m.filled = append(m.filled, m.Fill(row.Results))
		pace()
	}
	return m
}

// findNeighbours finds the nearest measured treatments of each treatment that no cohort measured.
func (m *Matrix) findNeighbours(pace Pace) {
	const nearest = 3
	isTried := make([]bool, m.features.Len())
	for _, row := range m.rows {
		for _, r := range row.Results {
			isTried[r.Treatment] = true
		}
	}
	for t, tried := range isTried {
		if tried {
			m.tried = append(m.tried, t)
		}
	}
	m.neighbours = map[int][]int{}
	distances := make([]float64, len(m.tried))
	for t, tried := range isTried {
		if tried {
			continue
		}
		for i, other := range m.tried {
			distances[i] = m.features.distance(t, other)
		}
		for range min(nearest, len(m.tried)) {
			i := floats.MinIdx(distances)
			m.neighbours[t], distances[i] = append(m.neighbours[t], m.tried[i]), math.Inf(1)
		}
		pace()
	}
}

// Fill gives every treatment's QoE in a cohort: as measured, or else as the trial's pattern has it.
func (m *Matrix) Fill(results []playback.Result) []float64 {
	qoe := m.lowRank.Predict(results)
	for _, r := range results {
		qoe[r.Treatment] += reliability(r) * (r.QoE - qoe[r.Treatment])
	}
	for t, neighbours := range m.neighbours {
		if (playback.Row{Results: results}).Has(t) {
			continue
		}
		qoe[t] = -m.lowRank.spread / 2 // What nobody has tried must not outrank what was seen to work.
		for _, other := range neighbours {
			qoe[t] += qoe[other] / float64(len(neighbours))
		}
	}
	return qoe
}

// Bootstrap picks treatments that the trial measured, one by one, each adding
// most to the sum over cohorts of the best QoE in the set. Ties go to the best on average.
func (m *Matrix) Bootstrap(size int, banned ...int) []int {
	best := make([]float64, len(m.filled))
	for i, row := range m.filled {
		best[i] = floats.Min(row)
	}
	gains, sums := make([]float64, m.features.Len()), make([]float64, m.features.Len())
	for _, row := range m.filled {
		floats.Add(sums, row)
	}
	var set []int
	rest := slices.DeleteFunc(slices.Clone(m.tried), func(t int) bool { return slices.Contains(banned, t) })
	for len(set) < size && len(rest) > 0 {
		clear(gains)
		for i, row := range m.filled {
			for t, qoe := range row {
				gains[t] += max(0, qoe-best[i])
			}
		}
		pick := slices.MaxFunc(rest,
			func(a, b int) int { return cmp.Or(cmp.Compare(gains[a], gains[b]), cmp.Compare(sums[a], sums[b])) })
		set, rest = append(set, pick), slices.DeleteFunc(rest, func(t int) bool { return t == pick })
		for i, row := range m.filled {
			best[i] = max(best[i], row[pick])
		}
	}
	return set
}
