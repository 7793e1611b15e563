package rerank

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// clipAt lasts 20 s, and is watched for 12.
func clipAt(kbps, score float64) Video {
	return Video{
		Length: Length{20_000, 12_000}, Renditions: []Rendition{{Score: score, Bytes: math.Floor(kbps * 2500), Kbps: kbps}},
	}
}

// laddered is clipAt 2,500, 1,200, 600 and 300 kbit/s, each scoring 10% less.
func laddered(score float64) Video {
	v := clipAt(2500, score)
	for _, kbps := range []float64{1200, 600, 300} {
		score *= 0.9
		v.Renditions = append(v.Renditions, clipAt(kbps, score).Renditions...)
	}
	return v
}

func streamOf(count int, videos ...Video) *Request {
	return &Request{
		Mode: Stream, Strategy: Expected, Videos: videos, Count: count,
		Link: Link{Kbps: 1500, RTTMs: 40, Spread: 0.15, LevelShare: 0.3}, Patience: DefaultPatience(),
	}
}

func slotsOf(req *Request) []Slot { return new(Planner).mustPlan(req).Slots }

func TestAGoodLinkKeepsTheOrderTheBestRenditionsAndAShallowPreload(t *testing.T) {
	rng := seeded(33)
	for range 500 {
		req := streamRequest(rng, 12, 6)
		req.Link, req.Player = Link{Kbps: 300_000, RTTMs: 40, Spread: 0.05}, Player{}
		sortBestFirst(req.Videos)
		for i, v := range req.Videos {
			best := v.Renditions[0]
			best.Kbps, best.CachedBytes = v.kbps(best.Bytes), 0
			share := []float64{1, 0.9}[rng.IntN(2)]
			light := Rendition{Score: best.Score * share, Bytes: math.Ceil(best.Bytes / 4), Kbps: best.Kbps / 4}
			req.Videos[i].Renditions = []Rendition{light, best}
		}
		for place, slot := range slotsOf(req) {
			if slot.Index != place || slot.Rendition != 1 || slot.PreloadMs != StockPreloadMs || slot.POnTime < 0.7 {
				t.Fatalf("place %d has %+v, for %+v", place, slot, *req)
			}
		}
	}
}

func TestAVideoThatNobodyReachesStillHasAWait(t *testing.T) {
	req := streamOf(100, slices.Repeat([]Video{clipAt(3000, 5)}, 100)...)
	req.Link.Kbps, req.Patience.LeaveShare = 1, 1
	for place, slot := range slotsOf(req) {
		if !(slot.WaitMs > req.Patience.MeanMs && slot.POnTime < 0.01) {
			t.Fatalf("place %d has %+v", place, slot)
		}
	}
}

func TestStreamWeighsBitrateAndNotSize(t *testing.T) {
	check := func(req *Request, want ...int) {
		t.Helper()
		if got := indexes(new(Planner).mustPlan(req)); !slices.Equal(got, want) {
			t.Errorf("order = %v, want %v", got, want)
		}
	}
	// This one is large, but has only 400 kbit/s.
	long := Video{Length: Length{120_000, 30_000}, Renditions: []Rendition{{Score: 30, Bytes: 6_000_000}}}
	check(streamOf(1, long, clipAt(300, 12)), 0)
	check(streamOf(1, clipAt(3000, 14), clipAt(500, 12)), 1)
	check(streamOf(2, clipAt(1400, 14), clipAt(300, 12)), 1, 0) // The light one leaves time for the other.

	cached := clipAt(3000, 14)
	cached.Renditions[0].CachedBytes = cached.Renditions[0].Bytes
	req := streamOf(1, clipAt(500, 12), cached)
	check(req, 1)
	if slot := slotsOf(req)[0]; slot.WaitMs != 0 || slot.POnTime != 1 {
		t.Errorf("a cached video has %+v", slot)
	}
}

func TestTheQueueAheadChangesTheWait(t *testing.T) {
	waitAfter := func(queue ...Queued) float64 {
		req := streamOf(1, clipAt(1200, 1))
		req.Queued = queue
		return slotsOf(req)[0].WaitMs
	}
	length := Length{20_000, 12_000}
	waits := []float64{
		waitAfter(Queued{Length: length, Bytes: 3e6, CachedBytes: 3e6}),
		waitAfter(Queued{Length: length, Bytes: 3e6, CachedBytes: 3e6, PositionMs: 11_000}),
		waitAfter(Queued{Length: length, Bytes: 3e6}),
		waitAfter(),
	}
	if !slices.IsSorted(waits) || len(slices.Compact(slices.Clone(waits))) < len(waits) {
		t.Errorf("waits after a cached video, one nearly over, one still to fetch, and none = %v", waits)
	}
}

func TestALongClipIsPreloadedForAMinuteAtMost(t *testing.T) {
	for _, ms := range []float64{90_000, 600_000, 3_600_000} {
		video := Video{Length: Length{ms, ms / 2}, Renditions: []Rendition{{Score: 5, Bytes: 125 * ms}}}
		req := streamOf(2, video, video)
		req.Link = Link{Kbps: 12_000, RTTMs: 40, Spread: 0.5}
		if got := slotsOf(req)[1].PreloadMs; got > 60_000 {
			t.Errorf("a clip of %v ms has a preload of %v", ms, got)
		}
	}
}

func TestWithNothingToGainAPlanIsNoHeavierThanTop(t *testing.T) {
	for name, c := range map[string]struct{ kbps, highScore, lowScore float64 }{
		"a dead link": {1, 10, 9},
		"no scores":   {3000, 0, 0},
	} {
		video := clipAt(2800, c.highScore)
		video.Renditions = append(video.Renditions, clipAt(700, c.lowScore).Renditions...)
		req := streamOf(2, video, video)
		req.Link.Kbps, req.MeterKbps = c.kbps, c.kbps
		for _, slot := range slotsOf(req) {
			if slot.Rendition != 1 {
				t.Errorf("%s: %+v", name, slot)
			}
		}
	}
}

func TestTopIsTheStockApp(t *testing.T) {
	video := Video{
		Length:     Length{20_000, 12_000},
		Renditions: []Rendition{{9, 2e6, 0, 700, 0}, {1, 7e6, 0, 2800, 0}, {5, 4e6, 0, 1400, 0}},
	}
	for meter, want := range map[float64]int{0: 0, 1999: 0, 2000: 2, 3999: 2, 4000: 1} {
		for _, player := range []Player{{}, {1000, 3, AtStart}} {
			req := streamOf(1, video, clipAt(100, 99))
			req.Strategy, req.MeterKbps, req.Player = Top, meter, player
			got := slotsOf(req)[0]
			if got.Index != 0 || got.Rendition != want || got.PreloadMs != 3000 ||
				player.PicksByLadder() && !slices.Equal(got.Ladder, []Rung{{1, 4000}, {2, 2000}, {0, 0}}) {
				t.Errorf("at %v kbit/s: %+v, want rendition %d", meter, got, want)
			}
		}
	}
}

func TestAPoorVideoIsNoWayToBuyLinkTime(t *testing.T) {
	rng := seeded(36)
	for range 3000 {
		req, unit := streamRequest(rng, 0, 6), math.Pow(10, 12*rng.Float64()-6)
		for range 1 + rng.IntN(3) {
			req.Videos = append(req.Videos, clipAt(req.Link.Kbps*(0.2+0.6*rng.Float64()), unit*(0.7+0.3*rng.Float64())))
		}
		good := len(req.Videos)
		for range 1 + rng.IntN(3) {
			req.Videos = append(req.Videos, clipAt(20+req.Link.Kbps*0.1*rng.Float64(), unit*0.1*rng.Float64()))
		}
		rng.Shuffle(len(req.Videos), func(i, j int) { req.Videos[i], req.Videos[j] = req.Videos[j], req.Videos[i] })
		for place, slot := range slotsOf(req)[:good] {
			if slot.Score < unit/2 {
				t.Fatalf("place %d has %+v, for %+v", place, slot, *req)
			}
		}
	}
}

func TestThePlanDoesNotDependOnTheScoresUnit(t *testing.T) {
	rng := seeded(37)
	for round := range 1000 {
		req := streamRequest(rng, 12, 6)
		addRules(rng, req, round%8)
		want, unit := slices.Clone(slotsOf(req)), math.Exp2(float64(rng.IntN(80)-40))
		for _, v := range req.Videos {
			for i := range v.Renditions {
				v.Renditions[i].Score *= unit
			}
		}
		for place, got := range slotsOf(req) {
			if got.Score = want[place].Score; !reflect.DeepEqual(got, want[place]) {
				t.Fatalf("times %v, place %d has %+v, and had %+v", unit, place, got, want[place])
			}
		}
	}
}

func TestAFasterLinkNeverLowersTheRendition(t *testing.T) {
	rng := seeded(38)
	for range 300 {
		req, last := streamRequest(rng, 0, 1), 3
		req.Videos = []Video{laddered(10)}
		for req.Link.Kbps = 100; req.Link.Kbps < 300_000; req.Link.Kbps *= 1.2 {
			req.MeterKbps = req.Link.Kbps
			got := slotsOf(req)[0].Rendition
			if got > last {
				t.Fatalf("rendition %d after %d, for %+v, %+v and %+v", got, last, req.Player, req.Link, req.Patience)
			}
			last = got
		}
		if last != 0 {
			t.Fatalf("rendition %d on the fastest link, for %+v", last, *req)
		}
	}
}

// Even on the fastest link, each two megabytes more than Top's preloads must save a millisecond by the
// plan's account. A few do not: they avoid a long stall for some brief starts, or will seldom arrive.
func TestADeepPreloadPaysForItself(t *testing.T) {
	rng := seeded(39)
	deeper, idle := 0, 0
	for range 2000 {
		req := streamRequest(rng, 1+rng.IntN(6), 6)
		req.Keep, req.Link.Kbps, req.Bounds = KeepList, 300*math.Pow(300, rng.Float64()), []Bounds{{BufferMs: 20_000}}
		if req.Player != (Player{}) { // With no choice of buffer, the preloads are all that differs.
			req.Bounds[0].BufferMs = 3000
		}
		req.Link.Outage = pick(rng, 0.003, 0.02, 0.1)
		plan := new(Planner).mustPlan(req)
		if more := plan.Worth.PreloadBytes - plan.TopWorth.PreloadBytes; more > 1e6 {
			deeper++
			if savedMs := plan.TopWorth.WaitMs - plan.Worth.WaitMs; savedMs < more/2e6 {
				idle++
			}
		}
		if first := plan.Slots[0]; len(req.Queued) == 0 && first.PreloadMs > StockPreloadMs+req.Player.SegmentMs {
			t.Fatalf("a video that is needed now has a preload of %v ms", first.PreloadMs)
		}
	}
	if deeper < 500 || idle > deeper/25 {
		t.Errorf("%d plans preload more, and %d of them save too little", deeper, idle)
	}
}

func TestWithNothingMeasuredNoStrategyStartsOverItsTreatment(t *testing.T) {
	rng := seeded(45)
	for range 1000 {
		req := streamRequest(rng, 0, 3)
		req.Videos, req.Strategy = []Video{laddered(10), laddered(9), laddered(8)}, pick(rng, Top, Expected)
		startKbps := 100 + 3000*rng.Float64()
		req.Link.Kbps, req.MeterKbps, req.Unmeasured, req.Bounds = 25_000, 25_000, true, []Bounds{{StartKbps: startKbps}}
		for _, slot := range slotsOf(req) {
			if kbps := slot.Video.Renditions[slot.Rendition].Kbps; kbps > max(300, startKbps) {
				t.Fatalf("it starts at %v kbit/s, for %+v", kbps, *req)
			}
		}
	}
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func TestViewersWhoNeverGiveUpAreNotMadeToStall(t *testing.T) {
	for _, kbps := range []float64{400, 800, 1500, 2400} {
		req := streamOf(3, laddered(10), laddered(10), laddered(10))
		req.Link.Kbps, req.Patience = kbps, Patience{MeanMs: 600_000}
		for _, slot := range slotsOf(req) {
			if got := slot.Video.Renditions[slot.Rendition].Kbps; got > kbps {
				t.Errorf("%v kbit/s on a link of %v", got, kbps)
			}
		}
	}
}

func TestACallersCostsAreFollowed(t *testing.T) {
	plan := func(player Player, waitSecond, megabyte float64) Slot {
		req := streamOf(2, laddered(10), laddered(10))
		req.Link.Kbps, req.Player, req.Patience = 2000, player, Patience{MeanMs: 600_000}
		req.Link.Outage, req.Costs = 0.01, Costs{Optional{waitSecond, true}, Optional{megabyte, true}}
		return slotsOf(req)[1]
	}
	fixed, picking := DefaultPlayer(), Player{1000, 3, EachSegment}
	// Its renditions score 10, 9, 8.1 and 7.29, and a view fetches about 2.9, 1.4, 0.7 and 0.35 MB of them.
	for megabyte, want := range map[float64]int{0: 0, 0.5: 0, 0.9: 1, 1.7: 2, 3: 3} {
		if got := plan(fixed, 0, megabyte); got.Rendition != want {
			t.Errorf("at %v a megabyte: %+v, want rendition %d", megabyte, got, want)
		}
		if got := plan(picking, 0, megabyte); got.Ladder[0].Rendition != want {
			t.Errorf("at %v a megabyte: %+v, want a ladder from rendition %d", megabyte, got, want)
		}
	}
	if got := plan(fixed, 100, 0); got.Rendition != 3 || got.PreloadMs != 20_000 {
		t.Errorf("with dear waiting and free data: %+v", got)
	}
	if got := plan(fixed, 0, 1); got.PreloadMs != 1000 || got.BufferMs != 2000 {
		t.Errorf("with free waiting and dear data: %+v", got)
	}
}

func TestFreeWaitingNeverLowersTheFirstVideo(t *testing.T) {
	rng := seeded(39)
	for range 1000 {
		req := streamOf(1, laddered(10))
		req.Player = Player{pick(rng, 1000.0, 2000, 4000), pick(rng, 0, 3), pick(rng, Never, AtStart, EachSegment)}
		req.Link.Kbps, req.Link.Spread = 300*math.Pow(300, rng.Float64()), 0.3*rng.Float64()
		req.MeterKbps = req.Link.Kbps
		byDefault := slotsOf(req)[0]
		req.Costs.WaitSecond = Optional{0, true}
		if got := slotsOf(req)[0]; got.Rendition > byDefault.Rendition {
			t.Fatalf("%+v, and by default %+v, for %+v and %+v", got, byDefault, req.Player, req.Link)
		}
	}
}

func TestWaitingFollowsThePlayerAndTheStart(t *testing.T) {
	waitMs := func(change func(*Request)) float64 {
		req := streamOf(1, clipAt(600, 10))
		req.Link, req.Player = Link{Kbps: 1200, RTTMs: 40}, DefaultPlayer()
		change(req)
		return slotsOf(req)[0].WaitMs
	}
	for wantMs, change := range map[float64]func(*Request){
		540:  func(*Request) {},
		1040: func(r *Request) { r.Player.SegmentMs = 2000 },
		2040: func(r *Request) { r.Player.SegmentMs = 4000 },
		1620: func(r *Request) { r.Bounds = []Bounds{{StartBufferMs: 2500}} },
		2001: func(r *Request) { r.Videos[0].Renditions[0].StartBytes = 294_000 },
	} {
		// Viewers who never give up wait for the whole start.
		got := waitMs(func(r *Request) { r.Patience.MeanMs = 600_000; change(r) })
		if math.Abs(got/wantMs-1) > 0.1 {
			t.Errorf("a wait of %v ms, want about %v", got, wantMs)
		}
	}
}

func TestAPreloadFollowsTheRetentionCurve(t *testing.T) {
	preloadMs := func(curve ...float64) float64 {
		v := clipAt(1000, 10)
		v.Retention = curve
		v.WatchMs = v.UsualWatchMs()
		req := streamOf(2, clipAt(300, 10), v)
		req.Keep, req.Player, req.Link.Outage = KeepList, DefaultPlayer(), 0.02
		req.Costs = Costs{Optional{1, true}, Optional{1, true}}
		return slotsOf(req)[1].PreloadMs
	}
	if held, left := preloadMs(1, 1), preloadMs(1, 0.1, 0, 0, 0, 0); held != 20_000 || left > 4000 {
		t.Errorf("%v ms of a clip that all finish, and %v of one that all leave in 8 s", held, left)
	}
}

func TestAFeedOpensWithALightVideoOnlyIfThatSavesAWait(t *testing.T) {
	rng := seeded(46)
	for range 200 {
		req := streamOf(4, clipAt(2400, 10), clipAt(2200, 9.8), clipAt(2300, 9.6), clipAt(600, 9+0.5*rng.Float64()))
		req.Player = Player{pick(rng, 1000.0, 2000, 4000), 3, pick(rng, Never, AtStart, EachSegment)}
		for kbps, want := range map[float64]int{6000: 3, 20_000: 3, 1_000_000: 0} {
			if req.Link.Kbps = kbps; slotsOf(req)[0].Index != want {
				t.Fatalf("at %v kbit/s it opens with %+v, for %+v", kbps, slotsOf(req)[0], req.Player)
			}
		}
	}
}

func TestNoFarBetterVideoIsLeftOutToOpenAFeedSooner(t *testing.T) {
	rng := seeded(47)
	for range 1000 {
		unit, kbps := math.Pow(10, 6*rng.Float64()-3), 2000*math.Pow(25, rng.Float64())
		segmentMs := pick(rng, 1000.0, 2000, 4000, 6000)
		// Its first segment takes up to 0.6 s.
		best := clipAt(kbps*min(0.5, (100+500*rng.Float64())/segmentMs), 10*unit)
		req := streamOf(1+rng.IntN(3), best, clipAt(100, unit*rng.Float64()), clipAt(110, unit), clipAt(120, unit))
		req.Link.Kbps, req.Player = kbps, Player{segmentMs, 3, pick(rng, Never, AtStart, EachSegment)}
		if slots := slotsOf(req); slots[0].Index != 0 {
			t.Fatalf("at %.0f kbit/s, %+v gets %+v", kbps, req.Player, slots)
		}
	}
}

func TestAFastLinkGetsTheBestFixedRenditionFromTheStart(t *testing.T) {
	for _, player := range []Player{{}, DefaultPlayer(), {2000, 3, Never}} {
		req := streamOf(2, laddered(10), laddered(10))
		req.Link, req.Player = Link{Kbps: 30_000, RTTMs: 40, Spread: 0.2, LevelShare: 0.6, Outage: 0.002}, player
		if slots := slotsOf(req); slots[0].Rendition != 0 || slots[1].Rendition != 0 {
			t.Errorf("%+v gets %+v", player, slots)
		}
	}
}

func TestAnUnmeasuredFeedOpensAsHighAsItsForecastIsSureOf(t *testing.T) {
	for kbps, want := range map[float64]int{2000: 3, 40_000: 2, 300_000: 0} {
		req := streamOf(1, laddered(10))
		req.Player, req.Unmeasured = Player{1000, 3, AtStart}, true
		req.Link = Link{Kbps: kbps, RTTMs: 40, Spread: 0.4, LevelShare: 0.7, Outage: 0.002}
		if got := slotsOf(req)[0]; got.Rendition != want {
			t.Errorf("at %v kbit/s: %+v, want rendition %d", kbps, got, want)
		}
	}
}
