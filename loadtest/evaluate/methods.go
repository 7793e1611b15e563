package evaluate

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"feedfit/playback"
	"feedfit/playback/azeem"
)

// trainingSet is all that a method may learn from.
type trainingSet struct {
	rows      []playback.Row
	features  *azeem.Features
	matrix    *azeem.Matrix
	settings  azeem.Settings
	rng       *rand.Rand
	relevance func() []float64
}

func newTrainingSet(rows []playback.Row, features *azeem.Features, settings azeem.Settings) *trainingSet {
	l := &trainingSet{
		rows, features, azeem.NewMatrix(rows, features, azeem.Unpaced), settings, rand.New(rand.NewPCG(settings.Seed, 2)),
		nil,
	}
	l.relevance = sync.OnceValue(func() []float64 { return fitRelevance(l) })
	return l
}

// explorer ranks treatments to measure next, for each cohort of one device.
type explorer func(device []playback.Row) [][]int

// perCohort is an explorer that sees one cohort at a time.
func perCohort(rank func(playback.Row) []int) explorer {
	return func(device []playback.Row) [][]int {
		ranks := make([][]int, len(device))
		for i, row := range device {
			ranks[i] = rank(row)
		}
		return ranks
	}
}

// explore makes up to budget measurements in each cohort, among the results that it has.
func (e explorer) explore(device []playback.Row, budget int) []playback.Row {
	seen := make([]playback.Row, len(device))
	for i := range seen {
		seen[i].Cohort = device[i].Cohort
	}
	for range budget {
		for i, ranked := range e(seen) {
			for _, t := range ranked {
				if at := slices.IndexFunc(device[i].Results, func(r playback.Result) bool { return r.Treatment == t }); at >= 0 {
					seen[i].Results = append(seen[i].Results, device[i].Results[at])
					break
				}
			}
		}
	}
	return seen
}

// method is one of the ways of onboarding that are compared.
type method struct {
	name     string
	learn    func(*trainingSet) explorer
	anchored bool // recommends by AZEEM's rule, and not just its best k
	blind    bool // recommends its first k, and measures nothing
}

var methods = []method{
	{name: "auto", learn: predictor(azeem.Auto), anchored: true},
	{name: "network", learn: predictor(azeem.Network), anchored: true},
	{name: "static", learn: static},
	{name: "no exploration", learn: static, blind: true},
	{name: "bayesian", learn: tuned(gaussianGrid(false))},
	{name: "vizier", learn: tuned(gaussianGrid(true))},
	{name: "pytheas", learn: tuned(banditGrid())},
	{name: "als", learn: tuned(alsGrid())},
}

func predictor(p azeem.Predictor) func(*trainingSet) explorer {
	return func(l *trainingSet) explorer {
		settings := l.settings
		settings.Predictor = p
		model := azeem.Train(l.matrix, settings, azeem.Unpaced)
		return func(device []playback.Row) [][]int {
			ranks := make([][]int, len(device))
			for i, advice := range model.Advise(device) {
				ranks[i] = append(slices.DeleteFunc(model.Bootstrap(), device[i].Has), advice.Explore...)
			}
			return ranks
		}
	}
}

// static is AZEEM-Static: the bootstrap rule, carried on.
func static(l *trainingSet) explorer {
	order := l.matrix.Bootstrap(l.features.Len())
	return perCohort(func(row playback.Row) []int { return slices.DeleteFunc(slices.Clone(order), row.Has) })
}

// tuned picks the variant with the least cost, by the measure that tunes auto,
// on a held-out third of the training set's devices.
func tuned(variants []func(*trainingSet) explorer) func(*trainingSet) explorer {
	return func(l *trainingSet) explorer {
		kept, held := holdOut(l.rows, 0, 3)
		inner, best, lowest := newTrainingSet(kept, l.features, l.settings), variants[0], math.Inf(1)
		for _, variant := range variants {
			var cost float64
			e := variant(inner)
			for _, device := range playback.ByDevice(held) {
				for i, seen := range e.explore(device, l.settings.Budget) {
					cost += azeem.Cost(device[i].Results, seen.Results)
				}
			}
			if cost < lowest {
				best, lowest = variant, cost
			}
		}
		return best(l)
	}
}

// alsGrid measures the bootstrap set, then the best by matrix completion.
func alsGrid() (variants []func(*trainingSet) explorer) {
	for _, rank := range []int{2, 5, 8} {
		for _, ridge := range []float64{0.03, 0.3, 3} {
			variants = append(variants, func(l *trainingSet) explorer {
				model, bootstrap := azeem.FitLowRank(l.rows, l.features.Len(), rank, ridge, l.rng,
					azeem.Unpaced), l.matrix.Bootstrap(l.settings.Bootstrap)
				return perCohort(func(row playback.Row) []int {
					return slices.DeleteFunc(slices.Concat(bootstrap, azeem.Rank(model.Predict(row.Results))), row.Has)
				})
			})
		}
	}
	return variants
}

// banditGrid is Pytheas's discounted UCB. The textbook rule tries every arm
// before it repeats one, which no budget here allows, so an untried arm counts
// as one pull at the mean so far, and the bandit may settle early.
func banditGrid() (variants []func(*trainingSet) explorer) {
	for _, discount := range []float64{0.7, 0.9, 1} {
		for _, explorationWeight := range []float64{0.5, 2, 100} {
			variants = append(variants, func(l *trainingSet) explorer {
				bonus := explorationWeight * azeem.Spread(l.rows)
				return perCohort(func(row playback.Row) []int {
					pulls, sums := make([]float64, l.features.Len()), make([]float64, l.features.Len())
					var total, mean float64
					for i, r := range row.Results {
						weight := math.Pow(discount, float64(len(row.Results)-1-i))
						pulls[r.Treatment] += weight
						sums[r.Treatment] += weight * r.QoE
						total, mean = total+weight, mean+r.QoE/float64(len(row.Results))
					}
					index := make([]float64, len(pulls))
					for t, n := range pulls {
						index[t] = mean + bonus*(math.Sqrt(math.Log1p(total))+1e-6*(1+l.rng.Float64()))
						if n > 0 {
							// An arm whose pulls have faded is never less known than an untried one.
							index[t] = sums[t]/n + bonus*math.Sqrt(math.Log1p(total)/(1+n))
						}
					}
					return azeem.Rank(index)
				})
			})
		}
	}
	return variants
}
