package live

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"feedfit/playback"
	"feedfit/playback/azeem"
)

// Query picks some cohorts.
type Query struct {
	Search        string         // part of the device's name
	Phase         playback.Phase // "" for any
	BusiestFirst  bool           // and not by name
	Offset, Limit int
}

// known gives a cohort that has plays, a set or a pin, or nil.
func (l *Learner) known(of playback.Cohort) *cohort {
	if l.cohorts[of] == nil && l.Policy().Pins[of] != nil {
		return l.newCohort(of)
	}
	return l.cohorts[of]
}

// Cohorts gives a page of those that match, and how many do.
func (l *Learner) Cohorts(q Query) (page []CohortStatus, total int, err error) {
	unlock, err := l.lockCurrent()
	defer unlock()
	policy, search := l.Policy(), playback.FoldName(q.Search)
	var matches []*cohort
	consider := func(c *cohort) {
		if strings.Contains(c.Device, search) && (q.Phase == "" || q.Phase == l.phaseOf(c, policy)) {
			matches = append(matches, c)
		}
	}
	for _, c := range l.cohorts {
		consider(c)
	}
	for of := range policy.Pins {
		if l.cohorts[of] == nil {
			consider(l.newCohort(of))
		}
	}
	slices.SortFunc(matches, func(a, b *cohort) int {
		if q.BusiestFirst && a.AllPlays != b.AllPlays {
			return cmp.Compare(b.AllPlays, a.AllPlays)
		}
		return a.Compare(b.Cohort)
	})
	page, rest := []CohortStatus{}, matches[min(q.Offset, len(matches)):]
	for _, c := range rest[:min(q.Limit, len(rest))] {
		page = append(page, l.statusOf(c, policy))
	}
	return page, len(matches), err
}

// CohortDetail is one cohort with all that is known of each treatment, as docs/admin.md describes it.
type CohortDetail struct {
	CohortStatus
	Progress  *Progress         `json:"progress,omitempty"`
	Catalogue []TreatmentDetail `json:"catalogue"`
}

// Progress is that of a cohort that is exploring.
type Progress struct {
	Plays    int `json:"plays"` // of the treatment that has fewest
	MinPlays int `json:"min_plays"`
	Measured int `json:"measured"`
	Budget   int `json:"budget"`
}

// TreatmentDetail is one treatment in one cohort.
type TreatmentDetail struct {
	ID        string          `json:"id"`
	Settings  json.RawMessage `json:"settings"`
	Banned    bool            `json:"banned,omitempty"`
	Measured  *Estimate       `json:"measured,omitempty"`
	Predicted *Estimate       `json:"predicted,omitempty"`
}

// Estimate is a QoE, with a 95% interval where one is known.
type Estimate struct {
	QoE  float64  `json:"qoe"`
	Low  *float64 `json:"low,omitempty"`
	High *float64 `json:"high,omitempty"`
}

func estimateOf(b belief) *Estimate {
	margin := 1.96 * math.Sqrt(b.Variance)
	return &Estimate{onScale(b.QoE), new(onScale(b.QoE - margin)), new(onScale(b.QoE + margin))}
}

// Cohort gives a Refusal for one that is not known.
func (l *Learner) Cohort(of playback.Cohort) (CohortDetail, error) {
	unlock, err := l.lockCurrent()
	defer unlock()
	c := l.known(of)
	if err != nil || c == nil {
		return CohortDetail{}, cmp.Or(err, noPlays(of))
	}
	d := CohortDetail{CohortStatus: l.statusOf(c, l.Policy())}
	if d.Phase == playback.PhaseBootstrap || d.Phase == playback.PhaseGuided {
		fewest := slices.MinFunc(c.Arms, func(a, b *arm) int { return cmp.Compare(a.Result.Weight, b.Result.Weight) })
		d.Progress = &Progress{min(int(fewest.Result.Weight), l.MinPlays), l.MinPlays, len(d.Measured), min(l.Method.Budget, len(l.catalogue.Treatments))}
	}
	predicted := l.predict(c)
	for place, t := range l.catalogue.Treatments {
		entry := TreatmentDetail{ID: t.ID, Settings: t.Settings(), Banned: l.banned[place], Measured: l.measured(c, place)}
		if predicted != nil {
			entry.Predicted = estimateOf(belief{predicted[place].QoE, predicted[place].Deviation * predicted[place].Deviation})
		}
		d.Catalogue = append(d.Catalogue, entry)
	}
	return d, nil
}

func noPlays(of playback.Cohort) error {
	return Refusal(fmt.Sprintf("device: %.60q has reported no plays in %v and %v", of.Device, of.Cluster, of.Content))
}

// measured is a treatment's QoE in this stage, or an earlier figure until enough clients have played it. It may be nil.
func (l *Learner) measured(c *cohort, place int) *Estimate {
	version := l.catalogue.Treatments[place].Version
	now := c.Trial[version]
	if a := c.arm(version); a != nil && l.trial != nil {
		now = &a.Result
	} else if place == 0 && c.Baseline.Weight > 0 {
		now = &c.Baseline
	}
	if now == nil || !now.trusted() {
		if s := c.score(version); s != nil {
			return estimateOf(s.belief)
		}
		row := l.trialRow(c)
		if i := slices.IndexFunc(row, func(r playback.Result) bool { return r.Treatment == place }); i >= 0 {
			return &Estimate{QoE: row[i].QoE}
		}
	}
	if now == nil || now.Weight == 0 {
		return nil
	}
	return estimateOf(now.belief(l.Formula))
}

// trialRow is the results that a cohort's set came from, if they are the trial's.
func (l *Learner) trialRow(c *cohort) []playback.Result {
	if l.trial == nil || c.Source != FromTrial {
		return nil
	}
	return l.trial.rows[c.Cohort]
}

// predict gives nil if there is no trial.
func (l *Learner) predict(c *cohort) []azeem.Estimate {
	const mostResults = 40 // the work grows with their square
	if l.trial == nil {
		return nil
	}
	if l.trial.estimator == nil {
		l.trial.estimator = azeem.NewEstimator(l.trial.matrix, l.pace)
	}
	device := l.deviceRows(c)
	if row := l.trialRow(c); row != nil {
		device[0].Results = row[:min(len(row), mostResults)]
	}
	return l.trial.estimator.Estimate(device, l.pace)
}
