package guardrail

import (
	"math"
	"slices"
	"time"

	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/operator"
)

// stop is a playback.Stop as it is stored.
type stop struct {
	playback.Stop
	Number         int64     `json:"number,omitempty"` // of its operator.Change
	Margin         float64   `json:"margin"`           // the setting that it was made under
	ProbationSince time.Time `json:"probation_since,omitzero"`
}

func (c *cohort) stopWhere(matches func(stop) bool) *stop {
	if i := slices.IndexFunc(c.Stops, matches); i >= 0 {
		return &c.Stops[i]
	}
	return nil
}

func (c *cohort) stop(treatment uint64) *stop {
	return c.stopWhere(func(s stop) bool { return s.Treatment == treatment })
}

func (l *Learner) changed(c *cohort) {
	l.docs.Urgent(c)
	l.published, l.spreadAt = nil, time.Time{}
}

// addStop doubles the length of a stop each time that the treatment fails its probation, up to 16 times the first.
func (l *Learner) addStop(c *cohort, treatment uint64, finding playback.Finding, v *learner.View) {
	length := l.Retry
	if last := c.stop(treatment); last != nil {
		doubled := min(2*float64(last.Until.Sub(last.Since)), 16*float64(length), math.MaxInt64/2)
		length = max(length, time.Duration(doubled))
	}
	ruling := playback.Ruling{Finding: finding, Since: v.Now.UTC(), Until: v.Now.Add(length).UTC()}
	made := playback.Stop{Treatment: treatment, Ruling: ruling}
	l.record(operator.Stop, c, made, v)
	l.setStop(c, stop{Stop: made, Number: l.History().Last(), Margin: l.margin(finding.Reason)})
}

func (l *Learner) setStop(c *cohort, s stop) {
	if old := c.stop(s.Treatment); old != nil {
		*old = s
	} else {
		c.Stops = append(c.Stops, s)
	}
	if s.Treatment != c.Default {
		delete(c.Evidence, s.Treatment)
		delete(c.TrialEvidence, s.Treatment)
	}
	l.changed(c)
}

func (l *Learner) removeStop(c *cohort, old playback.Stop, v *learner.View) {
	l.record(operator.LiftStop, c, old, v)
	c.Stops = slices.DeleteFunc(c.Stops, func(s stop) bool { return s.Treatment == old.Treatment })
	c.TrialEvidence = nil // The treatment's would cover another period than the rest.
	l.changed(c)
}

// liftEasedStops removes stops whose margin has been eased, and expired stops of treatments that left the catalogue.
// A treatment that has become the default keeps its stop only if the default's own rule would have made it.
func (l *Learner) liftEasedStops(c *cohort, v *learner.View) {
	for _, s := range slices.Backward(c.Stops) {
		_, known := v.Files.Catalogue.FindVersion(s.Treatment)
		promoted := s.Treatment == c.Default && (!isFailure(s.Reason) || s.Value < nearlyAll)
		if s.From == nil && (!known && v.Now.After(s.Until) || promoted || l.margin(s.Reason) > s.Margin) {
			l.removeStop(c, s.Stop, v)
		}
	}
}

// An app release may cure a stopped treatment, so when its stop runs out it is put on probation, and tuning gives it
// the floor share. One is tried at a time, so that stops which run out together cannot take the traffic.

func (c *cohort) probation() *stop { return c.stopWhere(func(s stop) bool { return s.Probation }) }

// resumeProbation starts a probation's clock again, after a time of which it has no evidence.
func (c *cohort) resumeProbation(now time.Time) {
	if s := c.probation(); s != nil {
		s.ProbationSince = now.UTC()
	}
}

// tryAgain ends a probation that cannot go on, or else begins that of the stop that ran out first.
func (l *Learner) tryAgain(c *cohort, v *learner.View) {
	set := v.Policy.SetOf(c.Cohort)
	mayRun := func(s *stop) bool {
		place, known := v.Files.Catalogue.FindVersion(s.Treatment)
		return set != nil && set.Ready && known && !v.Overrides.Banned(c.Cohort, v.Files.Catalogue.Treatments[place])
	}
	if s := c.probation(); s != nil {
		if !mayRun(s) {
			s.Probation = false
			l.changed(c)
		}
		return
	}
	var next *stop
	for i := range c.Stops {
		s := &c.Stops[i]
		due := s.From == nil && !v.Now.Before(s.Until) && mayRun(s) && !serves(set, s.Treatment)
		if due && (next == nil || s.Until.Before(next.Until)) {
			next = s
		}
	}
	if next != nil {
		next.Probation, next.ProbationSince = true, v.Now.UTC()
		c.Evidence = nil // The default's evidence must cover the same period as the treatment's.
		l.changed(c)
	}
}

// weighProbation takes a finding that is not clearly past the limit that the treatment broke.
// The floor share may never make it clear, so after as long as a first stop, the mean alone decides.
// With too few clients for a mean it fails, since they would otherwise keep a harmful treatment for good.
func (l *Learner) weighProbation(c *cohort, s *stop, finding playback.Finding, found verdict, v *learner.View) {
	switch overdue := v.Now.Sub(s.ProbationSince) > l.Retry; {
	case overdue && finding.Plays == 0:
		l.addStop(c, s.Treatment, s.Finding, v)
	case found == withinLimit, overdue && standardErrors(&finding) < 0:
		l.removeStop(c, s.Stop, v)
	case overdue:
		l.addStop(c, s.Treatment, finding, v)
	}
}
