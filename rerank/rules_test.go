package rerank

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// ladder gives a candidate up to most renditions, in any order, and some of them cached.
// Their bitrates are so low that no size is a prefix.
func ladder(rng *rand.Rand, c candidate, most int) []Rendition {
	cost := []float64{0, 0.1, 0.4}[rng.IntN(3)] // Halving the bitrate loses this share of the score.
	renditions := make([]Rendition, 1+rng.IntN(most))
	for i := range renditions {
		share := math.Pow(0.55, float64(i))
		renditions[i] = Rendition{
			Score: c.Score * math.Pow(1-cost, float64(i)), Bytes: math.Floor(share * float64(c.Bytes)), Kbps: share / 1000,
		}
		if rng.IntN(40) == 0 {
			renditions[i].CachedBytes = renditions[i].Bytes
		}
	}
	rng.Shuffle(len(renditions), func(i, j int) { renditions[i], renditions[j] = renditions[j], renditions[i] })
	return renditions
}

// addRules turns on the features whose bits are set: renditions, pins, groups, pending bytes.
func addRules(rng *rand.Rand, req *Request, features int) {
	groups := 1 + rng.IntN(1+len(req.Videos)/2)
	for i, c := range candidatesOf(req) {
		v := &req.Videos[i]
		v.Renditions, v.Group = ladder(rng, c, 1+3*(features&1)), group(rng.IntN(1+groups))
		for r := 0; req.Mode == Stream && r < len(v.Renditions); r++ {
			v.Renditions[r].Bytes = max(v.Renditions[r].Bytes, 3*v.DurationMs)
			v.Renditions[r].Kbps = v.kbps(v.Renditions[r].Bytes)
		}
	}
	if features&4 != 0 {
		req.MaxPerGroup = 1 + rng.IntN(3)
	}
	if features&8 != 0 && req.Mode != Stream {
		req.PendingBytes = math.Floor(0.7 * rng.ExpFloat64() * req.DeadlineMs * req.Link.Kbps / 16)
	}
	if length := longest(req); features&2 != 0 && length > 0 {
		videos := rng.Perm(len(req.Videos))
		for i, place := range rng.Perm(length)[:min(length, 1+rng.IntN(3))] {
			req.Videos[videos[i]].Pinned, req.Videos[videos[i]].Pin = true, int32(place)
		}
	}
}

// allows says whether a list that has some videos, and all the pinned, has room for another.
func allows(req *Request, has func(video int) bool, video int) bool {
	members := 0
	for i, v := range req.Videos {
		if v.Group == req.Videos[video].Group && (v.Pinned || has(i)) {
			members++
		}
	}
	return req.Videos[video].Group == "" || req.MaxPerGroup == 0 || members < req.MaxPerGroup
}

func longest(req *Request) int {
	var list []int
	for i, v := range req.Videos {
		if v.Pinned || allows(req, func(video int) bool { return slices.Contains(list, video) }, i) {
			list = append(list, i)
		}
	}
	return min(req.Count, len(list))
}

// bestUnder tries every start of every list: each set of renditions, with each of its videos last.
func bestUnder(req *Request, chance func(load) float64) (best float64) {
	type start struct {
		load
		worth float64
	}
	// A key has four bits for each video, which hold its rendition plus 1.
	starts := map[uint64]start{0: {load: load{bytes: float64(req.PendingBytes)}}}
	for place := range longest(req) {
		pinned := slices.IndexFunc(req.Videos, func(v Video) bool { return v.Pinned && int(v.Pin) == place })
		longer := map[uint64]start{}
		for set, from := range starts {
			has := func(video int) bool { return set>>(4*video)&15 != 0 }
			for i, v := range req.Videos {
				if i != pinned && (pinned >= 0 || v.Pinned || has(i) || !allows(req, has, i)) {
					continue
				}
				for r, rendition := range v.Renditions {
					sofar, to := from.plus(loadOf(float64(rendition.BytesLeft()))), set|uint64(r+1)<<(4*i)
					longer[to] = start{sofar, max(longer[to].worth, from.worth+rendition.Score*chance(sofar))}
					best = max(best, longer[to].worth)
				}
			}
		}
		starts = longer
	}
	return best
}

// checkOrder checks what holds in both modes.
func checkOrder(req *Request, plan Plan) error {
	order := indexes(plan)
	if len(order) != longest(req) || (plan.Shortened != "") != (len(order) < min(req.Count, len(req.Videos))) {
		return errors.New("wrong length")
	}
	for i, v := range req.Videos {
		if v.Pinned && order[v.Pin] != i {
			return errors.New("a pin moved")
		}
	}
	for place, video := range order {
		before := func(video int) bool { return slices.Contains(order[:place], video) }
		if before(video) || !req.Videos[video].Pinned && !allows(req, before, video) {
			return fmt.Errorf("place %d repeats a video or overfills a group", place)
		}
	}
	return nil
}

func checkRules(req *Request, plan Plan) error {
	ready := 8 * float64(req.PendingBytes) / req.Link.Kbps
	for place, slot := range plan.Slots {
		v := req.Videos[slot.Index]
		ready += req.Link.TransmitMs(v.Renditions[slot.Rendition].BytesLeft())
		switch {
		case math.Abs(ready-slot.ReadyMs) > 1e-9*ready ||
			math.Abs(ready-req.DeadlineMs) > 1e-6 && slot.Fits != (slot.POnTime >= 0.5):
			return fmt.Errorf("place %d is ready at %v", place, ready)
		case slot.Rendition != 0 && (req.Strategy == Top || req.Strategy == NetRec):
			return fmt.Errorf("place %d is not in its first rendition", place)
		}
	}
	return checkOrder(req, plan)
}

func TestEveryRuleHoldsInEveryCombination(t *testing.T) {
	rng := seeded(20)
	var planner Planner
	for round := range 16 * 4 * 100 {
		req := randomRequest(rng, Batch.Strategies()[round/16%4], 25)
		req.Link.Spread, req.LastRound.Kbps = 0.02+rng.Float64()/2, req.LastRound.Kbps*float64(min(1, rng.IntN(10)))
		addRules(rng, req, round%16)
		plan := planner.mustPlan(req)
		if err := checkRules(req, plan); err != nil {
			t.Fatalf("%v: %+v for %+v", err, plan, *req)
		}
		if fresh := new(Planner).mustPlan(req); !sameSlots(fresh, plan) {
			t.Fatalf("a used planner gives %v, a new one %v", plan.Slots, fresh.Slots)
		}
	}
}

func TestKnapsackUnderRulesEqualsBruteForce(t *testing.T) {
	rng := seeded(21)
	var planner Planner
	for round := range 16 * 300 {
		req := randomRequest(rng, Knapsack, 11-4*(round&1))
		addRules(rng, req, round%16)
		plan := planner.mustPlan(req)
		got := plan.Worth
		want := bestUnder(req,
			func(l load) float64 { return map[bool]float64{true: 1}[fits(req.Link.timeMs(l), req.DeadlineMs)] })
		if math.Abs(got.OnTime-want) > 1e-9*want || plan.Approximate {
			t.Fatalf("%v, want %v: %+v for %+v", got.OnTime, want, plan, *req)
		}
	}
}

func TestExpectedUnderRulesIsCloseToExhaustive(t *testing.T) {
	rng := seeded(22)
	var planner Planner
	for features := range 16 {
		const requests = 150
		mean, worst := 0.0, 1.0
		for range requests {
			req := uncertainRequest(rng, plausible[rng.IntN(len(plausible))], 2+rng.IntN(11-4*(features&1)), 1+rng.IntN(6))
			addRules(rng, req, features)
			got := planner.mustPlan(req).Worth
			share := 1.0
			if best := bestUnder(req, planner.batch.odds.chance); best > 1e-9 {
				share = got.Expected / best
			}
			if share > 1+1e-6 {
				t.Fatalf("the plan beats the exhaustive search for %+v", *req)
			}
			mean, worst = mean+share/requests, min(worst, share)
		}
		t.Logf("features %04b: %.4f of the optimum on average, %.3f at worst", features, mean, worst)
		if mean < 0.995 {
			t.Errorf("features %04b: too far from the optimum", features)
		}
	}
}

// A second rendition that is never worth taking sends a request down the paths for rules, which check the others.
func TestRulesThatBindNothingChangeNothing(t *testing.T) {
	rng := seeded(23)
	var planner Planner
	var plain, ruled float64
	for round := range 800 {
		req := uncertainRequest(rng, []shape{unrelated, related}[rng.IntN(2)], 1+rng.IntN(300), 1+rng.IntN(30))
		req.Strategy, req.LastRound = Batch.Strategies()[round%4], LastRound{req.Link.Kbps, true}
		want := planner.mustPlan(req)
		order := indexes(want)
		req.Videos[0].Renditions[0].Kbps = 1e-6
		req.Videos[0].Renditions = append(req.Videos[0].Renditions, Rendition{Bytes: 1e12, Kbps: 1e-6})
		if got := planner.mustPlan(req); req.Strategy == Expected {
			plain, ruled = plain+1, ruled+got.Worth.Expected/want.Worth.Expected
		} else if !slices.Equal(indexes(got), order) {
			t.Fatalf("%v, want %v, for %+v", indexes(got), order, *req)
		}
	}
	t.Log(ruled / plain)
	if math.Abs(ruled/plain-1) > 0.002 {
		t.Errorf("expected is worth %v of what it is without rules", ruled/plain)
	}
}

func TestKnapsackUnderRulesIsProvenOnRealisticRequests(t *testing.T) {
	rng := seeded(24)
	var planner Planner
	for _, s := range []shape{unrelated, related, fewScores, fewSizes, ties} {
		for _, size := range [][2]int{{30, 6}, {100, 10}, {1000, 20}} {
			approximate := 0
			for round := range 32 {
				req := uncertainRequest(rng, s, size[0], size[1])
				req.Strategy = Knapsack
				addRules(rng, req, round%16)
				if planner.mustPlan(req).Approximate {
					approximate++
				}
			}
			if approximate > 0 {
				t.Errorf("%s at %v: %d of 32 are not proven", s.name, size, approximate)
			}
		}
	}
}

func TestHigherBitratesAreTakenWhenTheyCostNextToNothing(t *testing.T) {
	rungs := []Rendition{{5, 400_000, 0, 1000, 0}, {5, 1_600_000, 0, 4000, 0}, {5, 100_000, 0, 250, 0}}
	for _, strategy := range []Strategy{Knapsack, Expected} {
		for kbps, want := range map[float64]string{1e6: "[1 1]", 600: "[2 2]", 10: "[2 2]"} {
			req := &Request{Strategy: strategy, Count: 2, DeadlineMs: 3000, Link: Link{Kbps: kbps, Spread: 0.1}}
			req.Videos = []Video{{Renditions: rungs}, {Renditions: rungs}}
			plan := new(Planner).mustPlan(req)
			if got := fmt.Sprint([]int{plan.Slots[0].Rendition, plan.Slots[1].Rendition}); got != want {
				t.Errorf("%s at %v kbit/s: renditions %s, want %s", strategy, kbps, got, want)
			}
		}
	}
	rng := seeded(25)
	var planner Planner
	for range 1000 {
		req := randomRequest(rng, Knapsack, 12)
		addRules(rng, req, 15)
		plan := planner.mustPlan(req)
		onTime := slices.DeleteFunc(plan.Slots, func(s Slot) bool { return !s.Fits })
		for _, slot := range onTime {
			chosen := req.Videos[slot.Index].Renditions[slot.Rendition]
			for _, r := range req.Videos[slot.Index].Renditions {
				extraMs := req.Link.TransmitMs(r.BytesLeft()) - req.Link.TransmitMs(chosen.BytesLeft())
				if r.Score == chosen.Score && r.Kbps > chosen.Kbps && onTime[len(onTime)-1].ReadyMs+extraMs < req.DeadlineMs {
					t.Fatalf("%+v had room, in %+v for %+v", r, plan, *req)
				}
			}
		}
	}
}

func TestAWarmPlannerDoesNotAllocateUnderRules(t *testing.T) {
	for _, strategy := range Batch.Strategies() {
		rng := seeded(26)
		req := uncertainRequest(rng, unrelated, 100, 10)
		req.Strategy, req.LastRound = strategy, LastRound{req.Link.Kbps, true}
		addRules(rng, req, 15)
		planner := new(Planner)
		if allocs := testing.AllocsPerRun(5, func() { planner.mustPlan(req) }); allocs != 0 {
			t.Errorf("%s allocates %v times", strategy, allocs)
		}
	}
}

func BenchmarkNastiestUnderRules(b *testing.B) {
	for _, strategy := range []Strategy{NetRec, Knapsack, Expected} {
		for _, pins := range []int{0, 2, 50} {
			b.Run(fmt.Sprint(strategy, "/", pins, "-pins"), func(b *testing.B) {
				req := nastiest(strategy, proportional, 40)
				req.MaxPerGroup = 3
				for i, c := range candidatesOf(req) {
					v := Video{Group: group(1 + i%200), Pinned: i < pins, Pin: int32(2*i + 1)}
					for rung := range 8 {
						v.Renditions = append(v.Renditions,
							Rendition{c.Score / float64(1+rung), math.Floor(c.Bytes / float64(1+rung)), 0, float64(8 - rung), 0})
					}
					req.Videos[i] = v
				}
				var planner Planner
				for b.Loop() {
					planner.mustPlan(req)
				}
			})
		}
	}
}
