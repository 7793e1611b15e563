package playback

import "cmp"

// Phase says how far a cohort's tuning has come.
type Phase string

// docs/tuning.md describes each phase.
const (
	PhaseDefault   Phase = "default"
	PhaseTrial     Phase = "trial"
	PhaseBootstrap Phase = "bootstrap"
	PhaseGuided    Phase = "guided"
	PhaseReady     Phase = "ready"
)

// Phases lists the phases in order.
func Phases() []Phase {
	return []Phase{PhaseDefault, PhaseTrial, PhaseBootstrap, PhaseGuided, PhaseReady}
}

// Slots is how many equal parts a cohort's clients are hashed into. Every
// count of treatments up to 6 divides it.
const Slots = 240

// Set is the treatments that share a cohort's clients.
type Set struct {
	Stage      uint16
	Ready      bool // the cohort has finished exploring
	Covered    bool // the trial has results for the cohort
	Treatments []*Treatment
	Counts     []uint8 // each treatment's number of slots
	Table      []uint8 // each slot's place in Treatments
}

// Policy is all that the learners have published: to requests, and to one another.
// It never changes once in use, so any number of goroutines may read it.
type Policy struct {
	Version   uint64     // differs when who gets what does, and is the same on replicas that have one policy
	Catalogue *Catalogue // nil until the store has been read
	Default   *Treatment
	Round     uint8 // how often the experiments have been restarted
	Disputed  bool  // replicas disagree on who is in which arm

	Sets      map[Cohort]*Set
	Others    *Set    // for the cohorts that are not in Sets, or nil when there is no tuning
	Holdout   float64 // the share of clients that are kept on Default
	Overrides Overrides
	Trial     *TrialPolicy // nil when none is running
	Terms     HoldoutTerms

	Stops    map[Cohort][]Stop
	Patience Patience // zero if nothing learnt is to be used
}

// HoldoutTerms settle what the holdout gets, and which clients it is compared with. Its JSON is stored.
type HoldoutTerms struct {
	Default      uint64  `json:"default"`
	Share        float64 `json:"share"`
	Trial        uint16  `json:"trial"` // the latest one's number
	TrialRunning bool    `json:"trial_running"`
	TrialShare   float64 `json:"trial_share"` // 0 unless it is running
}

// Patience is how much viewers mind waiting, with the fields of rerank.Patience.
type Patience struct {
	MeanMs     float64 `json:"mean_ms"`
	LeaveShare float64 `json:"leave_share"`
}

// TrialPolicy is a running trial.
type TrialPolicy struct {
	Number     uint16
	Share      float64
	Treatments []*Treatment
	Cohorts    map[Cohort]bool // nil for every cohort
}

// Covers says whether a cohort is in the trial. None is in a nil one.
func (t *TrialPolicy) Covers(cohort Cohort) bool {
	return t != nil && (t.Cohorts == nil || t.Cohorts[cohort])
}

// InTrial gives what a client of the trial gets when it draws a treatment. One that is stopped or banned gives way to
// the default, so that the cohort's other clients keep theirs.
func (p *Policy) InTrial(cohort Cohort, drawn *Treatment) *Treatment {
	if StopOf(p.Stops[cohort], drawn.Version) != nil || p.Overrides.Banned(cohort, drawn) {
		return p.Default
	}
	return drawn
}

// inSet gives what the clients of one of a set's treatments get. A cohort's own set has no treatment that is banned
// for it, but the set that all new cohorts share may, and that gives way to the default.
func (p *Policy) inSet(cohort Cohort, set *Set, place int) *Treatment {
	if set == p.Others && p.Overrides.Banned(cohort, set.Treatments[place]) {
		return p.Default
	}
	return set.Treatments[place]
}

// SetOf gives nil when there is no tuning.
func (p *Policy) SetOf(cohort Cohort) *Set { return cmp.Or(p.Sets[cohort], p.Others) }
