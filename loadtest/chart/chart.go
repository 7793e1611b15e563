// Package chart draws the report of a replay.
package chart

import (
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"

	"feedfit/loadtest/replay"
	"feedfit/rerank"
)

// Points on fewer rounds, sessions or videos than this are mostly noise, and are not drawn.
const leastSamples = 200

// palette can be told apart by colour-blind readers.
var palette = []color.RGBA{
	{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255},
}

func newPlot(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, x, y
	for _, f := range []*font.Font{
		&p.Title.TextStyle.Font, &p.X.Label.TextStyle.Font, &p.Y.Label.TextStyle.Font,
		&p.X.Tick.Label.Font, &p.Y.Tick.Label.Font, &p.Legend.TextStyle.Font,
	} {
		f.Variant = "Sans"
	}
	p.Title.Padding, p.X.Label.Padding, p.Y.Label.Padding = 8, 6, 6
	p.Legend.Top, p.Legend.Padding, p.Legend.YOffs = true, 4, -12
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, color.Gray{Y: 225}
	p.Add(grid)
	return p
}

// addSeries draws the nth file's points, and returns their colour.
func addSeries(p *plot.Plot, n int, name string, points plotter.XYs) (color.Color, error) {
	line, marks, err := plotter.NewLinePoints(points)
	if err != nil {
		return nil, err
	}
	line.Color, marks.Color = palette[n%len(palette)], palette[n%len(palette)]
	line.Width, marks.Shape, marks.Radius = 1.5, plotutil.Shape(n+5), 3.5
	p.Add(line, marks)
	p.Legend.Add(name, line, marks)
	return line.Color, nil
}

func addGuide(p *plot.Plot, y func(float64) float64) {
	guide := plotter.NewFunction(y)
	guide.Color, guide.Dashes = color.Gray{Y: 90}, []vg.Length{4, 3}
	p.Add(guide)
}

// gain plots the default strategy's watch time over the baseline's, by band.
func gain(report *replay.Report) (*plot.Plot, error) {
	p := newPlot("Watch time gained over "+baselineName(report)+" by simulated viewers, with 95% intervals",
		"What the link gave", "Gain, %")
	bands := replay.BandNames()
	addGuide(p, func(float64) float64 { return 0 })
	for n, file := range report.Files {
		var points plotutil.ErrorPoints
		// The offset keeps the files' error bars from overlapping.
		offset := 0.2 * ((float64(n)+0.5)/float64(len(report.Files)) - 0.5)
		for _, band := range file.Bands {
			ratio := gainIn(band)
			if band.Steps() < leastSamples || ratio == nil || ratio.Interval == nil {
				continue
			}
			points.XYs = append(points.XYs,
				plotter.XY{X: float64(slices.Index(bands, band.Name)) + offset, Y: 100 * (ratio.Value - 1)})
			points.YErrors = append(points.YErrors,
				struct{ Low, High float64 }{100 * (ratio.Value - ratio.Interval[0]), 100 * (ratio.Interval[1] - ratio.Value)})
		}
		if len(points.XYs) == 0 {
			continue
		}
		bars, err := plotter.NewYErrorBars(points)
		if err == nil {
			bars.Color, err = addSeries(p, n, file.Name, points.XYs)
		}
		if err != nil {
			return nil, err
		}
		p.Add(bars)
	}
	p.NominalX(bands...)
	p.X.Min, p.X.Max = -0.4, float64(len(bands))-0.6
	p.Y.Min, p.Y.Max = min(p.Y.Min, 0), max(p.Y.Max, 1)
	return p, nil
}

func baselineName(report *replay.Report) string {
	if report.Options.Mode == rerank.Stream {
		return "the tuned app"
	}
	return "NetRec"
}

func gainIn(g replay.Group) *replay.Estimate {
	if g.Sessions > 0 {
		return g.Result(replay.Stream).WatchTime
	}
	return g.Result(string(rerank.DefaultStrategy)).OverNetRec
}

func calibration(report *replay.Report) (*plot.Plot, error) {
	p := newPlot("Does p_on_time mean what it says?", "p_on_time", "Share that was on time")
	p.Legend.Left = true
	addGuide(p, func(x float64) float64 { return x })
	for n, file := range report.Files {
		var points plotter.XYs
		for _, bin := range file.Calibration.Bins {
			if bin.Videos >= leastSamples {
				points = append(points, plotter.XY{X: bin.Predicted, Y: bin.Arrived})
			}
		}
		if len(points) == 0 {
			continue
		}
		if _, err := addSeries(p, n, fmt.Sprintf("%s (error %.3f)", file.Name, file.Calibration.Error), points); err != nil {
			return nil, err
		}
	}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, 1, 0, 1
	return p, nil
}
