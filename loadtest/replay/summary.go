package replay

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"feedfit/rerank"
)

// Report is the outcome of a replay.
type Report struct {
	Options         Options      `json:"options"`
	GeneratedTraces bool         `json:"generated_traces"`
	GeneratedVideos bool         `json:"generated_videos"`
	Files           []FileReport `json:"files"`
}

// FileReport covers one trace file: all of its rounds, then each band that has any.
type FileReport struct {
	Group
	Traces int `json:"traces"`
	// Resampled is what the intervals draw on: "traces", or "viewers" if there are too few.
	Resampled   string      `json:"resampled"`
	Bands       []Group     `json:"bands"`
	Calibration Calibration `json:"calibration"`
}

// Group is the entrants' results over the same rounds.
type Group struct {
	Name    string   `json:"name"`
	Rounds  int      `json:"rounds"`
	Results []Result `json:"strategies"`
}

// Result returns that of an entrant, which must be in the group.
func (g *Group) Result(name string) Result {
	return g.Results[slices.IndexFunc(g.Results, func(r Result) bool { return r.Name == name })]
}

// Result is how one strategy or baseline did.
type Result struct {
	Name         string    `json:"name"`
	Revenue      *Estimate `json:"revenue_s"`                // seconds played in a round
	OverNetRec   *Estimate `json:"over_netrec"`              // nil when netrec earned nothing
	OverNoLadder *Estimate `json:"over_no_ladder,omitempty"` // over expected with only the full bitrate
	OnTime       *Estimate `json:"on_time"`                  // share of the list's places that arrived
}

// Estimate is a figure and its 95% interval, which is nil on too little data.
type Estimate struct {
	Value    float64     `json:"value"`
	Interval *[2]float64 `json:"interval"`
}

const (
	resamples = 2000
	fewest    = 5 // units that an interval needs
)

// unit is the tallies, by entrant, of rounds that are resampled together.
// Rounds on one trace are alike, so they are not drawn one by one.
type unit []tally

func (u unit) add(other unit) {
	for e := range u {
		u[e].add(other[e])
	}
}

func summarise(file *TraceFile, field []entrant, results []viewerResult, seed uint64) FileReport {
	report := FileReport{Traces: len(file.Traces), Resampled: "traces", Calibration: calibrate(results)}
	count, unitOf := len(file.Traces), func(viewer int) int { return results[viewer].trace }
	if count < fewest {
		report.Resampled, count, unitOf = "viewers", len(results), func(viewer int) int { return viewer }
	}
	group := func(name string, firstBand, lastBand int) Group {
		units := make([]unit, count)
		for i := range units {
			units[i] = make(unit, len(field))
		}
		for viewer, result := range results {
			for e := range field {
				for _, t := range result.tallies[e][firstBand : lastBand+1] {
					units[unitOf(viewer)][e].add(t)
				}
			}
		}
		units = slices.DeleteFunc(units, func(u unit) bool { return u[0].rounds == 0 })
		return compare(name, field, units, rand.New(rand.NewPCG(seed, math.MaxUint64)))
	}
	report.Group = group(file.Name, 0, len(bandNames)-1)
	for band, name := range bandNames {
		if g := group(name, band, band); g.Rounds > 0 {
			report.Bands = append(report.Bands, g)
		}
	}
	return report
}

// compare gives percentile bootstrap intervals. Every entrant is measured on
// the same resamples, so those of a ratio are paired.
func compare(name string, field []entrant, units []unit, rng *rand.Rand) Group {
	whole := make(unit, len(field))
	for _, u := range units {
		whole.add(u)
	}
	var draws []unit
	for len(units) >= fewest && len(draws) < resamples {
		draw := make(unit, len(field))
		for range units {
			draw.add(units[rng.IntN(len(units))])
		}
		draws = append(draws, draw)
	}
	netrec := slices.IndexFunc(field, func(e entrant) bool { return e.name == string(rerank.NetRec) })
	plain := slices.IndexFunc(field, func(e entrant) bool { return e.name == noLadder })
	group := Group{Name: name, Rounds: int(whole[0].rounds)}
	for e, entrant := range field {
		group.Results = append(group.Results, Result{
			Name:       entrant.name,
			Revenue:    estimate(whole, draws, func(u unit) float64 { return u[e].playMs / 1000 / u[e].rounds }),
			OverNetRec: estimate(whole, draws, func(u unit) float64 { return u[e].playMs / u[netrec].playMs }),
			OnTime:     estimate(whole, draws, func(u unit) float64 { return u[e].complete / listLength / u[e].rounds }),
		})
		if plain >= 0 {
			group.Results[e].OverNoLadder = estimate(whole, draws, func(u unit) float64 { return u[e].playMs / u[plain].playMs })
		}
	}
	return group
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func estimate(whole unit, draws []unit, figure func(unit) float64) *Estimate {
	e := &Estimate{Value: figure(whole)}
	if !finite(e.Value) {
		return nil
	}
	values := make([]float64, len(draws))
	for i, draw := range draws {
		if values[i] = figure(draw); math.IsNaN(values[i]) {
			values[i] = math.Inf(1) // 0 over 0 bounds nothing
		}
	}
	if slices.Sort(values); len(values) > 0 {
		if high := stat.Quantile(0.975, stat.Empirical, values, nil); finite(high) {
			e.Interval = &[2]float64{stat.Quantile(0.025, stat.Empirical, values, nil), high}
		}
	}
	return e
}
