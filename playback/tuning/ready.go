package tuning

import (
	"math"
	"slices"

	"feedfit/playback"
	"feedfit/playback/azeem"
	"feedfit/playback/stats"
)

// makeReady gives a cohort its recommended set. If it has too few results for one, canAdvise must be true.
func (l *Learner) makeReady(c *cohort, source Source) {
	var set []uint64
	if source == FromTrial {
		set = l.versions(l.trialSet(c))
	} else {
		set = l.versions(l.exploredSet(c))
	}
	if len(set) == 0 {
		set = l.lastResort(c)
	}
	c.Source, c.review = source, false
	if c.Phase != playback.PhaseReady || !slices.Equal(set, c.running()[:c.setSize()]) {
		l.beginReady(c, set)
	}
}

// beginReady starts a stage with no plays, so that all its arms cover one period. What was known becomes priors.
func (l *Learner) beginReady(c *cohort, set []uint64) {
	priors := map[uint64]stats.Belief{}
	if c.Phase == playback.PhaseReady {
		for i, b := range l.beliefs(c) {
			priors[c.Arms[i].Treatment] = b
		}
	} else if c.Source != FromTrial {
		for _, s := range c.Scores {
			if s.Done || s.Trusted {
				priors[s.Treatment] = s.Belief
			}
		}
	}
	c.begin(playback.PhaseReady, set, l.view.Now)
	for _, a := range c.Arms {
		if prior, known := priors[a.Treatment]; known && prior.Variance < unknownVariance {
			a.Prior, a.PriorAt = prior, l.view.Now
		}
	}
	l.reshare(c)
	l.addProbation(c)
	l.changed(c)
}

func (l *Learner) trialSet(c *cohort) []int {
	all := l.model.rows[c.Cohort]
	results := slices.DeleteFunc(slices.Clone(all), func(r playback.Result) bool { return l.excluded(c, r.Treatment) })
	var predicted []int
	if len(results) < l.Method.SetSize {
		predicted = l.onlyAllowed(c, azeem.Rank(l.model.matrix.Fill(all)))
	}
	return l.Method.Recommend(results, l.model.bootstrap, predicted)
}

func (l *Learner) exploredSet(c *cohort) []int {
	results := l.results(c, func(s score) bool { return l.usable(c, s) })
	var predicted []int
	if len(results) < l.Method.SetSize {
		predicted = slices.DeleteFunc(l.onlyAllowed(c, l.advise(c).Best), func(t int) bool {
			s := c.score(l.catalogue.Treatments[t].Version)
			return s != nil && s.Stopped
		})
	}
	return l.Method.Recommend(results, l.places(c.Bootstrap), predicted)
}

// updateReady keeps a ready cohort's shares current, and explores again when its set is stale.
func (l *Learner) updateReady(c *cohort) {
	if l.view.Now.Sub(c.Since) > l.StaleAfter {
		l.restart(c)
		return
	}
	if c.review {
		l.wantsPredictor = l.wantsPredictor || c.Source != FromTrial
		if c.Source == FromTrial || l.canAdvise() {
			l.makeReady(c, c.Source)
		}
	}
	if c.unshared <= l.MinPlays/10 {
		return
	}
	l.reshare(c)
	counts := c.counts()
	switch leader := c.Arms[slices.Index(counts, slices.Max(counts))]; {
	case leader.Treatment != c.Default && !c.stopped(c.Default) && leader.Result.Trusted() && c.Baseline.Trusted() &&
		leader.Result.Belief(l.Formula).ClearlyBelow(c.Baseline.Belief(l.Formula), 0):
		// Unless it explores the default too, the cohort could choose the same set again for ever.
		l.restart(c, c.Default)
	case c.Source == FromPrediction && l.couldFinish(c):
		l.restart(c)
	}
}

// couldFinish says whether the cohort's traffic has grown to twice what a bootstrap stage needs.
func (l *Learner) couldFinish(c *cohort) bool {
	perStage := c.RecentPlays(l.view.Now, l.HalfLife) * float64(l.ExploreFor) / (float64(l.HalfLife) / math.Ln2)
	return l.view.Now.Sub(c.Since) > l.ExploreFor && perStage > 2*float64(l.Method.Bootstrap*l.MinPlays) &&
		!c.HasFewClients()
}

// reshare follows the Thompson sampler, unless the change is too small to move clients for.
func (l *Learner) reshare(c *cohort) {
	const leastMove = playback.Slots / 50
	c.unshared = 0
	counts, moved := apportion(l.chances(c), l.Floor), 0
	for i, was := range c.counts() {
		moved += max(0, int(counts[i])-int(was))
	}
	if moved >= leastMove {
		c.run(c.Arms, counts)
		l.changed(c)
	}
}

// chances gives each arm's chance of being the best. One that is on probation has none.
func (l *Learner) chances(c *cohort) []float64 {
	chances := make([]float64, len(c.Arms))
	copy(chances, chancesOfBest(l.beliefs(c)[:c.setSize()]))
	return chances
}

// unknownVariance is the variance of a treatment about which nothing is known: a standard deviation of 5 points.
const unknownVariance = 25

// beliefs joins each arm's plays with its prior, both faded. The priors are
// from another period, so they are first moved to the level of the plays.
func (l *Learner) beliefs(c *cohort) []stats.Belief {
	type sum struct{ weighted, precision float64 }
	add := func(s *sum, qoe, variance float64) {
		s.weighted, s.precision = s.weighted+qoe/variance, s.precision+1/variance
	}
	sums, priors := make([]sum, len(c.Arms)), make([]stats.Belief, len(c.Arms))
	var gap, all sum
	for i, a := range c.Arms {
		a.Result.Fade(l.view.Now, l.HalfLife)
		if left := stats.Fading(a.PriorAt, l.view.Now, l.HalfLife); a.Prior.Variance > 0 && left > 1e-6 {
			priors[i] = stats.Belief{QoE: a.Prior.QoE, Variance: a.Prior.Variance / left}
		}
		if !a.Result.Trusted() {
			continue
		}
		b := a.Result.Belief(l.Formula)
		add(&sums[i], b.QoE, b.Variance)
		if priors[i].Variance > 0 {
			add(&gap, b.QoE-priors[i].QoE, b.Variance+priors[i].Variance)
		}
	}
	var shift float64
	if gap.precision > 0 {
		shift = gap.weighted / gap.precision
	}
	beliefs := make([]stats.Belief, len(c.Arms))
	for i, prior := range priors {
		if prior.Variance > 0 {
			add(&sums[i], prior.QoE+shift, prior.Variance)
		}
		if sums[i].precision > 0 {
			beliefs[i] = stats.Belief{QoE: sums[i].weighted / sums[i].precision, Variance: 1 / sums[i].precision}
			add(&all, beliefs[i].QoE, 1)
		}
	}
	for i := range beliefs {
		if sums[i].precision == 0 {
			beliefs[i] = stats.Belief{QoE: all.weighted / max(1, all.precision), Variance: unknownVariance}
		}
	}
	return beliefs
}
