package tuning

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"feedfit/playback"
	"feedfit/playback/stats"
)

// trialState is the service's own trials. Its JSON is stored.
type trialState struct {
	Number  uint16    `json:"number"` // of the latest, or 0 if there has been none
	Running bool      `json:"running"`
	Since   time.Time `json:"since,omitzero"`
	Closed  bool      `json:"closed,omitempty"` // it has more cohorts to choose from than it takes
}

// trialCell is one result of a finished trial. Its JSON is stored.
type trialCell struct {
	playback.Cohort
	Treatment uint64  `json:"treatment"`
	QoE       float64 `json:"qoe"`
	Plays     float64 `json:"plays"`
	Age       uint8   `json:"age,omitempty"` // how many trials have ended since
}

func (l *Learner) trialRuns() bool { return l.trials.state.Trial.Running && l.TrialShare > 0 }

func (l *Learner) trialChanged() {
	l.docs.Urgent(l.trials.state)
	l.served = nil
}

func (t *trialState) nextNumber() uint16 { return t.Number%math.MaxUint16 + 1 }

// beginTrial leaves a choice among too many cohorts to Advance, so that only one replica makes it.
func (l *Learner) beginTrial() {
	trial := &l.trials.state.Trial
	*trial = trialState{Number: trial.nextNumber(), Running: true, Since: l.view.Now}
	trial.Closed, l.trials.chosenAt = len(l.cohorts.All) > l.TrialCohorts, time.Time{}
	l.trialChanged()
	if !trial.Closed {
		l.chooseTrialCohorts()
	}
}

func (l *Learner) inTrial(c *cohort) bool {
	return l.trials.state.Trial.Running && c.TrialNumber == l.trials.state.Trial.Number
}

// chooseTrialCohorts takes the busiest cohorts, marking each down for every
// busier one of its device, and less for those of its cluster. Members count
// double, so that results are not thrown away over a small change in traffic.
func (l *Learner) chooseTrialCohorts() {
	const every = time.Minute
	if l.trials.state.Trial.Closed && l.view.Now.Sub(l.trials.chosenAt) < every {
		return
	}
	l.trials.chosenAt = l.view.Now
	if !l.trials.state.Trial.Closed && len(l.cohorts.All) > l.TrialCohorts {
		l.trials.state.Trial.Closed = true
		l.trialChanged()
	}
	ranked := slices.Collect(maps.Values(l.cohorts.All))
	if l.trials.state.Trial.Closed {
		priority := make(map[*cohort]float64, len(ranked))
		byPriority := func(a, b *cohort) int {
			return cmp.Or(cmp.Compare(priority[b], priority[a]), a.Compare(b.Cohort))
		}
		for _, c := range ranked {
			priority[c] = c.RecentPlays(l.view.Now, l.HalfLife)
			if l.inTrial(c) {
				priority[c] *= 2
			}
		}
		slices.SortFunc(ranked, byPriority)
		devices, clusters := map[string]float64{}, map[playback.Cluster]float64{}
		for _, c := range ranked {
			devices[c.Device]++
			clusters[c.Cluster]++
			priority[c] /= devices[c.Device] * math.Sqrt(clusters[c.Cluster])
		}
		slices.SortFunc(ranked, byPriority)
	}
	for rank, c := range ranked {
		if chosen := rank < l.TrialCohorts; chosen != l.inTrial(c) {
			c.leaveTrial()
			if chosen {
				c.TrialNumber = l.trials.state.Trial.Number
			}
			l.changed(c)
		}
	}
}

// trialProgress gives the plays that count toward the trial's end, and how many end it.
func (l *Learner) trialProgress() (plays, goal float64) {
	var busy float64
	for _, c := range l.cohorts.All {
		if !l.inTrial(c) {
			continue
		}
		for treatment, r := range c.Trial {
			if l.inCatalogue(treatment) {
				plays += r.Weight
			}
		}
		if c.Traffic.Trusted() {
			busy++
		}
	}
	if l.TrialPlays > 0 {
		return plays, float64(l.TrialPlays)
	}
	return plays, max(1, busy) * float64(l.MinPlays*(len(l.catalogue.Treatments)-len(l.banned)))
}

// runTrial keeps the trial's cohorts current, and ends it when it is due and has results.
func (l *Learner) runTrial() {
	l.chooseTrialCohorts()
	plays, goal := l.trialProgress()
	old := l.view.Now.Sub(l.trials.state.Trial.Since) > l.TrialAge
	if plays < goal && !old {
		return
	}
	cells := l.trialCells()
	if cells == nil && (l.model == nil || !old) { // There are no results to tune from yet.
		return
	}
	l.trials.state.Trial.Running = false
	if cells != nil {
		t := &l.trials
		if t.fileModel != nil {
			t.state.File = t.fileModel.digest
		}
		t.state.OwnTrialIsNewer, t.results.Cells, t.ownFitted = true, slices.Concat(cells, l.carriedOver(cells)), false
		l.docs.Urgent(t.results)
	}
	l.trialChanged()
	l.reconcileAll()
}

// carriedOver gives the earlier results of treatments that have left the catalogue, for a rollback. Each is moved to
// the level of a new trial's cells, by what both tried in its cohort.
func (l *Learner) carriedOver(cells []trialCell) (kept []trialCell) {
	const mostAge = 8
	type place struct {
		playback.Cohort
		treatment uint64
	}
	latest, shifts := map[place]float64{}, map[playback.Cohort]stats.Ratio{}
	for _, cell := range cells {
		latest[place{cell.Cohort, cell.Treatment}] = cell.QoE
	}
	for _, old := range l.trials.results.Cells {
		if qoe, both := latest[place{old.Cohort, old.Treatment}]; both {
			shift := shifts[old.Cohort]
			shift.Add(qoe-old.QoE, 1)
			shifts[old.Cohort] = shift
		} else if !l.inCatalogue(old.Treatment) && old.Age < mostAge {
			kept = append(kept, old)
		}
	}
	for i := range kept {
		if shift, known := shifts[kept[i].Cohort]; known {
			kept[i].QoE += shift.Value()
		}
		kept[i].Age++
	}
	return kept
}

// trialCells gives the results that rest on enough plays, and the stops, in cohorts that have two to compare.
func (l *Learner) trialCells() (cells []trialCell) {
	enough := min(float64(l.MinPlays)/2, 200)
	for _, of := range slices.SortedFunc(maps.Keys(l.cohorts.All), playback.Cohort.Compare) {
		c := l.cohorts.All[of]
		var row []playback.Result
		for _, place := range l.places(slices.Sorted(maps.Keys(c.Trial))) {
			if r := c.Trial[l.catalogue.Treatments[place].Version]; r.Weight >= enough {
				row = append(row, playback.Result{Treatment: place, QoE: r.Belief(l.Formula).QoE, Plays: r.Weight})
			}
		}
		row = l.demote(c, row)
		if len(row) < min(2, len(l.catalogue.Treatments)) {
			continue
		}
		for _, r := range row {
			cells = append(cells, trialCell{of, l.catalogue.Treatments[r.Treatment].Version, r.QoE, r.Plays, 0})
		}
	}
	return cells
}

// rowsOf keeps the results of the treatments that a catalogue has, in cohorts that have two to compare.
func rowsOf(cells []trialCell, catalogue *playback.Catalogue) (rows []playback.Row) {
	results := map[playback.Cohort][]playback.Result{}
	for _, cell := range cells {
		if place, known := catalogue.FindVersion(cell.Treatment); known {
			result := playback.Result{Treatment: place, QoE: cell.QoE, Plays: cell.Plays}
			results[cell.Cohort] = append(results[cell.Cohort], result)
		}
	}
	for _, of := range slices.SortedFunc(maps.Keys(results), playback.Cohort.Compare) {
		if len(results[of]) >= min(2, len(catalogue.Treatments)) {
			rows = append(rows, playback.Row{Cohort: of, Results: results[of]})
		}
	}
	return rows
}
