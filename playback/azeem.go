package playback

import (
	"cmp"
	"slices"
)

// The paper's sizes.
const (
	bootstrapSize   = 3 // b
	recommendedSize = 5 // k
)

func byQoE(a, b Result) int { return cmp.Or(cmp.Compare(b.QoE, a.QoE), a.Treatment-b.Treatment) }

// ranking lists the measured treatments, best first, by how far they are on
// average above the mean of the cohorts that measured them.
func (t *Trial) ranking(treatments int) []int {
	sums, counts := make([]float64, treatments), make([]float64, treatments)
	for _, c := range t.Cohorts {
		var mean float64
		for _, r := range c.Results {
			mean += r.QoE / float64(len(c.Results))
		}
		for _, r := range c.Results {
			sums[r.Treatment] += r.QoE - mean
			counts[r.Treatment]++
		}
	}
	var averages []Result
	for treatment, count := range counts {
		if count > 0 {
			averages = append(averages, Result{Treatment: treatment, QoE: sums[treatment] / count})
		}
	}
	slices.SortFunc(averages, byQoE)
	ranking := make([]int, len(averages))
	for i, r := range averages {
		ranking[i] = r.Treatment
	}
	return ranking
}

// bootstrap picks treatments one by one, each adding most to the sum over
// cohorts of the best QoE in the set. A missing cell counts as its cohort's
// worst, and ties go by ranking.
func (t *Trial) bootstrap(ranking []int) []int {
	best := make([]float64, len(t.Cohorts))
	for i, c := range t.Cohorts {
		best[i] = slices.MaxFunc(c.Results, byQoE).QoE // the last by QoE: the worst
	}
	var set []int
	for rest := slices.Clone(ranking); len(set) < bootstrapSize && len(rest) > 0; {
		gains := make([]float64, slices.Max(ranking)+1)
		for i, c := range t.Cohorts {
			for _, r := range c.Results {
				gains[r.Treatment] += max(0, r.QoE-best[i])
			}
		}
		pick := slices.MaxFunc(rest, func(a, b int) int { return cmp.Compare(gains[a], gains[b]) })
		set = append(set, pick)
		rest = slices.DeleteFunc(rest, func(treatment int) bool { return treatment == pick })
		for i, c := range t.Cohorts {
			for _, r := range c.Results {
				if r.Treatment == pick {
					best[i] = max(best[i], r.QoE)
				}
			}
		}
	}
	return set
}

// recommend gives a cohort its best bootstrap treatment, then the best of the
// others that it measured, then, if those are too few, the best by ranking.
func (c *Row) recommend(bootstrap, ranking []int) []int {
	results := slices.SortedFunc(slices.Values(c.Results), byQoE)
	var set []int
	add := func(treatment int) {
		if len(set) < recommendedSize && !slices.Contains(set, treatment) {
			set = append(set, treatment)
		}
	}
	if i := slices.IndexFunc(results, func(r Result) bool { return slices.Contains(bootstrap, r.Treatment) }); i >= 0 {
		add(results[i].Treatment)
	}
	for _, r := range results {
		add(r.Treatment)
	}
	for _, treatment := range ranking[:min(recommendedSize, len(ranking))] {
		add(treatment)
	}
	return set
}
