package guardrail

import (
	"maps"
	"math"
	"slices"

	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/stats"
)

// isFailure says whether the reason is that videos do not play, and not a matter of degree.
func isFailure(r playback.Reason) bool {
	return r == playback.ReasonErrors || r == playback.ReasonFailedStarts || r == playback.ReasonSlowStarts
}

// isMean says whether the reason is about an amount for each play, and not a share of plays.
func isMean(r playback.Reason) bool { return r == playback.ReasonWatchTime || r == playback.ReasonData }

// checks are the means that guardrails watch. The first that a treatment fails is the reason for its stop.
var checks = [...]struct {
	reason     playback.Reason
	sum, count column
}{
	{playback.ReasonErrors, playErrors, playCount},
	{playback.ReasonFailedStarts, failedStarts, playCount},
	{playback.ReasonSlowStarts, slowStarts, playCount},
	{playback.ReasonSlowStarts, recentSlowStarts, recentPlayCount},
	{playback.ReasonWatchTime, watchSum, watchCount},
	{playback.ReasonData, bytesSum, bytesCount},
	{playback.ReasonDegraded, degradedSum, playCount},
}

// limit is the worst mean that a margin allows, beside a reference.
func limit(r playback.Reason, reference, margin float64) float64 {
	switch r {
	case playback.ReasonWatchTime:
		return reference * (1 - margin)
	case playback.ReasonData:
		return reference * (1 + margin)
	case playback.ReasonSlowStarts:
		// Where most starts are slow anyway, a whole margin would leave room for a treatment that never starts.
		return reference + margin*min(1, (1-reference)/0.2)
	}
	return reference + margin
}

// excess is how far a mean is on the wrong side of a limit.
func excess(r playback.Reason, value, limit float64) float64 {
	if r == playback.ReasonWatchTime {
		return limit - value
	}
	return value - limit
}

// standardErrors gives how far the value is past the limit, in standard errors.
func standardErrors(f *playback.Finding) float64 {
	// Sums of float32 are not exact, which matters when plays do not vary at all.
	return excess(f.Reason, f.Value, f.Limit) / max(f.StandardError, 1e-3*f.Reference, 1e-9)
}

// verdict is what a comparison shows.
type verdict uint8

const (
	unclear verdict = iota
	withinLimit
	pastLimit
)

// falseAlarm is the chance that one look finds a treatment past its limit when it is just at it. It is this small
// because a cohort's treatments are looked at thousands of times. Tests measure what that comes to in all.
const falseAlarm = 5e-5

// compare takes the larger variance for both sides. A few clients often have none of
// the rare bad ones among them, and would otherwise seem both better and surer than they are.
func compare(reason playback.Reason, own, reference mean, margin float64) (playback.Finding, verdict) {
	if !own.trusted() || !reference.trusted() {
		return playback.Finding{}, unclear
	}
	var variance float64
	if isMean(reason) {
		scale := limit(reason, 1, margin)
		variance = max(own.variance, reference.variance*scale*scale)
	} else {
		variance = max(own.variance, reference.variance, betaVariance(own), betaVariance(reference))
	}
	f := playback.Finding{
		Reason: reason, Value: own.value, Reference: reference.value, Limit: limit(reason, reference.value, margin),
		StandardError: math.Sqrt(variance/own.plays + variance/reference.plays),
		Plays:         int32(math.Round(own.plays)), ReferencePlays: int32(math.Round(reference.plays)),
	}
	student := stats.Student(own.groups + reference.groups - 2)
	switch z := standardErrors(&f); {
	case z > 3.8 && student.Survival(z) < falseAlarm: // The first test only saves time.
		return f, pastLimit
	case z < -2:
		return f, withinLimit
	}
	return f, unclear
}

// betaVariance gives one play's variance for a mean that is a share, if plays were independent. It is never 0.
func betaVariance(m mean) float64 {
	share := (m.value*m.plays + 1) / (m.plays + 2)
	return share * (1 - share)
}

// comparison is one check of one treatment.
type comparison struct {
	reason         playback.Reason
	margin         float64
	own, byDefault mean
	others         func() mean // of all the other treatments' plays
}

// withDefault also asks the other treatments, since the default's few clients may take weeks to make a harm clear.
// They may be better than the default, so the margin is doubled, and the default's own plays must point the same way.
func (c *comparison) withDefault() (playback.Finding, verdict) {
	const suggestive = 2.5
	f, v := compare(c.reason, c.own, c.byDefault, c.margin)
	f.Against = playback.AgainstDefault
	if c.byDefault.trusted() && (v != unclear || standardErrors(&f) < suggestive) {
		return f, v
	}
	byOthers, v := compare(c.reason, c.own, c.others(), 2*c.margin)
	byOthers.Against = playback.AgainstOthers
	agrees := c.byDefault.plays == 0 || excess(c.reason, c.own.value, limit(c.reason, c.byDefault.value, c.margin)) > 0
	if v == pastLimit && agrees || v != pastLimit && !c.byDefault.trusted() {
		return byOthers, v
	}
	return f, unclear
}

// nearlyAll is the share of its plays on which the default must fail, to be stopped.
const nearlyAll = 0.9

// withOthers is for when the default cannot be the reference. It finds only a treatment
// that fails on nearly every play, and on half of all plays more than the others do.
func (c *comparison) withOthers() (playback.Finding, verdict) {
	const half = 0.5
	if !isFailure(c.reason) {
		return playback.Finding{}, unclear
	}
	f, v := compare(c.reason, c.own, c.others(), max(half, c.margin))
	f.Against = playback.AgainstOthers
	if v == pastLimit && c.own.value < nearlyAll {
		v = unclear
	}
	return f, v
}

// judge stops the treatments of a set that are clearly past a limit, and ends the probation of one that is cured.
func (l *Learner) judge(c *cohort, set evidenceSet, v *learner.View) {
	set.refresh(v.Now, l.batch.HalfLife)
	treatments := slices.Sorted(maps.Keys(set))
	for _, check := range checks {
		var all sample
		for _, treatment := range treatments {
			all = all.plus(set[treatment].sample(check.sum, check.count), 1)
		}
		margin, on := l.Margins[check.reason]
		if !on || all.sums == [clientGroups]float64{} && c.probation() == nil { // Nothing has happened, or apps do not say.
			continue
		}
		byDefault := set[c.Default].sample(check.sum, check.count).mean()
		for _, treatment := range treatments {
			s := c.stop(treatment)
			if _, known := v.Files.Catalogue.FindVersion(treatment); !known || s != nil && !s.Probation {
				continue
			}
			own := set[treatment].sample(check.sum, check.count)
			others := func() mean { return all.plus(own, -1).mean() }
			finding, found := c.verdictOn(treatment, &comparison{check.reason, margin, own.mean(), byDefault, others})
			if found == pastLimit {
				l.addStop(c, treatment, finding, v)
			} else if s != nil && s.Reason == check.reason && check.count != recentPlayCount {
				l.weighProbation(c, s, finding, found, v)
			}
		}
	}
}

func (c *cohort) verdictOn(treatment uint64, compared *comparison) (playback.Finding, verdict) {
	if treatment == c.Default {
		return compared.withOthers()
	}
	if c.stop(c.Default) != nil {
		if f, v := compared.withOthers(); v == pastLimit {
			return f, v
		}
	}
	return compared.withDefault()
}
