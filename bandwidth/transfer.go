package bandwidth

import "math"

// TransferModel holds the constants that tell a transfer's fixed wait from the time of its bytes.
// Spreads, noises and drifts are standard deviations of logarithms.
type TransferModel struct {
	// These describe a link before any transfer.
	WaitShare, RateShare   float64 // multiply the network's priors, to give what untimed transfers find
	WaitSpread, RateSpread float64
	Kinship                float64 // The tanh of Kinship is the correlation of a long wait with a low rate.

	SetUp float64 // how many further waits a transfer takes to open its connection
	// Noise is in a transfer's time. FirstNoise replaces it for a transfer that opens its connection.
	Noise, FirstNoise float64

	WaitDrift, RateDrift float64 // The drifts are from one transfer to the next.
	SettledShare         float64 // of the drifts and of Noise, left once a connection has settled

	// These are for timed first bytes.
	// FirstWaitShare is how far a link's first wait, which may include set-up, raises the prior's logarithm.
	FirstWaitShare float64
	SlowStartGain  float64 // how much faster the link is than a flow that slow start wholly explains
}

var servedTransfers = TransferModel{
	WaitShare: 1.56, RateShare: 1.5, WaitSpread: 1.09, RateSpread: 1.56, Kinship: 1.23,
	SetUp: 0.616, Noise: 0.4, FirstNoise: 0.708, WaitDrift: 0.204, RateDrift: 0.642, SettledShare: 0.5,
	FirstWaitShare: 0.473, SlowStartGain: 4.85,
}

func (m *TransferModel) waits(connecting bool) float64 {
	if connecting {
		return 1 + m.SetUp
	}
	return 1
}

const (
	// A transfer of headerBytes or fewer has no body. Browsers give a cancelled fetch a size of 300, whatever had come.
	headerBytes = 1000
	// Below smallBytes, a transfer's time is mostly latency, unless its bytes took slowFlowMs or more.
	smallBytes = 16_000
	slowFlowMs = 250
	// A transfer with no bytes for stallMs has stalled. A shorter one may be a swipe before the server had answered.
	stallMs = 750
	// leastFlowShare of an untimed transfer's time is never put down to waiting.
	leastFlowShare = 0.18
)

// hasFirstByte says that the first byte was timed. With no bytes, a wait as long as the download was only cut short.
func (d *Download) hasFirstByte() bool { return d.HasTTFB && (d.Bytes > 0 || d.TTFBMs < d.DurationMs) }

// flowOf gives the span in which the transfer's bytes were, or should have been, arriving, and whether that tells
// anything of the link's rate. With no first byte timed, waitMs stands in for the wait.
func flowOf(t transfer, waitMs float64) (s span, informative bool) {
	small, timed := t.Bytes < smallBytes, false
	s = span{endAgeMs: t.endAgeMs, ms: t.DurationMs - waitMs, bytes: float64(t.Bytes)}
	switch {
	case t.hasFirstByte() && (small || t.DurationMs-t.TTFBMs >= 1):
		s.ms, timed = t.DurationMs-t.TTFBMs, true
	case !small:
		s.ms = max(s.ms, leastFlowShare*t.DurationMs)
	}
	s.sureMs = s.ms
	if !timed {
		s.sureMs *= s.ms / t.DurationMs
	}
	switch {
	case t.Bytes == 0:
		return s, s.ms >= stallMs
	case t.Bytes <= headerBytes:
		return s, false
	}
	return s, !small || s.ms >= slowFlowMs && !t.isPing()
}

// initialWindow is what TCP and QUIC may send in their first round trip (RFC 6928, RFC 9002).
const initialWindow = 14_600

// allowForSlowStart takes a timed flow that slow start may have held back. As far as slow start
// explains its time, it shows only the least that the link can do, so it is taken as faster, up to mostKbps.
// It returns the connection's window, which has no limit once a flow has shown that it is wide open.
func (m *TransferModel) allowForSlowStart(s *span, rttMs, windowBytes, mostKbps float64) float64 {
	const negligible, disproved = 0.4, 1.5
	// The window doubles with each round trip, and the last of them is not waited for.
	explained := rttMs * math.Log2((1+s.bytes/windowBytes)/2) / s.ms
	if explained > disproved {
		return math.Inf(1)
	}
	if explained > negligible {
		gain := 1 + m.SlowStartGain*square((min(1, explained)-negligible)/(1-negligible))
		s.ms /= max(1, min(gain, mostKbps/s.kbps()))
		s.sureMs = s.ms
	}
	return windowBytes
}
