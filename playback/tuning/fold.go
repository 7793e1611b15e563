package tuning

import (
	"time"

	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/stats"
)

// Fold implements learner.Learner.
func (l *Learner) Fold(entry *playback.Entry, v *learner.View) {
	l.view = v
	for i := range entry.Plays {
		if p := &entry.Plays[i]; p.Begins() {
			if c := l.cohortOf(p); l.docs.Takes(c, entry) {
				l.count(c, p)
			}
		}
	}
	l.batch.Flush()
	if l.cohorts.Crowded() {
		l.evict()
	}
}

// cohortOf gives a play's cohort. A new cohort starts in the state in which the policy has been serving it.
func (l *Learner) cohortOf(p *playback.Play) *cohort {
	c := l.cohorts.All[p.Cohort]
	if c == nil {
		c = l.newCohort(p.Cohort)
		if p.AtMs != 0 {
			c.Since = time.UnixMilli(min(p.AtMs, l.view.Now.UnixMilli())).UTC()
		}
		l.cohorts.Add(c, l.view)
		l.dropDisallowed(c) // The set that all new cohorts share knows nothing of scoped bans.
	}
	return c
}

func (l *Learner) newCohort(of playback.Cohort) *cohort {
	c := l.blankCohort(of)
	c.Since = l.view.Now
	if l.model != nil {
		c.Model, c.Bootstrap = l.model.digest, l.versions(l.model.bootstrap)
		c.begin(playback.PhaseBootstrap, c.Bootstrap, l.view.Now)
		c.Stage = 0
	}
	if t := l.trials.state.Trial; t.Running && !t.Closed {
		c.TrialNumber = t.Number
	}
	return c
}

func (l *Learner) blankCohort(of playback.Cohort) *cohort {
	first := stage{Catalogue: l.version, Default: l.catalogue.Default().Version, Phase: playback.PhaseDefault}
	return &cohort{Record: learner.Record{Cohort: of}, stage: first, stops: l.stops[of]}
}

// count sends a play to each of the cohort's results that it belongs to.
func (l *Learner) count(c *cohort, p *playback.Play) {
	now := l.view.Now
	c.AllPlays++
	if p.Treatment == 0 {
		return
	}
	c.played = true
	l.batch.AddFading(&c.Traffic, p, 1, now)
	if p.Treatment == c.Default && (p.Group == playback.Holdout || p.Group == playback.Plain && l.model == nil) {
		l.batch.AddFading(&c.Baseline, p, 1, now)
	}
	switch p.Group {
	case playback.Holdout:
		c.HoldoutPlays++
	case playback.InTrial:
		c.TrialPlays++
		if l.inTrial(c) && p.Stage == c.TrialNumber && (p.Treatment == c.Default || !c.stopped(p.Treatment)) {
			l.batch.Add(c.trialResult(p.Treatment), p, 1)
		}
	default:
		if c.Plays == nil {
			c.Plays = map[uint64]int64{}
		}
		c.Plays[p.Treatment]++
		if p.Slots > 0 {
			l.countForArm(c, p)
		} else if pinned := l.pinned(c.Cohort); pinned != nil && pinned.Version == p.Treatment {
			if c.Pinned == nil {
				c.Pinned = &pinnedResult{Treatment: p.Treatment}
			}
			l.batch.AddFading(&c.Pinned.Result, p, 1, now)
		}
	}
}

// countForArm passes over a play that was served in another stage, and so has nothing to be compared with.
func (l *Learner) countForArm(c *cohort, p *playback.Play) {
	switch a := c.arm(p.Treatment); {
	case a == nil || p.Group != playback.Tuned || p.Stage != c.Stage:
	case c.Phase == playback.PhaseReady:
		// Weighed against its share, every arm has the same mix of hours, however shares have moved.
		l.batch.AddFading(&a.Result, p, playback.Slots/float64(len(c.Arms)*int(p.Slots)), l.view.Now)
		c.unshared++
	default:
		l.batch.Add(&a.Result, p, 1)
	}
}

func (c *cohort) trialResult(treatment uint64) *stats.Result {
	if c.Trial == nil {
		c.Trial = map[uint64]*stats.Result{}
	}
	if c.Trial[treatment] == nil {
		c.Trial[treatment] = new(stats.Result)
	}
	return c.Trial[treatment]
}
