package bandwidth

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// roundTrip is a running geometric mean of the wait for a first byte, which
// one very slow answer barely moves.
type roundTrip struct {
	logMs  float32 // of 1 + ms
	weight float32 // in downloads; 0 when there was none
}

const (
	maxRoundTripWeight = 16
	roundTripFadeMs    = 60_000
)

func (r *roundTrip) ms() float64 { return math.Expm1(float64(r.logMs)) }

func (r *roundTrip) fade(elapsedMs float64) {
	if r.weight > 0 {
		r.weight = max(0.01, r.weight/float32(1+elapsedMs/roundTripFadeMs))
	}
}

// observe learns from a message's transfers, by the best evidence that they hold.
func (r *roundTrip) observe(transfers []transfer) {
	var room [16]float64
	waits := room[:0]
	for _, t := range transfers {
		if t.timesFirstByte() {
			waits = append(waits, t.TTFBMs)
		} else if t.isPing() {
			waits = append(waits, t.DurationMs)
		}
	}
	if len(waits) > 0 {
		slices.Sort(waits)
		r.add(waits[(len(waits)-1)/2], len(waits))
	} else if ms, ok := timeAtNoBytes(transfers); ok {
		r.add(ms, len(transfers))
	}
}

func (r *roundTrip) add(ms float64, downloads int) {
	total := r.weight + float32(downloads)
	r.logMs += (float32(math.Log1p(ms)) - r.logMs) * float32(downloads) / total
	r.weight = min(total, maxRoundTripWeight)
}

// timesFirstByte is false when no byte came: the wait was then cut short.
func (d *Download) timesFirstByte() bool { return d.HasTTFB && d.Bytes > 0 }

// isPing says that a download of a few packets took about one round trip.
func (d *Download) isPing() bool {
	const pingBytes, slowestPingMs = 4000, 1000
	return !d.HasTTFB && d.Bytes > 0 && d.Bytes <= pingBytes && d.DurationMs < slowestPingMs
}

// timeAtNoBytes fits time = round trip + size / rate to transfers of different
// sizes. It answers only when they lie close enough to that line to trust it.
func timeAtNoBytes(transfers []transfer) (float64, bool) {
	const most = 16
	n := min(len(transfers), most)
	if n < 4 {
		return 0, false
	}
	var sizes, times [most]float64
	for i, t := range transfers[:n] {
		sizes[i], times[i] = float64(t.Bytes), t.DurationMs
	}
	rttMs, msPerByte := stat.LinearRegression(sizes[:n], times[:n], nil, false)
	var misfit float64
	for i := range n {
		miss := times[i] - rttMs - msPerByte*sizes[i]
		misfit += miss * miss
	}
	mean, variance := stat.PopMeanVariance(sizes[:n], nil)
	stdErr := math.Sqrt(misfit / float64(n*(n-2)) * (1 + mean*mean/variance))
	// Equal sizes give NaN, which fails every test.
	return max(0, rttMs), msPerByte > 0 && stdErr < 1+rttMs/10 && rttMs < slices.Min(times[:n])
}
