package tuning

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"feedfit/playback"
	"feedfit/playback/azeem"
	"feedfit/playback/operator"
	"feedfit/playback/stats"
)

// Query picks some cohorts.
type Query struct {
	Search        string         // any part of the device's name
	Phase         playback.Phase // empty for every phase
	Stopped       bool           // only the cohorts that have a stop
	BusiestFirst  bool           // by plays instead of by name
	Offset, Limit int
}

// Page is some of the cohorts that match a query, and how many do.
type Page struct {
	Cohorts []CohortStatus `json:"cohorts"`
	Total   int            `json:"total"`
}

// unplayedPins lists the cohorts that have a pin of their own and no plays. They are shown too.
func (in Inspector) unplayedPins() (cohorts []*cohort) {
	for _, pin := range in.l.commands.Pins {
		if of, isOne := pin.Cohort(); isOne && in.l.pinned(of) != nil && in.l.cohorts.All[of] == nil {
			cohorts = append(cohorts, in.l.newCohort(of))
		}
	}
	return cohorts
}

// Cohorts gives a page of the cohorts that match a query.
func (in Inspector) Cohorts(q Query) Page {
	search := playback.FoldName(q.Search)
	matches := slices.DeleteFunc(slices.AppendSeq(in.unplayedPins(), maps.Values(in.l.cohorts.All)), func(c *cohort) bool {
		return !strings.Contains(c.Device, search) || q.Phase != "" && q.Phase != in.phaseOf(c) ||
			q.Stopped && in.stopsOf(c) == nil
	})
	slices.SortFunc(matches, func(a, b *cohort) int {
		if q.BusiestFirst && a.AllPlays != b.AllPlays {
			return cmp.Compare(b.AllPlays, a.AllPlays)
		}
		return a.Compare(b.Cohort)
	})
	page, rest := []CohortStatus{}, matches[min(q.Offset, len(matches)):]
	for _, c := range rest[:min(q.Limit, len(rest))] {
		page = append(page, in.statusOf(c))
		in.pause()
	}
	return Page{page, len(matches)}
}

// CohortDetail is one cohort with all that is known of each treatment, as the admin API gives it.
type CohortDetail struct {
	CohortStatus
	Pin       *operator.Rule    `json:"pin,omitempty"`
	ResumesIn playback.Phase    `json:"resumes_in,omitempty"` // only during a pause
	Progress  *Progress         `json:"progress,omitempty"`
	Catalogue []TreatmentDetail `json:"catalogue"`
	Revision  string            `json:"revision"` // set by the host
}

// Progress says how far an exploring cohort has come.
type Progress struct {
	Plays    int `json:"plays"` // of the running treatment that has fewest
	MinPlays int `json:"min_plays"`
	Measured int `json:"measured"`
	Budget   int `json:"budget"`
}

// Treatment describes one treatment of the catalogue.
type Treatment struct {
	ID       string          `json:"id"`
	Settings json.RawMessage `json:"settings"`
	Default  bool            `json:"default,omitempty"`
}

// Treatments describes a catalogue, in its order.
func Treatments(catalogue *playback.Catalogue) (list []Treatment) {
	for place, t := range catalogue.Treatments {
		list = append(list, Treatment{t.ID, t.Settings(), place == 0})
	}
	return list
}

// TreatmentDetail is one treatment in one cohort.
type TreatmentDetail struct {
	Treatment
	Banned    bool      `json:"banned,omitempty"`
	Measured  *Estimate `json:"measured,omitempty"`
	Predicted *Estimate `json:"predicted,omitempty"`
}

// Estimate is a QoE, with a 95% interval where one is known.
type Estimate struct {
	QoE  float64  `json:"qoe"`
	Low  *float64 `json:"low,omitempty"`
	High *float64 `json:"high,omitempty"`
}

func estimateOf(b stats.Belief) *Estimate {
	margin := 1.96 * math.Sqrt(b.Variance)
	return &Estimate{playback.OnScale(b.QoE), new(playback.OnScale(b.QoE - margin)), new(playback.OnScale(b.QoE + margin))}
}

// Cohort describes one cohort. It gives an operator.Refusal for one that is not known.
func (in Inspector) Cohort(of playback.Cohort) (CohortDetail, error) {
	l, c := in.l, in.l.cohorts.All[of]
	for _, pinned := range in.unplayedPins() {
		if pinned.Cohort == of {
			c = pinned
		}
	}
	if c == nil {
		return CohortDetail{}, noPlays(of)
	}
	d := CohortDetail{CohortStatus: in.statusOf(c)}
	if d.Phase == playback.PhaseBootstrap || d.Phase == playback.PhaseGuided {
		fewest := slices.MinFunc(c.Arms, func(a, b *arm) int { return cmp.Compare(a.Result.Weight, b.Result.Weight) })
		d.Progress = &Progress{
			Plays: min(int(fewest.Result.Weight), l.MinPlays), MinPlays: l.MinPlays,
			Measured: len(d.Measured), Budget: min(l.Method.Budget, len(l.catalogue.Treatments)),
		}
	}
	if pin := l.view.Overrides.Pin(of); pin.Treatment != nil {
		d.Pin = &operator.Rule{Scope: pin.Scope, Treatment: pin.Treatment.ID}
	}
	if l.commands.Paused && l.model != nil {
		d.ResumesIn = c.Phase
	}
	predicted := in.predict(c)
	for place, t := range Treatments(l.catalogue) {
		entry := TreatmentDetail{Treatment: t, Measured: in.measured(c, place)}
		entry.Banned = l.view.Overrides.Banned(of, l.catalogue.Treatments[place])
		if predicted != nil {
			p := predicted[place]
			entry.Predicted = estimateOf(stats.Belief{QoE: p.QoE, Variance: p.Deviation * p.Deviation})
		}
		d.Catalogue = append(d.Catalogue, entry)
	}
	return d, nil
}

func noPlays(of playback.Cohort) error {
	const text = "device: %.60q has reported no plays in %v and %v"
	return operator.Refusal(fmt.Sprintf(text, of.Device, of.Cluster, of.Content))
}

// measured is a treatment's QoE in this stage, or an earlier figure until enough clients have played it.
// It gives nil if there is neither.
func (in Inspector) measured(c *cohort, place int) *Estimate {
	l := in.l
	version := l.catalogue.Treatments[place].Version
	now := c.Trial[version]
	if c.Pinned != nil && c.Pinned.Treatment == version {
		now = &c.Pinned.Result
	} else if a := c.arm(version); a != nil && l.model != nil {
		now = &a.Result
	} else if place == 0 && c.Baseline.Weight > 0 {
		now = &c.Baseline
	}
	if now == nil || !now.Trusted() {
		if s := c.score(version); s != nil && c.Source != FromTrial {
			return estimateOf(s.Belief)
		}
		row := in.trialRow(c)
		i := slices.IndexFunc(row, func(r playback.Result) bool { return r.Treatment == place })
		// The service's own trial has no true figure for a treatment that the cohort stopped.
		if i >= 0 && (!c.stopped(version) || !l.model.own) {
			return &Estimate{QoE: row[i].QoE}
		}
	}
	if now == nil || now.Weight == 0 {
		return nil
	}
	return estimateOf(now.Belief(l.Formula))
}

// trialRow is the results that a cohort's set came from, if they are the trial's.
func (in Inspector) trialRow(c *cohort) []playback.Result {
	if in.l.model == nil || c.Source != FromTrial {
		return nil
	}
	return in.l.model.rows[c.Cohort]
}

// predict estimates every treatment's QoE in a cohort. It gives nil if there is no trial.
func (in Inspector) predict(c *cohort) []azeem.Estimate {
	const mostResults = 40 // The work grows with the square of the number of results.
	l := in.l
	if l.model == nil {
		return nil
	}
	if l.model.estimator == nil {
		l.model.estimator = azeem.NewEstimator(l.model.matrix, in.pause)
	}
	device := l.deviceRows(c)
	if row := in.trialRow(c); row != nil {
		device[0].Results = row[:min(len(row), mostResults)]
	}
	return l.model.estimator.Estimate(device, in.pause)
}
