package azeem

import (
	"cmp"
	"slices"

	"feedfit/playback"
)

// Predictor names a way to rank the treatments that a cohort has not measured.
type Predictor string

// Settings.Predictor is one of these.
const (
	Auto    Predictor = "auto"    // Auto blends the network with matching cohorts, and tunes the blend on the trial.
	Network Predictor = "network" // Network is the paper's predictor alone.
)

// Settings are the method's parameters. The letters in brackets are the paper's.
type Settings struct {
	Bootstrap int     // treatments that every cohort measures first (b)
	Budget    int     // treatments that a cohort measures in all (l)
	SetSize   int     // treatments in a recommended set (k)
	Anchors   int     // places in the set for the cohort's best bootstrap treatments (x)
	Tau       float64 // temperature of the network's target, in points of QoE
	Predictor Predictor
	Seed      uint64
}

// DefaultSettings has the paper's sizes.
func DefaultSettings() Settings {
	return Settings{Bootstrap: 3, Budget: 6, SetSize: 5, Anchors: 1, Tau: 0.1, Predictor: Auto, Seed: 1}
}

// Recommend gives a cohort's set: its best bootstrap treatments, then the best
// of the others that it measured, then, if those are too few, the first of predicted.
func (s Settings) Recommend(results []playback.Result, bootstrap, predicted []int) []int {
	results = slices.SortedFunc(slices.Values(results), func(a, b playback.Result) int {
		return cmp.Or(cmp.Compare(b.QoE, a.QoE), a.Treatment-b.Treatment)
	})
	var set []int
	add := func(treatment, upTo int) {
		if len(set) < upTo && !slices.Contains(set, treatment) {
			set = append(set, treatment)
		}
	}
	for _, r := range results {
		if slices.Contains(bootstrap, r.Treatment) {
			add(r.Treatment, s.Anchors)
		}
	}
	for _, r := range results {
		add(r.Treatment, s.SetSize)
	}
	for _, treatment := range predicted {
		add(treatment, s.SetSize)
	}
	return set
}

// Step is where a cohort stands.
type Step struct {
	Phase     playback.Phase
	Explore   []int // the treatments that the budget still allows, most promising first
	Recommend []int // the best set so far
}

// Next gives the step of each of one device's cohorts.
func (m *Model) Next(device []playback.Row) []Step {
	steps := make([]Step, len(device))
	for i, advice := range m.Advise(device) {
		row := device[i]
		explore := slices.DeleteFunc(slices.Clone(m.bootstrap), row.Has)
		step := Step{Phase: playback.PhaseGuided, Recommend: m.settings.Recommend(row.Results, m.bootstrap, advice.Best)}
		if len(explore) > 0 {
			step.Phase = playback.PhaseBootstrap
		}
		explore = append(
			explore,
			slices.DeleteFunc(advice.Explore, func(t int) bool { return slices.Contains(m.bootstrap, t) })...)
		step.Explore = explore[:min(len(explore), max(0, m.settings.Budget-len(row.Results)))]
		if len(step.Explore) == 0 {
			step.Phase = playback.PhaseReady
		}
		steps[i] = step
	}
	return steps
}

// Rank lists places from the highest score down, equal scores in order.
func Rank(scores []float64) []int {
	places := make([]int, len(scores))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	return places
}
