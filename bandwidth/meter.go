package bandwidth

import (
	"math"
	"time"
)

// MeterKbps is the rate as an ordinary player measures it: the lower of two averages by
// download time, with half-lives of 3 and 9 s. It reports whether anything was measured.
func (h *History) MeterKbps(now time.Time, network Network) (float64, bool) {
	const slowHalfLifeMs = 9000
	var fast, slow struct{ sum, left float64 } // left is the weight that older samples still have.
	fast.left, slow.left = 1, 1
	class, elapsedMs := h.current(network), h.elapsedMs(now)
	for _, s := range h.samples.all() {
		if !s.class.appliesTo(class) || float64(s.age)+elapsedMs >= maxAgeMs {
			continue
		}
		kbps, kept := s.kbps(), math.Exp2(-float64(s.ms)/slowHalfLifeMs)
		slow.sum, slow.left = slow.sum+kbps*slow.left*(1-kept), slow.left*kept
		kept *= kept * kept // Cubing gives a third of the half-life.
		fast.sum, fast.left = fast.sum+kbps*fast.left*(1-kept), fast.left*kept
	}
	if slow.left == 1 {
		return 0, false
	}
	return min(fast.sum/(1-fast.left), slow.sum/(1-slow.left)), true
}
