package live

import (
	"cmp"
	"maps"
	"slices"

	"feedfit/playback"
)

// foldAtOnce bounds the plays that are in memory together.
const foldAtOnce = 5000

// catchUp folds in the log's new plays, and says whether any are left.
func (l *Learner) catchUp() (more bool, err error) {
	plays, last, err := l.store.Plays(l.cursor, foldAtOnce, l.pace)
	if err != nil || len(plays) == 0 {
		return false, err
	}
	batches := map[*result][]weighted{}
	for i := range plays {
		p, number := &plays[i], last-uint64(len(plays)-1-i)
		if number > l.state.Folded {
			l.sortForGain(p, batches)
		}
		// After a restart the log begins before some cohorts were last saved.
		if c := l.cohortOf(p.Cohort); number > c.Folded {
			c.Folded, l.unsaved[c.Cohort], l.played[c.Cohort] = number, true, true
			l.sort(c, p, batches)
		}
		l.pace()
	}
	for r, batch := range batches {
		r.add(&l.Settings, batch)
		l.pace()
	}
	l.cursor, l.state.Folded = last, max(last, l.state.Folded)
	if l.leads.Load() { // others drop what the leader does, at their next load
		l.evict()
	}
	return len(plays) >= foldAtOnce, nil
}

// cohortOf meets a new cohort in the state in which the policy has been serving it.
func (l *Learner) cohortOf(of playback.Cohort) *cohort {
	if l.cohorts[of] == nil {
		l.cohorts[of] = l.newCohort(of)
	}
	return l.cohorts[of]
}

func (l *Learner) newCohort(of playback.Cohort) *cohort {
	c := &cohort{Cohort: of, Phase: playback.PhaseDefault, Since: l.now}
	if l.trial != nil {
		c.Basis, c.Bootstrap = l.trial.digest, l.versions(l.trial.bootstrap)
		c.begin(playback.PhaseBootstrap, c.Bootstrap, l.now)
		c.Stage = 0
	}
	if l.state.Trial.Running && !l.state.Trial.Closed {
		c.TrialNumber = l.state.Trial.Number
	}
	return c
}

// addFading puts a play in the batch of a result that fades.
func (l *Learner) addFading(batches map[*result][]weighted, r *result, p weighted) {
	if batches[r] == nil {
		r.fade(l.now, l.HalfLife)
	}
	batches[r] = append(batches[r], p)
}

func (l *Learner) sortForGain(p *playback.Play, batches map[*result][]weighted) {
	switch {
	case p.Group == playback.Tuned:
		l.addFading(batches, &l.state.Tuned, weighted{p, 1})
	case p.Group == playback.Holdout && p.Treatment == l.catalogue.Default().Version:
		l.addFading(batches, &l.state.Holdout, weighted{p, 1})
	}
}

// sort counts a play, and puts it in the batch of each result that it belongs to.
func (l *Learner) sort(c *cohort, p *playback.Play, batches map[*result][]weighted) {
	once := weighted{p, 1}
	c.AllPlays++
	l.addFading(batches, &c.Traffic, once)
	if _, known := l.catalogue.FindVersion(p.Treatment); !known {
		return
	}
	untuned := p.Group == playback.Holdout || p.Group == playback.Plain && l.trial == nil
	if untuned && p.Treatment == l.catalogue.Default().Version {
		l.addFading(batches, &c.Baseline, once)
	}
	switch p.Group {
	case playback.Holdout:
		c.HoldoutPlays++
	case playback.InTrial:
		if c.TrialPlays++; l.inTrial(c) && p.Stage == c.TrialNumber {
			r := c.trialResult(p.Treatment)
			batches[r] = append(batches[r], once)
		}
	default:
		if c.Plays == nil {
			c.Plays = map[uint64]int64{}
		}
		c.Plays[p.Treatment]++
		l.sortForArm(c, p, batches)
	}
}

// sortForArm passes over a play that was served in another stage, and so has nothing to be compared with.
func (l *Learner) sortForArm(c *cohort, p *playback.Play, batches map[*result][]weighted) {
	a := c.arm(p.Treatment)
	switch {
	case a == nil || p.Group != playback.Tuned || p.Slots == 0 || p.Stage != c.Stage:
	case c.Phase == playback.PhaseReady:
		// Weighed against its share, every arm has the same mix of hours, however shares have moved.
		l.addFading(batches, &a.Result, weighted{p, playback.Slots / float64(len(c.Arms)*int(p.Slots))})
		c.fresh++
	default:
		batches[&a.Result] = append(batches[&a.Result], weighted{p, 1})
	}
}

func (c *cohort) trialResult(treatment uint64) *result {
	if c.Trial == nil {
		c.Trial = map[uint64]*result{}
	}
	if c.Trial[treatment] == nil {
		c.Trial[treatment] = &result{}
	}
	return c.Trial[treatment]
}

// evict makes room by forgetting the cohorts with the least traffic, in which
// a name that one client made up counts as one play. The trial's are all kept.
func (l *Learner) evict() {
	var exempt map[playback.Cohort][]playback.Result
	if l.trial != nil {
		exempt = l.trial.rows
	}
	if len(l.cohorts) <= l.MaxCohorts+len(exempt) {
		return
	}
	others := slices.DeleteFunc(slices.Collect(maps.Values(l.cohorts)), func(c *cohort) bool { return exempt[c.Cohort] != nil })
	claims := make(map[*cohort]float64, len(others))
	for _, c := range others {
		// What took weeks to measure is not lost to a flood of names in a quiet month.
		if claims[c] = c.traffic(l.now, l.HalfLife); slices.ContainsFunc(c.Scores, func(s score) bool { return s.Done }) {
			claims[c] += leastLanes * fading(c.Traffic.At, l.now, l.StaleAfter)
		}
	}
	slices.SortFunc(others, func(a, b *cohort) int {
		return cmp.Or(cmp.Compare(claims[b], claims[a]), cmp.Compare(b.Folded, a.Folded))
	})
	for _, c := range others[l.MaxCohorts-l.MaxCohorts/20:] {
		delete(l.cohorts, c.Cohort)
		delete(l.played, c.Cohort)
		if l.changed(c); !c.stored {
			delete(l.unsaved, c.Cohort)
			delete(l.urgent, c.Cohort)
		}
	}
}
