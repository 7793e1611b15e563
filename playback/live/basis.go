package live

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"
	"gonum.org/v1/gonum/floats"

	"feedfit/playback"
	"feedfit/playback/azeem"
)

// basis is the trial that cohorts are tuned from.
type basis struct {
	digest    uint64
	own       bool // the service ran it
	rows      map[playback.Cohort][]playback.Result
	matrix    *azeem.Matrix
	bootstrap []int
	model     *azeem.Model     // nil until it is trained
	estimator *azeem.Estimator // nil until someone looks
}

// digestOf names results by their content, whatever the catalogue's order. It is 0 for none.
func (l *Learner) digestOf(rows []playback.Row) (digest uint64) {
	for _, row := range rows {
		for _, r := range row.Results {
			digest += xxhash.Sum64(fmt.Appendln(nil, row.Device, row.Cluster, row.Content, l.catalogue.Treatments[r.Treatment].ID, r.QoE))
		}
	}
	return digest
}

func (l *Learner) newBasis(rows []playback.Row, own bool) *basis {
	if len(rows) == 0 {
		return nil
	}
	b := &basis{digest: l.digestOf(rows), own: own, rows: map[playback.Cohort][]playback.Result{}}
	b.matrix = azeem.NewMatrix(rows, azeem.NewFeatures(l.catalogue), l.pace)
	for _, row := range rows {
		// A cohort that the service's own trial barely reached does better to explore.
		if !own || len(row.Results) >= min(l.Method.Budget, len(l.catalogue.Treatments)) {
			b.rows[row.Cohort] = row.Results
		}
	}
	return b
}

// reconcile brings every cohort into line with the catalogue, the bans and the trial.
func (l *Learner) reconcile() {
	l.banned = map[int]bool{}
	for _, id := range l.state.Bans {
		if place, known := l.catalogue.Find(id); known && place > 0 { // the default is the last resort
			l.banned[place] = true
		}
	}
	if l.trial != nil {
		if l.trial.bootstrap = l.trial.matrix.Bootstrap(l.Method.Bootstrap, slices.Collect(maps.Keys(l.banned))...); l.trial.bootstrap == nil {
			l.trial.bootstrap = []int{0}
		}
		for of := range l.trial.rows {
			if l.cohorts[of] == nil {
				l.cohorts[of] = &cohort{Cohort: of, Phase: playback.PhaseDefault}
			}
		}
	}
	for _, c := range l.cohorts {
		l.forgetChanged(c)
		if l.trial != nil {
			l.rebase(c)
			l.dropDisallowed(c)
		}
		l.pace()
	}
	l.outdated = true
}

// forgetChanged drops the results of treatments that the catalogue no longer has as they were.
func (l *Learner) forgetChanged(c *cohort) {
	gone := func(version uint64) bool {
		_, known := l.catalogue.FindVersion(version)
		return !known
	}
	c.Scores = slices.DeleteFunc(c.Scores, func(s score) bool { return gone(s.Treatment) })
	maps.DeleteFunc(c.Plays, func(version uint64, _ int64) bool { return gone(version) })
	maps.DeleteFunc(c.Trial, func(version uint64, _ *result) bool { return gone(version) })
	if c.TrialNumber != l.state.Trial.Number || !l.state.Trial.Running {
		c.TrialNumber, c.Trial = 0, nil
	}
}

// rebase gives a cohort the trial's set if it has one. What a cohort measured for itself otherwise stands.
func (l *Learner) rebase(c *cohort) {
	isNew, covered := c.Basis != l.trial.digest, l.trial.rows[c.Cohort] != nil
	c.Basis = l.trial.digest
	switch {
	case covered && (isNew || c.Source == FromTrial):
		if isNew {
			c.Scores = nil
		}
		l.settle(c, FromTrial)
	case c.Phase == playback.PhaseDefault, c.Source == FromTrial,
		isNew && c.Phase == playback.PhaseBootstrap && !slices.Equal(c.Bootstrap, l.versions(l.trial.bootstrap)):
		l.restart(c)
	case c.Phase == playback.PhaseReady:
		benched := func(s score) bool { return s.Done && !s.Stopped && c.arm(s.Treatment) == nil }
		c.review = c.review || len(c.Arms) != l.Method.SetSize || isNew && c.Source == FromPrediction || slices.ContainsFunc(c.Scores, benched)
	}
	if isNew {
		l.changed(c)
	}
}

// dropDisallowed takes banned and changed treatments out of service at once.
func (l *Learner) dropDisallowed(c *cohort) {
	kept := slices.DeleteFunc(slices.Clone(c.Arms), func(a *arm) bool { return !l.allowed(a.Treatment) })
	switch {
	case len(kept) == len(c.Arms):
	case c.Phase == playback.PhaseGuided:
		l.keepOnlyControl(c)
	case c.Phase == playback.PhaseBootstrap || len(kept) == 0:
		l.restart(c)
	default:
		counts := make([]float64, len(kept))
		for i, count := range c.counts() {
			if at := slices.Index(kept, c.Arms[i]); at >= 0 {
				counts[at] = float64(count)
			}
		}
		floats.Scale(1/floats.Sum(counts), counts)
		c.run(kept, apportion(counts, 0))
		c.review = true
		l.changed(c)
	}
}
