package live

import (
	"cmp"
	"slices"

	"feedfit/playback"
)

// harmMargin is how many points below another a treatment must clearly be, to be stopped.
const harmMargin = 1

// restart sends a cohort back to the bootstrap set, with any extra treatments.
func (l *Learner) restart(c *cohort, extra ...uint64) {
	c.Bootstrap = l.versions(l.trial.bootstrap)
	for _, treatment := range extra {
		if !slices.Contains(c.Bootstrap, treatment) {
			c.Bootstrap = append(c.Bootstrap, treatment)
		}
	}
	c.Scores, c.Source, c.review = nil, "", false
	c.begin(playback.PhaseBootstrap, c.Bootstrap, l.now)
	l.changed(c)
}

// explore moves on a cohort that is in the bootstrap or guided phase.
func (l *Learner) explore(c *cohort, hasNewPlays bool) {
	l.wantsModel = true
	if hasNewPlays && !c.waiting() {
		l.stopHarm(c)
		short := func(a *arm) bool { return a.Result.Weight < float64(l.MinPlays)-1e-6 }
		if c.waiting() || !slices.ContainsFunc(c.Arms, short) {
			l.record(c, c.Arms...)
			l.keepOnlyControl(c)
		}
	}
	switch {
	case c.waiting():
		l.challenge(c)
	case l.now.Sub(c.Since) > l.Patience && l.canAdvise():
		l.record(c)
		l.settle(c, FromPrediction)
	}
}

// waiting is a guided cohort between challengers.
func (c *cohort) waiting() bool { return c.Phase == playback.PhaseGuided && len(c.Arms) == 1 }

// stopHarm ends the arms that are clearly worse than another. A control is never ended.
func (l *Learner) stopHarm(c *cohort) {
	var kept, hurting []*arm
	for i, a := range c.Arms {
		beats := func(other *arm) bool { return a.Result.clearlyBelow(&other.Result, harmMargin, l.Formula) }
		if isControl := c.Phase == playback.PhaseGuided && i == 0; !isControl && slices.ContainsFunc(c.Arms, beats) {
			hurting = append(hurting, a)
		} else {
			kept = append(kept, a)
		}
	}
	if hurting == nil {
		return
	}
	l.record(c, hurting...)
	for _, a := range hurting {
		c.score(a.Treatment).Stopped = true
	}
	c.run(kept, evenly(len(kept)))
	l.changed(c)
}

// record scores the running arms, and marks some as done. An arm that already
// has a score keeps it and sets the level, so that only differences measured
// over one period carry from stage to stage.
func (l *Learner) record(c *cohort, done ...*arm) {
	var level belief
	for _, a := range c.Arms {
		if s := c.score(a.Treatment); s != nil && a.Result.Weight > 0 {
			b := a.Result.belief(l.Formula)
			if level.QoE = s.QoE - b.QoE; s.Done {
				level.Variance = b.Variance
			}
			break
		}
	}
	for _, a := range c.Arms {
		if a.Result.Weight == 0 {
			continue
		}
		if c.score(a.Treatment) == nil {
			c.Scores = append(c.Scores, score{Treatment: a.Treatment})
		}
		if s, b := c.score(a.Treatment), a.Result.belief(l.Formula); !s.Done {
			s.belief = belief{b.QoE + level.QoE, b.Variance + level.Variance}
			s.Plays, s.Done, s.Trusted = a.Result.Weight, slices.Contains(done, a), a.Result.trusted()
		}
	}
}

// keepOnlyControl serves the best bootstrap treatment until there is a challenger.
func (l *Learner) keepOnlyControl(c *cohort) {
	usable := slices.DeleteFunc(slices.Clone(c.Scores), func(s score) bool {
		return !s.Done || s.Stopped || !l.allowed(s.Treatment) || !slices.Contains(c.Bootstrap, s.Treatment)
	})
	if len(usable) == 0 {
		l.restart(c)
		return
	}
	control := slices.MaxFunc(usable, func(a, b score) int { return cmp.Compare(a.QoE, b.QoE) })
	c.begin(playback.PhaseGuided, []uint64{control.Treatment}, l.now)
	l.changed(c)
}

// challenge sets the most promising treatment against the control, or ends the exploring.
func (l *Learner) challenge(c *cohort) {
	if !l.canAdvise() {
		return
	}
	if len(c.Scores) < l.Method.Budget {
		if next := l.onlyAllowed(l.advise(c).Explore); len(next) > 0 {
			c.begin(playback.PhaseGuided, append(c.running(), l.versions(next[:1])...), l.now)
			l.changed(c)
			return
		}
	}
	l.settle(c, FromExploring)
}
