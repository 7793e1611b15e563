// Package bandwidth measures a client's link from the downloads that it makes
// anyway, and forecasts what the link will deliver next.
//
// A download is taken to last a fixed wait plus its size over the link's rate. The wait is
// one round trip where first bytes are timed, and is otherwise learnt from the downloads' sizes and times.
package bandwidth

import (
	"math"
	"time"
)

// A store remembers a measurement for DefaultMemory, unless it is given another time of up to MaxAge.
const (
	DefaultMemory = 7 * 24 * time.Hour
	MaxAge        = 30 * 24 * time.Hour
)

const (
	maxAgeMs         = float64(MaxAge / time.Millisecond)
	maxDownloadAgeMs = 86_400_000 // as a message arrives
	maxBytes         = 1e12
)

// Download is one transfer as a client reports it.
type Download struct {
	Bytes      int64
	DurationMs float64
	TTFBMs     float64 // the part of DurationMs before the first byte, if HasTTFB is set
	AgeMs      float64 // how long before the message the download ended, if HasAge is set
	HasTTFB    bool
	HasAge     bool
	Cached     bool
	Network    Network
}

// Reason is a stable code for why a download or a throughput was not used.
type Reason string

// These are the reasons. docs/api.md describes each.
const (
	Invalid Reason = "invalid"
	Cached  Reason = "cached"
	Expired Reason = "expired"
	Repeat  Reason = "repeat"
	Guess   Reason = "guess" // only of a Throughput

	// These figures are possible, but no real link gives them.
	TooQuick Reason = "too_quick"
	TooFast  Reason = "too_fast"
	TooLong  Reason = "too_long"
	TooSmall Reason = "too_small"
)

// Reasons lists every Reason that a download can have.
func Reasons() []Reason {
	return []Reason{Invalid, Cached, Expired, Repeat, TooQuick, TooFast, TooLong, TooSmall}
}

// Skip names a download that was not used, by its place in the message.
type Skip struct {
	Index  int
	Reason Reason
}

func (d *Download) possible() bool { return d.Impossibility() == "" }

// Impossibility names the first figure that no transfer has, such as NaN, and says what it must be. It is "" if there
// is none.
func (d *Download) Impossibility() string {
	within := func(x, low, high float64) bool { return x >= low && x <= high }
	switch {
	case d.Bytes < 0 || d.Bytes > maxBytes:
		return "bytes: must be from 0 to 1000000000000"
	case d.DurationMs == 0 || !within(d.DurationMs, 0, maxDownloadAgeMs):
		return "duration_ms: must be above 0, and at most 86400000"
	case d.HasTTFB && !within(d.TTFBMs, 0, d.DurationMs):
		return "ttfb_ms: must be from 0 to duration_ms"
	case d.HasAge && !within(d.AgeMs, 0, math.Inf(1)):
		return "age_ms: must be 0 or more"
	}
	return ""
}

// implausibility gives the reason not to believe a download whose figures are possible, or "".
func (d *Download) implausibility() Reason {
	const longestMs = 600_000
	switch limits := &networks[d.Network]; {
	case d.DurationMs > longestMs:
		return TooLong
	case d.Bytes > 0 && d.DurationMs < limits.leastMs:
		return TooQuick
	case 8*float64(d.Bytes)/d.DurationMs > limits.mostKbps:
		return TooFast
	case d.Bytes > 0 && d.Bytes <= headerBytes && d.flowMs() >= slowFlowMs && !d.isPing():
		return TooSmall
	}
	return ""
}

// Fault gives the reason that a download's own figures give to skip it, or "".
func (d *Download) Fault() Reason {
	if !d.possible() {
		return Invalid
	}
	return d.implausibility()
}

// flowMs is the time after the first byte, or all of it if that was not timed.
func (d *Download) flowMs() float64 {
	if d.HasTTFB {
		return d.DurationMs - d.TTFBMs
	}
	return d.DurationMs
}

// fingerprint mixes a download's bytes and timings into seed.
func (d *Download) fingerprint(seed uint64) uint64 {
	ttfb := -1.0
	if d.HasTTFB {
		ttfb = d.TTFBMs
	}
	for _, word := range [...]uint64{uint64(d.Bytes), math.Float64bits(d.DurationMs), math.Float64bits(ttfb)} {
		seed = (seed ^ word) * 0x9e3779b97f4a7c15
		seed ^= seed >> 32
	}
	return seed
}

// transfer is a download placed in time.
type transfer struct {
	*Download
	index    int
	endAgeMs float64
}

// appendTransfers places the possible downloads in time, last first. One with
// no age ended as the next began, or just now if it is the last.
func appendTransfers(transfers []transfer, downloads []Download) []transfer {
	var nextBeganMs float64
	for i := len(downloads) - 1; i >= 0; i-- {
		d := &downloads[i]
		if !d.possible() {
			continue
		}
		t := transfer{d, i, nextBeganMs}
		if d.HasAge {
			t.endAgeMs = d.AgeMs
		}
		if t.endAgeMs < maxDownloadAgeMs && d.implausibility() != TooLong {
			nextBeganMs = t.endAgeMs + d.DurationMs
		}
		transfers = append(transfers, t)
	}
	return transfers
}
