package replay

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/feed"
	"feedfit/playback"
)

// The protocol.
const (
	roundsPerViewer    = 20
	candidatesPerRound = 12
	listLength         = 6
	deadlineMs         = 3000
	firstByteMs        = 40
)

// round is one request for a list, the same for every contender.
type round struct {
	start      time.Time
	candidates []feed.Candidate // best score first
	playMs     []float64        // by candidate
	link       window
}

// viewer is a run of rounds on one trace.
type viewer struct {
	trace  int
	rounds []round
}

// drawViewer draws the same viewer for the same seed and number.
func (d *Data) drawViewer(file *TraceFile, number int, o *Options) viewer {
	rng := rand.New(rand.NewPCG(o.Seed, uint64(number)))
	v := viewer{trace: rng.IntN(len(file.Traces))}
	trace := file.Traces[v.trace]
	startMs := rng.Float64() * trace.lengthMs()
	for i := range min(roundsPerViewer, o.Rounds-number*roundsPerViewer) {
		afterMs := 1000 * o.GapSeconds * float64(i)
		r := round{start: time.UnixMilli(int64(afterMs)), link: trace.window(startMs+afterMs, deadlineMs)}
		for _, view := range d.drawViews(rng, o) {
			r.candidates = append(r.candidates, feed.Candidate{ID: view.id, Score: o.score(view), Bytes: o.bytes(view), Content: playback.HD})
			r.playMs = append(r.playMs, view.playMs)
		}
		v.rounds = append(v.rounds, r)
	}
	return v
}

func (d *Data) drawViews(rng *rand.Rand, o *Options) []view {
	views := make([]view, 0, candidatesPerRound)
	for len(views) < candidatesPerRound {
		drawn := d.views[rng.IntN(len(d.views))]
		if !slices.ContainsFunc(views, func(v view) bool { return v.video == drawn.video }) {
			views = append(views, drawn)
		}
	}
	slices.SortStableFunc(views, func(a, b view) int { return cmp.Compare(o.score(b), o.score(a)) })
	return views
}

// fetch downloads a list in order until the deadline. It returns how many
// videos arrived whole, and what the client reports at the deadline, with its
// byte counts off by the share bandwidthError.
func (r *round) fetch(list []int, bandwidthError float64) (complete int, downloads []bandwidth.Download) {
	var nowMs float64
	for _, index := range list {
		if nowMs >= deadlineMs {
			break
		}
		size := float64(r.candidates[index].Bytes)
		endMs, arrived := r.link.transfer(nowMs+firstByteMs, size)
		downloads = append(downloads, bandwidth.Download{
			Bytes:      int64(arrived * (1 + bandwidthError)),
			DurationMs: endMs - nowMs,
			TTFBMs:     firstByteMs, HasTTFB: arrived > 0,
			AgeMs: max(0, deadlineMs-endMs), HasAge: true,
		})
		if arrived == size {
			complete++
		}
		nowMs = endMs
	}
	return complete, downloads
}
