package bandwidth

import "math"

// waitFilter learns a link's fixed wait and its rate together, from transfers whose first byte was not timed.
// The wait then covers round trips, slow start and the server's delay alike.
//
// It is an extended Kalman filter on the logarithms of the wait and of the time that a byte takes. A small
// transfer mostly shows the first and a large one the second. The wait's own mean and variance are the
// link's roundTrip. The zero value has seen nothing.
type waitFilter struct {
	logMsPerByte float32
	variance     float32 // of logMsPerByte
	correlation  int16   // between logMsPerByte and the wait's logarithm, scaled by correlationUnit
	seen         uint8   // counts transfers, up to settledAfter
}

const (
	// correlationUnit scales the correlation to an int16.
	correlationUnit = 1 << 14
	// settledAfter is how many transfers a connection is taken to need to reach its pace.
	settledAfter = 10
)

// settledAt returns a settled filter that starts from a rate that the samples have measured.
func settledAt(kbps float64) waitFilter {
	const variance, leastKbps = 0.3, 50
	return waitFilter{logMsPerByte: float32(math.Log(8 / max(kbps, leastKbps))), variance: variance, seen: settledAfter}
}

func (f *waitFilter) kbps() float64 { return 8 * math.Exp(-float64(f.logMsPerByte)) }

// unsettled falls from 1 to 0 as the filter settles.
func (f *waitFilter) unsettled() float64 { return square(1 - float64(f.seen)/settledAfter) }

// fade lets the rate drift while nothing is fetched.
func (f *waitFilter) fade(elapsedMs float64) {
	const mostVariance, driftMs = 1, 300_000 // The variance grows by 1 in driftMs.
	if f.seen > 0 {
		f.variance = max(f.variance, min(mostVariance, f.variance+float32(elapsedMs/driftMs)))
	}
}

// filterState is the filter's whole state, in logarithms.
type filterState struct {
	wait, perByte                          float64
	waitVariance, rateVariance, covariance float64
	calm                                   float64 // the share of the model's noise and drifts that still applies
}

// predict is the Kalman prediction step. It gives the state as a transfer begins.
func (f *waitFilter) predict(m *TransferModel, r *roundTrip, network Network) filterState {
	b := filterState{waitVariance: square(m.WaitSpread), calm: mix(m.SettledShare, 1, f.unsettled())}
	if r.weight > 0 {
		b.wait, b.waitVariance = math.Log(max(r.ms(), 1)), min(b.waitVariance, r.variance()+square(b.calm*m.WaitDrift))
	} else {
		b.wait = math.Log(m.WaitShare * networks[network].rttMs)
	}
	if f.seen == 0 {
		b.perByte, b.rateVariance = math.Log(8/(m.RateShare*networks[network].kbps)), square(m.RateSpread)
		b.covariance = math.Tanh(m.Kinship) * math.Sqrt(b.waitVariance*b.rateVariance)
		return b
	}
	b.perByte, b.rateVariance = float64(f.logMsPerByte), float64(f.variance)+square(b.calm*m.RateDrift)
	deviations := math.Sqrt(min(b.waitVariance, r.variance()) * float64(f.variance))
	b.covariance = float64(f.correlation) / correlationUnit * deviations
	return b
}

// correct is the Kalman update step for one busy span. With connecting, the span may have had to open its connection.
func (b filterState) correct(m *TransferModel, busy span, connecting bool) filterState {
	// The time is far from linear around a first guess, so the update is iterated.
	const steps = 2
	// outlierDegrees softens the pull of a transfer that is far from what was expected, as Student's t would.
	const outlierDegrees = 12
	next, noise := b, b.calm*m.Noise
	if connecting {
		noise = m.FirstNoise
	}
	for range steps {
		waitMs, flowMs := m.waits(connecting)*math.Exp(next.wait), busy.bytes*math.Exp(next.perByte)
		share := waitMs / (waitMs + flowMs)
		residual := math.Log(busy.ms/(waitMs+flowMs)) - mix(b.perByte-next.perByte, b.wait-next.wait, share)
		withWait, withRate := mix(b.covariance, b.waitVariance, share), mix(b.rateVariance, b.covariance, share)
		total := mix(withRate, withWait, share) + square(noise)
		total += max(0, square(residual)-total) / outlierDegrees
		next = filterState{
			wait: b.wait + withWait/total*residual, waitVariance: b.waitVariance - square(withWait)/total,
			perByte: b.perByte + withRate/total*residual, rateVariance: b.rateVariance - square(withRate)/total,
			covariance: b.covariance - withWait*withRate/total,
		}
	}
	return next
}

// save stores a state, with its wait and its rate within bounds.
func (f *waitFilter) save(b filterState, r *roundTrip, mostWaitMs, mostKbps float64) {
	r.set(min(math.Exp(b.wait), mostWaitMs), b.waitVariance)
	*f = waitFilter{
		logMsPerByte: float32(max(b.perByte, math.Log(8/mostKbps))),
		variance:     float32(b.rateVariance),
		correlation:  int16(correlationUnit * b.covariance / math.Sqrt(b.waitVariance*b.rateVariance)),
		seen:         min(f.seen+1, settledAfter),
	}
}
