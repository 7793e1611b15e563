package azeem

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"feedfit/playback"
)

// matcher predicts a cohort from the trial's cohorts that it resembles. Its
// prior is a mixture with one Gaussian for each of them, so measurements both
// weigh the trial's cohorts and correct each one. A cohort's level is free:
// only differences between its treatments count. QoE is in spreads throughout.
type matcher struct {
	features *Features
	spread   float64
	cohorts  []playback.Cohort
	// kindMeans has the mean row of each kind of cohort. A kind is one cluster with one content.
	kindMeans [clusters][playback.Contents][]float64
	// residuals has each trial cohort's row, less its kind's mean.
	residuals [][]float64
}

// hyperparameters are the matcher's free parameters.
type hyperparameters struct {
	// residualShare is the share of a trial cohort's residual that its Gaussian is centred on.
	residualShare float64
	// residualVariance is the variance along the trial's residuals.
	residualVariance float64
	// kernelVariance is the variance that treatments with similar parameters share.
	kernelVariance float64
	// nugget is the variance that each treatment has alone.
	nugget float64
	// otherKindWeight scales a trial cohort's prior weight for each step by which its cluster or content differs.
	otherKindWeight float64
	// siblingWeight is the weight of the evidence of the device's other cohorts together.
	siblingWeight float64
}

var defaultHyperparameters = hyperparameters{
	residualShare: 0.9, residualVariance: 0.4, kernelVariance: 0.02, nugget: 0.001,
	otherKindWeight: 0.1, siblingWeight: 1.5,
}

const (
	lengthScale      = 0.15 // The kernel falls by a factor of e over this distance between treatments.
	degreesOfFreedom = 4    // The Gaussians are given the heavy tails of Student's t.
)

func newMatcher(rows []playback.Row, filled [][]float64, features *Features, pace Pace) *matcher {
	m := &matcher{features: features, spread: Spread(rows)}
	for i, row := range rows {
		residual := slices.Clone(filled[i])
		floats.AddConst(-stat.Mean(residual, nil), residual)
		floats.Scale(1/m.spread, residual)
		m.cohorts, m.residuals = append(m.cohorts, row.Cohort), append(m.residuals, residual)
	}
	for cluster := range m.kindMeans {
		for content := range m.kindMeans[cluster] {
			m.kindMeans[cluster][content] = m.meanOf(
				playback.Cohort{Cluster: playback.Cluster(cluster), Content: playback.Content(content)})
			pace()
		}
	}
	for i, c := range m.cohorts {
		floats.Sub(m.residuals[i], m.kindMeans[c.Cluster][c.Content])
	}
	return m
}

// similarity is 1 for cohorts of one kind, and falls by a factor for each step between them.
func similarity(a, b playback.Cohort, factor float64) float64 {
	steps := math.Abs(float64(a.Cluster) - float64(b.Cluster))
	if a.Cluster == playback.UnknownCluster || b.Cluster == playback.UnknownCluster {
		steps = min(steps, 1)
	}
	return math.Pow(factor, steps+math.Abs(float64(a.Content)-float64(b.Content)))
}

// meanOf gives a kind's mean row. Neighbouring kinds matter only where the trial has few cohorts of this one.
func (m *matcher) meanOf(kind playback.Cohort) []float64 {
	weights, mean := make([]float64, len(m.cohorts)), make([]float64, m.features.Len())
	for i, c := range m.cohorts {
		weights[i] = similarity(kind, c, 0.5/float64(len(m.cohorts)))
	}
	floats.Scale(1/floats.Sum(weights), weights)
	for i, residual := range m.residuals {
		floats.AddScaled(mean, weights[i], residual)
	}
	return mean
}

// forecast is the matcher's view of every treatment in a cohort.
type forecast struct {
	mean, square []float64 // expected values of each treatment's QoE, and of its square
	improvement  []float64 // The expected improvement is over the best that the cohort has measured.
}

// predict gives a forecast for each of one device's cohorts.
func (m *matcher) predict(s hyperparameters, device []playback.Row, pace Pace) []forecast {
	all, byDevice := make([]*evidence, len(device)), make([]map[string]float64, len(device))
	for i, row := range device {
		all[i] = m.evidenceOf(s, row)
		byDevice[i] = m.deviceLogLikelihoods(all[i])
		pace()
	}
	// A device's cohorts say much the same, so they share one weight.
	forecasts, perSibling := make([]forecast, len(device)), min(1, s.siblingWeight/float64(max(1, len(device)-1)))
	for i, row := range device {
		weights := make([]float64, len(m.cohorts))
		for j, c := range m.cohorts {
			weights[j] = math.Log(all[i].prior[j]) + all[i].logLikelihood(j)
			for other := range device {
				if other != i {
					weights[j] += perSibling * byDevice[other][c.Device]
				}
			}
			if c.Device == row.Device { // The trial has this very device.
				weights[j] += math.Log(float64(len(byDevice[i])))
			}
		}
		softmax(weights)
		forecasts[i] = m.mix(s, row, all[i], weights, pace)
	}
	return forecasts
}

// deviceLogLikelihoods gives the log likelihood of the results under each trial device.
func (m *matcher) deviceLogLikelihoods(e *evidence) map[string]float64 {
	likelihood, prior := map[string]float64{}, map[string]float64{}
	for j, c := range m.cohorts {
		likelihood[c.Device] += e.prior[j] * math.Exp(e.logLikelihood(j))
		prior[c.Device] += e.prior[j]
	}
	for device := range likelihood {
		likelihood[device] = math.Log(likelihood[device]/prior[device] + math.SmallestNonzeroFloat64)
	}
	return likelihood
}

func (m *matcher) mix(s hyperparameters, row playback.Row, e *evidence, weights []float64, pace Pace) forecast {
	const mostMixed = 40
	size := m.features.Len()
	f, mean, deviations := forecast{
		make([]float64, size), make([]float64, size), make([]float64, size),
	}, make([]float64, size), m.deviations(s, e)
	var total float64
	for _, j := range Rank(weights)[:min(mostMixed, len(weights))] {
		floats.AddScaledTo(mean, e.kindMean, s.residualShare, m.residuals[j])
		for i, column := range e.covariance {
			floats.AddScaled(mean, e.coefficients[j][i], column)
		}
		best := floats.Min(mean)
		for _, r := range row.Results {
			best = max(best, mean[r.Treatment])
		}
		differences := max(0, float64(len(row.Results)-1))
		tailScale := math.Sqrt((degreesOfFreedom + e.mahalanobis[j]) / (degreesOfFreedom + differences))
		for t := range mean {
			f.improvement[t] += weights[j] * Improvement(mean[t]-best, tailScale*deviations[t])
			f.square[t] += weights[j] * (mean[t]*mean[t] + tailScale*tailScale*deviations[t]*deviations[t])
		}
		floats.AddScaled(f.mean, weights[j], mean)
		total += weights[j]
		pace()
	}
	floats.Scale(1/total, f.mean)
	floats.Scale(1/total, f.square)
	floats.Scale(1/total, f.improvement)
	return f
}

// Improvement is the mean of max(0, x) for a normal x.
func Improvement(mean, deviation float64) float64 {
	z := mean / deviation
	if z < -6 {
		return 0
	}
	return mean*math.Erfc(-z/math.Sqrt2)/2 + deviation*math.Exp(-z*z/2)/math.Sqrt(2*math.Pi)
}
