package bandwidth

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// roundTrip is a running geometric mean of the wait for a first byte, which
// one very slow answer barely moves.
type roundTrip struct {
	logMs  float32 // the logarithm of 1 + the wait in ms
	weight float32 // counts downloads, and is 0 when there has been none
}

const (
	maxRoundTripWeight = 16
	roundTripFadeMs    = 60_000
)

func (r *roundTrip) ms() float64 { return math.Expm1(float64(r.logMs)) }

func (r *roundTrip) msOrPrior(network Network) float64 {
	if r.weight == 0 {
		return networks[network].rttMs
	}
	return r.ms()
}

func (r *roundTrip) fade(elapsedMs float64) {
	if r.weight > 0 {
		r.weight = max(0.01, r.weight/float32(1+elapsedMs/roundTripFadeMs))
	}
}

// oneWaitVariance is the variance of the logarithm of one download's wait. It converts a weight to a variance.
const oneWaitVariance = 0.1

func (r *roundTrip) variance() float64 { return oneWaitVariance / float64(r.weight) }

func (r *roundTrip) set(ms, variance float64) {
	r.logMs, r.weight = float32(math.Log1p(min(ms, maxAgeMs))), float32(min(oneWaitVariance/variance, maxRoundTripWeight))
}

// observe learns from a message's transfers if they measure the wait directly, and says whether they did.
func (r *roundTrip) observe(m *TransferModel, transfers []transfer) bool {
	var scratch [16]float64
	waits := scratch[:0]
	for _, t := range transfers {
		switch {
		case t.hasFirstByte() && t.isBrief(): // It may be a cache hit, so it lowers the wait only step by step.
			waits = append(waits, max(t.TTFBMs, r.msOrPrior(t.Network)/2))
		case t.hasFirstByte() && t.Bytes > 0:
			waits = append(waits, t.TTFBMs)
		case t.isPing():
			waits = append(waits, t.DurationMs)
		}
	}
	network := transfers[0].Network
	if priorMs := networks[network].rttMs; len(waits) == 1 && r.weight == 0 && waits[0] > priorMs {
		const weight = 0.3 // The wait may have included opening the connection, so the next one counts for more.
		r.set(min(priorMs*math.Pow(waits[0]/priorMs, m.FirstWaitShare), r.ceilingMs(network, 1)), oneWaitVariance/weight)
		return true
	}
	if len(waits) > 0 {
		slices.Sort(waits)
		r.add(min(waits[(len(waits)-1)/2], r.ceilingMs(network, len(waits))), len(waits))
		return true
	}
	ms, fitted := timeAtNoBytes(transfers)
	if fitted {
		r.add(ms, len(transfers))
	}
	return fitted
}

// ceilingMs bounds the pull of a few slow answers, as from a cold cache or a sleeping radio.
func (r *roundTrip) ceilingMs(network Network, downloads int) float64 {
	const times, mostMs = 8, 900 // The ceiling grows by times the known wait, up to mostMs, for each download.
	knownMs := max(networks[network].rttMs, r.msOrPrior(network))
	return max(1.5*knownMs, float64(downloads)*min(times*knownMs, mostMs))
}

func (r *roundTrip) add(ms float64, downloads int) {
	total := r.weight + float32(downloads)
	r.logMs += (float32(math.Log1p(ms)) - r.logMs) * float32(downloads) / total
	r.weight = min(total, maxRoundTripWeight)
}

// isPing says that a download of a few packets took about one round trip.
func (d *Download) isPing() bool {
	const pingBytes, slowestPingMs, cancelledBytes = 4000, 1000, 300
	return !d.HasTTFB && d.Bytes > 0 && d.Bytes != cancelledBytes && d.Bytes <= pingBytes && d.DurationMs < slowestPingMs
}

// timeAtNoBytes fits time = round trip + size / rate to transfers of different
// sizes. It answers only when they lie close enough to that line to trust it.
func timeAtNoBytes(transfers []transfer) (float64, bool) {
	const most, mostError = 16, 0.02
	n := min(len(transfers), most)
	if n < 4 {
		return 0, false
	}
	var sizes, times [most]float64
	for i, t := range transfers[:n] {
		sizes[i], times[i] = float64(t.Bytes), t.DurationMs
	}
	rttMs, msPerByte := stat.LinearRegression(sizes[:n], times[:n], nil, false)
	var squaredResiduals float64
	for i := range n {
		residual := times[i] - rttMs - msPerByte*sizes[i]
		squaredResiduals += residual * residual
	}
	mean, variance := stat.PopMeanVariance(sizes[:n], nil)
	stdErr := math.Sqrt(squaredResiduals / float64(n*(n-2)) * (1 + mean*mean/variance))
	// Equal sizes give NaN, which fails every test.
	return max(0, rttMs), msPerByte > 0 && stdErr < mostError*(1+rttMs) && rttMs < slices.Min(times[:n])
}
