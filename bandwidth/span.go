package bandwidth

import (
	"cmp"
	"slices"
)

// maxKbps is above any viewer's link. A faster transfer counts as this.
const maxKbps = 1e7

// span is a stretch of time and the bytes that arrived in it.
type span struct {
	endAgeMs float64
	ms       float64
	bytes    float64
}

func (s span) startAgeMs() float64 { return s.endAgeMs + s.ms }

func (s span) kbps() float64 { return min(8*s.bytes/s.ms, maxKbps) }

// joinOverlaps joins the spans that shared the link. It returns them oldest
// first, in the same memory.
func joinOverlaps(spans []span) []span {
	const touchMs = 1e-3 // spans that only touch, within rounding error, stay apart
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(b.startAgeMs(), a.startAgeMs()) })
	joined := spans[:min(1, len(spans))]
	for _, s := range spans[len(joined):] {
		last := &joined[len(joined)-1]
		if s.startAgeMs() <= last.endAgeMs+touchMs {
			joined = append(joined, s)
			continue
		}
		later := max(0, last.endAgeMs-s.endAgeMs)
		last.endAgeMs -= later
		last.ms += later
		last.bytes += s.bytes
	}
	return joined
}

// Below smallBytes, a transfer's time is mostly latency, unless it crawled.
const (
	smallBytes = 16_000
	crawlMs    = 250
)

// flowMs is the time in which the transfer's bytes were, or should have been,
// arriving, and whether that tells anything of the link's rate.
//
// With no first byte timed, the round trip stands in for the wait. It must not
// swallow a short transfer, least of all when it is only assumed.
func (t transfer) flowMs(rttMs float64, rttMeasured bool) (ms float64, telling bool) {
	small := t.Bytes < smallBytes
	switch {
	case t.timesFirstByte() && (small || t.DurationMs-t.TTFBMs >= 1):
		ms = t.DurationMs - t.TTFBMs
	case small:
		ms = t.DurationMs - rttMs
	case rttMeasured:
		ms = t.DurationMs - min(rttMs, 0.9*t.DurationMs)
	default:
		ms = t.DurationMs - min(rttMs, 0.25*t.DurationMs)
	}
	return ms, !small || ms >= crawlMs && !t.isPing()
}
