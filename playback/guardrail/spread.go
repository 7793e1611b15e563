package guardrail

import (
	"slices"
	"time"

	"feedfit/playback"
	"feedfit/playback/learner"
)

// A trial may have flattered a treatment, and then every new cohort is given it. Most never have the plays
// to stop it for themselves, so they follow the cohorts that have.

// canJudge says whether a cohort has the traffic to find a serious harm for itself.
func (l *Learner) canJudge(c *cohort, reason playback.Reason, now time.Time) bool {
	const forMeans = 100_000 // Watch time and bytes vary far more than shares do.
	return !c.HasFewClients() && (!isMean(reason) || c.RecentPlays(now, l.batch.HalfLife) > forMeans)
}

// sourceStop is a stop that a cohort made on its own evidence.
type sourceStop struct {
	stop
	by *cohort
}

// later gives the stop that ends last. Either may be nil.
func later(a, b *sourceStop) *sourceStop {
	if a == nil || b != nil && (b.Until.After(a.Until) || b.Until.Equal(a.Until) && b.by.Compare(a.by.Cohort) < 0) {
		return b
	}
	return a
}

type clusterTreatment struct {
	cluster   playback.Cluster
	treatment uint64
}

// sourceStops are the stops that other cohorts may inherit.
type sourceStops struct {
	byDevice  map[string][]*sourceStop
	byCluster map[clusterTreatment]*sourceStop
}

// find gives the stop that applies to a cohort, or nil. A failure to play holds for all of a device.
// Any other harm depends on the link.
func (all *sourceStops) find(c *cohort, treatment uint64) *sourceStop {
	found := all.byCluster[clusterTreatment{c.Cluster, treatment}]
	for _, s := range all.byDevice[c.Device] {
		if s.Treatment == treatment && (isFailure(s.Reason) || s.by.Cluster == c.Cluster) {
			found = later(found, s)
		}
	}
	return found
}

func (l *Learner) sourceStops(v *learner.View) *sourceStops {
	all := &sourceStops{map[string][]*sourceStop{}, map[clusterTreatment]*sourceStop{}}
	inClusters := map[clusterTreatment][]*sourceStop{}
	for _, c := range l.cohorts.All {
		for _, s := range c.Stops {
			if s.From == nil {
				own, key := &sourceStop{s, c}, clusterTreatment{c.Cluster, s.Treatment}
				all.byDevice[c.Device], inClusters[key] = append(all.byDevice[c.Device], own), append(inClusters[key], own)
			}
		}
	}
	for key, made := range inClusters {
		if s := l.clusterStop(made, v); s != nil {
			all.byCluster[key] = s
		}
	}
	return all
}

// clusterStop takes one cluster's stops of one treatment. They hold for all of it once three devices have made them,
// and have more traffic than the cohorts that could have done so and still serve it.
func (l *Learner) clusterStop(made []*sourceStop, v *learner.View) (last *sourceStop) {
	const leastDevices = 3
	devices, lead := map[string]bool{}, 0.0
	for _, s := range made {
		devices[s.by.Device], last = true, later(last, s)
		lead += s.by.RecentPlays(v.Now, l.batch.HalfLife)
	}
	if len(devices) < leastDevices {
		return nil
	}
	for of, c := range l.cohorts.All {
		if of.Cluster == last.by.Cluster && l.canJudge(c, last.Reason, v.Now) && c.stop(last.Treatment) == nil &&
			serves(v.Policy.SetOf(of), last.Treatment) {
			lead -= c.RecentPlays(v.Now, l.batch.HalfLife)
		}
	}
	if lead <= 0 {
		return nil
	}
	return last
}

// inheritStops brings into line with their sources the stops of all that a cohort serves or has stopped.
func (l *Learner) inheritStops(c *cohort, v *learner.View) {
	for _, s := range slices.Backward(c.Stops) {
		l.inheritStop(c, s.Treatment, v)
	}
	if set := v.Policy.SetOf(c.Cohort); set != nil {
		for _, t := range set.Treatments {
			l.inheritStop(c, t.Version, v)
		}
	}
}

func (l *Learner) inheritStop(c *cohort, treatment uint64, v *learner.View) {
	had := c.stop(treatment)
	if had != nil && had.From == nil {
		return
	}
	switch source := l.sources.find(c, treatment); {
	case source == nil || l.canJudge(c, source.Reason, v.Now):
		if had != nil {
			l.removeStop(c, had.Stop, v)
		}
	case had == nil || v.Now.After(had.Until) && source.Until.After(had.Until):
		copied := source.stop
		copied.From, copied.Probation = new(source.by.Cohort), false
		l.setStop(c, copied)
	}
}
