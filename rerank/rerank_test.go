package rerank

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEveryPlanIsAWellFormedList(t *testing.T) {
	rng := seeded(7)
	var planner Planner
	for _, strategy := range Batch.Strategies() {
		for range 500 {
			req := randomRequest(rng, strategy, 30)
			req.Link.Spread = 0.02 + rng.Float64()/2
			plan := planner.mustPlan(req)
			order := indexes(plan)
			if distinct := slices.Compact(slices.Sorted(slices.Values(order))); len(distinct) != len(order) ||
				len(order) != min(req.Count, len(req.Videos)) {
				t.Fatalf("order = %v for %+v", order, *req)
			}
			ready, chance := 0.0, 1.0
			for _, slot := range plan.Slots {
				if bytes := req.Videos[slot.Index].Renditions[0].Bytes; bytes > 0 {
					ready += req.Link.RTTMs + 8*float64(bytes)/req.Link.Kbps
				}
				requireClose(t, "ReadyMs", slot.ReadyMs, ready, req)
				if slot.Fits != (ready <= req.DeadlineMs+1e-9) || slot.POnTime > chance+1e-15 ||
					slot.Fits != (slot.POnTime >= 0.5-1e-12) {
					t.Fatalf("slot %+v after chance %v for %+v", slot, chance, *req)
				}
				chance = slot.POnTime
			}
			if fresh := indexes(new(Planner).mustPlan(req)); !slices.Equal(fresh, order) {
				t.Fatalf("a used planner gives %v, a new one %v", order, fresh)
			}
		}
	}
}

func TestStrategiesThatDoNotWeighTheLink(t *testing.T) {
	candidates := []candidate{{1, 9e6}, {2, 8e6}, {5, 1e3}, {9, 7e6}}
	check := func(strategy Strategy, last LastRound, want ...int) {
		t.Helper()
		req := &Request{
			Strategy:   strategy,
			Videos:     videosOf(candidates),
			Count:      2,
			DeadlineMs: 3000,
			Link:       Link{Kbps: 1000},
			LastRound:  last,
		}
		if got := indexes(new(Planner).mustPlan(req)); !slices.Equal(got, want) {
			t.Errorf("%s after %+v = %v, want %v", strategy, last, got, want)
		}
	}
	check(Top, LastRound{Kbps: 1000, Measured: true}, 0, 1)
	check(NetRec, LastRound{}, 0, 1)
	check(NetRec, LastRound{Measured: true}, 3, 2) // In an outage nothing fits, so the list is by score.
}

func TestWarmPlannerDoesNotAllocate(t *testing.T) {
	for _, strategy := range Batch.Strategies() {
		for _, n := range []int{12, 100, 1000} {
			req := &Request{
				Strategy: strategy, Videos: unrelated.videos(seeded(8), n), Count: 10, DeadlineMs: 3000,
				Link: Link{Kbps: 9000, RTTMs: 40, Spread: 0.2}, LastRound: LastRound{Kbps: 9000, Measured: true},
			}
			var planner Planner
			if allocs := testing.AllocsPerRun(5, func() { planner.mustPlan(req) }); allocs != 0 {
				t.Errorf("%s at %d candidates allocates %v times", strategy, n, allocs)
			}
		}
	}
}

func TestExplain(t *testing.T) {
	req := &Request{
		Strategy: Knapsack, Count: 2, DeadlineMs: 3000, Link: Link{Kbps: 8000},
		Videos: videosOf([]candidate{{11, 2_900_000}, {50, 4e6}, {10, 1e6}, {9, 1e6}, {2, 1e5}}),
	}
	check := func(wantWorth Worth, want ...LeftOut) {
		t.Helper()
		planner := new(Planner)
		plan := planner.mustPlan(req)
		if diff := cmp.Diff(want, planner.Explain(&plan).LeftOut); diff != "" || plan.Worth != wantWorth ||
			plan.TopWorth != (Worth{OnTime: 11, Expected: 11}) {
			t.Errorf("%s: %+v; %s", req.Strategy, plan, diff)
		}
	}
	check(Worth{OnTime: 19, Expected: 19}, LeftOut{0, NoRoom, 2_900_000, 0}, LeftOut{1, TooBig, 4e6, 0},
		LeftOut{4, Outscored, 1e5, 0})
	req.Strategy = Top
	check(Worth{OnTime: 11, Expected: 11}, LeftOut{2, PastCount, 1e6, 0}, LeftOut{3, PastCount, 1e6, 0},
		LeftOut{4, PastCount, 1e5, 0})
}

func TestGainIsTheWorthScaled(t *testing.T) {
	rng := seeded(9)
	var planner Planner
	for round := range 200 {
		req := uncertainRequest(rng, unrelated, 1+rng.IntN(20), 1+rng.IntN(8))
		addRules(rng, req, 15*(round%2))
		plan := planner.mustPlan(req)
		requireClose(t, "gain", plan.Gain.Plan*plan.TopWorth.Expected, plan.Gain.Top*plan.Worth.Expected, req)
		if plan.Gain.Plan <= 0 || plan.Gain.Plan > 1 {
			t.Fatalf("gain %+v for %+v", plan.Gain, *req)
		}
	}
}

func TestARequestWithNoStrategyIsPlanned(t *testing.T) {
	req := streamOf(1, clipAt(3000, 14), clipAt(500, 12))
	req.Strategy = ""
	if got := slotsOf(req)[0].Index; got != 1 {
		t.Errorf("it lists video %d, which the link cannot play", got)
	}
}
