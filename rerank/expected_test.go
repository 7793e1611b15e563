package rerank

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// referenceChance follows Link's definition, on gonum's distribution.
func referenceChance(req *Request, bytes float64, fetches int) float64 {
	flowMs := req.DeadlineMs - float64(fetches)*req.Link.RTTMs
	if fetches == 0 {
		return 1
	} else if flowMs <= 0 {
		return 0
	}
	needed := 8 * float64(bytes) / flowMs
	spread := req.Link.Spread
	if needed > req.Link.Kbps {
		spread += req.Link.Upside
	}
	return distuv.StudentsT{Mu: 1, Sigma: spread, Nu: 4}.Survival(math.Sqrt(needed / req.Link.Kbps))
}

// exhaustive is the worth of the best list: a set's worth is the best, over its
// last video, of the rest's worth plus that score times the set's chance.
func exhaustive(req *Request) (best float64) {
	var o odds
	candidates := candidatesOf(req)
	o.reset(req.Link, req.DeadlineMs, req.Count)
	worths := make([]float64, 1<<len(req.Videos))
	loads := make([]load, len(worths))
	for set := uint(1); set < uint(len(worths)); set++ {
		if bits.OnesCount(set) > req.Count {
			continue
		}
		loads[set] = loads[set&(set-1)].plus(loadOf(float64(candidates[bits.TrailingZeros(set)].Bytes)))
		chance := o.chance(loads[set])
		for i, c := range candidates {
			if set>>i&1 == 1 {
				worths[set] = max(worths[set], worths[set&^(1<<i)]+c.Score*chance)
			}
		}
		best = max(best, worths[set])
	}
	return best
}

func uncertainRequest(rng *rand.Rand, s shape, candidates, count int) *Request {
	return &Request{
		Strategy: Expected, Videos: s.videos(rng, candidates), Count: count, DeadlineMs: 3000,
		Link: Link{Kbps: 500 * math.Pow(100, rng.Float64()), RTTMs: 200 * rng.Float64(), Spread: 0.03 + 0.4*rng.Float64(),
			Upside: float64(rng.IntN(2)) * math.Pow(rng.Float64(), 3)},
	}
}

func TestChancesFollowTheLinksDistribution(t *testing.T) {
	rng := seeded(10)
	for range 500 {
		req := uncertainRequest(rng, fewSizes, 30, 30)
		req.Strategy = Top
		var bytes float64
		var fetches int
		for i, slot := range new(Planner).mustPlan(req).Slots {
			bytes, fetches = bytes+req.Videos[i].Renditions[0].Bytes, fetches+int(min(1, req.Videos[i].Renditions[0].Bytes))
			if want := referenceChance(req, bytes, fetches); math.Abs(slot.POnTime-want) > 1e-9 {
				t.Fatalf("chance %d = %v, want %v, for %+v", i, slot.POnTime, want, *req)
			}
		}
	}
}

func TestExpectedIsCloseToExhaustive(t *testing.T) {
	rng := seeded(11)
	var planner Planner
	for _, s := range plausible {
		const requests = 400
		mean, worst := 0.0, 1.0
		for range requests {
			req := uncertainRequest(rng, s, 2+rng.IntN(13), 1+rng.IntN(8))
			share := 1.0
			if best := exhaustive(req); best > 0 {
				share = planner.mustPlan(req).Worth.Expected / best
			}
			if share > 1+1e-9 {
				t.Fatalf("the plan beats the exhaustive search for %+v", *req)
			}
			mean, worst = mean+share/requests, min(worst, share)
		}
		t.Logf("%s: %.4f of the optimum on average, %.3f at worst", s.name, mean, worst)
		if mean < 0.998 || worst < 0.85 {
			t.Errorf("%s: too far from the optimum", s.name)
		}
	}
}

func TestExpectedKeepsUpWithTheOtherStrategies(t *testing.T) {
	rng := seeded(12)
	var planner Planner
	for range 2000 {
		req := uncertainRequest(rng, plausible[rng.IntN(len(plausible))], 1+rng.IntN(80), 1+rng.IntN(12))
		expected := planner.mustPlan(req)
		req.Strategy = Knapsack
		knapsack := planner.mustPlan(req)
		least := 0.95 // The search can end on a local optimum.
		if req.Link.Spread < steadyBelow {
			least = 0.995 // It started from the knapsack.
		}
		if got := expected.Worth.Expected; got < expected.TopWorth.Expected || got < least*knapsack.Worth.Expected {
			t.Fatalf("%+v against the knapsack's %+v, for %+v", expected.Worth, knapsack.Worth, *req)
		}
	}
}

func TestExpectedKeepsTheFirstRenditionsWhereTheyAreWorthMore(t *testing.T) {
	// The second video is so unlikely to arrive that the slope hides what a light first one does for it.
	req := &Request{
		Strategy: Expected, Count: 2, DeadlineMs: 3000, Link: Link{Kbps: 10_000, RTTMs: 60, Spread: 0.1},
		Videos: []Video{
			{Pinned: true, Renditions: []Rendition{{0.5, 784_413, 0, 290, 0}, {1, 1_568_827, 0, 580, 0}}},
			{Renditions: []Rendition{{Score: 10, Bytes: 4_059_265}}},
		},
	}
	if plan := new(Planner).mustPlan(req); plan.Worth.Expected < plan.TopWorth.Expected {
		t.Errorf("%+v against %+v", plan.Worth, plan.TopWorth)
	}
}

func TestExpectedKeepsAnOrderThatIsNearlyBest(t *testing.T) {
	rng := seeded(13)
	var planner Planner
	kept := 0
	for range 1000 {
		req := uncertainRequest(rng, unrelated, 10, 4)
		req.Link.Kbps *= 4
		sortBestFirst(req.Videos)
		plan := planner.mustPlan(req)
		if plan.TopWorth.Expected < 0.995*exhaustive(req) {
			continue
		}
		kept++
		if !slices.Equal(indexes(plan), []int{0, 1, 2, 3}) {
			t.Fatalf("order = %v for %+v", indexes(plan), *req)
		}
	}
	if kept < 50 {
		t.Errorf("only %d requests had such an order", kept)
	}
}

func TestExpectedWeighsRiskThatTheKnapsackCannotSee(t *testing.T) {
	check := func(spread float64, candidates []candidate, want ...int) {
		t.Helper()
		req := &Request{
			Strategy: Expected, Videos: videosOf(candidates), Count: len(want), DeadlineMs: 3000,
			Link: Link{Kbps: 8000, Spread: spread},
		}
		if got := indexes(new(Planner).mustPlan(req)); !slices.Equal(got, want) {
			t.Errorf("spread %v: order = %v, want %v", spread, got, want)
		}
	}
	tight := []candidate{{10, 2_900_000}, {8, 1e6}}
	check(0, tight, 0)
	check(0.2, tight, 1)
	check(0.2, []candidate{{30, 20e6}, {5, 3.5e6}}, 1, 0) // Nothing fits at the median rate, but one video still might.
	check(0.2, []candidate{{9, 2e6}, {9, 2e6}, {1, 0}}, 2, 0, 1)
}

// Chances this small are all rounding error, so a move can be kept that does not raise the list's value.
func TestAHopelessListHasNoVideoTwice(t *testing.T) {
	rng := seeded(14)
	var planner Planner
	for round := range 2000 {
		req := uncertainRequest(rng, unrelated, 10+rng.IntN(10), 3+rng.IntN(7))
		addRules(rng, req, round%8)
		req.Link.Kbps, req.PendingBytes = 1, math.Floor(math.Pow(10, 8+4*rng.Float64()))
		if err := checkOrder(req, planner.mustPlan(req)); err != nil {
			t.Fatalf("%v, for %+v", err, *req)
		}
	}
}
