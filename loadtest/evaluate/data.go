package evaluate

import (
	"fmt"
	"math/rand/v2"

	"feedfit/loadtest/fleet"
	"feedfit/playback"
)

// Data is one trial, with what onboarding is judged against.
type Data struct {
	Catalogue *playback.Catalogue
	Rows      []playback.Row // the measured results, which are all that a method sees
	// These hold each cohort's QoE by treatment, while it explores and in a later month.
	now, later map[playback.Cohort]map[int]float64
}

func byCohort(rows []playback.Row) map[playback.Cohort]map[int]float64 {
	qoe := map[playback.Cohort]map[int]float64{}
	for _, row := range rows {
		qoe[row.Cohort] = map[int]float64{}
		for _, r := range row.Results {
			qoe[row.Cohort][r.Treatment] = r.QoE
		}
	}
	return qoe
}

// FromTrials judges against the trials' own figures. later may be nil.
func FromTrials(catalogue *playback.Catalogue, trial, later *playback.Trial) *Data {
	d := &Data{Catalogue: catalogue, Rows: trial.Cohorts, now: byCohort(trial.Cohorts)}
	d.later = d.now
	if later != nil {
		d.later = byCohort(later.Cohorts)
	}
	return d
}

// simulatedPlays is how many plays a simulated measurement has.
const simulatedPlays = 5000

// Simulate measures a fleet with noise, and judges against its true QoE.
func Simulate(seed uint64, devices, treatments int) (*Data, error) {
	rng := rand.New(rand.NewPCG(seed, 0))
	catalogue, err := fleet.NewCatalogue(treatments, rng)
	if err != nil {
		return nil, fmt.Errorf("simulate: %w", err)
	}
	now := fleet.New(devices, rng)
	later := now.NextMonth(rng)
	d := &Data{
		Catalogue: catalogue, now: map[playback.Cohort]map[int]float64{}, later: map[playback.Cohort]map[int]float64{},
	}
	for _, cohort := range now.Cohorts {
		row := playback.Row{Cohort: cohort}
		d.now[cohort], d.later[cohort] = map[int]float64{}, map[int]float64{}
		for t, treatment := range catalogue.Treatments {
			odds := now.Odds(cohort, treatment)
			row.Results = append(row.Results,
				playback.Result{Treatment: t, QoE: odds.Measure(simulatedPlays, rng), Plays: simulatedPlays})
			d.now[cohort][t], d.later[cohort][t] = odds.QoE(), later.Odds(cohort, treatment).QoE()
		}
		d.Rows = append(d.Rows, row)
	}
	return d, nil
}

// judgeable keeps the results that can be judged in both months, in the rows that have enough of them.
func (d *Data) judgeable(rows []playback.Row, least int) []playback.Row {
	var kept []playback.Row
	for _, row := range rows {
		both := playback.Row{Cohort: row.Cohort}
		for _, r := range row.Results {
			if _, ok := d.later[row.Cohort][r.Treatment]; ok {
				both.Results = append(both.Results, r)
			}
		}
		if len(both.Results) >= least {
			kept = append(kept, both)
		}
	}
	return kept
}

// holdOut splits rows by device. It holds out each device whose index modulo n is first.
func holdOut(rows []playback.Row, first, n int) (kept, held []playback.Row) {
	for i, device := range playback.ByDevice(rows) {
		if i%n == first {
			held = append(held, device...)
		} else {
			kept = append(kept, device...)
		}
	}
	return kept, held
}
