package tuning

import (
	"math"
	"slices"

	"feedfit/playback"
)

func (c *cohort) stopped(treatment uint64) bool { return playback.StopOf(c.stops, treatment) != nil }

// takeStops has what a cohort knows allow for the guardrails' stops. Its set is left to dropDisallowed.
func (l *Learner) takeStops(c *cohort) {
	before := c.stops
	c.stops = l.stops[c.Cohort]
	if !slices.Equal(before, c.stops) {
		l.served = nil
		c.review = c.review || len(c.stops) < len(before) && c.Phase == playback.PhaseReady
	}
	for _, s := range c.stops {
		if s.Treatment != c.Default {
			delete(c.Trial, s.Treatment)
		}
	}
	if len(c.Arms) > 1 {
		l.checkLastArm(c, c.Arms[len(c.Arms)-1])
	}
	if len(c.stops) > 0 {
		c.reinstateScores()
	}
}

// checkLastArm sees to a challenger that has been stopped, and to a treatment on probation.
func (l *Learner) checkLastArm(c *cohort, last *arm) {
	switch s := playback.StopOf(c.stops, last.Treatment); {
	case s != nil && c.Phase == playback.PhaseGuided:
		l.record(c, last) // It counts toward the budget.
	case s != nil && s.Probation && c.Phase == playback.PhaseReady:
		last.Probation = true // Format 2 marked only the stop.
	case s == nil && last.Probation:
		last.Probation, c.review = false, true
		if c.Source != FromTrial { // Its score is from before the cure.
			c.Scores = slices.DeleteFunc(c.Scores, func(s score) bool { return s.Treatment == last.Treatment })
			l.record(c, last)
		}
		l.changed(c)
	}
}

// reinstateScores takes back each stop for low QoE that rested only on a treatment that a guardrail has stopped.
func (c *cohort) reinstateScores() {
	for i := range c.Scores {
		s := &c.Scores[i]
		beats := func(other score) bool {
			return other.Done && !c.stopped(other.Treatment) && s.ClearlyBelow(other.Belief, harmMargin)
		}
		misled := func(other score) bool { return c.stopped(other.Treatment) && other.QoE > s.QoE+harmMargin }
		if s.Stopped && slices.ContainsFunc(c.Scores, misled) && !slices.ContainsFunc(c.Scores, beats) {
			s.Stopped, c.review = false, c.Phase == playback.PhaseReady
		}
	}
}

// probation gives the treatment that the guardrails want tried again, or 0 if there is none that may be served.
func (l *Learner) probation(c *cohort) uint64 {
	for _, s := range c.stops {
		place, known := l.catalogue.FindVersion(s.Treatment)
		if s.Probation && known && !l.view.Overrides.Banned(c.Cohort, l.catalogue.Treatments[place]) {
			return s.Treatment
		}
	}
	return 0
}

// addProbation runs that treatment as a ready cohort's last arm, on the floor share.
func (l *Learner) addProbation(c *cohort) {
	treatment := l.probation(c)
	hasRoom := l.model != nil && c.Phase == playback.PhaseReady && len(c.Arms) < playback.Slots
	if treatment != 0 && hasRoom && c.arm(treatment) == nil {
		chances := append(l.chances(c), 0)
		c.run(append(slices.Clip(c.Arms), &arm{Treatment: treatment, Probation: true}), apportion(chances, l.Floor))
		l.changed(c)
	}
}

// demote makes the treatments that a cohort stopped on its own evidence its worst results, whatever their QoE,
// and as sure as any. So the predictor leads other cohorts away from them.
func (l *Learner) demote(c *cohort, results []playback.Result) []playback.Result {
	var places []int
	for _, s := range c.stops {
		if place, known := l.catalogue.FindVersion(s.Treatment); known && s.From == nil {
			places = append(places, place)
		}
	}
	// A failing treatment's own QoE may be near 0, which would swamp the differences that the predictor learns from.
	results = slices.DeleteFunc(results, func(r playback.Result) bool { return slices.Contains(places, r.Treatment) })
	if len(results) == 0 {
		return nil
	}
	worst, plays := math.Inf(1), 0.0
	for _, r := range results {
		worst, plays = min(worst, r.QoE), max(plays, r.Plays)
	}
	for _, place := range places {
		results = append(results, playback.Result{Treatment: place, QoE: worst - harmMargin, Plays: plays})
	}
	return results
}
