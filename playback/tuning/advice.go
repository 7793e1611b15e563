package tuning

import (
	"feedfit/playback"
	"feedfit/playback/azeem"
)

// advicePerPass keeps a pass short, since operators wait for it.
const advicePerPass = 20

// Training is the work of training the predictor on one trial. It takes seconds, and may run on any goroutine.
type Training struct {
	model     *trialModel
	method    azeem.Settings
	predictor *azeem.Model
}

// Training returns nil unless a cohort is waiting for the predictor.
func (l *Learner) Training() *Training {
	if l.model == nil || l.model.predictor != nil || !l.wantsPredictor {
		return nil
	}
	return &Training{model: l.model, method: l.Method}
}

// Run trains the predictor.
func (t *Training) Run(pace azeem.Pace) { t.predictor = azeem.Train(t.model.matrix, t.method, pace) }

// Install puts the predictor to use. Only the Learner's owner may call it, after Run.
func (t *Training) Install() { t.model.predictor = t.predictor }

func (l *Learner) canAdvise() bool { return l.model.predictor != nil && l.advised < advicePerPass }

// advise ranks treatments for a cohort from what its device has measured.
func (l *Learner) advise(c *cohort) azeem.Advice {
	l.advised++
	return l.model.predictor.Advise(l.deviceRows(c))[0]
}

// deviceRows is a cohort's scores, and then those of its device's other cohorts.
func (l *Learner) deviceRows(c *cohort) []playback.Row {
	resultsOf := func(c *cohort) []playback.Result {
		usable := l.results(c, func(s score) bool { return s.Done || s.Trusted })
		return l.demote(c, usable)
	}
	device := []playback.Row{{Cohort: c.Cohort, Results: resultsOf(c)}}
	for cluster := range playback.Great + 1 {
		for content := range playback.Content(playback.Contents) {
			other := l.cohorts.All[playback.Cohort{Device: c.Device, Cluster: cluster, Content: content}]
			if other == nil || other == c {
				continue
			}
			if results := resultsOf(other); len(results) > 1 {
				device = append(device, playback.Row{Cohort: other.Cohort, Results: results})
			}
		}
	}
	return device
}

// results gives some of a cohort's scores, as AZEEM takes them. While it follows a trial it has none.
func (l *Learner) results(c *cohort, keep func(score) bool) (results []playback.Result) {
	for _, s := range c.Scores {
		if place, known := l.catalogue.FindVersion(s.Treatment); known && keep(s) && c.Source != FromTrial {
			results = append(results, playback.Result{Treatment: place, QoE: s.QoE, Plays: s.Plays})
		}
	}
	return results
}

func (l *Learner) versions(places []int) []uint64 {
	versions := make([]uint64, len(places))
	for i, place := range places {
		versions[i] = l.catalogue.Treatments[place].Version
	}
	return versions
}

// places gives the catalogue's place for each version, and leaves out those that it no longer has.
func (l *Learner) places(versions []uint64) (places []int) {
	for _, version := range versions {
		if place, known := l.catalogue.FindVersion(version); known {
			places = append(places, place)
		}
	}
	return places
}

func (l *Learner) inCatalogue(version uint64) bool {
	_, known := l.catalogue.FindVersion(version)
	return known
}
