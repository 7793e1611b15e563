package tuning

import (
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"feedfit/playback"
	"feedfit/playback/azeem"
	"feedfit/playback/learner"
)

// trials are the results that cohorts may be tuned from: an operator's file, and the service's own trials.
type trials struct {
	state    *trialsState
	results  *trialResults
	chosenAt time.Time // when the running trial's cohorts were last chosen

	files               playback.Files // that the models were fitted for
	fileModel, ownModel *trialModel    // either may be nil
	ownFitted           bool
}

// trialsState is a document.
type trialsState struct {
	learner.Document
	trialChoice
}

type trialChoice struct {
	Trial           trialState `json:"trial"`
	File            uint64     `json:"file,omitempty"` // the last trial file's digest, as of any own trial's end
	OwnTrialIsNewer bool       `json:"own_trial_is_newer,omitempty"`
}

// Valid implements learner.Stored.
func (*trialsState) Valid() bool { return true }

// trialResults is a document, with each treatment's results from the last of the service's trials that could try it.
type trialResults struct {
	learner.Document
	Cells []trialCell `json:"cells"`
}

// Valid implements learner.Stored.
func (*trialResults) Valid() bool { return true }

const stateName, resultsName = "state", "trials"

func newTrials(docs *learner.Documents) trials {
	t := trials{state: new(trialsState), results: new(trialResults)}
	docs.Add(stateName, t.state)
	docs.Add(resultsName, t.results)
	return t
}

// load says whether the document is one of these, and differs from the one that it replaces.
func (t *trials) load(name string, document []byte, docs *learner.Documents) (changed bool, err error) {
	switch name {
	case stateName:
		next := new(trialsState)
		if err = docs.Decode(name, document, next); err == nil {
			changed, t.state = next.trialChoice != t.state.trialChoice, next
		}
	case resultsName:
		next := new(trialResults)
		if err = docs.Decode(name, document, next); err == nil {
			changed, t.results = !slices.Equal(next.Cells, t.results.Cells), next
		}
	}
	if changed && name == resultsName {
		t.ownFitted = false
	}
	return changed, err
}

// choose takes the newer of the file and the service's own trial. A file is new when its results are.
// The file that the service's own trial replaced stays the older, whatever files have been served since.
func (t *trials) choose(files playback.Files, budget int, docs *learner.Documents) *trialModel {
	if files != t.files {
		t.files, t.fileModel, t.ownFitted = files, nil, false
		if files.Trial != nil {
			t.fileModel = newModel(files.Trial.Cohorts, files.Catalogue, 0)
		}
	}
	if !t.ownFitted {
		// A cohort that the service's own trial barely reached does better to explore.
		least := min(budget, len(files.Catalogue.Treatments))
		t.ownModel, t.ownFitted = newModel(rowsOf(t.results.Cells, files.Catalogue), files.Catalogue, least), true
		if t.ownModel != nil {
			t.ownModel.own = true
		}
	}
	if t.fileModel != nil && t.fileModel.digest != t.state.File && !t.state.OwnTrialIsNewer {
		t.state.File = t.fileModel.digest
		docs.Urgent(t.state)
	}
	if t.fileModel == nil || t.state.OwnTrialIsNewer && t.fileModel.digest == t.state.File && t.ownModel != nil {
		return t.ownModel
	}
	return t.fileModel
}

// trialModel is a trial's results, and what is fitted to them.
type trialModel struct {
	digest    uint64 // of the results, whatever the catalogue's order
	own       bool
	rows      map[playback.Cohort][]playback.Result // of the cohorts that it covers
	matrix    *azeem.Matrix
	bootstrap []int
	predictor *azeem.Model     // nil until it is trained
	estimator *azeem.Estimator // nil until someone asks for a cohort's detail

	bootstraps map[string][]int // by the places that they leave out
}

// newModel covers the cohorts that have a least number of results. It gives nil if there are no rows.
func newModel(rows []playback.Row, catalogue *playback.Catalogue, least int) *trialModel {
	if len(rows) == 0 {
		return nil
	}
	m := &trialModel{rows: map[playback.Cohort][]playback.Result{}}
	m.matrix = azeem.NewMatrix(rows, azeem.NewFeatures(catalogue), azeem.Unpaced)
	for _, row := range rows {
		if len(row.Results) >= least {
			m.rows[row.Cohort] = row.Results
		}
		for _, r := range row.Results {
			id := catalogue.Treatments[r.Treatment].ID
			m.digest += xxhash.Sum64(fmt.Appendln(nil, row.Device, row.Cluster, row.Content, id, r.QoE))
		}
	}
	return m
}

// covers is false of a nil model.
func (m *trialModel) covers(of playback.Cohort) bool { return m != nil && m.rows[of] != nil }

// bootstrapWithout remembers its answers, since one ban can have thousands of cohorts ask for the same set.
func (m *trialModel) bootstrapWithout(size int, excluded []int) []int {
	const mostRemembered = 256
	key := fmt.Sprint(excluded)
	if _, known := m.bootstraps[key]; !known {
		if m.bootstraps == nil || len(m.bootstraps) == mostRemembered {
			m.bootstraps = map[string][]int{}
		}
		m.bootstraps[key] = m.matrix.Bootstrap(size, excluded...)
	}
	return m.bootstraps[key]
}
