package rerank

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// addGap gives a request a gap and few groups, so that the gap binds, and then the features of addRules.
// Its pins may be past the end of the list.
func addGap(rng *rand.Rand, req *Request, features int) {
	addRules(rng, req, features&^2)
	req.MinGroupGap = 1 + rng.IntN(3)
	groups := 2 + rng.IntN(4)
	for i := range req.Videos {
		req.Videos[i].Group = group(min(len(req.Videos), (1+rng.IntN(3*groups))/2%(groups+1)))
	}
	if features&2 != 0 {
		videos := rng.Perm(len(req.Videos))
		for i, place := range rng.Perm(req.Count)[:min(req.Count, len(videos), 1+rng.IntN(3))] {
			req.Videos[videos[i]].Pinned, req.Videos[videos[i]].Pin = true, int32(place)
		}
	}
}

// pinsAt gives the pinned video of each place in a list of some length, or -1.
func pinsAt(req *Request, length int) []int {
	order := slices.Repeat([]int{-1}, length)
	var late []int
	for i, v := range req.Videos {
		if v.Pinned && int(v.Pin) < length {
			order[v.Pin] = i
		} else if v.Pinned {
			late = append(late, i)
		}
	}
	slices.SortFunc(late, func(a, b int) int { return cmp.Compare(req.Videos[b].Pin, req.Videos[a].Pin) })
	slices.Reverse(order)
	for _, video := range late {
		order[slices.Index(order, -1)] = video
	}
	slices.Reverse(order)
	return order
}

// mayTake says whether an unpinned video may have an empty place, given the places that are filled.
func mayTake(req *Request, order []int, place, video int) bool {
	v := req.Videos[video]
	for other, listed := range order {
		near := max(other-place, place-other) <= req.MinGroupGap
		unordered := req.Keep == KeepOrder && listed >= 0 && !req.Videos[listed].Pinned && (listed > video) != (other > place)
		if listed == video || unordered || near && listed >= 0 && v.Group != "" && req.Videos[listed].Group == v.Group {
			return false
		}
	}
	for i, q := range req.Queued {
		if v.Group != "" && q.Group == v.Group && len(req.Queued)-i+place <= req.MinGroupGap {
			return false
		}
	}
	return !v.Pinned && allows(req, func(i int) bool { return slices.Contains(order, i) }, video)
}

// eachOrder yields every order of some length that keeps the rules, the recommender's favourite first.
func eachOrder(req *Request, length int) func(yield func([]int) bool) {
	return func(yield func([]int) bool) {
		order := pinsAt(req, length)
		var extend func() bool
		extend = func() bool {
			place := slices.Index(order, -1)
			if place < 0 {
				return yield(order)
			}
			for video := range req.Videos {
				if mayTake(req, order, place, video) {
					order[place] = video
					if !extend() {
						return false
					}
					order[place] = -1
				}
			}
			return true
		}
		extend()
	}
}

// firstOfTheLongest is the order that the Top strategy should give.
func firstOfTheLongest(req *Request) []int {
	for length := longest(req); ; length-- {
		for order := range eachOrder(req, length) {
			return order
		}
	}
}

// bestValue weighs every order of some length, in every choice of renditions.
func bestValue(p *Planner, req *Request, length int, value func(list []int32) float64) float64 {
	best := math.Inf(-1)
	list := make([]int32, length)
	var choose func(order []int, place int)
	choose = func(order []int, place int) {
		if place == length {
			best = max(best, value(list))
			return
		}
		for o, to := p.optionsOf(int32(order[place])); o < to; o++ {
			list[place] = o
			choose(order, place+1)
		}
	}
	for order := range eachOrder(req, length) {
		choose(order, 0)
	}
	return best
}

func checkGap(req *Request, plan Plan) error {
	got := indexes(plan)
	order := pinsAt(req, len(got))
	for place, video := range got {
		if order[place] != video && (order[place] >= 0 || !mayTake(req, order, place, video)) {
			return fmt.Errorf("place %d of %v breaks a rule", place, got)
		}
		order[place] = video
	}
	if (plan.Shortened == RuleMinGroupGap) != (len(got) < longest(req)) {
		return fmt.Errorf("%v is said to be shortened by %q", got, plan.Shortened)
	}
	return nil
}

// eitherMode draws a request for each strategy of each mode in turn.
func eitherMode(rng *rand.Rand, round, videos, count int) *Request {
	if round%6 >= 4 {
		req := streamRequest(rng, videos, count)
		req.Strategy = []Strategy{Top, Expected}[round%2]
		return req
	}
	req := uncertainRequest(rng, plausible[rng.IntN(len(plausible))], videos, count)
	req.Strategy, req.LastRound = Batch.Strategies()[round%6], LastRound{req.Link.Kbps, true}
	return req
}

func TestTheGapHoldsUnderEveryStrategyAndRule(t *testing.T) {
	rng := seeded(40)
	var planner Planner
	for round := range 6 * 8 * 80 {
		req := eitherMode(rng, round, rng.IntN(60), 1+rng.IntN(25))
		addGap(rng, req, round/6%8)
		plan := planner.mustPlan(req)
		if err := checkGap(req, plan); err != nil {
			t.Fatalf("%v, for %+v", err, *req)
		}
		if fresh := new(Planner).mustPlan(req); !sameSlots(fresh, plan) {
			t.Fatalf("a used planner gives %v, a new one %v", plan.Slots, fresh.Slots)
		}
	}
}

func TestAListIsAsLongAsTheGapAllowsAndTopIsTheFirstSuch(t *testing.T) {
	rng := seeded(41)
	var planner Planner
	shortened := 0
	for round := range 6 * 8 * 100 {
		req := eitherMode(rng, round, rng.IntN(10), 1+rng.IntN(8))
		addGap(rng, req, round/6%8)
		got, want := indexes(planner.mustPlan(req)), firstOfTheLongest(req)
		if len(got) != len(want) || req.Strategy == Top && !slices.Equal(got, want) {
			t.Fatalf("order = %v, want %v, for %+v", got, want, *req)
		}
		if len(got) < longest(req) {
			shortened++
		}
	}
	if shortened < 400 {
		t.Errorf("the gap shortened only %d lists", shortened)
	}
}

func TestTheSearchUnderAGapIsCloseToExhaustive(t *testing.T) {
	for _, c := range []struct {
		name        string
		round       int
		leastOfMean float64
	}{{"knapsack", 2, 0.99}, {"batch", 3, 0.99}, {"stream", 5, 0.99}} {
		rng := seeded(42)
		var planner Planner
		const requests = 8 * 100
		mean, worst, approximate := 0.0, 1.0, 0
		for round := range requests {
			req := eitherMode(rng, c.round, 3+rng.IntN(8-3*(round&1)), 2+rng.IntN(4-round&1))
			addGap(rng, req, round%8)
			plan := planner.mustPlan(req)
			got, value := plan.Worth.Expected, planner.batch.valueOf
			if req.Strategy == Knapsack {
				got, value = plan.Worth.OnTime, func(list []int32) float64 { return planner.batch.assess(list, nil).OnTime }
			}
			share := 1.0
			if req.Mode == Stream {
				share = shareOfBest(&planner, req, plan)
			} else if best := bestValue(&planner, req, len(plan.Slots), value); best > 1e-9 {
				share = got / best
			}
			if share > 1+1e-6 || req.Strategy == Knapsack && !plan.Approximate && share < 1-1e-9 {
				t.Fatalf("%s has %v of the optimum: %+v for %+v", c.name, share, plan, *req)
			}
			if plan.Approximate {
				approximate++
			}
			mean, worst = mean+min(1, share)/requests, min(worst, share)
		}
		t.Logf("%s: %.4f of the optimum on average, %.3f at worst, %d approximate", c.name, mean, worst, approximate)
		if mean < c.leastOfMean {
			t.Errorf("%s: too far from the optimum", c.name)
		}
	}
}

// lettered makes a video of each word, best first: a letter for its group or a dot for none, and then any pin.
func lettered(words string) (videos []Video) {
	for i, word := range strings.Fields(words) {
		v := clipAt(500, float64(100-i))
		v.Group = group(strings.IndexByte(".ABC", word[0]))
		if len(word) > 1 {
			v.Pinned, v.Pin = true, int32(word[1]-'0')
		}
		videos = append(videos, v)
	}
	return videos
}

func TestWhatGivesWayWhenTheRulesConflict(t *testing.T) {
	check := func(words string, count, gap, maxPerGroup int, want string) {
		t.Helper()
		for _, mode := range []Mode{Stream, Batch} {
			req := streamOf(count, lettered(words)...)
			req.Mode, req.DeadlineMs, req.Link.Kbps = mode, 3000, 1e6
			req.MinGroupGap, req.MaxPerGroup = gap, maxPerGroup
			planner := new(Planner)
			plan := planner.mustPlan(req)
			var reasons []Reason
			for _, out := range planner.Explain(&plan).LeftOut {
				reasons = append(reasons, out.Reason)
			}
			if got := fmt.Sprint(indexes(plan), plan.Shortened, plan.Unmet, reasons); got != want {
				t.Errorf("%s in %s mode: %s, want %s", words, mode, got, want)
			}
		}
	}
	check("A A B B", 4, 1, 0, "[0 2 1 3][] []")
	check("A B B", 3, 1, 0, "[1 0 2][] []")
	check("A A B C .", 3, 2, 0, "[0 2 3][] [group_gap past_count]")
	check("A A A", 3, 1, 0, "[0]min_group_gap[] [group_gap group_gap]")
	check("A A A B", 4, 1, 1, "[0 3]max_per_group[] [group_full group_full]")
	check("A . A1 .", 4, 1, 0, "[1 2 3 0][] []")
	check("A0 A1 B", 3, 1, 0, "[0 1 2][{1 min_group_gap}] []")
	check("A0 A2 B", 3, 1, 1, "[0 2 1][{1 max_per_group}] []")
	check(".5 . .", 6, 0, 0, "[1 2 0][{0 pin}] []")
	check(".5 .4 .3 .", 6, 0, 0, "[3 1 0 2][{1 pin} {0 pin}] []")
	check("A A A .5", 6, 1, 0, "[0 3]min_group_gap[{3 pin}] [group_gap group_gap]")
}

func TestAWarmPlannerDoesNotAllocateUnderAGap(t *testing.T) {
	for round := range 6 {
		rng, planner := seeded(43), new(Planner)
		req := eitherMode(rng, round, 100, 10)
		addGap(rng, req, 7)
		warnings := len(planner.mustPlan(req).Warnings)
		if allocs := testing.AllocsPerRun(5, func() { planner.mustPlan(req) }); allocs != 0 || warnings > 0 {
			t.Errorf("%s in %q mode allocates %v times", req.Strategy, req.Mode, allocs)
		}
	}
}

// BenchmarkNastiestGap has about as many groups as the gap needs, or too few, and pins that bar them.
func BenchmarkNastiestGap(b *testing.B) {
	for _, round := range []int{2, 3, 5} {
		for _, size := range [][2]int{{1, 2}, {1, 1000}, {9, 11}, {49, 52}, {99, 50}, {99, 1000}} {
			rng := seeded(44)
			req := eitherMode(rng, round, 2000, 100)
			req.MinGroupGap = size[0]
			for i := range req.Videos {
				v := &req.Videos[i]
				v.Group, v.Pinned, v.Pin = group(1+rng.IntN(size[1])), i < 10, int32(10*i+9)
			}
			b.Run(fmt.Sprint(req.Mode, req.Strategy, "/gap-", size[0], "-in-", size[1], "-groups"), func(b *testing.B) {
				var planner Planner
				for b.Loop() {
					planner.mustPlan(req)
				}
			})
		}
	}
}
