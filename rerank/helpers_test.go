package rerank

import (
	"math"
	"math/rand/v2"
	"testing"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func clipBytes(rng *rand.Rand) int64 { return int64(2e6 * math.Exp(0.7*rng.NormFloat64())) }

// shape draws candidates with one relation between score and size.
type shape struct {
	name string
	draw func(*rand.Rand) Candidate
}

var (
	unrelated = shape{"unrelated", func(rng *rand.Rand) Candidate {
		return Candidate{Score: 7 * math.Exp(0.6*rng.NormFloat64()), Bytes: clipBytes(rng)}
	}}
	related = shape{"related", func(rng *rand.Rand) Candidate {
		bytes := clipBytes(rng)
		return Candidate{Score: float64(bytes) / 3e5 * math.Exp(0.2*rng.NormFloat64()), Bytes: bytes}
	}}
	proportional = shape{"proportional", func(rng *rand.Rand) Candidate {
		bytes := clipBytes(rng)
		return Candidate{Score: float64(bytes), Bytes: bytes}
	}}
	offset = shape{"offset", func(rng *rand.Rand) Candidate {
		bytes := clipBytes(rng)
		return Candidate{Score: float64(bytes + 500_000), Bytes: bytes}
	}}
	fewScores = shape{"few scores", func(rng *rand.Rand) Candidate {
		return Candidate{Score: float64(rng.IntN(6)), Bytes: clipBytes(rng)}
	}}
	fewSizes = shape{"few sizes", func(rng *rand.Rand) Candidate {
		return Candidate{Score: rng.Float64(), Bytes: 500_000 * rng.Int64N(5)}
	}}
	ties = shape{"ties", func(rng *rand.Rand) Candidate {
		return Candidate{Score: float64(rng.IntN(3)), Bytes: 500_000 * rng.Int64N(4)}
	}}
	extreme = shape{"extreme", func(rng *rand.Rand) Candidate {
		return Candidate{Score: math.Pow(10, 200*rng.Float64()-100), Bytes: int64(math.Pow(10, 12*rng.Float64()))}
	}}
	plausible = []shape{unrelated, related, proportional, offset, fewScores, fewSizes, ties}
	shapes    = append([]shape{extreme}, plausible...)
)

func (s shape) candidates(rng *rand.Rand, n int) []Candidate {
	candidates := make([]Candidate, n)
	for i := range candidates {
		candidates[i] = s.draw(rng)
	}
	return candidates
}

// randomRequest has up to most candidates, of any shape, on any link.
func randomRequest(rng *rand.Rand, strategy Strategy, most int) *Request {
	kbps := 1000 * float64(int(1)<<rng.IntN(7))
	return &Request{
		Strategy:   strategy,
		Candidates: shapes[rng.IntN(len(shapes))].candidates(rng, rng.IntN(most+1)),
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

func requireClose(t *testing.T, what string, got, want float64, req *Request) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-9*math.Abs(want)) {
		t.Fatalf("%s = %v, want %v, for %+v", what, got, want, *req)
	}
}
