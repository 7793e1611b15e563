package tuning

import "slices"

// excluded says whether a cohort must not be given a treatment, unless it is pinned.
// The default is the last resort, so it is excluded only while some other treatment is not.
func (l *Learner) excluded(c *cohort, place int) bool {
	if place == 0 {
		return c.stopped(l.catalogue.Default().Version) && l.firstAlternative(c) > 0
	}
	treatment := l.catalogue.Treatments[place]
	return l.view.Overrides.Banned(c.Cohort, treatment) || c.stopped(treatment.Version)
}

// firstAlternative gives the first treatment after the default that is not excluded, or else the default.
func (l *Learner) firstAlternative(c *cohort) int {
	for place := 1; place < len(l.catalogue.Treatments); place++ {
		if !l.excluded(c, place) {
			return place
		}
	}
	return 0
}

// lastResort is the set of a cohort that has nothing else to run.
func (l *Learner) lastResort(c *cohort) []uint64 {
	if l.excluded(c, 0) {
		return l.versions([]int{l.firstAlternative(c)})
	}
	return l.versions([]int{0})
}

func (l *Learner) allowed(c *cohort, version uint64) bool {
	place, known := l.catalogue.FindVersion(version)
	return known && !l.excluded(c, place)
}

func (l *Learner) onlyAllowed(c *cohort, places []int) []int {
	return slices.DeleteFunc(places, func(place int) bool { return l.excluded(c, place) })
}

// bootstrapFor gives the trial's bootstrap set, chosen again if it has a treatment that the cohort must not be given.
func (l *Learner) bootstrapFor(c *cohort) []uint64 {
	if !slices.ContainsFunc(l.model.bootstrap, func(place int) bool { return l.excluded(c, place) }) {
		return l.versions(l.model.bootstrap)
	}
	var excluded []int
	for place := range l.catalogue.Treatments {
		if l.excluded(c, place) {
			excluded = append(excluded, place)
		}
	}
	if set := l.model.bootstrapWithout(l.Method.Bootstrap, excluded); set != nil {
		return l.versions(set)
	}
	return l.lastResort(c)
}
