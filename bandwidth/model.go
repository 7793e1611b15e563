package bandwidth

import (
	"math"
	"time"
)

// Model holds the constants that turn a history into a forecast.
//
// The median starts where the link was last seen and, as that grows old, falls
// back to the link's slow average. The spread follows how much this client's
// own link has varied, and widens with the time since it was seen.
//
// A swing is a spread or a standard deviation, divided by the level.
type Model struct {
	RecentMs float64 // A sample this much older than the newest has a quarter of its weight.
	MemoryMs float64 // At this age the median is halfway back to the slow average.

	// A slow link's swings are mostly bursts, and a fast one's are dips from which it recovers.
	SlowDrop   float64 // On the slowest links, the median is this many standard deviations below the mean.
	FastLift   float64 // On the fastest links, the median is this many above the mean.
	FastUpside float64 // The fastest links have this ratio of Upside to Spread, unless they are steady.

	LeastSwing float64 // The steadiest link's forecast has this swing.
	UsualSwing float64 // A link that is not yet known is assumed to have this swing.
	HabitMs    float64 // After this much transfer time, a client's own deviation counts as much as UsualSwing.

	// The forecast's variance is made of these shares.
	SlowShare   float64 // SlowShare weights the slow variance.
	StaleShare  float64 // added to SlowShare as the newest sample ages
	StaleMs     float64 // At this age, half of StaleShare applies.
	RecentShare float64 // RecentShare weights the recent variance.
	JumpShare   float64 // JumpShare weights the squared gap between the recent and slow averages.

	// These allow for transfers too brief to show much.
	BriefMs   float64 // With this much recent transfer time, half of the gap from the slow average is believed.
	FewSwing  float64 // added when there has been no transfer time
	FewMs     float64 // After this much transfer time, half of FewSwing's variance is added.
	FewUpside float64 // the forecast's Upside when the transfers were all waiting

	Untimed   UntimedModel
	Transfers TransferModel
}

// DefaultModel returns the constants that feedfit serves with, as chosen by the command loadtest/fit.
// SlowDrop, FastLift and FastUpside were then raised, to calibrate the middling chances of batch replays.
func DefaultModel() Model {
	return Model{
		RecentMs: 647, MemoryMs: 29_400, SlowDrop: 0.28, FastLift: 0.6, FastUpside: 0.6,
		LeastSwing: 0.0464, UsualSwing: 0.246, HabitMs: 11_700,
		SlowShare: 0.0993, StaleShare: 0.873, StaleMs: 14_500, RecentShare: 0.196, JumpShare: 0.146,
		BriefMs: 50, FewSwing: 0.282, FewMs: 125, FewUpside: 2.99,
		Untimed: UntimedModel{
			Trust: 30.3, LeastSwing: 0.0827, OwnShare: 0.113, WaitSwing: 0.144,
			NewSwing: 0.481, NewUpside: 3.16, NewCaution: 0.724,
		},
		Transfers: servedTransfers,
	}
}

// Traces of single trips cannot settle these, so they are judgements.
const (
	callerLevelShare = 0.5
	callerSpread     = 0.1  // around a caller's own figure
	spreadFloorKbps  = 250  // a link that has delivered less may still vary as if it gave this rate
	fullWeightMs     = 10   // less transfer time is not believed in full
	slowDecayMs      = 18e5 // the age at which a sample has half its weight in the slow average
	varianceDecayMs  = 18e5 // the age at which the variance is halfway to the prior's
)

// sittingMs is the pause after which an app has most likely been closed.
const sittingMs = 1_800_000

// CallerForecast is the forecast around a rate that the caller measured itself.
func CallerForecast(kbps, rttMs float64) Forecast {
	return Forecast{
		Kbps: kbps, RTTMs: rttMs, SlowKbps: kbps, Source: FromCaller, Spread: callerSpread, LevelShare: callerLevelShare,
	}
}

// Horizon is the time that a forecast covers.
type Horizon uint8

// These are the horizons.
const (
	NextSeconds Horizon = iota // NextSeconds covers the mean rate over the next few seconds.
	NextMinute                 // NextMinute covers the mean rate over any few seconds of about the next minute.
)

// evidence sums up the samples that describe a network.
type evidence struct {
	recent, slow moments
	habit        habit
	newestMs     float64 // the age of the newest sample
	newest       sample
}

func (h *History) evidence(network Network, elapsedMs, recentMs float64) evidence {
	e, class := evidence{newestMs: maxAgeMs}, h.current(network)
	for _, s := range h.samples.all() {
		if ageMs := float64(s.age) + elapsedMs; s.class.appliesTo(class) && ageMs < maxAgeMs {
			if ageMs < e.newestMs {
				e.newestMs, e.newest = ageMs, s
			}
			e.recent.add(s, square(recentMs/(recentMs+ageMs-e.newestMs)))
			e.habit.add(s, ageMs-e.newestMs)
			e.slow.add(s, slowDecayMs/(slowDecayMs+ageMs))
		}
	}
	return e
}

// estimate is a forecast in the making, in levels.
type estimate struct{ level, variance, upside, rttMs float64 }

// Forecast is ForecastFrom the built-in prior.
func (m *Model) Forecast(h *History, now time.Time, network Network, horizon Horizon) Forecast {
	return m.ForecastFrom(network.Prior(), h, now, network, horizon)
}

// ForecastFrom predicts the link of a client that is on network at now. As its samples age, it returns to the prior.
// Its rates and round trip are whole numbers, so a plan can be checked from the answer.
func (m *Model) ForecastFrom(prior Prior, h *History, now time.Time, network Network, horizon Horizon) (f Forecast) {
	elapsedMs := h.elapsedMs(now)
	seen, e := h.evidence(network, elapsedMs, m.RecentMs), estimate{rttMs: h.rttMs(network, elapsedMs)}
	var filter *waitFilter
	if h.filterDescribes(network, elapsedMs) {
		filter = &h.filter
	}
	switch {
	case seen.slow.weight == 0 && horizon == NextMinute:
		f = minuteForecast(prior.Kbps, prior.doubt(), prior.Variability, 1)
		f.Upside = prior.Upside
	case seen.slow.weight == 0:
		f = Forecast{Kbps: prior.Kbps, Spread: prior.Spread, Upside: prior.Upside + prior.SecondsUpside}
	case horizon == NextMinute:
		e.level = seen.minuteLevel()
		if filter != nil {
			e = m.withFilter(e, filter, &seen, horizon)
		}
		f = seen.minuteForecast(e.level, prior)
	default:
		f, e = m.secondsForecast(&seen, e, filter, prior)
		f.Upside = max(0, min(f.Upside, (levelOf(network.MostKbps()/f.Kbps)-1)/decile-f.Spread))
	}
	f.Kbps, f.RTTMs = max(1, math.Round(f.Kbps)), math.Round(e.rttMs)
	f.SlowKbps, f.Source, f.Stale = f.Kbps, FromPrior, seen.newestMs > sittingMs
	if seen.slow.weight > 0 {
		f.SlowKbps = math.Round(kbpsOf(mix(levelOf(prior.Kbps), seen.habit.mean(), seen.credibility())))
		f.Source = FromMeasured
	}
	return f
}

func (e *evidence) credibility() float64 { return min(1, e.habit.weight/fullWeightMs) }

// secondsForecast takes the filter if that describes the link, and otherwise nil.
func (m *Model) secondsForecast(seen *evidence, e estimate, filter *waitFilter, prior Prior) (Forecast, estimate) {
	e.level, e.variance = m.fromSamples(seen.recent, seen.slow, seen.newestMs)
	e.level = mix(levelOf(prior.Kbps), e.level, seen.credibility())
	transferMs := seen.slow.weight * (1 + seen.newestMs/slowDecayMs) // Age is allowed for below.
	e.variance += square(m.FewSwing*e.level) * m.FewMs / (m.FewMs + transferMs)
	e.variance = mix(square(prior.Spread*e.level), e.variance, seen.credibility())
	e.upside = m.FewUpside * square(e.rttMs/(e.rttMs+transferMs))
	if filter != nil {
		e = m.withFilter(e, filter, seen, NextSeconds)
	}

	level := e.level
	if seen.newestMs > staleMs { // Over hours, the last seconds say no more than they do of a minute.
		later := seen.minuteForecast(seen.minuteLevel(), prior)
		level = mix(levelOf(later.Kbps), level, 1/(1+square((seen.newestMs-staleMs)/movedMs)))
	}
	if e.level > level { // A fast link's swings shrink with its median, or they would make it seem slower than the prior.
		e.variance *= square(level / e.level)
	}
	variance := mix(square(prior.Spread*level), e.variance, 1/(1+seen.newestMs/varianceDecayMs))
	if kbpsOf(level) < prior.Kbps {
		variance = max(variance, e.variance)
	}
	f := Forecast{Kbps: max(1, math.Round(kbpsOf(level)))}
	f.Spread = math.Sqrt(variance / f.Kbps)
	f.Upside = e.upside + m.FastUpside*f.Spread*fastness(f.Kbps)*seen.slow.variability()
	return f, e
}

// fromSamples gives the median and variance, in levels, that the samples alone suggest.
func (m *Model) fromSamples(recent, slow moments, newestMs float64) (level, variance float64) {
	slowShare := m.SlowShare + m.StaleShare*newestMs/(newestMs+m.StaleMs)
	credibility := recent.weight / (recent.weight + m.BriefMs)
	jump := credibility * (recent.mean() - slow.mean())
	recentVariance := credibility * m.RecentShare * recent.variance()
	lift := mix(-m.SlowDrop, m.FastLift, fastness(kbpsOf(slow.mean())))

	level = slow.mean() + jump*m.MemoryMs/(m.MemoryMs+newestMs) + lift*math.Sqrt(slowShare*slow.variance()+recentVariance)

	size := max(slow.mean(), levelOf(spreadFloorKbps))
	linkVariance := square(mix(m.UsualSwing*size, math.Sqrt(slow.variance()), slow.weight/(slow.weight+m.HabitMs)))
	return level, square(m.LeastSwing*size) + slowShare*linkVariance + recentVariance + m.JumpShare*square(jump)
}

// fastness runs from 0 on the slowest links to 1 on the fastest.
func fastness(kbps float64) float64 {
	const middleKbps = 15_000
	return kbps / (kbps + middleKbps)
}

func mix(from, to, share float64) float64 { return from + share*(to-from) }

func square(x float64) float64 { return x * x }

// moments sums samples' levels, weighted by their transfer time in ms.
type moments struct{ weight, sum, squares float64 }

func (m *moments) add(s sample, fade float64) {
	weight, level := fade*float64(s.ms), float64(s.level)
	m.weight += weight
	m.sum += weight * level
	m.squares += weight * (level*level + s.variance())
}

func (m *moments) mean() float64 { return m.sum / m.weight }

func (m *moments) variance() float64 { return max(0, m.squares/m.weight-square(m.mean())) }

// variability runs from 0 on a steady link to 1 on one that swings widely.
func (m *moments) variability() float64 {
	const middleCV = 0.08 // At this coefficient of variation, the result is a half.
	return m.variance() / (m.variance() + square(middleCV*(m.mean()+1)))
}
