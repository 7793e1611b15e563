package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"text/tabwriter"

	"feedfit/bandwidth"
)

// Prediction is a chunk beside the forecast that was made as it began.
type Prediction struct {
	Number int // the chunk's place in its stream, from 1
	Chunk
	Forecast bandwidth.Forecast
}

// LogRatio is the logarithm of the time that the chunk took over the time that it would at a rate.
func (p *Prediction) LogRatio(kbps float64) float64 {
	return math.Log(p.DurationMs / (p.Forecast.RTTMs + 8*float64(p.Bytes)/kbps))
}

// replay reports each download as it ends. Before each chunk after the first that the service would
// use, and that brought bytes, it calls predict. It returns the reasons for skipping the others.
func (s DownloadLog) replay(
	m *bandwidth.Model, learn func(bandwidth.Download), predict func(*Prediction),
) (skips []bandwidth.Skip) {
	const roundingMs = 5
	var history bandwidth.History
	var running []Chunk // running is sorted by end time.
	report := func(untilMs float64) {
		for ; len(running) > 0 && running[0].endMs() <= untilMs; running = running[1:] {
			c, skipped := running[0], len(skips)
			skips = history.RecordUnder(&m.Transfers, timeAt(c.endMs()), []bandwidth.Download{c.Download}, skips)
			if len(skips) == skipped && c.Bytes > 0 {
				learn(c.Download)
			}
		}
	}
	for i, c := range s {
		report(c.StartMs + roundingMs)
		p := Prediction{i + 1, c, m.Forecast(&history, timeAt(c.StartMs), c.Network, bandwidth.NextSeconds)}
		if i > 0 && c.Bytes > 0 && c.Fault() == "" {
			predict(&p)
		}
		at, _ := slices.BinarySearchFunc(running, c.endMs(),
			func(r Chunk, ms float64) int { return cmp.Compare(r.endMs(), ms) })
		running = slices.Insert(running, at, c)
	}
	report(math.Inf(1))
	return skips
}

// Predict calls use with each of the stream's chunks that has a forecast.
func (s DownloadLog) Predict(m *bandwidth.Model, use func(*Prediction)) {
	s.replay(m, func(bandwidth.Download) {}, use)
}

// DownloadReport says how well each chunk's time was forecast from the chunks before it.
type DownloadReport struct {
	Streams   int                      `json:"streams"`
	Downloads int                      `json:"downloads"`
	Skipped   map[bandwidth.Reason]int `json:"skipped"`
	Stages    [Stages]Stage            `json:"stages"`
}

// Stage is the chunks at some places in their streams.
type Stage struct {
	Name   string `json:"name"`
	Chunks int    `json:"chunks"`
	// Faster and Slower are the shares of the chunks that fell outside feedfit's 80% range.
	Faster     float64          `json:"faster"`
	Slower     float64          `json:"slower"`
	Estimators []EstimatorError `json:"estimators"` // The first estimator is feedfit.
}

// EstimatorError has means of the logarithm of a chunk's time over its prediction, for the chunks that had one.
type EstimatorError struct {
	Name     string  `json:"name"`
	Chunks   int     `json:"chunks"`
	LogError float64 `json:"log_error"` // the mean of the absolute value
	Bias     float64 `json:"bias"`      // below 0 where chunks came sooner than predicted
}

// Stages is how many parts of a stream are scored apart.
const Stages = 3

// Stage gives the part of its stream that the chunk is in.
func (p *Prediction) Stage() int {
	switch {
	case p.Number <= 4:
		return 0
	case p.Number <= 10:
		return 1
	}
	return 2
}

// baselineMeters are the meters to compare with. Their safety factors are taken off, which lowers their errors.
var baselineMeters = []struct {
	name   string
	start  func() meter
	safety float64
}{
	{"harmonic mean", func() meter { return new(harmonicMean) }, 1},
	{"hls.js", newHLS, twoAveragesSafety},
	{"shaka", newShaka, twoAveragesSafety},
	{"media3", func() meter { return new(media3) }, media3Safety},
}

// ScoreDownloads plays each stream through the forecast and through players' meters.
func ScoreDownloads(streams []DownloadLog, m *bandwidth.Model) (*DownloadReport, error) {
	r := &DownloadReport{Streams: len(streams), Skipped: map[bandwidth.Reason]int{}}
	for i, name := range [Stages]string{"chunks 2 to 4", "chunks 5 to 10", "chunks 11 on"} {
		r.Stages[i] = Stage{Name: name, Estimators: []EstimatorError{{Name: "feedfit"}}}
		for _, baseline := range baselineMeters {
			r.Stages[i].Estimators = append(r.Stages[i].Estimators, EstimatorError{Name: baseline.name})
		}
	}
	for _, stream := range streams {
		meters := make([]meter, len(baselineMeters))
		for i, baseline := range baselineMeters {
			meters[i] = baseline.start()
		}
		learn := func(d bandwidth.Download) {
			for _, baseline := range meters {
				baseline.add(d)
			}
		}
		for _, skip := range stream.replay(m, learn, func(p *Prediction) { r.Stages[p.Stage()].add(p, meters) }) {
			r.Skipped[skip.Reason]++
		}
		r.Downloads += len(stream)
	}
	if !slices.ContainsFunc(r.Stages[:], func(s Stage) bool { return s.Chunks > 0 }) {
		return nil, errors.New("no stream has a usable download after another; " + r.describeSkips())
	}
	return r, nil
}

func (s *Stage) add(p *Prediction, meters []meter) {
	s.Chunks++
	s.Faster = nextMean(s.Faster, oneIf(p.LogRatio(p.Forecast.HighKbps()) < 0), s.Chunks)
	s.Slower = nextMean(s.Slower, oneIf(p.LogRatio(p.Forecast.LowKbps()) > 0), s.Chunks)
	s.Estimators[0].add(p.LogRatio(p.Forecast.Kbps))
	for i, baseline := range meters {
		if kbps, rttMs := baseline.read(); kbps > 0 {
			s.Estimators[i+1].add(math.Log(p.DurationMs / (rttMs + 8*float64(p.Bytes)*baselineMeters[i].safety/kbps)))
		}
	}
}

func (e *EstimatorError) add(logRatio float64) {
	e.Chunks++
	e.LogError, e.Bias = nextMean(e.LogError, math.Abs(logRatio), e.Chunks), nextMean(e.Bias, logRatio, e.Chunks)
}

func nextMean(mean, x float64, n int) float64 { return mean + (x-mean)/float64(n) }

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (r *DownloadReport) describeSkips() string {
	if len(r.Skipped) == 0 {
		return "none was skipped"
	}
	text := "skipped:"
	for _, reason := range slices.Sorted(maps.Keys(r.Skipped)) {
		text += fmt.Sprintf(" %d %s,", r.Skipped[reason], reason)
	}
	return text + " for reasons that docs/api.md explains"
}

// WriteText prints the report as tables.
func (r *DownloadReport) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%d downloads in %d streams; %s.\n", r.Downloads, r.Streams, r.describeSkips())
	fmt.Fprintln(table,
		"Each chunk's time is predicted from those that had ended. Log error is the mean of |ln(time / predicted)|.")
	for _, s := range r.Stages {
		if s.Chunks == 0 {
			continue
		}
		fmt.Fprintf(table, "\n== %s\nestimator\tchunks\tlog error\tbias\n", s.Name)
		for _, e := range s.Estimators {
			fmt.Fprintf(table, "%s\t%d\t%.3f\t%+.3f\n", e.Name, e.Chunks, e.LogError, e.Bias)
		}
		fmt.Fprintf(table, "outside feedfit's 80%% range: %.1f%% faster, %.1f%% slower\n", 100*s.Faster, 100*s.Slower)
	}
	return table.Flush()
}
