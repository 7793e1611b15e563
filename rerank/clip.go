package rerank

import (
	"cmp"
	"math"
)

// clip is an option as the model of the player sees it, with the settings that the plan gives it.
type clip struct {
	retention
	kind      Kind
	segmentMs float64
	startMs   float64 // needed for the first frame
	cachedMs  float64
	lowMs     float64 // with less than this ahead, it is fetched before any preload

	// These follow from the rest, and are kept for speed.
	wholeViewMs, perWatchMs float64 // the mean view up to its end, and 1 over the mean with loops
	idleMs                  float64 // the link time that a view leaves if it fetches nothing
	roundTripLoad, overhead float64 // the round trips' share of playing time, and the factor by which they raise a load
	startTripsMs, startWork float64 // to fetch what its start lacks: round trips, and ms a kbit at 1 kbit/s

	rungs  [MaxRenditions]rung // lightest first
	height int                 // of the ladder; 1 if the player has no choice
	first  int                 // the rung to take with nothing measured
	blind  bool                // the player will start it with nothing measured

	demands    demands
	fullBuffer bool // the plan has chosen the longest buffer that it may
	preloadMs  float64
	bufferMs   float64
}

// rung is one rendition of a clip.
type rung struct {
	kbps         float64 // its size over its length
	declaredKbps float64
	startKbit    float64 // to be fetched for the first frame, with nothing cached
	score        float64
	minKbps      float64
	rendition    int
}

// The playing video comes first while it has less ahead than either of these.
const (
	lowBufferMs       = 3000
	lowBufferSegments = 1.5
)

// A live stream has no end, and cannot be fetched further ahead than this many segments.
const liveSegments = 3

// set makes the clip one rendition of a video, with no preload yet.
func (c *clip) set(m *model, v *Video, r *Rendition, rendition int, bounds *Bounds) {
	c.retention, c.kind, c.segmentMs = retention{v.Length, v.Retention}, v.Kind, m.SegmentMs
	switch v.Kind {
	case Clip:
	case Live:
		c.DurationMs, c.shares = dayMs, nil
	default:
		c.DurationMs, c.shares = c.segmentMs, nil
	}
	c.startMs = min(c.wholeSegments(max(1, bounds.StartBufferMs)), c.DurationMs)
	c.lowMs = max(lowBufferMs, lowBufferSegments*c.segmentMs)
	c.wholeViewMs, c.perWatchMs, c.idleMs = c.watchedMs(c.DurationMs), 1/(c.WatchMs+1), c.WatchMs
	if m.PreloadCount == 0 || v.Kind == External {
		c.idleMs = 0
	}
	c.roundTripLoad = m.rttMs / c.segmentMs
	c.overhead = 1 / max(0.1, 1-c.roundTripLoad)

	c.height, c.first, c.blind, c.rungs[0] = 1, 0, false, c.rungOf(r, rendition)
	c.setCached(c.cachedMsOf(r))
	c.preloadMs, c.bufferMs = 0, cmp.Or(bounds.BufferMs, dayMs)
	if v.Kind == Live {
		c.bufferMs = min(c.bufferMs, liveSegments*c.segmentMs)
	}
}

func (c *clip) setCached(ms float64) {
	missingMs := positive(c.startMs - ms)
	c.cachedMs, c.startTripsMs, c.startWork = ms, c.roundTripLoad*c.wholeSegments(missingMs), 1000*missingMs/c.startMs
}

// wholeSegments rounds a time up.
func (c *clip) wholeSegments(ms float64) float64 { return c.segmentMs * math.Ceil(ms/c.segmentMs-1e-9) }

// segmentsWithin rounds a time down, to one segment at least.
func (c *clip) segmentsWithin(ms float64) float64 {
	return c.segmentMs * max(1, math.Floor(ms/c.segmentMs+1e-9))
}

func (c *clip) rungOf(r *Rendition, rendition int) rung {
	kbps := c.kbps(r.Bytes)
	if c.kind == Live {
		kbps = r.Kbps
	}
	startKbit := kbps * c.startMs / 1000
	if r.StartBytes > 0 {
		startKbit = 8*r.StartBytes/1000 + kbps*positive(c.startMs-c.segmentMs)/1000
	}
	return rung{kbps: kbps, declaredKbps: r.Kbps, startKbit: startKbit, score: r.Score, rendition: rendition}
}

func (c *clip) cachedMsOf(r *Rendition) float64 {
	switch {
	case c.kind == Live:
		return 0
	case r.CachedBytes >= r.Bytes:
		return c.DurationMs
	case r.CachedBytes < r.StartBytes:
		return min(c.segmentMs, c.DurationMs) * r.CachedBytes / r.StartBytes
	}
	ms := c.DurationMs * r.CachedBytes / r.Bytes
	if r.StartBytes > 0 {
		return max(ms, min(c.segmentMs, c.DurationMs))
	}
	return ms
}

// setRest makes the clip what lies ahead of the viewer's position in a queued video.
func (c *clip) setRest(m *model, q *Queued) {
	// A viewer who has stayed so far is likely to stay a while longer.
	rest := Video{Length: Length{q.DurationMs, max(q.WatchMs-q.PositionMs, q.WatchMs/2)}, Kind: q.Kind}
	r := Rendition{Bytes: q.Bytes, CachedBytes: q.CachedBytes, Kbps: m.link.Kbps / 2}
	if q.Kind == Clip {
		rest.DurationMs = max(1, q.DurationMs-q.PositionMs)
		r.Bytes = q.Bytes * min(1, rest.DurationMs/q.DurationMs)
		r.CachedBytes = positive(q.CachedBytes - (q.Bytes - r.Bytes))
	}
	c.set(m, &rest, &r, 0, &unbounded)
}

// bytesOf is the size of a rung's first ms.
func (c *clip) bytesOf(r *rung, ms float64) float64 {
	bytes := r.kbps * ms / 8
	if ms >= c.startMs && ms < c.DurationMs {
		return min(max(bytes, 1000*r.startKbit/8), r.kbps*c.DurationMs/8)
	}
	return bytes
}
