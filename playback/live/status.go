package live

import (
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"feedfit/playback"
)

// CohortStatus is one cohort, as docs/admin.md describes it.
type CohortStatus struct {
	playback.Cohort
	Phase      playback.Phase    `json:"phase"`
	Source     Source            `json:"source,omitempty"`
	Since      time.Time         `json:"since,omitzero"`
	Pinned     bool              `json:"pinned,omitempty"`
	Plays      int64             `json:"plays"`
	Treatments []TreatmentStatus `json:"treatments"`
	Measured   []Measurement     `json:"measured,omitempty"`
	Holdout    *GroupStatus      `json:"holdout,omitempty"`
	TrialPlays int64             `json:"trial_plays,omitempty"`
}

// TreatmentStatus is a treatment that a cohort is being served.
type TreatmentStatus struct {
	ID    string   `json:"id"`
	Share float64  `json:"share"`
	Plays int64    `json:"plays"`
	QoE   *float64 `json:"qoe"`
}

// Measurement is a treatment that a cohort has explored.
type Measurement struct {
	ID      string  `json:"id"`
	QoE     float64 `json:"qoe"`
	Stopped bool    `json:"stopped,omitempty"`
}

// GroupStatus is the plays of a group of clients.
type GroupStatus struct {
	Plays int64    `json:"plays"`
	QoE   *float64 `json:"qoe"`
}

// lockCurrent is lock, with every acknowledged play folded in.
func (l *Learner) lockCurrent() (unlock func(), err error) {
	unlock = l.lock()
	_, err = l.sync(false)
	const mostBatches = 250 // more than the log can hold, so that a flood of plays cannot keep the lock
	for i, more := 0, err == nil; i < mostBatches && more; i++ {
		more, err = l.catchUp()
	}
	if err != nil {
		return unlock, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return unlock, nil
}

// Census is how many cohorts are in each phase. It never changes.
type Census map[playback.Phase]int

// Census is that of the last round.
func (l *Learner) Census() Census { return *l.census.Load() }

func (l *Learner) takeCensus() {
	census, policy := Census{}, l.Policy()
	for _, c := range l.cohorts {
		census[l.phaseOf(c, policy)]++
	}
	l.census.Store(&census)
}

// phaseOf is the phase that a cohort is served in.
func (l *Learner) phaseOf(c *cohort, policy *playback.Policy) playback.Phase {
	switch {
	case policy.Others != nil:
		return c.Phase
	case policy.Trial != nil && l.inTrial(c):
		return playback.PhaseTrial
	}
	return playback.PhaseDefault
}

func (l *Learner) qoeOf(r *result) *float64 {
	if r == nil || r.Weight == 0 {
		return nil
	}
	return new(r.QoE(l.Formula))
}

// onScale trims a score that a change of level took past the ends of QoE.
func onScale(qoe float64) float64 { return min(max(qoe, 0), 100) }

func (l *Learner) statusOf(c *cohort, policy *playback.Policy) CohortStatus {
	s := CohortStatus{Cohort: c.Cohort, Phase: l.phaseOf(c, policy), Plays: c.AllPlays, TrialPlays: c.TrialPlays}
	if policy.Others != nil {
		s.Source, s.Since = c.Source, c.Since
		s.Holdout = &GroupStatus{c.HoldoutPlays, l.qoeOf(&c.Baseline)}
	}
	for _, r := range l.results(c, func(s score) bool { return s.Done }) {
		t := l.catalogue.Treatments[r.Treatment]
		s.Measured = append(s.Measured, Measurement{t.ID, onScale(r.QoE), c.score(t.Version).Stopped})
	}
	switch pinned := policy.Pins[c.Cohort]; {
	case pinned != nil:
		s.Pinned, s.Treatments = true, []TreatmentStatus{{pinned.ID, 1, c.Plays[pinned.Version], nil}}
	case policy.Others != nil:
		counts := c.counts()
		for i, place := range l.places(c.running()) {
			t := l.catalogue.Treatments[place]
			s.Treatments = append(s.Treatments, TreatmentStatus{t.ID, float64(counts[i]) / playback.Slots, c.Plays[t.Version], l.bestKnownQoE(c, place)})
		}
	case s.Phase == playback.PhaseTrial:
		for _, t := range policy.Trial.Treatments {
			entry := TreatmentStatus{t.ID, 1 / float64(len(policy.Trial.Treatments)), 0, l.qoeOf(c.Trial[t.Version])}
			if r := c.Trial[t.Version]; r != nil {
				entry.Plays = int64(math.Round(r.Weight))
			}
			s.Treatments = append(s.Treatments, entry)
		}
	default:
		s.Treatments = []TreatmentStatus{{policy.Default.ID, 1, c.Plays[policy.Default.Version], l.qoeOf(&c.Baseline)}}
	}
	return s
}

func (l *Learner) bestKnownQoE(c *cohort, place int) *float64 {
	if e := l.measured(c, place); e != nil {
		return &e.QoE
	}
	return nil
}

// Status is the learner as a whole, as docs/admin.md describes it.
type Status struct {
	Controls
	TunedFrom string       `json:"tuned_from"`
	Trial     *TrialStatus `json:"trial"`
	Holdout   GroupStatus  `json:"holdout"`
	Tuned     GroupStatus  `json:"tuned"`
	Gain      *Gain        `json:"gain"`
}

// TrialStatus is the trial that is running.
type TrialStatus struct {
	Since time.Time `json:"since"`
	Plays int64     `json:"plays"`
	Goal  int64     `json:"goal"`
}

// Gain is the QoE of tuned clients less the holdout's, with a 95% interval.
type Gain struct {
	QoE  float64 `json:"qoe"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// What cohorts can be tuned from.
const (
	TunedFromNothing = "nothing"
	TunedFromFile    = "file"
	TunedFromOwn     = "own_trial"
)

// Status gives the controls, the trial and the gain.
func (l *Learner) Status() (Status, error) {
	unlock, err := l.lockCurrent()
	defer unlock()
	group := func(r *result) GroupStatus {
		r.fade(l.now, l.HalfLife)
		return GroupStatus{int64(math.Round(r.Weight)), l.qoeOf(r)}
	}
	holdout, tuned := &l.state.Holdout, &l.state.Tuned
	s := Status{
		Controls:  Controls{l.state.Paused, append([]string{}, l.state.Bans...), append([]Pin{}, l.state.Pins...)},
		TunedFrom: TunedFromNothing, Holdout: group(holdout), Tuned: group(tuned),
	}
	if l.trial != nil {
		if s.TunedFrom = TunedFromFile; l.trial.own {
			s.TunedFrom = TunedFromOwn
		}
	}
	if l.trialRuns() {
		plays, goal := l.trialProgress()
		s.Trial = &TrialStatus{l.state.Trial.Since, int64(math.Round(plays)), int64(goal)}
	}
	if holdout.trusted() && tuned.trusted() {
		h, t := holdout.belief(l.Formula), tuned.belief(l.Formula)
		student := distuv.StudentsT{Sigma: math.Sqrt(h.Variance + t.Variance), Nu: float64(min(len(holdout.Lanes), len(tuned.Lanes)) - 1)}
		gain, margin := t.QoE-h.QoE, student.Quantile(0.975)
		s.Gain = &Gain{gain, gain - margin, gain + margin}
	}
	return s, err
}
