package tuning

import (
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"feedfit/playback"
	"feedfit/playback/operator"
	"feedfit/playback/stats"
)

// reconcileChanges brings cohorts into line with whatever has been set, loaded or stopped.
func (l *Learner) reconcileChanges(stops map[playback.Cohort][]playback.Stop) {
	before := l.stops
	l.stops = stops
	if l.commands != l.view.Commands || l.trials.files != l.view.Files {
		l.reconcileAll()
	}
	for _, stopped := range [...]map[playback.Cohort][]playback.Stop{before, stops} {
		for of := range stopped {
			if c := l.cohorts.All[of]; c != nil && !slices.Equal(c.stops, stops[of]) {
				l.reconcile(c)
			}
		}
	}
	for _, c := range l.loaded {
		if l.cohorts.All[c.Cohort] == c {
			l.reconcile(c)
		}
	}
	l.loaded = nil
}

func (l *Learner) reconcileAll() {
	l.reconciled = reconciled{catalogue: l.view.Files.Catalogue, commands: l.view.Commands, stops: l.stops}
	l.version, l.commandsHash = l.catalogue.Version(), hashCommands(*l.commands)
	for _, id := range l.commands.Bans {
		if place, known := l.catalogue.Find(id); known && place > 0 { // The default is the last resort.
			l.banned = append(l.banned, place)
		}
	}
	l.model, l.served = l.trials.choose(l.view.Files, l.Method.Budget, l.docs), nil
	if l.model != nil {
		l.model.bootstrap = l.model.bootstrapWithout(l.Method.Bootstrap, l.banned)
		if l.model.bootstrap == nil {
			l.model.bootstrap = []int{0}
		}
		for of := range l.model.rows {
			if l.cohorts.All[of] == nil {
				c := l.blankCohort(of)
				l.cohorts.Add(c, l.view)
				c.Command = 0 // It may have been restarted, and not yet saved.
			}
		}
	}
	for _, c := range l.cohorts.All {
		c.set = nil // A policy tells treatments apart by address, so its sets must be of this catalogue.
		l.reconcile(c)
	}
	trial := &l.trials.state.Trial
	if l.TrialShare > 0 && !trial.Running && (trial.Number == 0 || l.commands.Trial == trial.nextNumber()) {
		l.beginTrial()
	}
}

// reconcile brings a cohort into line with the catalogue, the trial, the stops and the commands.
func (l *Learner) reconcile(c *cohort) {
	if !l.inTrial(c) {
		c.leaveTrial()
	}
	if pinned := l.pinned(c.Cohort); c.Pinned != nil && (pinned == nil || pinned.Version != c.Pinned.Treatment) {
		c.Pinned = nil
		l.changed(c)
	}
	if c.Catalogue != l.version || l.model != nil && c.Model != l.model.digest {
		l.changeFiles(c)
	} else {
		l.reconcileSet(c, false, false)
	}
	l.applyCommands(c)
	l.addProbation(c)
}

// changeFiles lets a stage that the last change interrupted go on, if this one goes back to its files within a
// half-life. Of that and one that it interrupts itself, it keeps the one with more plays. Any other rollback goes by
// the scores, and begins a new stage.
func (l *Learner) changeFiles(c *cohort) {
	before, number, digest := c.stage, c.Stage, c.Model
	if l.model != nil {
		digest = l.model.digest
	}
	l.takeUpInterrupted(c, digest)
	newCatalogue := c.Catalogue != l.version
	// The digest of the service's own trial changes with the treatments that are left, but the trial is not new.
	newTrial := c.Model != digest && (!l.model.own || !c.OwnTrial || !newCatalogue)
	if byDefault := l.catalogue.Default().Version; c.Default != byDefault && c.Default != 0 { // Format 1 had none.
		c.Baseline = stats.Result{}
	}
	c.Catalogue, c.Model, c.Default = l.version, digest, l.catalogue.Default().Version
	final := newTrial && l.model.own // Only a file can be rolled back.
	if final && l.model.covers(c.Cohort) {
		c.Scores = nil
	}
	l.reconcileSet(c, newCatalogue || newTrial, newTrial)
	upset := c.Stage != number || len(c.Arms) != len(before.Arms) || c.Baseline.Weight < before.Baseline.Weight
	best := c.Interrupted == nil && before.Phase != playback.PhaseDefault || before.plays() > c.Interrupted.plays()
	if upset && best && !final {
		before.EndedAt, before.Baseline, c.Interrupted = l.view.Now, before.Baseline.Clone(), &before
	}
	l.changed(c)
}

func (l *Learner) takeUpInterrupted(c *cohort, digest uint64) {
	switch s := c.Interrupted; {
	case s == nil:
	case l.view.Now.Sub(s.EndedAt) > l.HalfLife:
		c.Interrupted = nil
	case s.Catalogue == l.version && s.Model == digest:
		c.stage, c.Interrupted = *s, nil
		c.EndedAt = time.Time{}
		c.Stage++ // Tickets of the stages in between must not count for this one.
	}
}

// reconcileSet gives a cohort the trial's set if it has one. What a cohort measured for itself otherwise stands.
func (l *Learner) reconcileSet(c *cohort, newFiles, newTrial bool) {
	l.takeStops(c)
	if l.model == nil {
		return
	}
	c.OwnTrial = l.model.own
	switch {
	case l.model.covers(c.Cohort) && (newTrial || c.Source == FromTrial) && c.LeftTrial != c.Model:
		l.makeReady(c, FromTrial)
	case c.Phase == playback.PhaseDefault, c.Source == FromTrial:
		l.resume(c)
	case c.Phase == playback.PhaseBootstrap && newFiles:
		if l.control(c) != nil || newTrial && !slices.Equal(l.versions(l.places(c.Bootstrap)), l.bootstrapFor(c)) {
			l.resume(c)
		}
	case c.Phase == playback.PhaseReady:
		idle := func(s score) bool { return s.Done && !s.Stopped && c.arm(s.Treatment) == nil }
		c.review = c.review || c.setSize() != l.Method.SetSize || slices.ContainsFunc(c.Scores, idle) ||
			newFiles && c.Source == FromPrediction
	}
	l.dropDisallowed(c)
}

// dropDisallowed takes treatments that are banned or stopped, or have left the catalogue, out of service at once.
func (l *Learner) dropDisallowed(c *cohort) {
	var kept []*arm
	var shares []float64
	for i, count := range c.counts() {
		if a := c.Arms[i]; l.allowed(c, a.Treatment) || a.Probation && l.probation(c) == a.Treatment {
			kept, shares = append(kept, a), append(shares, float64(count))
		}
	}
	switch none := len(kept) == 0 || kept[0].Probation; {
	case len(kept) == len(c.Arms):
	case none && c.Source == FromPrediction: // with no more traffic to explore with than it had
		l.beginReady(c, l.bootstrapFor(c))
		c.review = true
	case none || c.Phase != playback.PhaseReady:
		l.resume(c)
	default:
		floats.Scale(1/floats.Sum(shares), shares)
		c.run(kept, apportion(shares, 0))
		c.review = true
		l.changed(c)
	}
}

// applyCommands carries out what a cohort has not yet undergone. A pause or a pin is a time in which its arms had
// no plays and its holdout may have, so the baseline and the clock start again after it.
func (l *Learner) applyCommands(c *cohort) {
	if c.Phase != playback.PhaseReady && c.Since.Before(l.commands.ResumedAt) {
		c.Baseline, c.Since = stats.Result{}, l.commands.ResumedAt
	}
	commands := l.commands.After(c.Command, c.Cohort)
	restarted := slices.ContainsFunc(commands, func(command operator.CohortCommand) bool { return command.Restart })
	c.Command = max(c.Command, l.commands.LastNumber())
	switch {
	case commands == nil:
		return
	case restarted && l.model != nil:
		l.restart(c)
	case c.Phase != playback.PhaseReady:
		c.Since = l.view.Now
	}
	c.Baseline = stats.Result{}
	l.changed(c)
}

// pinned gives the treatment that a cohort is pinned to, even during a pause, or nil.
func (l *Learner) pinned(of playback.Cohort) *playback.Treatment {
	return l.view.Overrides.Pin(of).Treatment
}
