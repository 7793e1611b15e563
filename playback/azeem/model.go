package azeem

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"feedfit/playback"
)

// Model is a predictor trained on a trial. It never changes, so goroutines may share it.
type Model struct {
	settings  Settings
	pace      Pace
	rows      []playback.Row
	bootstrap []int
	blend     blend
	matcher   *matcher // The matcher is nil when the network predicts alone.
	network   *network // The network is nil when the matcher predicts alone.
}

// blend is all that cross-validation chooses.
type blend struct {
	hyperparameters
	meanWeight float64 // of a treatment's mean, beside its expected improvement
	network    float64 // the network's share of the vote
	tau        float64
}

// Train learns from a trial. It calls pace as it works, and so do the model's methods.
func Train(matrix *Matrix, settings Settings, pace Pace) *Model {
	m := &Model{
		settings: settings, pace: pace, rows: matrix.rows, bootstrap: matrix.Bootstrap(settings.Bootstrap),
		blend: blend{network: 1, tau: settings.Tau},
	}
	if settings.Predictor == Auto {
		m.blend = crossValidate(matrix, settings, pace)
		m.matcher = newMatcher(matrix.rows, matrix.filled, matrix.features, pace)
	}
	if m.blend.network > 0 {
		m.network = trainNetwork(matrix.rows, matrix.features, m.blend.tau, settings.Seed, pace)
	}
	return m
}

// Bootstrap is the treatments that a new cohort measures first.
func (m *Model) Bootstrap() []int { return slices.Clone(m.bootstrap) }

// NetworkShare is the network's weight in the blend, from 0 to 1, and the tau that it learnt with.
func (m *Model) NetworkShare() (share, tau float64) { return m.blend.network, m.blend.tau }

// Advice ranks treatments for a cohort.
type Advice struct {
	Explore []int // the unmeasured treatments, by what measuring them promises
	Best    []int // all the treatments, by predicted QoE
}

// Advise takes what one device has measured, and gives advice for each of its cohorts.
func (m *Model) Advise(device []playback.Row) []Advice {
	var forecasts []forecast
	if m.matcher != nil {
		forecasts = m.matcher.predict(m.blend.hyperparameters, device, m.pace)
	}
	var tuned *network
	if m.network != nil {
		tuned = m.network.onboard(device, m.rows, m.settings.Seed, m.pace)
	}
	advice := make([]Advice, len(device))
	for i, row := range device {
		var acquisition, mean, logits []float64
		if forecasts != nil {
			mean, acquisition = forecasts[i].mean, forecasts[i].improvement
			floats.AddScaled(acquisition, m.blend.meanWeight, mean)
		}
		if tuned != nil {
			logits = tuned.logits(row.Cohort)
		}
		advice[i] = Advice{m.vote(acquisition, logits, row), m.vote(mean, logits, playback.Row{})}
		m.pace()
	}
	return advice
}

// vote ranks by a weighted geometric mean of two ranks, since the scores share no scale. Either may be nil.
func (m *Model) vote(matched, logits []float64, except playback.Row) []int {
	votes := make([]float64, max(len(matched), len(logits)))
	cast := func(scores []float64, weight float64) {
		for rank, t := range slices.DeleteFunc(Rank(scores), except.Has) {
			votes[t] -= weight * math.Log1p(float64(rank))
		}
	}
	cast(matched, 1-m.blend.network)
	cast(logits, m.blend.network)
	return slices.DeleteFunc(Rank(votes), except.Has)
}
