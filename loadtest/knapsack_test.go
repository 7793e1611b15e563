package loadtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"feedfit/rerank"
)

type size struct{ candidates, count int }

var sizes = []size{{12, 6}, {100, 10}, {1000, 20}}

func (s size) String() string { return fmt.Sprint(s.candidates, "-pick-", s.count) }

// clip has about 2 MB and 7 s of watch time, and longer clips have more of both.
func clip(rng *rand.Rand) rerank.Rendition {
	length := 0.4 * rng.NormFloat64()
	return rerank.Rendition{
		Score: math.Round(7000*math.Exp(length/2+0.55*rng.NormFloat64())) / 1000,
		Bytes: math.Floor(2e6 * math.Exp(length+0.5*rng.NormFloat64())),
	}
}

// linkKbps is 2 to 20 Mbit/s, where some clips fit and most do not.
func linkKbps(rng *rand.Rand) float64 { return math.Round(2000 * math.Pow(10, rng.Float64())) }

func knapsackRequests(s size, n int) []*rerank.Request {
	rng := rand.New(rand.NewPCG(1, 0))
	requests := make([]*rerank.Request, n)
	for i := range requests {
		req := &rerank.Request{
			Strategy: rerank.Knapsack, Count: s.count, DeadlineMs: 3000, Link: rerank.Link{Kbps: linkKbps(rng), RTTMs: 40},
		}
		for range s.candidates {
			req.Videos = append(req.Videos, rerank.Video{Renditions: []rerank.Rendition{clip(rng)}})
		}
		requests[i] = req
	}
	return requests
}

func TestTableAgreesWithKnapsackOnWholeMilliseconds(t *testing.T) {
	var table Table
	var planner rerank.Planner
	for i, req := range knapsackRequests(size{20, 2}, 100) {
		req.Link.Kbps = 16_000
		for _, v := range req.Videos {
			v.Renditions[0].Bytes -= math.Mod(v.Renditions[0].Bytes, 2000)
		}
		withCount := i%2 == 0
		if !withCount {
			req.Count = len(req.Videos)
		}
		var got float64
		for _, pick := range table.Solve(req, withCount) {
			got += req.Videos[pick].Renditions[0].Score
		}
		if plan, err := planner.Plan(req); err != nil || math.Abs(got-plan.Worth.OnTime) > 1e-9 {
			t.Fatalf("the table gives %v, the knapsack %v (%v)", got, plan.Worth.OnTime, err)
		}
	}
}

// BenchmarkKnapsack takes turns between the planner and the tables, on the same
// requests, and reports how many times faster the planner is.
func BenchmarkKnapsack(b *testing.B) {
	for _, s := range sizes {
		b.Run(s.String(), func(b *testing.B) {
			requests := knapsackRequests(s, 24_000/s.candidates)
			var planner rerank.Planner
			var table Table
			solvers := []func(*rerank.Request){
				func(req *rerank.Request) { _, _ = planner.Plan(req) },
				func(req *rerank.Request) { table.Solve(req, true) },
				func(req *rerank.Request) { table.Solve(req, false) },
			}
			pass := func(solver int) {
				for _, req := range requests {
					solvers[solver](req)
				}
			}
			spent := make([]float64, len(solvers))
			for solver := range solvers {
				pass(solver)
			}
			allocs := testing.AllocsPerRun(1, func() { pass(0) })
			for b.Loop() {
				for solver := range solvers {
					start := time.Now()
					pass(solver)
					spent[solver] += float64(time.Since(start))
				}
			}
			b.ReportMetric(spent[0]/float64(b.N*len(requests)), "ns/op")
			b.ReportMetric(allocs, "allocs/pass")
			b.ReportMetric(spent[1]/spent[0], "x-table")
			b.ReportMetric(spent[2]/spent[0], "x-table-without-count")
		})
	}
}
