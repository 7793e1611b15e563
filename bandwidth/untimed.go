package bandwidth

// UntimedModel holds the constants that bring the waitFilter into a forecast. The samples' rates rest on
// the wait as it was known at the time, so the filter counts for more, the more of a transfer is waiting.
type UntimedModel struct {
	Trust float64 // The odds on the filter are Trust times the wait, divided by the latest transfer's time of flow.

	// The filter's spread, relative to its level, is made of these.
	LeastSwing float64
	OwnShare   float64 // OwnShare weights the samples' variance.
	WaitSwing  float64 // WaitSwing applies in full where a transfer is all waiting.

	// These hold in full for a filter that has seen nothing, and fade as it settles.
	NewSwing   float64
	NewUpside  float64 // the forecast's Upside where a transfer is all waiting
	NewCaution float64 // The wait is divided by 1 plus this, since no transfer can come sooner than the wait.
}

// filterDescribes says whether the filter has seen the latest transfers that apply to a network.
func (h *History) filterDescribes(network Network, elapsedMs float64) bool {
	return h.filter.seen > 0 && h.lastUsed() == h.latestLink(network, elapsedMs, func(l link) bool { return l.used })
}

// withFilter moves the samples' estimate towards the filter's.
func (m *Model) withFilter(e estimate, f *waitFilter, seen *evidence, horizon Horizon) estimate {
	u, unsettled, flowMs := &m.Untimed, f.unsettled(), float64(seen.newest.ms)
	odds := u.Trust * e.rttMs / flowMs * m.MemoryMs / (m.MemoryMs + seen.newestMs)
	share, waitShare := odds/(1+odds), e.rttMs/(e.rttMs+flowMs)
	if horizon == NextMinute {
		share *= unsettled // Once settled, the filter follows the last moment too closely.
	}
	level := levelOf(f.kbps())
	relativeVariance := square(u.LeastSwing) + u.OwnShare*seen.slow.variance()/square(seen.slow.mean()+1) +
		square(u.WaitSwing*waitShare) + square(u.NewSwing*square(unsettled))
	return estimate{
		level:    mix(e.level, level, share),
		variance: mix(e.variance, relativeVariance*square(level), share),
		upside:   u.NewUpside * waitShare * square(unsettled),
		rttMs:    e.rttMs / (1 + u.NewCaution*unsettled),
	}
}
