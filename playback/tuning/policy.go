package tuning

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/operator"
)

// Publish says which treatment every client gets.
func (l *Learner) Publish(p *playback.Policy, v *learner.View) {
	l.view = v
	l.reconcileChanges(p.Stops)
	if l.served == nil {
		l.served = l.newPolicy()
	}
	s := l.served
	p.Version, p.Sets, p.Others, p.Overrides, p.Trial = s.Version, s.Sets, s.Others, s.Overrides, s.Trial
	trial := l.trials.state.Trial
	p.Holdout = l.Holdout
	p.Terms = playback.HoldoutTerms{Default: p.Default.Version, Share: l.Holdout, Trial: trial.Number}
	if trial.Running {
		p.Terms.TrialRunning, p.Terms.TrialShare = true, l.TrialShare
	}
}

// newPolicy gives as its version a sum of hashes, which does not depend on a map's order.
func (l *Learner) newPolicy() *playback.Policy {
	p := &playback.Policy{Version: hashOf("%d %d %g", l.commandsHash, l.catalogue.Default().Version, l.Holdout)}
	if l.commands.Paused {
		return p
	}
	p.Overrides = l.view.Overrides
	if l.trialRuns() {
		l.addTrial(p)
	}
	if l.model == nil {
		return p
	}
	setOf := func(c *cohort) *playback.Set {
		if c.set == nil {
			l.makeSet(c)
		}
		p.Version += c.setHash
		return c.set
	}
	p.Others = setOf(l.newCohort(playback.Cohort{}))
	p.Sets = make(map[playback.Cohort]*playback.Set, len(l.cohorts.All))
	for of, c := range l.cohorts.All {
		p.Sets[of] = setOf(c)
	}
	return p
}

// hashCommands leaves out the history, which changes nothing that is served.
func hashCommands(commands operator.Commands) uint64 {
	commands.History = nil
	text, _ := json.Marshal(commands) // They were read from JSON.
	return xxhash.Sum64(text)
}

func hashOf(format string, args ...any) uint64 {
	return xxhash.Sum64(fmt.Appendf(nil, format, args...))
}

// makeSet shares the cohort's table, which is replaced and never changed.
func (l *Learner) makeSet(c *cohort) {
	c.set = &playback.Set{
		Stage: c.Stage, Ready: c.Phase == playback.PhaseReady, Covered: l.model.covers(c.Cohort),
		Counts: c.counts(), Table: c.Table,
	}
	for _, place := range l.places(c.running()) {
		c.set.Treatments = append(c.set.Treatments, l.catalogue.Treatments[place])
	}
	c.setHash = hashOf("%v %d %d %d", c.Cohort, c.Stage, c.set.Counts, c.running())
}

func (l *Learner) addTrial(p *playback.Policy) {
	p.Trial = &playback.TrialPolicy{Number: l.trials.state.Trial.Number, Share: l.TrialShare}
	for place, treatment := range l.catalogue.Treatments {
		if !slices.Contains(l.banned, place) {
			p.Trial.Treatments = append(p.Trial.Treatments, treatment)
		}
	}
	p.Version += hashOf("%d %g %d", p.Trial.Number, p.Trial.Share, l.version)
	if l.trials.state.Trial.Closed {
		p.Trial.Cohorts = map[playback.Cohort]bool{}
	}
	for of, c := range l.cohorts.All {
		if !l.inTrial(c) {
			continue
		}
		if p.Trial.Cohorts != nil {
			p.Trial.Cohorts[of] = true
			p.Version += hashOf("%v", of)
		}
		for _, s := range c.stops {
			p.Version += hashOf("%v %d", of, s.Treatment)
		}
	}
}
