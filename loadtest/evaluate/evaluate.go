package evaluate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat"

	"feedfit/playback"
	"feedfit/playback/azeem"
)

// Options say what to compare.
type Options struct {
	Settings azeem.Settings // with the budget that the methods are tuned for
	Budgets  []int          // the paper's l
	SetSizes []int          // the paper's k
	Folds    int
}

// Regret is a mean over the left-out devices, in points of QoE.
type Regret struct {
	Mean          float64 `json:"mean"`
	StandardError float64 `json:"standard_error"`
}

// Line is one method's regrets at one l and k.
type Line struct {
	Method         string  `json:"method"`
	L              int     `json:"l"`
	K              int     `json:"k"`
	Exploration    *Regret `json:"exploration_regret"` // nil for a method that explores nothing
	Recommendation Regret  `json:"recommendation_regret"`
}

// Report is the comparison.
type Report struct {
	Fleets  int    `json:"simulated_fleets"` // 0 for a trial file
	Drift   bool   `json:"drift"`            // whether recommendations were judged in a later month
	Devices int    `json:"devices"`
	Cohorts int    `json:"cohorts"`
	Lines   []Line `json:"results"`
}

// leastDevices leaves a baseline some devices to tune on after a fold is taken out.
const leastDevices = 4

// Check names the flag that is out of range.
func (o Options) Check() error {
	const mostMeasured = 100
	switch {
	case o.Folds < 2:
		return errors.New("--folds must be 2 or more")
	case len(o.Budgets) == 0 || slices.Min(o.Budgets) < 1 || slices.Max(o.Budgets) > mostMeasured:
		return fmt.Errorf("--l must be from 1 to %d", mostMeasured)
	case len(o.SetSizes) == 0 || slices.Min(o.SetSizes) < 1 || slices.Min(o.SetSizes) > slices.Max(o.Budgets):
		return errors.New("--k must be from 1 to the largest --l")
	}
	return nil
}

// Steps is how often Run will call progress.
func (o Options) Steps(all []*Data) (steps int) {
	for _, d := range all {
		steps += len(methods) * o.folds(d)
	}
	return steps
}

func (o Options) folds(d *Data) int { return min(o.Folds, len(playback.ByDevice(d.Rows))) }

// run is one method's measurements on the held-out devices of one fold.
type run struct {
	data      *Data
	method    method
	bootstrap []int
	truth     [][]playback.Row
	seen      [][]playback.Row
}

// Run leaves each fold of devices out in turn, and pools the results. Its
// goroutines call progress.
func Run(ctx context.Context, all []*Data, o Options, progress func()) (*Report, error) {
	report := &Report{}
	for _, d := range all {
		if devices := len(playback.ByDevice(d.Rows)); devices < leastDevices {
			return nil, fmt.Errorf("the trial has %d devices, and leaving some out needs %d", devices, leastDevices)
		}
		judged := d.judgeable(d.Rows, 2)
		if len(judged) == 0 {
			return nil, errors.New(
				"no cohort has two treatments with results to judge by; a later trial must cover the same cohorts")
		}
		report.Devices, report.Cohorts = report.Devices+len(playback.ByDevice(judged)), report.Cohorts+len(judged)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var runs []*run
	for _, d := range all {
		features := azeem.NewFeatures(d.Catalogue)
		for fold := range o.folds(d) {
			kept, held := holdOut(d.Rows, fold, o.folds(d))
			for _, m := range methods {
				r := &run{data: d, method: m, truth: playback.ByDevice(d.judgeable(held, 2))}
				runs = append(runs, r)
				group.Go(func() error {
					if ctx.Err() == nil {
						r.explore(newTrainingSet(kept, features, o.Settings), slices.Max(o.Budgets))
						progress()
					}
					return ctx.Err()
				})
			}
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	report.Lines = o.lines(runs)
	return report, nil
}

func (r *run) explore(l *trainingSet, budget int) {
	e := r.method.learn(l)
	r.bootstrap = l.matrix.Bootstrap(l.settings.Bootstrap)
	for _, device := range r.truth {
		r.seen = append(r.seen, e.explore(device, budget))
	}
}

func (o Options) lines(runs []*run) (lines []Line) {
	distinct := func(values []int) []int { return slices.Compact(slices.Sorted(slices.Values(values))) }
	for _, l := range distinct(o.Budgets) {
		for _, k := range distinct(o.SetSizes) {
			for _, m := range methods {
				if k <= l {
					lines = append(lines, o.line(runs, m, l, k))
				}
			}
		}
	}
	return lines
}

func (o Options) line(runs []*run, m method, l, k int) Line {
	rule, measured := azeem.Settings{SetSize: k}, l
	if m.anchored {
		rule.Anchors = min(o.Settings.Anchors, k-1)
	}
	if m.blind {
		measured = k
	}
	var explored, recommended []float64
	for _, r := range runs {
		if r.method.name != m.name {
			continue
		}
		for d, device := range r.seen {
			var exploration, recommendation float64
			for i, row := range device {
				results := row.Results[:min(measured, len(row.Results))]
				e, r := r.data.regrets(r.truth[d][i], results, rule.Recommend(results, r.bootstrap, nil))
				exploration, recommendation = exploration+e/float64(len(device)), recommendation+r/float64(len(device))
			}
			explored, recommended = append(explored, exploration), append(recommended, recommendation)
		}
	}
	line := Line{Method: m.name, L: l, K: k, Recommendation: *summarise(recommended)}
	if !m.blind {
		line.Exploration = summarise(explored)
	}
	return line
}

// regrets are the paper's: the best QoE less the mean of what was explored, and,
// in the later month, the best QoE less the best in the set.
func (d *Data) regrets(all playback.Row, explored []playback.Result, set []int) (exploration, recommendation float64) {
	now, later := d.now[all.Cohort], d.later[all.Cohort]
	bestNow, bestLater, bestInSet := math.Inf(-1), math.Inf(-1), math.Inf(-1)
	for _, r := range all.Results {
		bestNow, bestLater = max(bestNow, now[r.Treatment]), max(bestLater, later[r.Treatment])
	}
	for _, r := range explored {
		exploration += (bestNow - now[r.Treatment]) / float64(len(explored))
	}
	for _, t := range set {
		bestInSet = max(bestInSet, later[t])
	}
	return exploration, bestLater - bestInSet
}

func summarise(byDevice []float64) *Regret {
	if len(byDevice) < 2 {
		return &Regret{Mean: byDevice[0]}
	}
	mean, deviation := stat.MeanStdDev(byDevice, nil)
	return &Regret{mean, stat.StdErr(deviation, float64(len(byDevice)))}
}
