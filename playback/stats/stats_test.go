package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"feedfit/playback"
)

var scoring = Scoring{Formula: playback.DefaultFormula(), HalfLife: time.Hour, MinPlays: 5000}

func within(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	if !(low <= got && got <= high) {
		t.Errorf("%s = %v, want %v to %v", what, got, low, high)
	}
}

// Units differ widely in size, and each has a mean of its own.
func TestARatiosVarianceIsThatOfItsEstimates(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	var values []float64
	var claimed float64
	for range 2000 {
		var whole, half Ratio
		for unit := range 300 {
			x := math.Exp(0.7 * rng.NormFloat64())
			[]*Ratio{&whole, &half}[unit%2].Add(x*(3+rng.NormFloat64()), x)
		}
		whole.Merge(&half, 0.5)
		values, claimed = append(values, whole.Value()), claimed+whole.Variance()/2000
	}
	within(t, "the variance over the true one", claimed/stat.Variance(values, nil), 0.9, 1.1)
}

func TestTheCapIsThePercentileOfThePositiveValues(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	for range 100 {
		count := 3 + rng.IntN(5000)
		finder, positive := NewCap(2*count), make([]float32, count)
		for i := range positive {
			positive[i] = 1 + rng.Float32()
			finder.Add(positive[i])
			finder.Add(0)
		}
		slices.Sort(positive)
		if got, want := finder.Value(), positive[count-2-count/200]; got != want {
			t.Fatalf("%v of %d values, want %v", got, count, want)
		}
	}
}

func TestNoBucketOutweighsItsShare(t *testing.T) {
	rng, settings := rand.New(rand.NewPCG(3, 0)), scoring
	for range 100 {
		var r Result
		buckets := 1 + rng.IntN(playback.Buckets)
		for range 5000 {
			play := playback.Play{Client: playback.Client(rng.IntN(2) * rng.IntN(buckets))}
			r.add(&settings, slices.Repeat([]weighted{{&play, &r, 1}}, 1+rng.IntN(3)))
		}
		for _, sum := range r.sums {
			within(t, "a bucket's weight", float64(sum.Weight), 0, 1.001*max(10, r.Weight/LeastBuckets))
		}
	}
}

// A few clients stall on every play, and some watch a hundred times as much as others.
func TestDiscountingOutliersLeavesHonestHeavyTailsAlmostUnbiased(t *testing.T) {
	rng, settings := rand.New(rand.NewPCG(4, 0)), scoring
	for _, clients := range []int{300, 3000} {
		const runs = 50
		var bias, deviation float64
		for range runs {
			var r Result
			for range clients {
				play, stalls := playback.Play{Client: playback.Client(rng.Uint32())}, []float64{1, 0.05}[min(1, rng.IntN(30))]
				for range int(math.Exp(2 + 1.2*rng.NormFloat64())) {
					play.Stalls = map[bool]int64{true: 1}[rng.Float64() < stalls]
					r.add(&settings, []weighted{{&play, &r, 1}})
				}
			}
			b := r.Belief(settings.Formula)
			bias, deviation = bias+(b.QoE-r.QoE(settings.Formula))/runs, deviation+math.Sqrt(b.Variance)/runs
		}
		t.Logf("%d clients: a bias of %.3f, and a standard error of %.3f", clients, bias, deviation)
		within(t, "bias over standard error", bias/deviation, -0.3, 0.3)
	}
}
