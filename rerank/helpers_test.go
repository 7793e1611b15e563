package rerank

import (
	"cmp"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// below draws a whole number under n.
func below(rng *rand.Rand, n float64) float64 { return float64(rng.Int64N(int64(n))) }

// group names a group by its number, and 0 is none.
func group(number int) string {
	if number == 0 {
		return ""
	}
	return strconv.Itoa(number)
}

func clipBytes(rng *rand.Rand) float64 { return math.Floor(2e6 * math.Exp(0.7*rng.NormFloat64())) }

// shape draws candidates with one relation between score and size.
type shape struct {
	name string
	draw func(*rand.Rand) candidate
}

var (
	unrelated = shape{"unrelated", func(rng *rand.Rand) candidate {
		return candidate{Score: 7 * math.Exp(0.6*rng.NormFloat64()), Bytes: clipBytes(rng)}
	}}
	related = shape{"related", func(rng *rand.Rand) candidate {
		bytes := clipBytes(rng)
		return candidate{Score: float64(bytes) / 3e5 * math.Exp(0.2*rng.NormFloat64()), Bytes: bytes}
	}}
	proportional = shape{"proportional", func(rng *rand.Rand) candidate {
		bytes := clipBytes(rng)
		return candidate{Score: float64(bytes), Bytes: bytes}
	}}
	offset = shape{"offset", func(rng *rand.Rand) candidate {
		bytes := clipBytes(rng)
		return candidate{Score: float64(bytes + 500_000), Bytes: bytes}
	}}
	fewScores = shape{"few scores", func(rng *rand.Rand) candidate {
		return candidate{Score: float64(rng.IntN(6)), Bytes: clipBytes(rng)}
	}}
	fewSizes = shape{"few sizes", func(rng *rand.Rand) candidate {
		return candidate{Score: rng.Float64(), Bytes: 500_000 * below(rng, 5)}
	}}
	ties = shape{"ties", func(rng *rand.Rand) candidate {
		return candidate{Score: float64(rng.IntN(3)), Bytes: 500_000 * below(rng, 4)}
	}}
	extreme = shape{"extreme", func(rng *rand.Rand) candidate {
		return candidate{Score: math.Pow(10, 200*rng.Float64()-100), Bytes: math.Floor(math.Pow(10, 12*rng.Float64()))}
	}}
	plausible = []shape{unrelated, related, proportional, offset, fewScores, fewSizes, ties}
	shapes    = append([]shape{extreme}, plausible...)
)

func (s shape) videos(rng *rand.Rand, n int) []Video {
	candidates := make([]candidate, n)
	for i := range candidates {
		candidates[i] = s.draw(rng)
	}
	return videosOf(candidates)
}

// candidate is a video with one rendition and no rules.
type candidate struct {
	Score float64
	Bytes float64
}

func videosOf(candidates []candidate) []Video {
	videos := make([]Video, len(candidates))
	for i, c := range candidates {
		videos[i].Renditions = []Rendition{{Score: c.Score, Bytes: c.Bytes}}
	}
	return videos
}

func candidatesOf(req *Request) []candidate {
	candidates := make([]candidate, len(req.Videos))
	for i, v := range req.Videos {
		candidates[i] = candidate{v.Renditions[0].Score, v.Renditions[0].Bytes}
	}
	return candidates
}

// mustPlan is for requests whose pins can be met.
func (p *Planner) mustPlan(req *Request) Plan {
	plan, err := p.Plan(req)
	if err != nil {
		panic(err)
	}
	return plan
}

// randomRequest has up to most candidates, of any shape, on any link.
func randomRequest(rng *rand.Rand, strategy Strategy, most int) *Request {
	kbps := 1000 * float64(int(1)<<rng.IntN(7))
	return &Request{
		Strategy:   strategy,
		Videos:     shapes[rng.IntN(len(shapes))].videos(rng, rng.IntN(most+1)),
		Count:      1 + rng.IntN(most),
		DeadlineMs: 1000 * float64(1+rng.IntN(6)),
		Link:       Link{Kbps: kbps, RTTMs: []float64{0, 40, 250}[rng.IntN(3)]},
		LastRound:  LastRound{Kbps: kbps / 2, Measured: true},
	}
}

func indexes(plan Plan) []int {
	order := make([]int, len(plan.Slots))
	for i, slot := range plan.Slots {
		order[i] = slot.Index
	}
	return order
}

func sameSlots(a, b Plan) bool {
	return slices.EqualFunc(a.Slots, b.Slots, func(a, b Slot) bool { return reflect.DeepEqual(a, b) })
}

func requireClose(t *testing.T, what string, got, want float64, req *Request) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-9*math.Abs(want)) {
		t.Fatalf("%s = %v, want %v, for %+v", what, got, want, *req)
	}
}

func sortBestFirst(videos []Video) {
	slices.SortFunc(videos, func(a, b Video) int { return cmp.Compare(b.Renditions[0].Score, a.Renditions[0].Score) })
}
