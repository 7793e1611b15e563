package playback

import (
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Phase says how far a cohort's tuning has come.
type Phase string

// The phases.
const (
	PhaseDefault   Phase = "default"   // there is no trial to learn from
	PhaseBootstrap Phase = "bootstrap" // the trial did not cover the cohort
	PhaseReady     Phase = "ready"     // it has its recommended set
)

// Set is the treatments that share a cohort's clients evenly.
type Set struct {
	Phase      Phase
	Treatments []*Treatment
	QoE        map[*Treatment]float64 // of those that the trial measured in this cohort
}

// Policy gives every cohort its set. It never changes, so any number of
// goroutines may read it.
type Policy struct {
	catalogue *Catalogue
	sets      map[Cohort]Set
	others    Set
}

// NewPolicy learns from a trial. With none, every cohort gets the default treatment.
func NewPolicy(catalogue *Catalogue, trial *Trial) *Policy {
	set := func(phase Phase, places []int) Set {
		s := Set{Phase: phase}
		for _, place := range places {
			s.Treatments = append(s.Treatments, catalogue.Treatments[place])
		}
		return s
	}
	p := &Policy{catalogue: catalogue, others: set(PhaseDefault, []int{0})}
	if trial == nil {
		return p
	}
	ranking := trial.ranking(len(catalogue.Treatments))
	bootstrap := trial.bootstrap(ranking)
	p.others = set(PhaseBootstrap, bootstrap)
	p.sets = make(map[Cohort]Set, len(trial.Cohorts))
	for _, c := range trial.Cohorts {
		places := c.recommend(bootstrap, ranking)
		ready := set(PhaseReady, places)
		ready.QoE = map[*Treatment]float64{}
		for _, r := range c.Results {
			if slices.Contains(places, r.Treatment) {
				ready.QoE[catalogue.Treatments[r.Treatment]] = r.QoE
			}
		}
		p.sets[c.Cohort] = ready
	}
	return p
}

// Default is the catalogue's default treatment.
func (p *Policy) Default() *Treatment { return p.catalogue.Default() }

// Cohorts lists those with a set of their own, in no order.
func (p *Policy) Cohorts() []Cohort { return slices.Collect(maps.Keys(p.sets)) }

// Set returns a cohort's treatments.
func (p *Policy) Set(cohort Cohort) Set {
	if set, ok := p.sets[cohort]; ok {
		return set
	}
	return p.others
}

// Assign picks a client's treatment from its cohort's set, the same on every
// run and machine. Each treatment draws a lot and the highest wins, so a change
// to the set moves only the clients of the treatments that came or went.
func (p *Policy) Assign(client uint64, cohort Cohort) *Treatment {
	seed := scramble(client ^ scramble(xxhash.Sum64String(cohort.Device)+uint64(cohort.Cluster)<<8+uint64(cohort.Content)))
	var winner *Treatment
	var highest uint64
	for _, t := range p.Set(cohort).Treatments {
		if lot := scramble(seed ^ t.Version); lot >= highest {
			winner, highest = t, lot
		}
	}
	return winner
}

// scramble is the finaliser of SplitMix64.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
