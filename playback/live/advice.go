package live

import (
	"slices"

	"feedfit/playback"
	"feedfit/playback/azeem"
)

// advicePerRound keeps a round short, since operators wait for it.
const advicePerRound = 20

// Train trains the predictor if a cohort needs it and the trial has none yet,
// and says whether it did. It takes seconds, during which all else goes on.
func (l *Learner) Train(pace azeem.Pace) bool {
	l.mu.Lock()
	trial := l.trial
	needed := trial != nil && trial.model == nil && l.wantsModel
	l.mu.Unlock()
	if !needed {
		return false
	}
	model := azeem.Train(trial.matrix, l.Method, pace)
	l.mu.Lock()
	defer l.mu.Unlock()
	trial.model = model
	return true
}

func (l *Learner) canAdvise() bool { return l.trial.model != nil && l.advised < advicePerRound }

// advise ranks treatments for a cohort from what its device has measured.
func (l *Learner) advise(c *cohort) azeem.Advice {
	l.advised++
	return l.trial.model.Advise(l.deviceRows(c))[0]
}

// deviceRows is a cohort's scores, and then those of its device's other cohorts.
func (l *Learner) deviceRows(c *cohort) []playback.Row {
	usable := func(s score) bool { return s.Done || s.Trusted }
	device := []playback.Row{{Cohort: c.Cohort, Results: l.results(c, usable)}}
	for cluster := range playback.Great + 1 {
		for content := range playback.Content(playback.Contents) {
			if other := l.cohorts[playback.Cohort{Device: c.Device, Cluster: cluster, Content: content}]; other != nil && other != c {
				if results := l.results(other, usable); len(results) > 1 {
					device = append(device, playback.Row{Cohort: other.Cohort, Results: results})
				}
			}
		}
	}
	return device
}

// results gives some of a cohort's scores, as AZEEM takes them.
func (l *Learner) results(c *cohort, keep func(score) bool) (results []playback.Result) {
	for _, s := range c.Scores {
		if place, known := l.catalogue.FindVersion(s.Treatment); known && keep(s) {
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

// places leaves out the treatments that the catalogue no longer has.
func (l *Learner) places(versions []uint64) (places []int) {
	for _, version := range versions {
		if place, known := l.catalogue.FindVersion(version); known {
			places = append(places, place)
		}
	}
	return places
}

func (l *Learner) allowed(version uint64) bool {
	place, known := l.catalogue.FindVersion(version)
	return known && !l.banned[place]
}

func (l *Learner) onlyAllowed(places []int) []int {
	return slices.DeleteFunc(places, func(place int) bool { return l.banned[place] })
}
