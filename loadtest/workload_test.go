package loadtest

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// workload is one request for each of many clients, as bytes for the wire.
type workload struct {
	reports, requests [][]byte // reports carry the downloads, and no candidates
}

// traffic is a kind of request. The zero value is plain batch requests.
type traffic struct {
	stream, ruled bool
	player        *player
	strategy      string
}

// drawCandidate has a length only for a stream. Clips are about 16 s long, at about 1 Mbit/s.
func (t traffic) drawCandidate(rng *rand.Rand) streamCandidate {
	c := clip(rng)
	drawn := streamCandidate{candidate: candidate{fmt.Sprint("v", rng.IntN(1e9)), c.Score, int64(c.Bytes)}}
	if t.stream {
		kbps := 1000 * math.Pow(c.Bytes/2e6, 0.6) * math.Exp(0.3*rng.NormFloat64())
		drawn.length = length{math.Round(8 * c.Bytes / kbps), math.Round(1000 * c.Score)}
	}
	return drawn
}

// drawKbps is slow enough that the search always has work: 0.5 to 5 Mbit/s for a stream.
func (t traffic) drawKbps(rng *rand.Rand) float64 {
	if t.stream {
		return linkKbps(rng) / 4
	}
	return linkKbps(rng)
}

// withRules gives each candidate four renditions and one of 20 groups, and pins two.
func withRules(plain request[streamCandidate], rng *rand.Rand) request[ruledCandidate] {
	req := request[ruledCandidate]{
		ClientID: plain.ClientID, Device: plain.Device, Network: plain.Network, Count: plain.Count,
		DeadlineMs: plain.DeadlineMs, Queued: plain.Queued, Player: plain.Player, MaxPerGroup: 2,
	}
	for _, c := range plain.Candidates {
		ruled := ruledCandidate{streamCandidate: c, Group: fmt.Sprint("creator-", rng.IntN(20))}
		ruled.SizeBytes = 0
		for rung, id := range []string{"1080p", "720p", "540p", "360p"} {
			share := math.Pow(0.6, float64(rung))
			score := math.Round(1000*c.Score*math.Pow(share, 0.15)) / 1000
			ruled.Renditions = append(ruled.Renditions,
				rendition{candidate{id, score, int64(share * float64(c.SizeBytes))}, math.Round(2400 * share)})
		}
		req.Candidates = append(req.Candidates, ruled)
	}
	req.Candidates[len(req.Candidates)/2].Pin, req.Candidates[len(req.Candidates)-1].Pin = 2, 5
	return req
}

func newWorkload(b *testing.B, s size, t traffic) workload {
	rng := rand.New(rand.NewPCG(1, 0))
	var w workload
	for client := range min(20_000, 500_000/s.candidates) {
		req := request[streamCandidate]{
			ClientID:   fmt.Sprint("u-", s.candidates, "-", client),
			Device:     []string{"Pixel 8", "Galaxy A14", "iPhone15,2"}[client%3],
			Network:    "cellular",
			Count:      s.count,
			DeadlineMs: 3000,
			Strategy:   t.strategy,
			Candidates: []streamCandidate{},
		}
		report, kbps := req, t.drawKbps(rng)
		req.Player = t.player
		for range 12 {
			size := int64(clip(rng).Bytes)
			ms := 8 * float64(size) / kbps * math.Exp(0.3*rng.NormFloat64())
			report.Downloads = append(report.Downloads, download{size, 40 + ms, 40})
		}
		for range s.candidates {
			req.Candidates = append(req.Candidates, t.drawCandidate(rng))
		}
		slices.SortFunc(req.Candidates, func(a, b streamCandidate) int { return cmp.Compare(b.Score, a.Score) })
		for t.stream && len(req.Queued) < 2 {
			c := t.drawCandidate(rng)
			req.DeadlineMs, req.Queued = 0, append(req.Queued, queued{c.length, c.SizeBytes, c.SizeBytes / 4})
		}
		w.reports = append(w.reports, onWire(b, report))
		if t.ruled {
			w.requests = append(w.requests, onWire(b, withRules(req, rng)))
		} else {
			w.requests = append(w.requests, onWire(b, req))
		}
	}
	return w
}
