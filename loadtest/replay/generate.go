package replay

import (
	"math"
	"math/rand/v2"
	"strconv"
)

// linkKind describes generated links. The logarithm of the rate is a trip's own
// level, plus a slow drift, plus noise in each second.
type linkKind struct {
	name          string
	medianKbps    float64
	drift, noise  float64 // standard deviations
	outageEveryS  float64
	outageLengthS float64
}

var linkKinds = []linkKind{
	{"generated-3g", 1200, 0.6, 0.25, 300, 8},
	{"generated-lte", 6000, 0.6, 0.35, 300, 5},
	{"generated-5g", 80_000, 1.1, 0.4, 120, 3},
	{"generated-broadband", 15_000, 0.08, 0.08, 3000, 2},
	{"generated-slow-broadband", 1800, 0.08, 0.08, 3000, 2},
}

func generateTraces(rng *rand.Rand) []TraceFile {
	const tracesPerKind = 30
	files := make([]TraceFile, len(linkKinds))
	for i, kind := range linkKinds {
		files[i].Name = kind.name
		for range tracesPerKind {
			files[i].Traces = append(files[i].Traces, kind.trace(rng))
		}
	}
	return files
}

func (k linkKind) trace(rng *rand.Rand) Trace {
	const seconds, tripSpread, autocorrelation = 600, 0.5, 0.96
	var trace Trace
	trip, drift, out := tripSpread*rng.NormFloat64(), k.drift*rng.NormFloat64(), false
	for range seconds {
		drift = autocorrelation*drift + k.drift*math.Sqrt(1-autocorrelation*autocorrelation)*rng.NormFloat64()
		kbps := k.medianKbps * math.Exp(trip+drift+k.noise*rng.NormFloat64())
		out = out && rng.Float64() >= 1/k.outageLengthS || !out && rng.Float64() < 1/k.outageEveryS
		if out {
			kbps = 0
		}
		trace = trace.then(1000, kbps)
	}
	return trace
}

// generateViews makes clips of 5 to 30 s at about 1 Mbit/s. Longer clips hold
// viewers longer, and single views scatter widely around a clip's mean.
func generateViews(rng *rand.Rand) []view {
	const videos, viewsEach = 1000, 20
	var views []view
	for id := range videos {
		durationMs := 5000 + 25_000*rng.Float64()
		v := &video{
			id:         strconv.Itoa(id),
			durationMs: durationMs,
			meanPlayMs: 55 * math.Sqrt(durationMs) * math.Exp(0.5*rng.NormFloat64()),
			sizeBytes:  int64(durationMs * 1000 / 8 * math.Exp(0.5*rng.NormFloat64())),
		}
		for range viewsEach {
			views = append(views, view{v, v.meanPlayMs * rng.ExpFloat64()})
		}
	}
	return views
}
