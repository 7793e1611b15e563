package replay

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"feedfit/playback/sheet"
)

// TraceFile is a named group of traces.
type TraceFile struct {
	Name   string
	Traces []Trace
}

// Trace is a link's rate over time. It loops at its end.
type Trace []step

// step is a rate, from the end of the step before.
type step struct{ endMs, kbps float64 }

func (t Trace) lengthMs() float64 {
	if len(t) == 0 {
		return 0
	}
	return t[len(t)-1].endMs
}

// then adds a step, unless it takes no time.
func (t Trace) then(ms, kbps float64) Trace {
	if ms == 0 {
		return t
	}
	return append(t, step{t.lengthMs() + ms, kbps})
}

const shortestTraceMs = 1000

// shortestLoneRowS is the least that a trace of one row may last, in a file that has others.
const shortestLoneRowS = 3

// These find a wrong unit: a rate above the first, or a trace of many rows that are all long.
const mostMbps, manyRows, longRowS = 5000, 20, 100

func readTraces(path string) ([]Trace, error) {
	s, err := sheet.Open(path, "trace", "t_s", "dur_s", "mbps")
	if err != nil {
		return nil, err
	}
	type row struct {
		line                 int
		start, seconds, mbps float64
	}
	byName := map[string][]row{}
	err = eachRow(s, "trace", []string{"t_s", "dur_s", "mbps"}, func(r sheet.Row, name string, n []float64) error {
		if n[2] > mostMbps {
			return s.Errorf(r.Line, "mbps: %v is more than any viewer's link gives; is it in kbit/s?", n[2])
		}
		byName[name] = append(byName[name], row{r.Line, n[0], n[1], n[2]})
		return nil
	})
	if err != nil {
		return nil, err
	}
	var traces []Trace
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		rows := byName[name]
		doubtful := rows[0].start != 0 || rows[0].seconds < shortestLoneRowS || sheet.IsSummary(name)
		if len(rows) == 1 && len(byName) > 1 && doubtful {
			return nil, s.Errorf(rows[0].line, "trace %q has only this row; is it a total, or a mistyped name?", name)
		}
		if len(rows) >= manyRows && !slices.ContainsFunc(rows, func(r row) bool { return r.seconds < longRowS }) {
			return nil, s.Errorf(rows[0].line, "dur_s: every row of trace %q lasts %d s or more; is it in milliseconds?",
				name, longRowS)
		}
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.start, b.start) })
		var trace Trace
		for i, r := range rows {
			const roundingS = 0.5
			if i > 0 && math.Abs(rows[i-1].start+rows[i-1].seconds-r.start) > roundingS {
				return nil, s.Errorf(r.line, "t_s: %v does not follow line %d, which ends at %v", r.start, rows[i-1].line,
					rows[i-1].start+rows[i-1].seconds)
			}
			trace = trace.then(1000*r.seconds, 1000*r.mbps)
		}
		if trace.lengthMs() < shortestTraceMs {
			return nil, s.Errorf(rows[0].line, "trace %q lasts less than a second", name)
		}
		traces = append(traces, trace)
	}
	return traces, nil
}
