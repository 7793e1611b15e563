// Package tuning is the learner that takes cohorts through AZEEM: it runs trials, moves each cohort on, and shares its
// traffic between treatments. It takes the guardrails' stops from the policy. docs/tuning.md has the phases.
//
// Evenings differ from mornings, so a challenger is scored by its difference from the control in the same stage, and a
// play that comes after its stage is compared with nothing. In a ready cohort each play is weighed against the share
// that it was served at. When the service's own trial ends, a stopped treatment is recorded as its cohort's worst.
package tuning

import (
	"slices"
	"time"

	"feedfit/playback"
	"feedfit/playback/azeem"
	"feedfit/playback/learner"
	"feedfit/playback/operator"
	"feedfit/playback/stats"
)

// Settings govern tuning. serve's help describes each.
type Settings struct {
	learner.Settings
	Method     azeem.Settings
	ExploreFor time.Duration // the longest stage of exploring, after which the set is predicted
	Floor      float64       // the least share of a treatment in a ready set
	Holdout    float64

	TrialShare   float64
	TrialCohorts int
	TrialPlays   int // at which a trial ends, or 0 for MinPlays in each cell
	TrialAge     time.Duration
}

const day = 24 * time.Hour

// DefaultSettings run no trial.
func DefaultSettings() Settings {
	return Settings{
		Settings: learner.DefaultSettings(), Method: azeem.DefaultSettings(),
		ExploreFor: 7 * day, Floor: 0.025, Holdout: 0.05, TrialCohorts: 300, TrialAge: 30 * day,
	}
}

// Learner is a learner.Learner.
type Learner struct {
	Settings
	view    *learner.View
	docs    *learner.Documents
	cohorts learner.Cohorts[*cohort]
	trials  trials
	batch   stats.Batch

	reconciled
	pass
	served *playback.Policy // tuning's part of the policy, or nil after a change
}

// reconciled is what the cohorts have been brought into line with.
type reconciled struct {
	catalogue    *playback.Catalogue
	version      uint64             // the catalogue's
	commands     *operator.Commands // nil if every cohort must be reconciled again
	commandsHash uint64
	stops        map[playback.Cohort][]playback.Stop
	model        *trialModel // what cohorts are tuned from, or nil
	banned       []int       // the catalogue's places that are banned everywhere
	loaded       []*cohort   // not yet reconciled
}

// pass is one of Advance's visits to every cohort.
type pass struct {
	due            []*cohort
	advised        int // predictions so far
	wantsPredictor bool
}

// New returns a learner that has learnt nothing.
func New(settings Settings, docs *learner.Documents) *Learner {
	l := &Learner{Settings: settings, docs: docs, batch: stats.Batch{Scoring: settings.Scoring}}
	l.cohorts, l.trials = learner.NewCohorts[*cohort]("cohort/", settings.Settings, docs), newTrials(docs)
	return l
}

// Load implements learner.Learner.
func (l *Learner) Load(name string, document []byte) error {
	c := new(cohort)
	own, err := l.cohorts.Load(name, document, c)
	if own && err == nil && document != nil {
		c.unarchive()
		c.Scores = slices.Clone(c.Scores) // Decoding leaves spare room.
		l.loaded, l.served = append(l.loaded, c), nil
		return nil
	}
	changed := own
	if !own {
		changed, err = l.trials.load(name, document, l.docs)
	}
	if changed {
		l.commands = nil
	}
	return err
}

func (l *Learner) changed(c *cohort) {
	l.docs.Urgent(c)
	l.served, c.set = nil, nil
}

// Advance sees to one cohort.
func (l *Learner) Advance(v *learner.View) (more bool) {
	l.view = v
	if l.due == nil {
		l.beginPass()
	}
	if len(l.due) == 0 {
		l.due = nil
		return false
	}
	c := l.due[0]
	l.due = l.due[1:]
	switch {
	case l.pinned(c.Cohort) != nil:
	case c.Phase == playback.PhaseReady:
		l.updateReady(c)
	default:
		l.explore(c)
	}
	c.played = false
	return true
}

// beginPass ends a trial that is due, and puts the cohorts with new plays first, since predictions are rationed.
func (l *Learner) beginPass() {
	l.evict()
	if l.trialRuns() && !l.view.Commands.Paused {
		l.runTrial()
	}
	if l.model == nil || l.view.Commands.Paused {
		return
	}
	l.advised, l.due = 0, make([]*cohort, len(l.cohorts.All))
	first, last := 0, len(l.due)-1
	for _, c := range l.cohorts.All {
		if c.played {
			l.due[first], first = c, first+1
		} else {
			l.due[last], last = c, last-1
		}
	}
}

// evict keeps all of the cohorts that the trial covers.
func (l *Learner) evict() {
	if l.cohorts.Evict(l.view, l.model.covers) {
		l.served = nil
	}
}
