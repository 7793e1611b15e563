package rerank

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// prefixOf has the first ms of a clip at 2,800 and at 700 kbit/s.
func prefixOf(ms, highScore, lowScore float64) Video {
	return Video{Renditions: []Rendition{
		{highScore, math.Floor(350 * ms), 0, 2800, 0}, {lowScore, math.Floor(87.5 * ms), 0, 700, 0},
	}}
}

func TestAPrefixIsInARenditionThatTheLinkSustains(t *testing.T) {
	cached, whole := prefixOf(1000, 10, 9), prefixOf(1000, 10, 9)
	cached.Renditions[0].CachedBytes, whole.DurationMs = 350_000, 1000
	for name, c := range map[string]struct {
		video               Video
		kbps                float64
		rendition           int
		leastOdds, mostOdds float64
	}{
		"a slow link":                {prefixOf(1000, 10, 9), 1500, 1, 0.9, 1},
		"a far better score":         {prefixOf(1000, 1000, 1), 1500, 1, 0.9, 1},
		"no score":                   {prefixOf(1000, 0, 0), 1500, 1, 0.9, 1},
		"a cached prefix":            {cached, 1500, 1, 0.9, 1},
		"a link too slow for either": {prefixOf(1000, 10, 9), 400, 1, 0, 0.1},
		"a fast link":                {prefixOf(1000, 10, 10), 8000, 0, 0.95, 1},
		"a short whole clip":         {whole, 1500, 0, 0.99, 1},
		"a longer whole clip":        {prefixOf(6000, 10, 5), 1500, 0, 0.99, 1},
	} {
		for _, strategy := range []Strategy{Knapsack, Expected} {
			req := &Request{
				Strategy: strategy, Videos: []Video{c.video}, Count: 1, DeadlineMs: 60_000,
				Link: Link{Kbps: c.kbps, RTTMs: 40, Spread: 0.11},
			}
			got := new(Planner).mustPlan(req).Slots[0]
			if got.Rendition != c.rendition || got.POnTime < c.leastOdds || got.POnTime > c.mostOdds || !got.Fits {
				t.Errorf("%s, under %s: %+v", name, strategy, got)
			}
		}
	}
}

func TestPrefixesKeepTheRulesAndHaveHonestChances(t *testing.T) {
	rng := seeded(50)
	var planner Planner
	for round := range 4 * 8 * 50 {
		req := eitherMode(rng, round%4, 1+rng.IntN(20), 1+rng.IntN(8))
		req.Link.Upside = 0
		addGap(rng, req, round/4%8)
		for _, v := range req.Videos {
			for i := range v.Renditions {
				r := &v.Renditions[i]
				r.Kbps = 200 * math.Pow(40, rng.Float64())
				r.Bytes, r.CachedBytes = math.Floor(r.Kbps*250), 0
			}
		}
		plan := planner.mustPlan(req)
		if err := checkGap(req, plan); err != nil {
			t.Fatalf("%v, for %+v", err, *req)
		}
		var bytes float64
		for place, slot := range plan.Slots {
			renditions := req.Videos[slot.Index].Renditions
			chosen := renditions[slot.Rendition]
			bytes += chosen.Bytes
			sustained := distuv.StudentsT{Mu: 1, Sigma: req.Link.Spread, Nu: 4}.Survival(math.Sqrt(chosen.Kbps / req.Link.Kbps))
			if want := sustained * referenceChance(req, bytes, place+1); math.Abs(slot.POnTime-want) > 1e-9 {
				t.Fatalf("chance %d = %v, want %v, for %+v", place, slot.POnTime, want, *req)
			}
			for _, other := range renditions {
				if req.choosesRenditions() && chosen.Kbps > max(req.Link.Kbps, other.Kbps) {
					t.Fatalf("place %d is at %v kbit/s, for %+v", place, chosen.Kbps, *req)
				}
			}
		}
	}
}
