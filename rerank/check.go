package rerank

import (
	"cmp"
	"math"
	"slices"
)

// These are the limits on a request's lists.
const (
	MaxCandidates = 2000
	MaxCount      = 100
	MaxQueued     = 10
	MaxRenditions = 8
	MaxRetention  = 128
)

const dayMs = 86_400_000

// These ranges keep every sum and quotient of a plan finite.
var (
	ScoreRange    = Range{0, 1e100, false}
	KbpsRange     = Range{1e-3, 1e12, false} // of a link
	DurationRange = Range{1, dayMs, false}
	PinRange      = Range{0, MaxCount - 1, true}
	RTTRange      = Range{0, 1e7, false}

	sizeRange    = Range{0, 1e12, true}
	bitrateRange = Range{0, 1e12, false}
	timeRange    = Range{0, dayMs, false}
	shareRange   = Range{0, 1, false}
	spreadRange  = Range{0, 1e6, false}
)

// CheckLength refuses a list that is longer than its limit.
func CheckLength(field Field, length, limit int) *FieldError {
	if length > limit {
		return refuse(field, "%d is more than the limit of %d", length, limit)
	}
	return nil
}

func (r Range) named(name string, n float64) *FieldError {
	if r.Has(n) {
		return nil
	}
	return r.Check(Field{Name: name}, n)
}

// check returns the request's first fault.
func (req *Request) check() *FieldError {
	err := cmp.Or(req.checkChoices(), req.checkRules(), req.checkLink())
	if req.Mode == Stream {
		err = cmp.Or(err, req.checkStream())
	} else {
		err = cmp.Or(err,
			Range{1, 60_000, false}.named("deadline_ms", req.DeadlineMs), sizeRange.named("pending_bytes", req.PendingBytes))
	}
	for i := 0; err == nil && i < len(req.Videos); i++ {
		if v := &req.Videos[i]; !req.isPlainlyValid(v) {
			err = req.checkVideo(i, v)
		}
	}
	return err
}

func (req *Request) checkChoices() *FieldError {
	switch {
	case req.Mode != Stream && req.Mode != Batch:
		return refuse(Field{Name: "mode"}, `must be "stream" or "batch", not %.60q`, req.Mode)
	case slices.Contains(req.Mode.Strategies(), req.Strategy):
	case slices.Contains(Batch.Strategies(), req.Strategy):
		return refuse(Field{Name: "strategy"}, "%s %s", req.Strategy, BatchOnly)
	default:
		return refuse(Field{Name: "strategy"}, "must be one of %q, not %.60q", req.Mode.Strategies(), req.Strategy)
	}
	switch {
	case req.Keep == "":
	case req.Keep != KeepOrder && req.Keep != KeepList:
		return refuse(Field{Name: "keep"}, `must be "order" or "list", not %.60q`, req.Keep)
	case req.Strategy == Knapsack || req.Strategy == NetRec:
		return refuse(Field{Name: "keep"}, "cannot go with the strategy %s, which sets its own order", req.Strategy)
	}
	return nil
}

// These end the refusal of something that only the other mode has.
const (
	BatchOnly  = `belongs to batch mode, and this request is in stream mode; leave it out, or send "mode": "batch"`
	StreamOnly = `belongs to stream mode, and this request is in batch mode; ` +
		`leave it out, or give each candidate its duration_ms`
)

func (req *Request) checkRules() *FieldError {
	err := cmp.Or(
		CheckLength(Field{Name: "candidates"}, len(req.Videos), MaxCandidates),
		Range{1, MaxCount, true}.named("count", float64(req.Count)),
		Range{1, MaxCandidates, true}.named("max_per_group", float64(cmp.Or(req.MaxPerGroup, 1))),
		Range{0, MaxCount, true}.named("min_group_gap", float64(req.MinGroupGap)),
		bitrateRange.named("min_bitrate_kbps", req.MinKbps),
	)
	for _, b := range req.Bounds {
		err = cmp.Or(err, Range{0, math.MaxFloat64, false}.named("bounds",
			min(b.MaxKbps, b.StartKbps, b.StartBufferMs, b.BufferMs, b.RateShare)))
	}
	return err
}

func (req *Request) checkLink() *FieldError {
	l := &req.Link
	return cmp.Or(
		KbpsRange.named("bandwidth_kbps", l.Kbps), RTTRange.named("rtt_ms", l.RTTMs),
		spreadRange.named("bandwidth.spread", l.Spread), spreadRange.named("bandwidth.upside", l.Upside),
		shareRange.named("bandwidth.level_share", l.LevelShare), shareRange.named("bandwidth.outage", l.Outage),
		bitrateRange.named("bandwidth.meter_kbps", req.MeterKbps),
		bitrateRange.named("bandwidth.last_round_kbps", req.LastRound.Kbps),
	)
}

func (req *Request) checkStream() *FieldError {
	err := cmp.Or(
		CheckLength(Field{Name: "queued"}, len(req.Queued), MaxQueued),
		timeRange.named("max_preload_ms", req.MaxPreloadMs.Value),
		ScoreRange.named("costs.wait_second", req.Costs.WaitSecond.Value),
		ScoreRange.named("costs.megabyte", req.Costs.Megabyte.Value),
		DurationRange.named("patience_ms", req.Patience.MeanMs), shareRange.named("leave_share", req.Patience.LeaveShare),
	)
	if p := req.Player; p != (Player{}) {
		err = cmp.Or(err,
			Range{100, 60_000, false}.named("player.segment_ms", p.SegmentMs),
			Range{0, 10, true}.named("player.preload_count", float64(p.PreloadCount)))
		if p.Picks != Never && !p.PicksByLadder() {
			err = cmp.Or(err,
				refuse(Field{Name: "player.picks"}, `must be "never", "at_start" or "each_segment", not %.60q`, p.Picks))
		}
	}
	// A queued video's figures are only hints, so one that is out of range gets a warning.
	for i := 0; err == nil && i < len(req.Queued); i++ {
		switch q := &req.Queued[i]; {
		case q.Kind >= kinds:
			err = refuse(queuedField(i, "kind"), "is unknown")
		case math.IsNaN(q.DurationMs):
			err = DurationRange.Check(queuedField(i, "duration_ms"), q.DurationMs)
		case math.IsNaN(q.Bytes):
			err = sizeRange.Check(queuedField(i, "size_bytes"), q.Bytes)
		}
	}
	return err
}

// isPlainlyValid passes the usual candidate without naming its fields, which would take longer than planning.
func (req *Request) isPlainlyValid(v *Video) bool {
	valid := v.Kind == Clip && !v.Pinned && v.Retention == nil && int(v.Treatment) < max(1, len(req.Bounds)) &&
		(DurationRange.Has(v.DurationMs) || v.DurationMs == 0 && req.Mode != Stream) && timeRange.Has(v.WatchMs) &&
		len(v.Renditions) > 0 && len(v.Renditions) <= MaxRenditions
	for i := range v.Renditions {
		r := &v.Renditions[i]
		valid = valid && ScoreRange.Has(r.Score) && sizeRange.Has(r.Bytes) && r.StartBytes == 0 &&
			(r.CachedBytes == 0 || sizeRange.Has(r.CachedBytes)) &&
			(r.Kbps == 0 && len(v.Renditions) == 1 || r.Kbps > 0 && bitrateRange.Has(r.Kbps))
	}
	return valid
}

func (req *Request) checkVideo(index int, v *Video) *FieldError {
	field := func(name string) Field { return candidateField(index, name) }
	switch {
	case v.Kind >= kinds:
		return refuse(field("kind"), "is unknown")
	case v.Kind == Live && req.Mode != Stream:
		return refuse(field("kind"), "live %s", StreamOnly)
	case len(v.Renditions) == 0:
		return refuse(field("renditions"), "must not be empty")
	case len(v.Renditions) > MaxRenditions:
		return CheckLength(field("renditions"), len(v.Renditions), MaxRenditions)
	case int(v.Treatment) >= max(1, len(req.Bounds)):
		return refuse(field("treatment"), "has no bounds")
	}
	var err *FieldError
	for i := 0; err == nil && i < len(v.Renditions); i++ {
		err = checkRendition(index, v, i)
	}
	if v.DurationMs != 0 || v.Kind == Clip && req.Mode == Stream {
		err = cmp.Or(err, DurationRange.Check(field("duration_ms"), v.DurationMs))
	}
	if v.Retention != nil {
		err = cmp.Or(err, checkRetention(field("retention"), v.Retention))
	}
	if v.Pinned {
		err = cmp.Or(err, PinRange.Check(field("pin"), float64(v.Pin)))
	}
	return cmp.Or(err, timeRange.Check(field("watch_ms"), v.WatchMs))
}

func checkRendition(index int, v *Video, rendition int) *FieldError {
	r := &v.Renditions[rendition]
	field := func(name string) Field { return renditionField(index, rendition, name) }
	if r.Kbps == 0 && (len(v.Renditions) > 1 || v.Kind == Live) {
		return refuse(field("bitrate_kbps"), "must be above 0")
	}
	return cmp.Or(
		bitrateRange.Check(field("bitrate_kbps"), r.Kbps), ScoreRange.Check(field("score"), r.Score),
		sizeRange.Check(field("size_bytes"), r.Bytes), sizeRange.Check(field("cached_bytes"), r.CachedBytes),
		sizeRange.Check(field("start_bytes"), r.StartBytes),
	)
}

func checkRetention(field Field, shares []float64) *FieldError {
	if len(shares) < 2 || len(shares) > MaxRetention {
		return refuse(field, "must have 2 to %d shares, not %d", MaxRetention, len(shares))
	}
	if i := slices.IndexFunc(shares, func(s float64) bool { return !shareRange.Has(s) }); i >= 0 {
		return refuse(field, "must be shares from 0 to 1, such as 0.45 for 45%%, not %s", spell(shares[i]))
	}
	return nil
}
