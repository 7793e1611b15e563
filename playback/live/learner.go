package live

import (
	"cmp"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"feedfit/playback"
	"feedfit/playback/azeem"
)

// Options are what a Learner needs. All but Trial are required.
type Options struct {
	Settings
	Catalogue *playback.Catalogue
	Trial     *playback.Trial // from a file
	Store     Store
	Now       func() time.Time
	Pace      azeem.Pace // called during long work, by one goroutine at a time
	Log       *slog.Logger
}

// Learner is safe for concurrent use. Only Policy, Census and Leads never wait.
type Learner struct {
	Settings
	catalogue *playback.Catalogue
	store     Store
	clock     func() time.Time
	log       *slog.Logger
	policy    atomic.Pointer[playback.Policy]
	census    atomic.Pointer[Census]
	leads     atomic.Bool

	mu        sync.Mutex // guards all below
	pace      azeem.Pace
	now       time.Time // when mu was taken
	state     state
	cohorts   map[playback.Cohort]*cohort
	loaded    bool // the store has been read
	ownTrial  []trialCell
	file, own *basis // either may be nil
	trial     *basis // the one that cohorts are tuned from, if any
	banned    map[int]bool

	cursor     uint64                   // the last play folded in
	played     map[playback.Cohort]bool // cohorts with plays that no round has looked at
	chosenAt   time.Time                // when the running trial's cohorts were
	wantsModel bool
	advised    int  // predictions in this round
	outdated   bool // the policy is
	pending
}

// New returns a learner that gives everyone the default treatment until it has
// read the store, which Status does without saving anything.
func New(o Options) *Learner {
	l := &Learner{
		Settings: o.Settings, catalogue: o.Catalogue, store: o.Store, clock: o.Now, log: o.Log, pace: azeem.Unpaced,
		cohorts: map[playback.Cohort]*cohort{}, played: map[playback.Cohort]bool{}, pending: newPending(o.Now()),
	}
	if o.Trial != nil {
		l.file = l.newBasis(o.Trial.Cohorts, false)
	}
	l.pace = o.Pace
	l.policy.Store(&playback.Policy{Default: l.catalogue.Default()})
	l.census.Store(&Census{})
	return l
}

// Leads says whether this replica is the one that learns.
func (l *Learner) Leads() bool { return l.leads.Load() }

// Policy is the current one.
func (l *Learner) Policy() *playback.Policy { return l.policy.Load() }

// lock returns the function that unlocks.
func (l *Learner) lock() func() {
	l.mu.Lock()
	l.now = l.clock()
	return l.mu.Unlock
}

// Round takes in new plays, moves cohorts on, publishes a policy and saves. It
// says whether plays are still waiting. What it fails to save, the next one tries again.
// A replica that does not lead only takes on what the leader has saved.
func (l *Learner) Round() (more bool, err error) {
	defer l.lock()()
	defer l.takeCensus()
	if leads, err := l.sync(false); !leads {
		return false, err
	}
	more, err = l.catchUp()
	if !l.state.Paused {
		if l.trialRuns() {
			l.runTrial()
		}
		if l.trial != nil {
			l.advance()
		}
	}
	clear(l.played)
	saveErr := l.save(false)
	l.publish()
	return more, cmp.Or(err, saveErr)
}

// advance sees first to the cohorts with new plays, since predictions are rationed.
func (l *Learner) advance() {
	l.advised = 0
	pinned := l.Policy().Pins
	step := func(c *cohort, hasNewPlays bool) {
		switch {
		case pinned[c.Cohort] != nil:
		case c.Phase == playback.PhaseReady:
			l.tend(c)
		default:
			l.explore(c, hasNewPlays)
		}
		l.pace()
	}
	for of := range l.played {
		step(l.cohorts[of], true)
	}
	for of, c := range l.cohorts {
		if !l.played[of] {
			step(c, false)
		}
	}
}

// publish swaps in a new policy if anything that it shows has changed.
func (l *Learner) publish() {
	if !l.outdated {
		return
	}
	l.outdated = false
	p := &playback.Policy{Default: l.catalogue.Default(), Holdout: l.Holdout}
	defer l.policy.Store(p)
	if l.state.Paused {
		return
	}
	p.Pins = map[playback.Cohort]*playback.Treatment{}
	for _, pin := range l.state.Pins {
		if place, known := l.catalogue.Find(pin.Treatment); known && !l.banned[place] {
			p.Pins[pin.Cohort] = l.catalogue.Treatments[place]
		}
	}
	if l.trialRuns() {
		p.Trial = l.trialPolicy()
	}
	if l.trial == nil {
		return
	}
	p.Others, p.Sets = l.setOf(l.newCohort(playback.Cohort{})), make(map[playback.Cohort]*playback.Set, len(l.cohorts))
	for of, c := range l.cohorts {
		if c.set == nil {
			c.set = l.setOf(c)
		}
		p.Sets[of] = c.set
		l.pace()
	}
}

// setOf shares the cohort's table, which is replaced and never changed.
func (l *Learner) setOf(c *cohort) *playback.Set {
	set := &playback.Set{Stage: c.Stage, Counts: c.counts(), Table: c.Table}
	for _, place := range l.places(c.running()) {
		set.Treatments = append(set.Treatments, l.catalogue.Treatments[place])
	}
	return set
}

func (l *Learner) trialPolicy() *playback.TrialPolicy {
	trial := &playback.TrialPolicy{Number: l.state.Trial.Number, Share: l.TrialShare}
	for place, treatment := range l.catalogue.Treatments {
		if !l.banned[place] {
			trial.Treatments = append(trial.Treatments, treatment)
		}
	}
	if l.state.Trial.Closed {
		trial.Cohorts = map[playback.Cohort]bool{}
		for of, c := range l.cohorts {
			if l.inTrial(c) {
				trial.Cohorts[of] = true
			}
		}
	}
	return trial
}
