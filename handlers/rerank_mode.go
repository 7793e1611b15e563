package handlers

import (
	"math"
	"strings"

	"feedfit/rerank"
)

// queued is a video that comes before the list. It has NaN for absent, as candidate does.
type queued struct {
	DurationMs  float64 `json:"duration_ms"`
	WatchMs     float64 `json:"watch_ms"`
	SizeBytes   float64 `json:"size_bytes"`
	CachedBytes float64 `json:"cached_bytes"`
	PositionMs  float64 `json:"position_ms"`
	Group       value   `json:"group"`
	Kind        value   `json:"kind"`
}

func (q *queued) read(f *fields) rerank.Queued {
	out := rerank.Queued{
		Length: rerank.Length{DurationMs: q.DurationMs, WatchMs: q.WatchMs}, Bytes: q.SizeBytes,
		CachedBytes: q.CachedBytes, PositionMs: q.PositionMs, Group: readGroup(f, &q.Group), Kind: readKind(f, q.Kind),
	}
	if out.Kind != rerank.Clip && math.IsNaN(out.DurationMs) {
		out.DurationMs = 0
	}
	if out.Kind != rerank.Clip && out.Kind != rerank.Image && math.IsNaN(out.Bytes) {
		out.Bytes = 0
	}
	if math.IsNaN(out.WatchMs) {
		out.WatchMs = out.UsualWatchMs()
	}
	return out
}

type player struct {
	SegmentMs    value `json:"segment_ms"`
	PreloadCount value `json:"preload_count"`
	Picks        value `json:"picks"`
}

type costs struct {
	WaitSecond value `json:"wait_second"`
	Megabyte   value `json:"megabyte"`
}

var (
	modes = []rerank.Mode{rerank.Stream, rerank.Batch}
	picks = []rerank.Picks{rerank.Never, rerank.AtStart, rerank.EachSegment}
)

func (r *rerankRequest) readStream(f *fields, out *rerank.Request) {
	optional := func(name string, v value) rerank.Optional {
		if v.absent() {
			return rerank.Optional{}
		}
		return rerank.Optional{Value: f.number(name, v), Set: true}
	}
	out.MaxPreloadMs = optional("max_preload_ms", r.MaxPreloadMs)
	if c := r.Costs; c != nil {
		out.Costs.WaitSecond = optional("costs.wait_second", c.WaitSecond)
		out.Costs.Megabyte = optional("costs.megabyte", c.Megabyte)
	}
	p := r.Player
	if p == nil {
		return
	}
	out.Player = rerank.DefaultPlayer()
	if !p.SegmentMs.absent() {
		out.Player.SegmentMs = f.number("player.segment_ms", p.SegmentMs)
	}
	if !p.PreloadCount.absent() {
		out.Player.PreloadCount = int(f.whole("player.preload_count", p.PreloadCount))
	}
	if chosen := choose(f, "player.picks", p.Picks, picks); chosen != "" {
		out.Player.Picks = chosen
	}
}

// readMode goes by what only a stream has, if no mode is named. With no candidates, a queue shows it.
func (r *rerankRequest) readMode(f *fields) rerank.Mode {
	if mode := choose(f, "mode", r.Mode, modes); mode != "" {
		return mode
	}
	for i := range r.Candidates {
		c := &r.Candidates[i]
		if !math.IsNaN(c.DurationMs) || c.Kind != nil && strings.EqualFold(view(*c.Kind), `"live"`) {
			return rerank.Stream
		}
	}
	if r.Player != nil || len(r.Candidates) == 0 && len(r.Queued) > 0 {
		return rerank.Stream
	}
	return rerank.Batch
}

// refuseOtherMode keeps a field from being silently ignored.
func (r *rerankRequest) refuseOtherMode(f *fields, mode rerank.Mode) {
	switch {
	case mode == rerank.Stream && !r.DeadlineMs.absent():
		f.refuse("deadline_ms", rerank.BatchOnly)
	case mode == rerank.Stream && !r.PendingBytes.absent():
		f.refuse("pending_bytes", rerank.BatchOnly)
	case mode == rerank.Stream:
	case len(r.Queued) > 0:
		f.refuse("queued", rerank.StreamOnly)
	case r.Player != nil:
		f.refuse("player", rerank.StreamOnly)
	case r.Costs != nil:
		f.refuse("costs", rerank.StreamOnly)
	case !r.MaxPreloadMs.absent():
		f.refuse("max_preload_ms", rerank.StreamOnly)
	}
}
