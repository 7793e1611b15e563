package live

import (
	"math"
	"slices"

	"feedfit/playback"
	"feedfit/playback/azeem"
)

// settle gives a cohort its recommended set. Unless the source is the trial, it needs canAdvise.
func (l *Learner) settle(c *cohort, source Source) {
	var set []uint64
	if source == FromTrial {
		set = l.versions(l.trialSet(c.Cohort))
	} else {
		set = l.versions(l.exploredSet(c))
	}
	if len(set) == 0 {
		set = []uint64{l.catalogue.Default().Version}
	}
	wasReady := c.Phase == playback.PhaseReady
	c.Source, c.review = source, false
	if wasReady && slices.Equal(set, c.running()) {
		return
	}
	// The new stage starts with no plays, so that all its arms cover one period. What was known is kept as priors.
	priors := map[uint64]belief{}
	if wasReady {
		for i, b := range l.beliefs(c) {
			priors[c.Arms[i].Treatment] = b
		}
	} else {
		for _, s := range c.Scores {
			if s.Done || s.Trusted {
				priors[s.Treatment] = s.belief
			}
		}
	}
	c.begin(playback.PhaseReady, set, l.now)
	for _, a := range c.Arms {
		if prior, known := priors[a.Treatment]; known && prior.Variance < unknownVariance {
			a.Prior, a.PriorAt = prior, l.now
		}
	}
	l.reshare(c)
	l.changed(c)
}

func (l *Learner) trialSet(of playback.Cohort) []int {
	all := l.trial.rows[of]
	results := slices.DeleteFunc(slices.Clone(all), func(r playback.Result) bool { return l.banned[r.Treatment] })
	var predicted []int
	if len(results) < l.Method.SetSize {
		predicted = l.onlyAllowed(azeem.Rank(l.trial.matrix.Fill(all)))
	}
	return l.Method.Recommend(results, l.trial.bootstrap, predicted)
}

func (l *Learner) exploredSet(c *cohort) []int {
	results := l.results(c, func(s score) bool { return s.Done && !s.Stopped && l.allowed(s.Treatment) })
	var predicted []int
	if len(results) < l.Method.SetSize {
		predicted = slices.DeleteFunc(l.onlyAllowed(l.advise(c).Best), func(t int) bool {
			s := c.score(l.catalogue.Treatments[t].Version)
			return s != nil && s.Stopped
		})
	}
	return l.Method.Recommend(results, l.places(c.Bootstrap), predicted)
}

// tend keeps a ready cohort's shares current, and explores again when its set is stale.
func (l *Learner) tend(c *cohort) {
	if l.now.Sub(c.Since) > l.StaleAfter {
		l.restart(c)
		return
	}
	if c.review {
		l.wantsModel = l.wantsModel || c.Source != FromTrial
		if c.Source == FromTrial || l.canAdvise() {
			l.settle(c, c.Source)
		}
	}
	if c.fresh <= l.MinPlays/10 {
		return
	}
	l.reshare(c)
	counts := c.counts()
	switch leader := c.Arms[slices.Index(counts, slices.Max(counts))]; {
	case leader.Treatment != l.catalogue.Default().Version && leader.Result.clearlyBelow(&c.Baseline, 0, l.Formula):
		// Without the default among them, it could choose the same set again for ever.
		l.restart(c, l.catalogue.Default().Version)
	case c.Source == FromPrediction && l.couldFinish(c):
		l.restart(c)
	}
}

// couldFinish says whether the cohort's traffic has grown to twice what a bootstrap stage needs.
func (l *Learner) couldFinish(c *cohort) bool {
	perPatience := c.traffic(l.now, l.HalfLife) * float64(l.Patience) / (float64(l.HalfLife) / math.Ln2)
	return l.now.Sub(c.Since) > l.Patience && perPatience > 2*float64(l.Method.Bootstrap*l.MinPlays) &&
		len(c.Traffic.Lanes) > playback.Lanes*3/4
}

// reshare follows the Thompson sampler, unless the change is too small to move clients for.
func (l *Learner) reshare(c *cohort) {
	const leastMove = playback.Slots / 50
	c.fresh = 0
	counts, moved := apportion(chancesOfBest(l.beliefs(c)), l.Floor), 0
	for i, was := range c.counts() {
		moved += max(0, int(counts[i])-int(was))
	}
	if moved >= leastMove {
		c.run(c.Arms, counts)
		l.changed(c)
	}
}

// unknownVariance is that of a treatment about which nothing is known: 5 points either way.
const unknownVariance = 25

// beliefs joins each arm's plays with its prior, both faded. The priors are
// from another period, so they are first moved to the level of the plays.
func (l *Learner) beliefs(c *cohort) []belief {
	type sum struct{ weighted, precision float64 }
	add := func(s *sum, qoe, variance float64) {
		s.weighted, s.precision = s.weighted+qoe/variance, s.precision+1/variance
	}
	sums, priors := make([]sum, len(c.Arms)), make([]belief, len(c.Arms))
	var shift, all sum
	for i, a := range c.Arms {
		a.Result.fade(l.now, l.HalfLife)
		if left := fading(a.PriorAt, l.now, l.HalfLife); a.Prior.Variance > 0 && left > 1e-6 {
			priors[i] = belief{a.Prior.QoE, a.Prior.Variance / left}
		}
		if !a.Result.trusted() {
			continue
		}
		b := a.Result.belief(l.Formula)
		add(&sums[i], b.QoE, b.Variance)
		if priors[i].Variance > 0 {
			add(&shift, b.QoE-priors[i].QoE, b.Variance+priors[i].Variance)
		}
	}
	beliefs := make([]belief, len(c.Arms))
	for i, prior := range priors {
		if shift.precision > 0 {
			prior.QoE += shift.weighted / shift.precision
		}
		if prior.Variance > 0 {
			add(&sums[i], prior.QoE, prior.Variance)
		}
		if sums[i].precision > 0 {
			beliefs[i] = belief{sums[i].weighted / sums[i].precision, 1 / sums[i].precision}
			add(&all, beliefs[i].QoE, 1)
		}
	}
	for i := range beliefs {
		if sums[i].precision == 0 {
			beliefs[i] = belief{all.weighted / max(1, all.precision), unknownVariance}
		}
	}
	return beliefs
}
