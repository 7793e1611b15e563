package tuning

import (
	"maps"
	"slices"
	"time"

	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/stats"
)

// Source says where a ready cohort's set came from.
type Source string

// A ready cohort's set has one of these sources.
const (
	FromTrial      Source = "trial"
	FromExploring  Source = "measured"
	FromPrediction Source = "predicted" // with too little traffic to finish exploring
)

// cohort is tuning's document of one cohort. A treatment is its Version, which follows its id and settings.
// What is known of one stays when it leaves the catalogue, and so counts again after a rollback.
type cohort struct {
	learner.Record
	Plays        map[uint64]int64 `json:"plays,omitempty"` // outside the holdout and trials
	HoldoutPlays int64            `json:"holdout_plays,omitempty"`
	TrialPlays   int64            `json:"trial_plays,omitempty"`
	AllPlays     int64            `json:"all_plays"`
	Pinned       *pinnedResult    `json:"pinned,omitempty"`

	Stage uint16 `json:"stage"` // the number of the present one
	stage
	Scores      []score    `json:"scores,omitempty"`
	LeftTrial   uint64     `json:"left_trial,omitempty"`  // the digest of the trial under which it last explored afresh
	Interrupted *stage     `json:"interrupted,omitempty"` // by a change of files
	Archive     []archived `json:"archive,omitempty"`

	TrialNumber uint16                   `json:"trial_number,omitempty"` // of the trial that it is in
	Trial       map[uint64]*stats.Result `json:"trial,omitempty"`

	stops    []playback.Stop
	unshared int           // plays since traffic was last shared out
	played   bool          // since the last pass
	review   bool          // its set must be chosen again
	set      *playback.Set // as last published, or nil after a change
	setHash  uint64
}

// stage is a time in which the same treatments run side by side.
type stage struct {
	Catalogue uint64 `json:"catalogue,omitempty"` // the version that it was last reconciled with
	Model     uint64 `json:"basis,omitempty"`     // the trial's digest, likewise
	OwnTrial  bool   `json:"own_trial,omitempty"` // that trial is the service's
	Default   uint64 `json:"default,omitempty"`

	Phase     playback.Phase `json:"phase"`
	Source    Source         `json:"source,omitempty"`
	Since     time.Time      `json:"since"`
	Bootstrap []uint64       `json:"bootstrap,omitempty"` // replaced and never changed, as Table is
	Arms      []*arm         `json:"arms,omitempty"`      // with any control first
	Table     []uint8        `json:"table,omitempty"`
	Baseline  stats.Result   `json:"baseline,omitzero"` // Default's plays, fading
	EndedAt   time.Time      `json:"at,omitzero"`       // if it was interrupted
}

// plays is 0 for a nil stage.
func (s *stage) plays() (plays float64) {
	if s != nil {
		for _, a := range s.Arms {
			plays += a.Result.Weight
		}
		plays += s.Baseline.Weight
	}
	return plays
}

// arm is a treatment that is running.
type arm struct {
	Treatment uint64       `json:"treatment"`
	Result    stats.Result `json:"result,omitzero"`
	Prior     stats.Belief `json:"prior,omitzero"` // from before this stage, and so on another level
	PriorAt   time.Time    `json:"prior_at,omitzero"`
	Probation bool         `json:"probation,omitempty"` // it is stopped, and runs beside the set
}

// score is what exploring found of a treatment, moved to the level of the cohort's first stage.
type score struct {
	Treatment uint64 `json:"treatment"`
	stats.Belief
	Plays   float64 `json:"plays"`
	Trusted bool    `json:"trusted"`
	Done    bool    `json:"done"`              // final, and not a running stage's figure so far
	Stopped bool    `json:"stopped,omitempty"` // because its QoE trailed another's
}

// pinnedResult is the plays of a pinned treatment. They are only shown, since they have no arm to be compared with.
type pinnedResult struct {
	Treatment uint64       `json:"treatment"`
	Result    stats.Result `json:"result,omitzero"`
}

func (c *cohort) arm(treatment uint64) *arm {
	if i := slices.IndexFunc(c.Arms, func(a *arm) bool { return a.Treatment == treatment }); i >= 0 {
		return c.Arms[i]
	}
	return nil
}

func (c *cohort) score(treatment uint64) *score {
	if i := slices.IndexFunc(c.Scores, func(s score) bool { return s.Treatment == treatment }); i >= 0 {
		return &c.Scores[i]
	}
	return nil
}

func (c *cohort) running() []uint64 {
	treatments := make([]uint64, len(c.Arms))
	for i, a := range c.Arms {
		treatments[i] = a.Treatment
	}
	return treatments
}

// begin starts a stage in which the treatments share the traffic evenly.
func (c *cohort) begin(phase playback.Phase, treatments []uint64, now time.Time) {
	arms := make([]*arm, len(treatments))
	for i, treatment := range treatments {
		arms[i] = &arm{Treatment: treatment}
	}
	c.Phase, c.Since, c.Baseline = phase, now, stats.Result{}
	c.Stage++
	c.run(arms, evenly(len(arms)))
}

// run gives each arm its count of slots, and moves no slot that it need not.
func (c *cohort) run(arms []*arm, counts []uint8) {
	owners := slices.Repeat([]int{-1}, playback.Slots)
	for slot, was := range c.Table {
		owners[slot] = slices.IndexFunc(arms, func(a *arm) bool { return a.Treatment == c.Arms[was].Treatment })
	}
	c.Arms, c.Table = arms, reassign(owners, counts)
}

func (c *cohort) counts() []uint8 {
	counts := make([]uint8, len(c.Arms))
	for _, place := range c.Table {
		counts[place]++
	}
	return counts
}

// setSize counts the arms, but for one on probation, which is the last.
func (c *cohort) setSize() int {
	if len(c.Arms) > 0 && c.Arms[len(c.Arms)-1].Probation {
		return len(c.Arms) - 1
	}
	return len(c.Arms)
}

// leaveTrial drops what the cohort has of a trial that it is no longer in.
func (c *cohort) leaveTrial() { c.TrialNumber, c.Trial = 0, nil }

// Precious implements learner.Recorded.
func (c *cohort) Precious() bool {
	return len(c.stops) > 0 || slices.ContainsFunc(c.Scores, func(s score) bool { return s.Done })
}

// Valid implements learner.Stored.
func (c *cohort) Valid() bool {
	return c.valid() && (c.Interrupted == nil || c.Interrupted.valid()) &&
		!slices.ContainsFunc(c.Archive, func(a archived) bool { return !a.valid() }) &&
		!slices.Contains(slices.Collect(maps.Values(c.Trial)), nil)
}

func (s *stage) valid() bool {
	if s.Phase == playback.PhaseDefault {
		return len(s.Table)+len(s.Arms) == 0
	}
	return len(s.Table) == playback.Slots && int(slices.Max(s.Table)) < len(s.Arms) && len(s.Arms) <= playback.Slots &&
		!slices.Contains(s.Arms, nil) && !s.Arms[0].Probation
}
