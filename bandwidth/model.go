package bandwidth

import (
	"math"
	"time"
)

// Model holds the constants that turn a history into a forecast.
//
// The median starts at the recent average of the link and, as that grows old,
// falls back to the slow average. The spread follows how much this client's own
// link has varied, and widens as less is known of the present.
type Model struct {
	RecentMs    float64 // age at which a sample keeps a quarter of its recent weight
	SlowMs      float64 // age at which it keeps half of its slow weight
	EvidenceMs  float64 // recent weight at which the two averages count equally
	HabitMs     float64 // slow weight at which a client's variance counts as much as UsualSwing
	UsualSwing  float64 // standard deviation over level, on a link not yet known
	LeastSwing  float64 // spread over level, on the steadiest link
	SlowShare   float64 // share of the slow variance in the forecast's
	StaleShare  float64 // a further share of it, once nothing is recent
	RecentShare float64 // share of the recent variance
	Skew        float64 // how much wider the forecast is below the median, and narrower above
}

// DefaultModel returns the constants that feedfit serves with.
func DefaultModel() Model {
	return Model{
		RecentMs: 3000, SlowMs: 60_000, EvidenceMs: 200, HabitMs: 3000, UsualSwing: 0.15,
		LeastSwing: 0.02, SlowShare: 0.2, StaleShare: 0.3, RecentShare: 0.2, Skew: 1.15,
	}
}

// These cannot be fitted on traces of one trip each, and are judgements.
const (
	priorSwing  = 0.2       // spread over level, with nothing measured
	callerSwing = 0.05      // spread over level, around a caller's own figure
	enoughMs    = 50        // slow weight below which the prior makes up the rest
	movedOnMs   = 1_800_000 // age at which it is even odds that the client is somewhere else
)

// Caller is the forecast around a rate that the caller measured itself.
func (m *Model) Caller(kbps, rttMs float64) Forecast {
	f := newForecast(kbps, callerSwing*levelOf(kbps), m.Skew)
	f.RTTMs, f.Source = rttMs, FromCaller
	return f
}

// Forecast predicts the link of a client that is on network at now. Its rates
// and round trip are whole numbers, so a plan can be checked from the answer.
func (m *Model) Forecast(h *History, now time.Time, network Network) Forecast {
	elapsedMs := h.elapsedMs(now)
	class := h.current(network)
	var recent, slow moments
	newestMs := maxAgeMs
	for _, s := range h.samples.all() {
		ageMs := float64(s.age) + elapsedMs
		if !s.class.informs(class) || ageMs >= maxAgeMs {
			continue
		}
		newestMs = min(newestMs, ageMs)
		fade := m.RecentMs / (m.RecentMs + ageMs)
		recent.add(s, fade*fade)
		slow.add(s, m.SlowMs/(m.SlowMs+ageMs))
	}

	prior := networks[network].kbps
	f := newForecast(prior, priorSwing*levelOf(prior), m.Skew)
	f.Source = FromPrior
	if slow.weight > 0 {
		level, spread := m.blend(recent, slow, f.level, newestMs)
		f = newForecast(max(1, math.Round(kbpsOf(level))), spread, m.Skew)
		f.SlowKbps, f.Source = math.Round(kbpsOf(slow.mean())), FromMeasured
	}
	rttMs, _ := h.rttMs(network, elapsedMs)
	f.RTTMs = math.Round(rttMs)
	return f
}

// blend gives the forecast's median and spread, in levels.
func (m *Model) blend(recent, slow moments, prior, newestMs float64) (level, spread float64) {
	known := min(1, slow.weight/enoughMs)
	usual := mix(prior, slow.mean(), known)
	fresh := recent.weight / (recent.weight + m.EvidenceMs)
	level = mix(usual, recent.mean(), fresh)

	// A link that has delivered nothing yet may still wake up.
	size := max(usual, prior/2)
	habit := mix(square(m.UsualSwing*size), slow.variance(), slow.weight/(slow.weight+m.HabitMs))
	variance := square(m.LeastSwing*size) +
		habit*(m.SlowShare+m.StaleShare*(1-fresh)) +
		recent.variance()*m.RecentShare*fresh
	unknown := 1 - known*movedOnMs/(movedOnMs+newestMs)
	return level, math.Sqrt(mix(variance, max(variance, square(priorSwing*size)), unknown))
}

func mix(from, to, share float64) float64 { return from + share*(to-from) }

func square(x float64) float64 { return x * x }

// moments sums samples' levels, weighted by their transfer time in ms.
type moments struct{ weight, sum, squares float64 }

func (m *moments) add(s sample, fade float64) {
	weight, level := fade*float64(s.ms), float64(s.level)
	m.weight += weight
	m.sum += weight * level
	m.squares += weight * (level*level + float64(s.variance))
}

func (m *moments) mean() float64 { return m.sum / m.weight }

func (m *moments) variance() float64 { return max(0, m.squares/m.weight-square(m.mean())) }
