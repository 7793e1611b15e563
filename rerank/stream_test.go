package rerank

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func drawPlayer(rng *rand.Rand) Player {
	if rng.IntN(4) == 0 {
		return Player{}
	}
	return Player{
		SegmentMs: []float64{1000, 1000, 2000, 4000, 6000}[rng.IntN(5)], PreloadCount: []int{0, 1, 3, 3, 10}[rng.IntN(5)],
		Picks: []Picks{Never, AtStart, EachSegment}[rng.IntN(3)],
	}
}

// streamRequest has clips of 5 to 30 s, on a link that is often too slow for some. Scores
// are watch times in half of the requests, and have nothing to do with them in the rest.
func streamRequest(rng *rand.Rand, videos, count int) *Request {
	req := &Request{
		Mode: Stream, Strategy: Expected, Count: count, Player: drawPlayer(rng),
		Link: Link{
			Kbps: 300 * math.Pow(30, rng.Float64()), RTTMs: 150 * rng.Float64(), Spread: 0.03 + 0.4*rng.Float64(),
			LevelShare: 0.8 * rng.Float64(), Outage: 0.05 * rng.Float64() * rng.Float64(),
		},
		Patience: Patience{MeanMs: 2000 + 8000*rng.Float64(), LeaveShare: 0.2 * float64(rng.IntN(3))},
	}
	draw := func() (Length, float64) {
		ms := math.Round(5000 + 25_000*rng.Float64())
		return Length{ms, 0.55 * ms * math.Exp(0.5*rng.NormFloat64())}, math.Floor(ms * 125 * math.Exp(0.6*rng.NormFloat64()))
	}
	scoreIsWatchTime := rng.IntN(2) == 0
	for range videos {
		length, bytes := draw()
		r := Rendition{Score: length.WatchMs, Bytes: bytes}
		if !scoreIsWatchTime {
			r.Score = math.Exp(0.6 * rng.NormFloat64())
		}
		if rng.IntN(8) == 0 {
			r.CachedBytes = below(rng, bytes)
		}
		req.Videos = append(req.Videos, Video{Renditions: []Rendition{r}, Length: length})
	}
	for range rng.IntN(3) {
		length, bytes := draw()
		req.Queued = append(req.Queued, Queued{Length: length, Bytes: bytes, CachedBytes: below(rng, bytes)})
	}
	req.MeterKbps = req.Link.Kbps
	return req
}

// addSurface gives a stream request kinds, curves, bounds and the like, at random.
func addSurface(rng *rand.Rand, req *Request) {
	sometimes := func(n float64) float64 { return n * float64(rng.IntN(2)) }
	req.Bounds = []Bounds{{
		MaxKbps: sometimes(900), StartKbps: sometimes(500), StartBufferMs: sometimes(2500),
		BufferMs: sometimes(1000 * float64(1+rng.IntN(30))), RateShare: sometimes(0.4 + rng.Float64()/2),
	}}
	req.MinKbps, req.Unmeasured = sometimes(400), rng.IntN(3) == 0
	req.MaxPreloadMs = Optional{sometimes(9000 * rng.Float64()), rng.IntN(3) == 0}
	score := req.Videos[0].Renditions[0].Score
	req.Costs = Costs{Optional{sometimes(score), rng.IntN(3) == 0}, Optional{sometimes(score / 3), rng.IntN(3) == 0}}
	for i := range req.Videos {
		switch v := &req.Videos[i]; rng.IntN(12) {
		case 0:
			v.Kind, v.DurationMs, v.Renditions = Image, 0, []Rendition{{Score: v.Renditions[0].Score, Bytes: 200_000}}
		case 1:
			v.Kind, v.Renditions = External, []Rendition{{Score: v.Renditions[0].Score}}
		case 2:
			for i, r := range v.Renditions {
				v.Renditions[i] = Rendition{Score: r.Score, Kbps: v.kbps(r.Bytes)}
			}
			v.Kind, v.DurationMs = Live, 0
		case 3, 4:
			v.Retention = []float64{1, rng.Float64(), rng.Float64() / 2, 0.1}[:2+rng.IntN(3)]
		case 5:
			v.Renditions[0].StartBytes = below(rng, v.Renditions[0].Bytes/3)
		}
	}
}

// shareOfBest compares a stream plan with every list that the rules allow. Costs can bring
// values near 0 or below, and the loss is then taken as a share of what it would be with none.
func shareOfBest(p *Planner, req *Request, plan Plan) float64 {
	if p.stream.best == 0 {
		return 1
	}
	best := max(plan.Worth.Expected, bestValue(p, req, len(plan.Slots), func(list []int32) float64 {
		if arranged := slices.Clone(list); p.hasPoorAhead(list) && (!p.arrange(arranged) || !slices.Equal(arranged, list)) {
			return math.Inf(-1)
		}
		return p.stream.valueOf(list)
	}))
	if best < p.stream.best/4 {
		return 1 - (best-plan.Worth.Expected)/max(p.stream.best, -best)
	}
	return plan.Worth.Expected / best
}

func TestStreamSearchIsCloseToExhaustive(t *testing.T) {
	rng := seeded(30)
	var planner Planner
	for features := range 24 {
		const requests = 300
		mean, worst, far := 0.0, 1.0, 0
		for i := range requests {
			req := streamRequest(rng, 2+rng.IntN(7-2*(features&1)), 1+rng.IntN(5-features&1))
			if features == 0 && i%50 == 0 {
				req = streamRequest(rng, 11, 6)
			}
			addRules(rng, req, features&7)
			if features >= 16 {
				req.Keep = KeepOrder
			} else if features >= 8 {
				addSurface(rng, req)
			}
			share := shareOfBest(&planner, req, planner.mustPlan(req))
			if mean, worst = mean+share/requests, min(worst, share); share < 0.9 {
				far++
			}
		}
		t.Logf("features %05b: %.4f of the optimum on average, %d under 0.9, %.3f at worst", features, mean, far, worst)
		// The worst are on links that can play nothing, where the briefest view waits the least.
		if mean < 0.993 || far > requests/50 {
			t.Errorf("features %05b: too far from the optimum", features)
		}
	}
}

// extremeStream takes each figure from the ends of what the API allows.
func extremeStream(rng *rand.Rand) *Request {
	either := func(values ...float64) float64 { return values[rng.IntN(len(values))] }
	req := streamRequest(rng, 1+rng.IntN(150), 1+rng.IntN(100))
	req.Link = Link{
		either(0.001, 1, 1e12), either(0, 40, 1e7), either(0, 0.5, 30), either(0, 1, 30),
		either(0, 0.5, 1), either(0, 0.1, 1),
	}
	req.Patience = Patience{either(100, 600_000), either(0, 1)}
	req.Costs = Costs{Optional{either(0, 1e100), rng.IntN(3) == 0}, Optional{either(0, 1e100), rng.IntN(3) == 0}}
	if req.Player.Picks != "" {
		req.Player.SegmentMs = either(100, 1000, 60_000)
	}
	length := func() Length { return Length{either(1, 999, 86_400_000), either(0, 1, 86_400_000)} }
	for i := range req.Videos {
		req.Videos[i] = Video{Length: length()}
		for range 1 + rng.IntN(3) {
			bytes := either(0, 1, 1e12)
			req.Videos[i].Renditions = append(req.Videos[i].Renditions, Rendition{
				Score: either(0, 1e-300, 1e100), Bytes: bytes, CachedBytes: math.Floor(bytes * either(0, 0.5, 1)),
				Kbps: either(1e-9, 1000, 1e12), StartBytes: either(0, 0, 1, 1e12),
			})
		}
	}
	for i := range req.Queued {
		req.Queued[i] = Queued{Length: length(), Bytes: either(-1, 0, 1e12), PositionMs: either(-23, 0, 86_400_000)}
	}
	return req
}

func isWhole(x float64) bool { return math.Abs(x-math.Round(x)) < 1e-6 }

// checkFetching holds a slot to its request's player and bounds.
func checkFetching(req *Request, slot *Slot) error {
	v, player := slot.Video, req.Player
	if player == (Player{}) {
		player = DefaultPlayer()
	}
	mostMs := min(v.DurationMs, max(player.SegmentMs, deepestMs))
	if limit := req.MaxPreloadMs; limit.Set && limit.Value == 0 || player.PreloadCount == 0 || v.Kind != Clip {
		mostMs = 0
	} else if limit.Set {
		mostMs = min(mostMs, max(limit.Value, player.SegmentMs))
	}
	switch {
	case !(slot.POnTime >= 0 && slot.POnTime <= 1 && slot.WaitMs >= 0 && slot.WaitMs <= 2*(GraceMs+req.Patience.MeanMs)):
		return fmt.Errorf("the predictions are impossible")
	case !(slot.PreloadMs <= mostMs) || slot.PreloadMs != v.DurationMs && !isWhole(slot.PreloadMs/player.SegmentMs):
		return fmt.Errorf("the preload is not whole segments up to %v ms", mostMs)
	case req.Player == Player{} && slot.PreloadMs < min(StockPreloadMs, math.Floor(mostMs/1000)*1000):
		return fmt.Errorf("an app with no player has too little preload")
	case !(slot.PreloadBytes >= 0 && slot.PreloadBytes <= v.Renditions[slot.Rendition].Bytes*(1+1e-9)):
		return fmt.Errorf("the preload is more than the size")
	}
	return checkBounds(req, slot, player)
}

func checkBounds(req *Request, slot *Slot, player Player) error {
	v, bounds := slot.Video, req.boundsOf(slot.Video)
	hasBuffer := req.Player != Player{} && (v.Kind == Clip || v.Kind == Live)
	switch {
	case hasBuffer != (slot.BufferMs > 0) || bounds.BufferMs > 0 && slot.BufferMs > bounds.BufferMs:
		return fmt.Errorf("the buffer is outside its bounds")
	case slot.BufferMs > player.SegmentMs && !isWhole(slot.BufferMs/player.SegmentMs):
		return fmt.Errorf("the buffer is not whole segments")
	case !req.startable(v, req.usable(v)).has(slot.Rendition):
		return fmt.Errorf("it starts outside its bounds")
	}
	return checkLadder(req, slot)
}

func checkLadder(req *Request, slot *Slot) error {
	v := slot.Video
	if (len(slot.Ladder) > 0) != (req.Player.PicksByLadder() && v.Kind != External) {
		return fmt.Errorf("only a player that picks has a ladder")
	}
	for i, rung := range slot.Ladder {
		r, share := v.Renditions[rung.Rendition], req.boundsOf(v).RateShare
		switch last := i == len(slot.Ladder)-1; {
		case !req.usable(v).has(rung.Rendition):
			return fmt.Errorf("rung %d is outside its bounds", i)
		case last != (rung.MinKbps == 0):
			return fmt.Errorf("only the last rung is from 0")
		case last:
		case rung.MinKbps <= slot.Ladder[i+1].MinKbps || r.Kbps <= v.Renditions[slot.Ladder[i+1].Rendition].Kbps:
			return fmt.Errorf("rung %d is not above the next", i)
		case r.Kbps > rung.MinKbps*(1+1e-9) ||
			share > 0 && !req.Costs.WaitSecond.Set && r.Kbps > share*rung.MinKbps*(1+1e-9):
			return fmt.Errorf("rung %d is bolder than its treatment", i)
		}
	}
	return nil
}

func TestEveryStreamPlanKeepsTheRulesAndMakesSense(t *testing.T) {
	rng := seeded(31)
	var planner Planner
	for round := range 4000 {
		req := streamRequest(rng, 1+rng.IntN(40), 1+rng.IntN(20))
		if round%5 == 0 {
			req = extremeStream(rng)
		} else if addRules(rng, req, round%8); round%3 > 0 {
			addSurface(rng, req)
		}
		req.Strategy = []Strategy{Top, Expected}[round/8%2]
		plan := planner.mustPlan(req)
		if err := checkOrder(req, plan); err != nil {
			t.Fatalf("%v: %+v for %+v", err, plan, *req)
		}
		for _, slot := range plan.Slots {
			if err := checkFetching(req, &slot); err != nil {
				t.Fatalf("%v: %+v of %+v, for %+v, %+v and %+v", err, slot, *slot.Video, req.Player, req.Bounds, req.Link)
			}
		}
		g, w := plan.Gain, plan.Worth
		if !(g.Plan >= 0 && g.Plan <= 1 && g.Top >= 0 && g.Top <= 1 && w.PStay >= 0 && w.PStay <= 1) ||
			math.IsNaN(w.Expected-w.Expected+w.FetchBytes-w.FetchBytes) {
			t.Fatalf("gain %+v and worth %+v, on %+v", g, w, req.Link)
		}
		if fresh := new(Planner).mustPlan(req); !sameSlots(fresh, plan) {
			t.Fatalf("a used planner gives %v, a new one %v", plan.Slots, fresh.Slots)
		}
		planner.Explain(&plan)
	}
}

func TestAStreamPlanIsNeverWorseThanTop(t *testing.T) {
	rng := seeded(32)
	var planner Planner
	for round := range 3000 {
		req := streamRequest(rng, 1+rng.IntN(60), 1+rng.IntN(12))
		addRules(rng, req, round%8)
		plan := planner.mustPlan(req)
		if plan.Worth.Expected < plusShare(plan.TopWorth.Expected, -0.005*float64(round&1)) &&
			!planner.hasPoorAhead(planner.top) {
			t.Fatalf("%+v against %+v, for %+v", plan.Worth, plan.TopWorth, *req)
		}
	}
}

func TestAWarmStreamPlannerDoesNotAllocate(t *testing.T) {
	rng, planner := seeded(34), new(Planner)
	for range 10 {
		req := streamRequest(rng, 100, 10)
		addRules(rng, req, 7)
		addSurface(rng, req)
		if len(planner.mustPlan(req).Warnings) > 0 {
			continue
		}
		if allocs := testing.AllocsPerRun(5, func() { planner.mustPlan(req) }); allocs != 0 {
			t.Errorf("it allocates %v times", allocs)
		}
	}
}

// BenchmarkNastiestStream has scores that follow bitrates, so that nothing can be pruned.
func BenchmarkNastiestStream(b *testing.B) {
	for _, videos := range []int{250, 2000} {
		for name, change := range map[string]func(*Request){
			"fixed":   func(req *Request) { req.Player = Player{} },
			"picking": func(req *Request) { req.Player = Player{100, 10, EachSegment} },
			"ordered": func(req *Request) { req.Player, req.Keep = Player{}, KeepOrder },
			"curves": func(req *Request) {
				req.Player, req.Costs.Megabyte = Player{100, 10, Never}, Optional{1, true}
				for i := range req.Videos {
					req.Videos[i].Retention = slices.Repeat([]float64{0.5}, MaxRetention)
				}
			},
		} {
			b.Run(fmt.Sprint(videos, "-", name), func(b *testing.B) {
				req := streamRequest(seeded(35), videos, 100)
				req.Link, req.Patience = Link{Kbps: 3000, RTTMs: 40, Spread: 0.2}, DefaultPatience()
				for i := range req.Videos {
					v := &req.Videos[i]
					bytes := v.Renditions[0].Bytes
					v.Renditions = nil
					for rung := range MaxRenditions {
						own := math.Floor(bytes / float64(1+rung))
						v.Renditions = append(v.Renditions, Rendition{Score: v.kbps(own), Bytes: own, Kbps: v.kbps(own)})
					}
				}
				change(req)
				var planner Planner
				for b.Loop() {
					planner.mustPlan(req)
				}
			})
		}
	}
}
