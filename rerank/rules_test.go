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
func ladder(rng *rand.Rand, c Candidate, most int) []Rendition {
	cost := []float64{0, 0.1, 0.4}[rng.IntN(3)] // of halving the bitrate
	renditions := make([]Rendition, 1+rng.IntN(most))
	for i := range renditions {
		share := math.Pow(0.55, float64(i))
		renditions[i] = Rendition{Candidate{c.Score * math.Pow(1-cost, float64(i)), int64(share * float64(c.Bytes))}, 3000 * share}
		if rng.IntN(40) == 0 {
			renditions[i].Bytes = 0
		}
	}
	rng.Shuffle(len(renditions), func(i, j int) { renditions[i], renditions[j] = renditions[j], renditions[i] })
	return renditions
}

// randomRules turns on the features whose bits are set: renditions, pins, groups, pending bytes.
func randomRules(rng *rand.Rand, req *Request, features int) *Rules {
	rules, groups := &Rules{}, 1+rng.IntN(1+len(req.Candidates)/2)
	for _, c := range req.Candidates {
		rules.Videos = append(rules.Videos, Video{Renditions: ladder(rng, c, 1+3*(features&1)), Group: rng.IntN(1 + groups)})
	}
	if features&4 != 0 {
		rules.MaxPerGroup = 1 + rng.IntN(3)
	}
	if features&8 != 0 {
		rules.PendingBytes = int64(0.7 * rng.ExpFloat64() * req.DeadlineMs * req.Link.Kbps / 16)
	}
	if length := longest(req, rules); features&2 != 0 && length > 0 {
		videos := rng.Perm(len(rules.Videos))
		for i, place := range rng.Perm(length)[:min(length, 1+rng.IntN(3))] {
			rules.Videos[videos[i]].Pinned, rules.Videos[videos[i]].Pin = true, place
		}
	}
	return rules
}

// allows says whether a list that has some videos, and all the pinned, has room for another.
func allows(rules *Rules, has func(video int) bool, video int) bool {
	members := 0
	for i, v := range rules.Videos {
		if v.Group == rules.Videos[video].Group && (v.Pinned || has(i)) {
			members++
		}
	}
	return rules.Videos[video].Group == 0 || rules.MaxPerGroup == 0 || members < rules.MaxPerGroup
}

func longest(req *Request, rules *Rules) int {
	var list []int
	for i, v := range rules.Videos {
		if v.Pinned || allows(rules, func(video int) bool { return slices.Contains(list, video) }, i) {
			list = append(list, i)
		}
	}
	return min(req.Count, len(list))
}

// bestUnder tries every start of every list: each set of renditions, with each of its videos last.
func bestUnder(req *Request, rules *Rules, chance func(load) float64) (best float64) {
	type start struct {
		load
		worth float64
	}
	starts := map[uint64]start{0: {load: load{bytes: float64(rules.PendingBytes)}}} // four bits a video: its rendition, plus 1
	for place := range longest(req, rules) {
		pinned, longer := slices.IndexFunc(rules.Videos, func(v Video) bool { return v.Pinned && v.Pin == place }), map[uint64]start{}
		for set, from := range starts {
			has := func(video int) bool { return set>>(4*video)&15 != 0 }
			for i, v := range rules.Videos {
				if i != pinned && (pinned >= 0 || v.Pinned || has(i) || !allows(rules, has, i)) {
					continue
				}
				for r, rendition := range v.Renditions {
					sofar, to := from.plus(loadOf(rendition.Bytes)), set|uint64(r+1)<<(4*i)
					longer[to] = start{sofar, max(longer[to].worth, from.worth+rendition.Score*chance(sofar))}
					best = max(best, longer[to].worth)
				}
			}
		}
		starts = longer
	}
	return best
}

func planUnder(t *testing.T, planner *Planner, req *Request, rules *Rules) (Plan, Worth) {
	t.Helper()
	plan, err := planner.PlanUnder(req, rules)
	if err != nil {
		t.Fatalf("%v for %+v", err, *rules)
	}
	return plan, worth(plan.Slots, rules.score)
}

func checkRules(req *Request, rules *Rules, plan Plan) error {
	order := indexes(plan)
	if len(order) != longest(req, rules) || plan.Short != (len(order) < min(req.Count, len(rules.Videos))) {
		return errors.New("wrong length")
	}
	for i, v := range rules.Videos {
		if v.Pinned && order[v.Pin] != i {
			return errors.New("a pin moved")
		}
	}
	ready := 8 * float64(rules.PendingBytes) / req.Link.Kbps
	for place, slot := range plan.Slots {
		v, before := rules.Videos[slot.Index], func(video int) bool { return slices.Contains(order[:place], video) }
		ready += req.Link.TransmitMs(v.Renditions[slot.Rendition].Bytes)
		switch {
		case before(slot.Index) || !v.Pinned && !allows(rules, before, slot.Index):
			return fmt.Errorf("place %d repeats a video or overfills a group", place)
		case math.Abs(ready-slot.ReadyMs) > 1e-9*ready || math.Abs(ready-req.DeadlineMs) > 1e-6 && slot.Fits != (slot.POnTime >= 0.5):
			return fmt.Errorf("place %d is ready at %v", place, ready)
		case slot.Rendition != 0 && (req.Strategy == Top || req.Strategy == NetRec):
			return fmt.Errorf("place %d is not in its first rendition", place)
		}
	}
	return nil
}

func TestEveryRuleHoldsInEveryCombination(t *testing.T) {
	rng := seeded(20)
	var planner Planner
	for round := range 16 * 4 * 100 {
		req := randomRequest(rng, Strategies()[round/16%4], 25)
		req.Link.Spread, req.LastRound.Kbps = 0.02+rng.Float64()/2, req.LastRound.Kbps*float64(min(1, rng.IntN(10)))
		rules := randomRules(rng, req, round%16)
		plan, _ := planUnder(t, &planner, req, rules)
		if err := checkRules(req, rules, plan); err != nil {
			t.Fatalf("%v: %+v for %+v under %+v", err, plan, *req, *rules)
		}
		if fresh, _ := planUnder(t, new(Planner), req, rules); !slices.Equal(fresh.Slots, plan.Slots) {
			t.Fatalf("a used planner gives %v, a new one %v", plan.Slots, fresh.Slots)
		}
	}
}

func TestKnapsackUnderRulesEqualsBruteForce(t *testing.T) {
	rng := seeded(21)
	var planner Planner
	for round := range 16 * 300 {
		req := randomRequest(rng, Knapsack, 11-4*(round&1))
		rules := randomRules(rng, req, round%16)
		plan, got := planUnder(t, &planner, req, rules)
		want := bestUnder(req, rules, func(l load) float64 { return map[bool]float64{true: 1}[fits(req.Link.timeMs(l), req.DeadlineMs)] })
		if math.Abs(got.OnTime-want) > 1e-9*want || plan.Approximate {
			t.Fatalf("%v, want %v: %+v for %+v under %+v", got.OnTime, want, plan, *req, *rules)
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
			rules := randomRules(rng, req, features)
			_, got := planUnder(t, &planner, req, rules)
			share := 1.0
			if best := bestUnder(req, rules, planner.odds.chance); best > 1e-9 {
				share = got.Expected / best
			}
			if share > 1+1e-6 {
				t.Fatalf("the plan beats the exhaustive search for %+v under %+v", *req, *rules)
			}
			mean, worst = mean+share/requests, min(worst, share)
		}
		t.Logf("features %04b: %.4f of the optimum on average, %.3f at worst", features, mean, worst)
		if mean < 0.995 {
			t.Errorf("features %04b: too far from the optimum", features)
		}
	}
}

// The two searches share little, so on long lists each checks the other.
func TestRulesThatBindNothingChangeNothing(t *testing.T) {
	rng := seeded(23)
	var planner Planner
	var plain, ruled float64
	for round := range 800 {
		req := uncertainRequest(rng, []shape{unrelated, related}[rng.IntN(2)], 1+rng.IntN(300), 1+rng.IntN(30))
		req.Strategy, req.LastRound = Strategies()[round%4], LastRound{req.Link.Kbps, true}
		rules := &Rules{}
		for _, c := range req.Candidates {
			rules.Videos = append(rules.Videos, Video{Renditions: []Rendition{{Candidate: c}}})
		}
		want := planner.Plan(req)
		order, expected := indexes(want), Explain(req, want).Plan.Expected
		if got, worth := planUnder(t, &planner, req, rules); req.Strategy == Expected {
			plain, ruled = plain+1, ruled+worth.Expected/expected
		} else if !slices.Equal(indexes(got), order) {
			t.Fatalf("%v, want %v, for %+v", indexes(got), order, *req)
		}
	}
	if t.Log(ruled / plain); ruled < 0.998*plain {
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
				if plan, _ := planUnder(t, &planner, req, randomRules(rng, req, round%16)); plan.Approximate {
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
	rungs := []Rendition{{Candidate{5, 400_000}, 1000}, {Candidate{5, 1_600_000}, 4000}, {Candidate{5, 100_000}, 250}}
	for _, strategy := range []Strategy{Knapsack, Expected} {
		for kbps, want := range map[float64]string{1e6: "[1 1]", 600: "[2 2]", 10: "[2 2]"} {
			req := &Request{Strategy: strategy, Count: 2, DeadlineMs: 3000, Link: Link{Kbps: kbps, Spread: 0.1}}
			plan, _ := planUnder(t, new(Planner), req, &Rules{Videos: []Video{{Renditions: rungs}, {Renditions: rungs}}})
			if got := fmt.Sprint([]int{plan.Slots[0].Rendition, plan.Slots[1].Rendition}); got != want {
				t.Errorf("%s at %v kbit/s: renditions %s, want %s", strategy, kbps, got, want)
			}
		}
	}
	rng := seeded(25)
	var planner Planner
	for range 1000 {
		req := randomRequest(rng, Knapsack, 12)
		rules := randomRules(rng, req, 15)
		plan, _ := planUnder(t, &planner, req, rules)
		onTime := slices.DeleteFunc(plan.Slots, func(s Slot) bool { return !s.Fits })
		for _, slot := range onTime {
			chosen := rules.Videos[slot.Index].Renditions[slot.Rendition]
			for _, r := range rules.Videos[slot.Index].Renditions {
				extraMs := req.Link.TransmitMs(r.Bytes) - req.Link.TransmitMs(chosen.Bytes)
				if r.Score == chosen.Score && r.Kbps > chosen.Kbps && onTime[len(onTime)-1].ReadyMs+extraMs < req.DeadlineMs {
					t.Fatalf("%+v had room, in %+v for %+v under %+v", r, plan, *req, *rules)
				}
			}
		}
	}
}

func TestAWarmPlannerDoesNotAllocateUnderRules(t *testing.T) {
	for _, strategy := range Strategies() {
		rng := seeded(26)
		req := uncertainRequest(rng, unrelated, 100, 10)
		req.Strategy, req.LastRound = strategy, LastRound{req.Link.Kbps, true}
		rules, planner := randomRules(rng, req, 15), new(Planner)
		if allocs := testing.AllocsPerRun(5, func() { _, _ = planner.PlanUnder(req, rules) }); allocs != 0 {
			t.Errorf("%s allocates %v times", strategy, allocs)
		}
	}
}

func BenchmarkNastiestUnderRules(b *testing.B) {
	for _, strategy := range []Strategy{NetRec, Knapsack, Expected} {
		for _, pins := range []int{0, 2, 50} {
			b.Run(fmt.Sprint(strategy, "/", pins, "-pins"), func(b *testing.B) {
				req, rules := nastiest(strategy, proportional, 40), &Rules{MaxPerGroup: 3}
				for i, c := range req.Candidates {
					v := Video{Group: 1 + i%200, Pinned: i < pins, Pin: 2*i + 1}
					for rung := range int64(8) {
						v.Renditions = append(v.Renditions, Rendition{Candidate{c.Score / float64(1+rung), c.Bytes / (1 + rung)}, float64(8 - rung)})
					}
					rules.Videos = append(rules.Videos, v)
				}
				var planner Planner
				for b.Loop() {
					_, _ = planner.PlanUnder(req, rules)
				}
			})
		}
	}
}
