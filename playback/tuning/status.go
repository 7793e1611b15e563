package tuning

import (
	"cmp"
	"math"
	"slices"
	"time"

	"feedfit/playback"
	"feedfit/playback/azeem"
	"feedfit/playback/operator"
)

// CohortStatus is one cohort, as the admin API gives it.
type CohortStatus struct {
	playback.Cohort
	Phase      playback.Phase    `json:"phase"`
	Source     Source            `json:"source,omitempty"`
	Since      time.Time         `json:"since,omitzero"`
	Pinned     bool              `json:"pinned,omitempty"`
	Plays      int64             `json:"plays"`
	Treatments []TreatmentStatus `json:"treatments"`
	Measured   []Measurement     `json:"measured,omitempty"`
	Stopped    []StopStatus      `json:"stopped,omitempty"`
	Holdout    *HoldoutStatus    `json:"holdout,omitempty"`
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

// HoldoutStatus is the plays of a cohort's holdout.
type HoldoutStatus struct {
	Plays int64    `json:"plays"`
	QoE   *float64 `json:"qoe"`
}

// StopStatus is a stopped treatment in one cohort.
type StopStatus struct {
	ID string `json:"id"`
	playback.Ruling
}

// StopCount is how many cohorts have stopped one treatment for one reason.
type StopCount struct {
	ID      string          `json:"id"`
	Reason  playback.Reason `json:"reason"`
	Cohorts int             `json:"cohorts"`
}

// Inspector answers operators' questions. It changes nothing that is stored or served.
type Inspector struct {
	l      *Learner
	policy *playback.Policy
	pause  azeem.Pace
}

// Inspect takes the policy that the learner has just been published in, and a function to call during long work.
func (l *Learner) Inspect(policy *playback.Policy, pause azeem.Pace) Inspector {
	return Inspector{l, policy, pause}
}

// Census counts cohorts and their stops. It never changes.
type Census struct {
	Phases  map[playback.Phase]int
	Stops   map[playback.Reason]int
	Stopped []StopCount // the commonest, which bounds the status and the labels of metrics
}

// Census counts the cohorts.
func (in Inspector) Census() Census {
	const mostStopCounts = 100
	census := Census{map[playback.Phase]int{}, map[playback.Reason]int{}, []StopCount{}}
	counts := map[StopCount]int{}
	for _, c := range in.l.cohorts.All {
		census.Phases[in.phaseOf(c)]++
		for _, s := range in.stopsOf(c) {
			counts[StopCount{ID: s.ID, Reason: s.Reason}]++
			census.Stops[s.Reason]++
		}
	}
	for key, count := range counts {
		census.Stopped = append(census.Stopped, StopCount{key.ID, key.Reason, count})
	}
	slices.SortFunc(census.Stopped, func(a, b StopCount) int {
		return cmp.Or(b.Cohorts-a.Cohorts, cmp.Compare(a.ID, b.ID), cmp.Compare(a.Reason, b.Reason))
	})
	census.Stopped = census.Stopped[:min(len(census.Stopped), mostStopCounts)]
	return census
}

func (in Inspector) stopsOf(c *cohort) (stops []StopStatus) {
	for _, s := range c.stops {
		if place, known := in.l.catalogue.FindVersion(s.Treatment); known {
			stops = append(stops, StopStatus{in.l.catalogue.Treatments[place].ID, s.Ruling})
		}
	}
	return stops
}

// phaseOf is the phase that a cohort is served in.
func (in Inspector) phaseOf(c *cohort) playback.Phase {
	switch {
	case in.policy.Others != nil:
		return c.Phase
	case in.policy.Trial != nil && in.l.inTrial(c):
		return playback.PhaseTrial
	}
	return playback.PhaseDefault
}

func (in Inspector) statusOf(c *cohort) CohortStatus {
	l, policy := in.l, in.policy
	s := CohortStatus{Cohort: c.Cohort, Phase: in.phaseOf(c), Plays: c.AllPlays, TrialPlays: c.TrialPlays}
	s.Stopped = in.stopsOf(c)
	if policy.Others != nil {
		s.Source, s.Since = c.Source, c.Since
		s.Holdout = &HoldoutStatus{c.HoldoutPlays, c.Baseline.QoEOrNil(l.Formula)}
	}
	for _, r := range l.results(c, func(s score) bool { return s.Done }) {
		t := l.catalogue.Treatments[r.Treatment]
		s.Measured = append(s.Measured, Measurement{t.ID, playback.OnScale(r.QoE), c.score(t.Version).Stopped})
	}
	s.Pinned = l.pinned(c.Cohort) != nil
	switch pinned := policy.Overrides.Pin(c.Cohort).Treatment; {
	case pinned != nil:
		place, _ := l.catalogue.FindVersion(pinned.Version)
		s.Treatments = []TreatmentStatus{{pinned.ID, 1, c.Plays[pinned.Version], in.bestKnownQoE(c, place)}}
	case policy.Others != nil:
		counts := c.counts()
		for i, place := range l.places(c.running()) {
			t := l.catalogue.Treatments[place]
			share := float64(counts[i]) / playback.Slots
			s.Treatments = append(s.Treatments, TreatmentStatus{t.ID, share, c.Plays[t.Version], in.bestKnownQoE(c, place)})
		}
	case s.Phase == playback.PhaseTrial:
		draws := map[*playback.Treatment]float64{}
		for _, t := range policy.Trial.Treatments {
			draws[policy.InTrial(c.Cohort, t)]++
		}
		for _, t := range policy.Trial.Treatments {
			if draws[t] == 0 {
				continue
			}
			entry := TreatmentStatus{ID: t.ID, Share: draws[t] / float64(len(policy.Trial.Treatments))}
			if r := c.Trial[t.Version]; r != nil {
				entry.Plays, entry.QoE = int64(math.Round(r.Weight)), r.QoEOrNil(l.Formula)
			}
			s.Treatments = append(s.Treatments, entry)
		}
	default:
		t := policy.Default
		s.Treatments = []TreatmentStatus{{t.ID, 1, c.Plays[t.Version], c.Baseline.QoEOrNil(l.Formula)}}
	}
	return s
}

func (in Inspector) bestKnownQoE(c *cohort, place int) *float64 {
	if e := in.measured(c, place); e != nil {
		return &e.QoE
	}
	return nil
}

// Status is tuning as a whole, as the admin API gives it.
type Status struct {
	TunedFrom string       `json:"tuned_from"`
	Trial     *TrialStatus `json:"trial"`
}

// TrialStatus is the trial that is running.
type TrialStatus struct {
	Since time.Time `json:"since"`
	Plays int64     `json:"plays"`
	Goal  int64     `json:"goal"`
}

// These values say what cohorts are tuned from.
const (
	TunedFromNothing = "nothing"
	TunedFromFile    = "file"
	TunedFromOwn     = "own_trial"
)

// TunedFrom is cheap to call.
func (in Inspector) TunedFrom() string {
	switch {
	case in.l.model == nil:
		return TunedFromNothing
	case in.l.model.own:
		return TunedFromOwn
	}
	return TunedFromFile
}

// Status describes the trials.
func (in Inspector) Status() Status {
	s := Status{TunedFrom: in.TunedFrom()}
	if in.l.trialRuns() {
		plays, goal := in.l.trialProgress()
		s.Trial = &TrialStatus{in.l.trials.state.Trial.Since, int64(math.Round(plays)), int64(goal)}
	}
	return s
}

// Check refuses a restart or a trial that cannot be carried out, and gives the facts for any command's own checks.
func (in Inspector) Check(command operator.Command) (operator.Facts, error) {
	l := in.l
	facts := operator.Facts{Now: l.view.Now, Catalogue: l.catalogue, MostRules: l.MaxCohorts}
	if trial := l.trials.state.Trial; !trial.Running {
		facts.NextTrial = trial.nextNumber()
	}
	switch of, _ := command.Scope.Cohort(); {
	case command.Action == operator.Trial && l.TrialShare == 0:
		return facts, operator.Refusal("trial-share: is 0; start the service with --trial-share above 0")
	case command.Action == operator.Restart && l.model == nil:
		return facts, operator.Refusal("device: no cohort can explore until there are trial results")
	case command.Action == operator.Restart && l.cohorts.All[of] == nil:
		return facts, noPlays(of)
	case command.Action == operator.Restart:
		for _, s := range in.stopsOf(l.cohorts.All[of]) {
			if s.From == nil {
				facts.Stopped = append(facts.Stopped, s.ID)
			}
		}
	}
	return facts, nil
}
