package live

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"feedfit/playback"
)

// trialState is the service's own trials. Its JSON is stored.
type trialState struct {
	Number  uint16    `json:"number"` // of the latest; 0 if there has been none
	Running bool      `json:"running"`
	Since   time.Time `json:"since,omitzero"`
	// Closed means that it has more cohorts to choose from than it takes.
	Closed bool `json:"closed,omitempty"`
}

// trialCell is one result of a finished trial. Its JSON is stored.
type trialCell struct {
	playback.Cohort
	Treatment uint64  `json:"treatment"`
	QoE       float64 `json:"qoe"`
	Plays     float64 `json:"plays"`
}

func (l *Learner) trialRuns() bool { return l.state.Trial.Running && l.TrialShare > 0 }

func (l *Learner) beginTrial() {
	l.state.Trial = trialState{Number: l.state.Trial.Number%math.MaxUint16 + 1, Running: true, Since: l.now}
	l.chosenAt = time.Time{}
	l.stateChanged()
	l.chooseTrialCohorts()
	l.log.Info("trial begun", "number", l.state.Trial.Number, "share", l.TrialShare)
}

func (l *Learner) inTrial(c *cohort) bool {
	return l.state.Trial.Running && c.TrialNumber == l.state.Trial.Number
}

// chooseTrialCohorts takes the busiest cohorts, marking each down for every
// busier one of its device, and less for those of its cluster. Members count
// double, so that results are not thrown away over a small change in traffic.
func (l *Learner) chooseTrialCohorts() {
	const every = time.Minute
	if l.state.Trial.Closed && l.now.Sub(l.chosenAt) < every {
		return
	}
	l.chosenAt = l.now
	if !l.state.Trial.Closed && len(l.cohorts) > l.TrialCohorts {
		l.state.Trial.Closed = true
		l.stateChanged()
	}
	ranked := slices.Collect(maps.Values(l.cohorts))
	if l.state.Trial.Closed {
		claims := make(map[*cohort]float64, len(ranked))
		byClaim := func(a, b *cohort) int { return cmp.Or(cmp.Compare(claims[b], claims[a]), a.Compare(b.Cohort)) }
		for _, c := range ranked {
			if claims[c] = c.traffic(l.now, l.HalfLife); l.inTrial(c) {
				claims[c] *= 2
			}
		}
		slices.SortFunc(ranked, byClaim)
		devices, clusters := map[string]float64{}, map[playback.Cluster]float64{}
		for _, c := range ranked {
			devices[c.Device]++
			clusters[c.Cluster]++
			claims[c] /= devices[c.Device] * math.Sqrt(clusters[c.Cluster])
		}
		slices.SortFunc(ranked, byClaim)
	}
	for rank, c := range ranked {
		if chosen := rank < l.TrialCohorts; chosen != l.inTrial(c) {
			if c.TrialNumber, c.Trial = 0, nil; chosen {
				c.TrialNumber = l.state.Trial.Number
			}
			l.changed(c)
		}
	}
}

// trialProgress gives the plays that count toward the trial's end, and how many end it.
func (l *Learner) trialProgress() (plays, goal float64) {
	var busy float64
	for _, c := range l.cohorts {
		if !l.inTrial(c) {
			continue
		}
		for _, r := range c.Trial {
			plays += r.Weight
		}
		if c.Traffic.trusted() {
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
	old := l.now.Sub(l.state.Trial.Since) > l.TrialAge
	if plays < goal && !old {
		return
	}
	cells := l.trialCells()
	if cells == nil && (l.trial == nil || !old) { // there is nothing to onboard from yet
		return
	}
	l.state.Trial.Running = false
	if cells != nil {
		l.state.OwnTrialIsNewer, l.ownTrial, l.unsavedTrial = true, cells, cells
		l.chooseBasis(true)
	}
	l.stateChanged()
	l.reconcile()
	l.log.Info("trial ended", "number", l.state.Trial.Number, "plays", math.Round(plays), "results", len(cells))
}

// trialCells gives the results that rest on enough plays, in cohorts that have two to compare.
func (l *Learner) trialCells() (cells []trialCell) {
	enough := min(float64(l.MinPlays)/2, 200)
	for _, of := range slices.SortedFunc(maps.Keys(l.cohorts), playback.Cohort.Compare) {
		var row []trialCell
		for _, treatment := range slices.Sorted(maps.Keys(l.cohorts[of].Trial)) {
			if r := l.cohorts[of].Trial[treatment]; r.Weight >= enough {
				row = append(row, trialCell{of, treatment, r.QoE(l.Formula), r.Weight})
			}
		}
		if len(row) >= min(2, len(l.catalogue.Treatments)) {
			cells = append(cells, row...)
		}
	}
	return cells
}

// rowsOf keeps the results of the treatments that the catalogue still has.
func (l *Learner) rowsOf(cells []trialCell) (rows []playback.Row) {
	for _, cell := range cells {
		place, known := l.catalogue.FindVersion(cell.Treatment)
		if !known {
			continue
		}
		if len(rows) == 0 || rows[len(rows)-1].Cohort != cell.Cohort {
			rows = append(rows, playback.Row{Cohort: cell.Cohort})
		}
		last := &rows[len(rows)-1]
		last.Results = append(last.Results, playback.Result{Treatment: place, QoE: cell.QoE, Plays: cell.Plays})
	}
	return rows
}
