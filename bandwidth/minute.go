package bandwidth

import "math"

// The forecast for the next minute has two parts: doubt about the rate that the link will keep, and its swings around
// that rate. Measuring removes the doubt, which comes back as the samples age. Evidence and the prior are weighed
// as logarithms, each by how sure it is, so that evidence of a faster link never gives a slower forecast.

// These were fitted to the rates that followed the requests of simulated sessions: see docs/planning.md.
const (
	habitMs     = 300_000 // a sample this much older than the newest has a quarter of its weight
	recentShare = 0.36    // how far the median moves towards the last moment's rate
	staleMs     = 60_000  // at this age, the last moment says half as much
	minuteLift  = 0.17    // in standard deviations; downloads last longer in dips, so their mean is below the link's

	recoveryKbps = 470    // the rate at which a link that was seen only in an outage is expected back
	recoveryMs   = 29_000 // after watching it for this long, half of that level is

	dipVariance   = 2.1    // over the level, the relative variance of a mobile link's swings
	ownScale      = 0.53   // of the variance between a client's samples, the part that is swings
	leastVariance = 0.0003 // of the steadiest link
	ownMs         = 36_000 // after watching it for this long, a link's own swings count as much as the prior's
	mostIdle      = 5      // transfers watch a link for at most this many times their length

	// The doubt is made of these multiples of the swings' variance.
	briefDoubtMs = 200 // over the transfer time
	staleDoubt   = 0.87
	unknownDoubt = 0.43
	driftDoubt   = 1.55 // however well it is measured
)

// These were fitted to the waiting in those sessions.
const (
	slowestOutage     = 0.95 // the share of time that the slowest links spend in outages
	outageKbps        = 1250
	outagePower       = 1.9
	steadyVariability = 0.28 // a link with this has half of a mobile link's outages
)

// Traces of single trips cannot settle these, so they are judgements.
const (
	changeMs    = 110_000 // a rate that has held for this long outweighs earlier ones that are a deviation away
	changeSwing = 0.15    // the least such deviation, over the level
	movedMs     = 3e6     // after this long, a viewer has as likely moved as not
	movedDoubt  = 0.02    // the variance that this adds, as does each further day
	surprise    = 2       // a fresh rate that is far from the prior widens it, by this times the squared logarithm
	safestKbps  = 30_000  // a faster link has no fewer outages
)

// habit sums up the samples that describe a link as it now is.
type habit struct {
	moments
	spanMs float64 // from the oldest sample to the newest
}

// add takes samples newest first. A dip is soon over, but a rate that the link has
// kept for a while is a change, after which the samples that disagree with it say little.
func (h *habit) add(s sample, beforeNewestMs float64) {
	fade := square(habitMs / (habitMs + beforeNewestMs))
	if h.weight > 0 {
		mean := h.mean()
		disagreement := square(float64(s.level)-mean) / (h.variance() + square(changeSwing*(mean+leastLevel)))
		fade /= 1 + square(disagreement*square(beforeNewestMs/changeMs))
	}
	h.moments.add(s, fade)
	h.spanMs = beforeNewestMs
}

func (h *habit) watchedMs() float64 { return min(h.spanMs, mostIdle*h.weight) }

// swing is the variance of the link's own swings, over the square of its level.
func (h *habit) swing() float64 {
	return ownScale*h.variance()/(square(h.mean())+square(leastLevel)) + leastVariance
}

// leastLevel keeps a dead link's relative swings finite.
const leastLevel = 10

// minuteLevel is the level that the samples suggest for the next minute.
func (e *evidence) minuteLevel() float64 {
	return mix(e.habit.mean(), e.recent.mean(), recentShare*staleMs/(staleMs+e.newestMs)) +
		minuteLift*math.Sqrt(e.habit.variance())
}

// usualSwing is the variance of a mobile link's swings, over the square of its level. The slower, the deeper they go.
func usualSwing(level float64) float64 { return dipVariance / (level + leastLevel) }

// minuteForecast takes the level that the samples suggest.
func (e *evidence) minuteForecast(level float64, prior Prior) Forecast {
	const dayMs = 86_400_000
	h, unmoved := &e.habit, movedMs/(movedMs+e.newestMs)
	watchedMs := h.watchedMs()
	known := unmoved * square(watchedMs) / (square(watchedMs) + square(ownMs))
	level = max(level, 1, levelOf(recoveryKbps)*recoveryMs/(recoveryMs+max(h.weight, watchedMs)))

	variability := prior.Variability * math.Pow(h.swing()/usualSwing(level)/prior.Variability, known)
	unsure := briefDoubtMs/h.weight + staleDoubt*e.newestMs/(e.newestMs+staleMs) + unknownDoubt*(1-known)
	noise := unsure*variability*usualSwing(level) + movedDoubt*(1-unmoved+e.newestMs/dayMs)

	gap := math.Log(level / levelOf(prior.Kbps))
	expected := prior.doubt() + surprise*unmoved*gap*gap
	trust := expected / (expected + noise)
	level = levelOf(prior.Kbps) * math.Exp(trust*gap)

	drift := driftDoubt * variability * usualSwing(level)
	doubt := trust*noise + drift
	if gap > 0 {
		doubt = min(doubt, max(prior.doubt(), drift))
	}
	return minuteForecast(kbpsOf(level), doubt, variability, 1-unmoved)
}

// minuteForecast takes the variance of the doubt, over the square of the level, and the chance that the viewer is
// somewhere that has not been measured.
func minuteForecast(kbps, doubt, variability, unmeasured float64) Forecast {
	variance := doubt + variability*usualSwing(levelOf(kbps))
	// A calm spell does not spare a mobile link its outages, but a fixed line has few.
	mobile := 1 / (1 + square(square(steadyVariability/variability)))
	// Such a viewer may be in a dead spot already, and the more likely so where links swing widely.
	outage := slowestOutage * mobile * mix(1, variability, unmeasured) *
		math.Pow(outageKbps/(outageKbps+min(kbps, safestKbps)), outagePower)
	return Forecast{
		Kbps: kbps, Spread: math.Sqrt(variance), LevelShare: doubt / variance, Variability: variability,
		Outage: min(outage, slowestOutage),
	}
}

// doubt is the variance that is left of the spread, beside the swings.
func (p Prior) doubt() float64 {
	swing := p.Variability * usualSwing(levelOf(p.Kbps))
	return max(square(p.Spread)-swing, driftDoubt*swing)
}
