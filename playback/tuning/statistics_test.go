package tuning

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"feedfit/playback"
	"feedfit/playback/stats"
)

func TestSharesAreThoseOfThompsonsDraws(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 0))
	for range 30 {
		beliefs := make([]stats.Belief, 1+rng.IntN(6))
		for i := range beliefs {
			beliefs[i] = stats.Belief{QoE: 90 + rng.NormFloat64(), Variance: math.Exp(2 * rng.NormFloat64())}
		}
		const rounds = 20_000
		wins, draws := make([]float64, len(beliefs)), make([]float64, len(beliefs))
		for range rounds {
			for i, b := range beliefs {
				draws[i] = b.QoE + math.Sqrt(b.Variance)*rng.NormFloat64()
			}
			wins[floats.MaxIdx(draws)] += 1.0 / rounds
		}
		if got := chancesOfBest(beliefs); floats.Distance(got, wins, math.Inf(1)) > 0.02 {
			t.Errorf("%v: %v, want %v", beliefs, got, wins)
		}
	}
}

func TestAChangeOfSharesMovesTheFewestClients(t *testing.T) {
	t.Parallel()
	rng, c := rand.New(rand.NewPCG(2, 0)), &cohort{}
	for range 500 {
		owners := func() (bySlot []uint64) {
			for _, place := range c.Table {
				bySlot = append(bySlot, c.Arms[place].Treatment)
			}
			return bySlot
		}
		before, arms, chances, floor := owners(), []*arm{}, []float64{}, 0.3*rng.Float64()
		for _, treatment := range rng.Perm(8)[:1+rng.IntN(8)] {
			arms, chances = append(arms, &arm{Treatment: uint64(treatment)}), append(chances, math.Pow(rng.Float64(), 4))
		}
		floats.Scale(1/floats.Sum(chances), chances)
		counts, needed, moved := apportion(chances, floor), 0, 0
		c.run(arms, counts)
		for i, a := range arms {
			had := len(slices.DeleteFunc(slices.Clone(before), func(owner uint64) bool { return owner != a.Treatment }))
			needed += max(0, int(counts[i])-had)
			within(t, "share", float64(counts[i]), min(floor*playback.Slots, float64(playback.Slots/len(arms))), playback.Slots)
		}
		for slot, owner := range owners() {
			if before == nil || before[slot] != owner {
				moved++
			}
		}
		if moved != needed || !slices.Equal(c.counts(), counts) {
			t.Fatalf("moved %d slots for %v, where %d would do", moved, counts, needed)
		}
	}
}

// Each client is always smooth or often stalls, so its 20 plays say little more than one.
func TestTheGainsIntervalAllowsForAClientsPlaysBeingAlike(t *testing.T) {
	t.Parallel()
	const runs = 100
	w, covered := newWorld(t, func(o *options) { o.Holdout = 0.2 }), 0.0
	for range runs {
		w.checkpoint()
		must(t, w.group.Load("gain", nil))
		for range 500 {
			client, own := w.rng.Uint64(), 0.6*float64(w.rng.IntN(4)/3)
			for play := range 20 {
				w.report(client, trialCohort(play%2), func(treatment int) float64 { return own + 0.1*float64(1-min(treatment, 1)) })
			}
		}
		if gain := w.overall().Gain; gain.Low < 6.52 && 6.52 < gain.High {
			covered += 1.0 / runs
		}
	}
	within(t, "coverage", covered, 0.89, 0.995)
}
