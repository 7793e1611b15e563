package evaluate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"feedfit/playback"
	"feedfit/playback/azeem"
)

// gaussian is Bayesian optimisation: a Gaussian process over the treatments'
// parameters with a Matérn 5/2 kernel, explored by expected improvement.
type gaussian struct {
	length    float64 // the kernel's length scale, as the root of a mean Difference
	amplitude float64 // in units of azeem.Spread
	noise     float64 // a share of the variance
	relevance bool    // weighs each parameter by how much it moved QoE in the trial
	transfer  bool    // models only the residual from the other devices' mean, as Vizier does
}

func gaussianGrid(transfer bool) (variants []func(*trainingSet) explorer) {
	for _, length := range []float64{0.3, 0.6, 1.2} {
		for _, amplitude := range []float64{0.1, 0.4, 1.5} {
			for _, noise := range []float64{0.001, 0.1} {
				variants = append(
					variants,
					gaussian{
						length, amplitude, noise, false, transfer,
					}.learn,
					gaussian{length, amplitude, noise, true, transfer}.learn,
				)
			}
		}
	}
	return variants
}

func (g gaussian) learn(l *trainingSet) explorer {
	spread := azeem.Spread(l.rows)
	weights := slices.Repeat([]float64{1 / float64(max(1, l.features.Parameters()))}, l.features.Parameters())
	if g.relevance {
		weights = l.relevance()
	}
	priors, columns := map[playback.Cohort][]float64{}, map[int][]float64{}
	kernel := func(t int) []float64 {
		if columns[t] == nil {
			columns[t] = make([]float64, l.features.Len())
			for other := range columns[t] {
				var distance float64
				for parameter, weight := range weights {
					distance += weight * l.features.Difference(t, other, parameter)
				}
				r := math.Sqrt(5*distance) / g.length
				columns[t][other] = (1 + r + r*r/3) * math.Exp(-r)
			}
		}
		return columns[t]
	}
	return perCohort(func(row playback.Row) []int {
		kind := playback.Cohort{Cluster: row.Cluster, Content: row.Content}
		if priors[kind] == nil {
			priors[kind] = make([]float64, l.features.Len())
			if g.transfer {
				priors[kind] = meanRow(l, kind)
			}
		}
		switch {
		case len(row.Results) > 0:
			return slices.DeleteFunc(azeem.Rank(g.improvements(row.Results, priors[kind], g.amplitude*spread, kernel)), row.Has)
		case g.transfer:
			return azeem.Rank(priors[kind])
		}
		return l.rng.Perm(l.features.Len())
	})
}

// fitRelevance gives weights that sum to 1. They are the non-negative least
// squares fit of the squared gap in QoE between two treatments to their Differences.
func fitRelevance(l *trainingSet) []float64 {
	const pairs, sweeps = 20_000, 100
	size := l.features.Parameters()
	if size == 0 {
		return nil
	}
	gram, moment, differences := mat.NewDense(size, size, nil), make([]float64, size), mat.NewVecDense(size, nil)
	for range pairs {
		results := l.rows[l.rng.IntN(len(l.rows))].Results
		a, b := results[l.rng.IntN(len(results))], results[l.rng.IntN(len(results))]
		for parameter := range size {
			differences.SetVec(parameter, l.features.Difference(a.Treatment, b.Treatment, parameter))
		}
		gram.RankOne(gram, 1, differences, differences)
		floats.AddScaled(moment, (a.QoE-b.QoE)*(a.QoE-b.QoE), differences.RawVector().Data)
	}
	weights := make([]float64, size)
	for range sweeps {
		for i := range weights {
			weights[i] = max(0, weights[i]+(moment[i]-floats.Dot(gram.RawRowView(i), weights))/(gram.At(i, i)+1))
		}
	}
	floats.AddConst(1e-12+0.02*floats.Sum(weights)/float64(size), weights) // No parameter is quite ignored.
	floats.Scale(1/floats.Sum(weights), weights)
	return weights
}

// meanRow averages the trial's cohorts of one cluster and content, or all if it has none.
func meanRow(l *trainingSet, kind playback.Cohort) []float64 {
	rows := slices.DeleteFunc(slices.Clone(l.rows),
		func(r playback.Row) bool { return r.Cluster != kind.Cluster || r.Content != kind.Content })
	if len(rows) == 0 {
		rows = l.rows
	}
	mean := make([]float64, l.features.Len())
	for _, row := range rows {
		floats.AddScaled(mean, 1/float64(len(rows)), l.matrix.Fill(row.Results))
	}
	return mean
}

func (g gaussian) improvements(
	results []playback.Result, prior []float64, amplitude float64, kernel func(int) []float64,
) []float64 {
	size := len(results)
	gram, cross, residuals := mat.NewSymDense(size, nil), mat.NewDense(size, len(prior), nil), make([]float64, size)
	best := math.Inf(-1)
	for i, r := range results {
		cross.SetRow(i, kernel(r.Treatment))
		for j, other := range results {
			gram.SetSym(i, j, kernel(r.Treatment)[other.Treatment])
		}
		gram.SetSym(i, i, 1+g.noise)
		residuals[i], best = r.QoE-prior[r.Treatment], max(best, r.QoE)
	}
	level := floats.Sum(residuals) / float64(size)
	var chol mat.Cholesky
	var solved mat.Dense
	chol.Factorize(gram)             // The noise keeps the matrix positive definite.
	_ = chol.SolveTo(&solved, cross) // The error only warns of poor conditioning.
	improvements := make([]float64, len(prior))
	for t := range improvements {
		mean, variance := prior[t]+level, 1.0
		for i, residual := range residuals {
			mean, variance = mean+solved.At(i, t)*(residual-level), variance-solved.At(i, t)*cross.At(i, t)
		}
		// The small share of the mean ranks those whose improvement rounds to 0.
		improvements[t] = azeem.Improvement(mean-best, amplitude*math.Sqrt(max(variance, 1e-12))) + 1e-9*(mean-best)
	}
	return improvements
}
