package rerank

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEveryPlanIsAWellFormedList(t *testing.T) {
	rng := seeded(7)
	var planner Planner
	for _, strategy := range Strategies() {
		for range 500 {
			req := randomRequest(rng, strategy, 30)
			req.Link.Spread = 0.02 + rng.Float64()/2
			plan := planner.Plan(req)
			order := indexes(plan)
			if distinct := slices.Compact(slices.Sorted(slices.Values(order))); len(distinct) != len(order) || len(order) != min(req.Count, len(req.Candidates)) {
				t.Fatalf("order = %v for %+v", order, *req)
			}
			ready, chance := 0.0, 1.0
			for _, slot := range plan.Slots {
				if bytes := req.Candidates[slot.Index].Bytes; bytes > 0 {
					ready += req.Link.RTTMs + 8*float64(bytes)/req.Link.Kbps
				}
				requireClose(t, "ReadyMs", slot.ReadyMs, ready, req)
				if slot.Fits != (ready <= req.DeadlineMs+1e-9) || slot.POnTime > chance+1e-15 || slot.Fits != (slot.POnTime >= 0.5-1e-12) {
					t.Fatalf("slot %+v after chance %v for %+v", slot, chance, *req)
				}
				chance = slot.POnTime
			}
			if fresh := indexes(new(Planner).Plan(req)); !slices.Equal(fresh, order) {
				t.Fatalf("a used planner gives %v, a new one %v", order, fresh)
			}
		}
	}
}

func TestStrategiesThatDoNotWeighTheLink(t *testing.T) {
	candidates := []Candidate{{1, 9e6}, {2, 8e6}, {5, 1e3}, {9, 7e6}}
	check := func(strategy Strategy, last LastRound, want ...int) {
		t.Helper()
		req := &Request{Strategy: strategy, Candidates: candidates, Count: 2, DeadlineMs: 3000, Link: Link{Kbps: 1000}, LastRound: last}
		if got := indexes(new(Planner).Plan(req)); !slices.Equal(got, want) {
			t.Errorf("%s after %+v = %v, want %v", strategy, last, got, want)
		}
	}
	check(Top, LastRound{Kbps: 1000, Measured: true}, 0, 1)
	check(NetRec, LastRound{}, 0, 1)
	check(NetRec, LastRound{Measured: true}, 3, 2) // an outage: nothing fits, so all is fill
}

func TestWarmPlannerDoesNotAllocate(t *testing.T) {
	for _, strategy := range Strategies() {
		for _, n := range []int{12, 100, 1000} {
			req := &Request{
				Strategy: strategy, Candidates: unrelated.candidates(seeded(8), n), Count: 10, DeadlineMs: 3000,
				Link: Link{Kbps: 9000, RTTMs: 40, Spread: 0.2}, LastRound: LastRound{Kbps: 9000, Measured: true},
			}
			var planner Planner
			if allocs := testing.AllocsPerRun(5, func() { planner.Plan(req) }); allocs != 0 {
				t.Errorf("%s at %d candidates allocates %v times", strategy, n, allocs)
			}
		}
	}
}

func TestExplain(t *testing.T) {
	req := &Request{
		Strategy: Knapsack, Count: 2, DeadlineMs: 3000, Link: Link{Kbps: 8000},
		Candidates: []Candidate{{11, 2_900_000}, {50, 4e6}, {10, 1e6}, {9, 1e6}, {2, 1e5}},
	}
	want := Explanation{
		Plan:    Worth{OnTime: 19, Expected: 19},
		Top:     Worth{OnTime: 11, Expected: 11},
		LeftOut: []LeftOut{{0, NoRoom, 2900}, {1, TooBig, 4000}, {4, Outscored, 100}},
	}
	if diff := cmp.Diff(want, Explain(req, new(Planner).Plan(req))); diff != "" {
		t.Error(diff)
	}

	req.Strategy = Top
	want.Plan = want.Top
	want.LeftOut = []LeftOut{{2, PastCount, 1000}, {3, PastCount, 1000}, {4, PastCount, 100}}
	if diff := cmp.Diff(want, Explain(req, new(Planner).Plan(req))); diff != "" {
		t.Error(diff)
	}
}

func TestGainIsTheExplanationsWorthScaled(t *testing.T) {
	rng := seeded(9)
	var planner Planner
	for round := range 200 {
		req := uncertainRequest(rng, unrelated, 1+rng.IntN(20), 1+rng.IntN(8))
		plan := planner.Plan(req)
		e := Explain(req, plan)
		if round%2 == 0 {
			rules := randomRules(rng, req, 15)
			plan, _ = planUnder(t, &planner, req, rules)
			e = ExplainUnder(req, rules, plan)
		}
		if requireClose(t, "gain", plan.Gain.Plan*e.Top.Expected, plan.Gain.Top*e.Plan.Expected, req); plan.Gain.Plan <= 0 || plan.Gain.Plan > 1 {
			t.Fatalf("gain %+v for %+v", plan.Gain, *req)
		}
	}
}
