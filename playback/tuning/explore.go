package tuning

import (
	"cmp"
	"slices"

	"feedfit/playback"
	"feedfit/playback/stats"
)

// harmMargin is how many points below another a treatment must clearly be, to be stopped.
const harmMargin = 1

// restart has a cohort forget what it has measured, and explore afresh with any extra treatments.
func (l *Learner) restart(c *cohort, extra ...uint64) {
	c.Scores, c.Interrupted, c.Bootstrap, c.LeftTrial = nil, nil, nil, l.model.digest
	l.bootstrap(c, extra...)
}

// bootstrap begins the first stage, without the treatments that have already trailed in it.
func (l *Learner) bootstrap(c *cohort, extra ...uint64) {
	trailed := func(treatment uint64) bool { return c.score(treatment) != nil && c.score(treatment).Stopped }
	set := slices.DeleteFunc(l.bootstrapFor(c), trailed)
	if len(set) == 0 {
		set = l.bootstrapFor(c)
	}
	for _, treatment := range extra {
		if !slices.Contains(set, treatment) && l.allowed(c, treatment) {
			set = append(set, treatment)
		}
	}
	c.Bootstrap = append(slices.DeleteFunc(slices.Clone(c.Bootstrap), l.inCatalogue), set...)
	c.Scores = slices.DeleteFunc(c.Scores, func(s score) bool { return !s.Done || slices.Contains(set, s.Treatment) })
	c.Source, c.review = "", false
	c.begin(playback.PhaseBootstrap, set, l.view.Now)
	l.changed(c)
}

// resume has a cohort go on from what it has measured: it serves a control until there is a challenger or a set.
func (l *Learner) resume(c *cohort) {
	control := l.control(c)
	if control == nil {
		l.bootstrap(c)
		return
	}
	c.Source, c.review = "", false
	c.begin(playback.PhaseGuided, []uint64{control.Treatment}, l.view.Now)
	l.changed(c)
}

// control gives the best score of the bootstrap set that may be served, or else the best of the others, or nil.
func (l *Learner) control(c *cohort) *score {
	usable := slices.DeleteFunc(slices.Clone(c.Scores), func(s score) bool { return !l.usable(c, s) })
	guided := func(s score) bool { return !slices.Contains(c.Bootstrap, s.Treatment) }
	if first := slices.DeleteFunc(slices.Clone(usable), guided); len(first) > 0 {
		usable = first
	}
	if len(usable) == 0 {
		return nil
	}
	return new(slices.MaxFunc(usable, func(a, b score) int { return cmp.Compare(a.QoE, b.QoE) }))
}

func (l *Learner) usable(c *cohort, s score) bool {
	return s.Done && !s.Stopped && l.allowed(c, s.Treatment)
}

// explore moves on a cohort that is in the bootstrap or guided phase.
func (l *Learner) explore(c *cohort) {
	l.wantsPredictor = true
	if c.played && !c.waiting() {
		l.stopHarm(c)
		short := func(a *arm) bool { return a.Result.Weight < float64(l.MinPlays)-1e-6 }
		if c.waiting() || !slices.ContainsFunc(c.Arms, short) {
			l.record(c, c.Arms...)
			l.resume(c)
		}
	}
	switch {
	case c.waiting():
		l.challenge(c)
	case l.view.Now.Sub(c.Since) > l.ExploreFor && l.canAdvise():
		l.record(c)
		l.makeReady(c, FromPrediction)
	}
}

// waiting says whether a guided cohort is between challengers.
func (c *cohort) waiting() bool { return c.Phase == playback.PhaseGuided && len(c.Arms) == 1 }

// stopHarm ends the arms that are clearly worse than another. A control is never ended.
func (l *Learner) stopHarm(c *cohort) {
	beliefs := make([]*stats.Belief, len(c.Arms))
	for i, a := range c.Arms {
		if a.Result.Trusted() {
			beliefs[i] = new(a.Result.Belief(l.Formula))
		}
	}
	var kept, harmful []*arm
	for i, a := range c.Arms {
		beats := func(other *stats.Belief) bool { return other != nil && beliefs[i].ClearlyBelow(*other, harmMargin) }
		isControl := c.Phase == playback.PhaseGuided && i == 0
		if !isControl && beliefs[i] != nil && slices.ContainsFunc(beliefs, beats) {
			harmful = append(harmful, a)
		} else {
			kept = append(kept, a)
		}
	}
	if harmful == nil {
		return
	}
	l.record(c, harmful...)
	for _, a := range harmful {
		c.score(a.Treatment).Stopped = true
	}
	c.run(kept, evenly(len(kept)))
	l.changed(c)
}

// record scores the running arms, and marks some as done. An arm that already
// has a score keeps it and sets the level, so that only differences measured
// over one period carry from stage to stage.
func (l *Learner) record(c *cohort, done ...*arm) {
	var level stats.Belief
	for _, a := range c.Arms {
		if s := c.score(a.Treatment); s != nil && a.Result.Weight > 0 {
			b := a.Result.Belief(l.Formula)
			level.QoE = s.QoE - b.QoE
			if s.Done {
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
		if s, b := c.score(a.Treatment), a.Result.Belief(l.Formula); !s.Done {
			s.Belief = stats.Belief{QoE: b.QoE + level.QoE, Variance: b.Variance + level.Variance}
			s.Plays, s.Done, s.Trusted = a.Result.Weight, slices.Contains(done, a), a.Result.Trusted()
		}
	}
}

// challenge sets the most promising treatment against the control, or ends the exploring.
func (l *Learner) challenge(c *cohort) {
	spent := len(l.results(c, func(score) bool { return true })) >= l.Method.Budget
	full := len(l.results(c, func(s score) bool { return l.usable(c, s) })) >= l.Method.SetSize
	if !l.canAdvise() && (!spent || !full) {
		return
	}
	if !spent {
		if next := l.onlyAllowed(c, l.advise(c).Explore); len(next) > 0 {
			c.begin(playback.PhaseGuided, append(c.running(), l.versions(next[:1])...), l.view.Now)
			l.changed(c)
			return
		}
	}
	l.makeReady(c, FromExploring)
}
