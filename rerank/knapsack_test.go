package rerank

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"testing"
)

// bruteForce returns the best set of at most count candidates, and its score.
func bruteForce(candidates []candidate, count int, deadlineMs, kbps, rttMs float64) (best uint, bestScore float64) {
	for set := range uint(1) << len(candidates) {
		var score, ms float64
		for i, c := range candidates {
			if set>>i&1 == 0 {
				continue
			}
			score += c.Score
			if c.Bytes > 0 {
				ms += rttMs + 8*float64(c.Bytes)/kbps
			}
		}
		if bits.OnesCount(set) <= count && ms <= deadlineMs+1e-9 && score > bestScore {
			best, bestScore = set, score
		}
	}
	return best, bestScore
}

// tableOptimum is exact when every transmit time is a whole number of ms.
func tableOptimum(req *Request) float64 {
	deadline := int(req.DeadlineMs)
	best := make([][]float64, req.Count+1)
	for k := range best {
		best[k] = make([]float64, deadline+1)
	}
	for _, c := range candidatesOf(req) {
		ms := int(req.Link.TransmitMs(c.Bytes))
		for k := req.Count; k > 0; k-- {
			for t := deadline; t >= ms; t-- {
				best[k][t] = max(best[k][t], best[k-1][t-ms]+c.Score)
			}
		}
	}
	return best[req.Count][deadline]
}

func TestKnapsackEqualsBruteForce(t *testing.T) {
	rng := seeded(1)
	var planner Planner // It is shared, so that stale state would show.
	for range 6000 {
		req := randomRequest(rng, Knapsack, 12)
		plan := planner.mustPlan(req)
		_, want := bruteForce(candidatesOf(req), req.Count, req.DeadlineMs, req.Link.Kbps, req.Link.RTTMs)
		requireClose(t, "on-time score", plan.Worth.OnTime, want, req)
		if plan.Approximate {
			t.Fatalf("approximate for %+v", *req)
		}
	}
}

func TestPricedSearchEqualsBruteForce(t *testing.T) {
	rng := seeded(14)
	var planner Planner
	priced := 0
	for range 150 {
		req := &Request{
			Strategy:   Knapsack,
			Videos:     plausible[rng.IntN(len(plausible))].videos(rng, 15),
			Count:      5 + rng.IntN(8),
			DeadlineMs: 3000,
			Link:       Link{Kbps: 15_000 + 30_000*rng.Float64(), RTTMs: 100 * rng.Float64()},
		}
		planner.knapsack.price = 0
		plan := planner.mustPlan(req)
		if planner.knapsack.price > 0 {
			priced++
		}
		_, want := bruteForce(candidatesOf(req), req.Count, req.DeadlineMs, req.Link.Kbps, req.Link.RTTMs)
		requireClose(t, "on-time score", plan.Worth.OnTime, want, req)
	}
	if priced < 50 {
		t.Errorf("only %d searches used a price", priced)
	}
}

func TestKnapsackEqualsTableOnLongLists(t *testing.T) {
	rng := seeded(2)
	var planner Planner
	for range 25 {
		for _, s := range plausible {
			req := &Request{
				Strategy: Knapsack, Videos: s.videos(rng, 25+rng.IntN(300)),
				Count: 1 + rng.IntN(20), DeadlineMs: float64(100 + rng.IntN(500)),
				Link: Link{Kbps: 400_000, RTTMs: float64(rng.IntN(20))},
			}
			for i := range req.Videos {
				req.Videos[i].Renditions[0].Bytes -= math.Mod(req.Videos[i].Renditions[0].Bytes, 50_000)
			}
			plan := planner.mustPlan(req)
			got, want := plan.Worth.OnTime, tableOptimum(req)
			if !plan.Approximate {
				requireClose(t, s.name, got, want, req)
			} else if got < 0.995*want {
				t.Fatalf("%s: the best found is %v, the optimum %v", s.name, got, want)
			}
		}
	}
}

func TestKnapsackIsProvenOnRealisticRequestsOfAnySize(t *testing.T) {
	rng := seeded(3)
	var planner Planner
	for range 40 {
		for _, s := range []shape{unrelated, related, fewScores, fewSizes, ties} {
			req := &Request{
				Strategy: Knapsack, Videos: s.videos(rng, 1+rng.IntN(2000)),
				Count: 1 + rng.IntN(100), DeadlineMs: float64(1 + rng.IntN(60_000)),
				Link: Link{Kbps: float64(500 + rng.IntN(40_000)), RTTMs: float64(rng.IntN(100))},
			}
			if planner.mustPlan(req).Approximate {
				t.Errorf("%s: approximate at %d candidates, count %d, %v ms, %+v",
					s.name, len(req.Videos), req.Count, req.DeadlineMs, req.Link)
			}
		}
	}
}

// nastiest has no dominated candidate and no useful bound.
func nastiest(strategy Strategy, s shape, rttMs float64) *Request {
	return &Request{
		Strategy: strategy, Videos: s.videos(seeded(4), 2000), Count: 100, DeadlineMs: 60_000,
		Link:      Link{Kbps: 20_000.3701, RTTMs: rttMs, Spread: 0.05},
		LastRound: LastRound{Kbps: 20_000.3701, Measured: true},
	}
}

func TestKnapsackSaysWhenItsBudgetRanOut(t *testing.T) {
	req := nastiest(Knapsack, proportional, 0)
	plan := new(Planner).mustPlan(req)
	if !plan.Approximate {
		t.Error("want an approximate plan")
	}
	linkBytes := req.DeadlineMs * req.Link.Kbps / 8
	if got := plan.Worth.OnTime; got < 0.999*linkBytes || got > linkBytes {
		t.Errorf("the best found carries %v of the link's %v bytes", got, linkBytes)
	}
}

func TestTheBestFoundIsCloseToTheCeiling(t *testing.T) {
	rng := seeded(9)
	var planner Planner
	for range 12 {
		for _, extra := range []float64{-100_000, 0, 500_000} {
			req := nastiest(Knapsack, proportional, 0)
			req.Count, req.Link.Kbps = 20+rng.IntN(81), 10_000+30_000*rng.Float64()
			for i, c := range candidatesOf(req) {
				req.Videos[i].Renditions[0].Score = max(0, c.Score+extra)
			}
			// No list beats a full link with the bonus on every video. A
			// negative one is paid on at least the fewest that fill the link.
			linkBytes := req.DeadlineMs * req.Link.Kbps / 8
			bySize := slices.SortedFunc(slices.Values(candidatesOf(req)),
				func(a, b candidate) int { return cmp.Compare(b.Bytes, a.Bytes) })
			var ceiling, largest float64
			for n := 1; n <= req.Count; n++ {
				largest += float64(bySize[n-1].Bytes)
				ceiling = max(ceiling, min(largest, linkBytes)+float64(n)*extra)
			}
			if rng.IntN(2) == 0 { // This rule binds only a little.
				req.MaxPerGroup, req.Videos[0].Group, req.Videos[1].Group = 1, "a", "a"
			}
			if got := planner.mustPlan(req).Worth.OnTime; got < 0.999*ceiling {
				t.Errorf("bonus %v, count %d: %v of the ceiling", extra, req.Count, got/ceiling)
			}
		}
	}
}

func TestKnapsackOrdersPicksByDensityThenFillsByScore(t *testing.T) {
	req := &Request{
		Strategy: Knapsack, Count: 5, DeadlineMs: 3000, Link: Link{Kbps: 8000},
		Videos: videosOf([]candidate{{40, 9e6}, {50, 8e6}, {20, 2e6}, {15, 1e6}, {1, 0}, {30, 7e6}}),
	}
	if got, want := indexes(new(Planner).mustPlan(req)), []int{4, 3, 2, 1, 0}; !slices.Equal(got, want) {
		t.Errorf("order = %v, want %v", got, want)
	}
}

func TestListThatEndsOnTheDeadlineFits(t *testing.T) {
	// Seven times 3000/7 ms, which no float holds.
	req := &Request{
		Strategy: Knapsack, Count: 7, DeadlineMs: 3000, Link: Link{Kbps: 7000},
		Videos: videosOf(slices.Repeat([]candidate{{1, 375_000}}, 8)),
	}
	requireClose(t, "on-time score", new(Planner).mustPlan(req).Worth.OnTime, 7, req)
	req.Videos = append(req.Videos[:6], videosOf([]candidate{{1, 375_001}})...)
	requireClose(t, "one byte over", new(Planner).mustPlan(req).Worth.OnTime, 6, req)
}

func TestNetRecFollowsThePaper(t *testing.T) {
	rng := seeded(5)
	var planner Planner
	for range 2000 {
		req := randomRequest(rng, NetRec, 11)
		req.Videos = unrelated.videos(rng, len(req.Videos)) // These have only one optimum.
		set, _ := bruteForce(candidatesOf(req), len(req.Videos), req.DeadlineMs, req.LastRound.Kbps, 0)
		want := make([]int, len(req.Videos))
		for i := range want {
			want[i] = i
		}
		candidates := candidatesOf(req)
		slices.SortFunc(want, func(a, b int) int {
			return cmp.Or(cmp.Compare(set>>b&1, set>>a&1), cmp.Compare(candidates[b].Score, candidates[a].Score))
		})
		want = want[:min(req.Count, len(want))]
		if got := indexes(planner.mustPlan(req)); !slices.Equal(got, want) {
			t.Fatalf("order = %v, want %v, for %+v", got, want, *req)
		}
	}
}

func TestPruneKeepsExactlyTheItemsThatFewOthersDominate(t *testing.T) {
	rng := seeded(6)
	var planner Planner
	for range 300 {
		req := randomRequest(rng, Knapsack, 150)
		req.Videos, req.Count = append(req.Videos, unrelated.videos(rng, 1)...), min(req.Count, MaxCount)
		planner.mustPlan(req)
		var items []item
		for i := range planner.options {
			if it := planner.item(int32(i)); fits(it.cost, req.DeadlineMs) {
				items = append(items, it)
			}
		}
		var want []int
		for i := range items {
			betters := 0
			for j := range items {
				if items[j].dominates(&items[i]) && (j < i || !items[i].dominates(&items[j])) {
					betters++
				}
			}
			if betters < req.Count {
				want = append(want, int(items[i].option))
			}
		}
		var got []int
		for _, it := range planner.pool.free {
			got = append(got, int(it.option))
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("kept %v, want %v", got, want)
		}
	}
}

func BenchmarkNastiest(b *testing.B) {
	for _, strategy := range Batch.Strategies() {
		for _, s := range []shape{proportional, offset} {
			b.Run(string(strategy)+"/"+s.name, func(b *testing.B) {
				req := nastiest(strategy, s, 40)
				var planner Planner
				for b.Loop() {
					planner.mustPlan(req)
				}
			})
		}
	}
}
