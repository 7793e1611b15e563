package playback

import (
	"math"
	"strconv"
)

// Bounds are the parameters that a plan must keep within, with the fields of rerank.Bounds. 0 is no limit.
type Bounds struct {
	MaxKbps       float64
	StartKbps     float64
	StartBufferMs float64
	BufferMs      float64
	RateShare     float64
}

func (t *Treatment) findBounds() Bounds {
	return Bounds{
		t.bound("max_bitrate_kbps"), t.bound("start_bitrate_kbps"), t.bound("start_buffer_ms"),
		t.bound("forward_buffer_ms"), t.bound("bandwidth_fraction"),
	}
}

// bound is 0 for a parameter that is missing, is a word such as "auto", or is 0 or less, as players write "no limit".
func (t *Treatment) bound(name string) float64 {
	i := t.placeOf(name)
	if i < 0 {
		return 0
	}
	// A word in one row makes text of the others' numbers.
	inText, _ := strconv.ParseFloat(t.Params[i].Choice, 64)
	if n := inText + t.Params[i].Number; n > 0 && n < math.Inf(1) {
		return n
	}
	return 0
}
