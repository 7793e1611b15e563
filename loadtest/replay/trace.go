package replay

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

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

func (t Trace) then(ms, kbps float64) Trace { return append(t, step{t.lengthMs() + ms, kbps}) }

// window is the link from a round's start, which is its time 0, to its deadline.
type window []step

func (t Trace) window(startMs, lengthMs float64) window {
	startMs = math.Mod(startMs, t.lengthMs())
	var w window
	for i := sort.Search(len(t), func(i int) bool { return t[i].endMs > startMs }); ; i++ {
		if i == len(t) {
			i, startMs = 0, startMs-t.lengthMs()
		}
		w = append(w, step{min(t[i].endMs-startMs, lengthMs), t[i].kbps})
		if t[i].endMs-startMs >= lengthMs {
			return w
		}
	}
}

// transfer moves up to bytes from startMs on. It ends at the deadline if they
// have not all arrived.
func (w window) transfer(startMs, bytes float64) (endMs, arrived float64) {
	for _, s := range w {
		if s.endMs <= startMs {
			continue
		}
		room := (s.endMs - startMs) * s.kbps / 8
		if arrived+room >= bytes {
			return startMs + 8*(bytes-arrived)/s.kbps, bytes
		}
		arrived, startMs = arrived+room, s.endMs
	}
	return w[len(w)-1].endMs, arrived
}

func (w window) meanKbps() float64 {
	ms, bytes := w.transfer(0, math.Inf(1))
	return 8 * bytes / ms
}

// loadTraces reads one CSV file, or each in a folder.
func loadTraces(path string) ([]TraceFile, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	paths := []string{path}
	if info.IsDir() {
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		paths = nil
		for _, entry := range entries {
			if name := entry.Name(); strings.EqualFold(filepath.Ext(name), ".csv") && !strings.HasPrefix(name, ".") {
				paths = append(paths, filepath.Join(path, name))
			}
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s: holds no .csv file", path)
	}
	files := make([]TraceFile, len(paths))
	for i, path := range paths {
		files[i].Name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		if files[i].Traces, err = readTraces(path); err != nil {
			return nil, err
		}
	}
	return files, nil
}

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
	err = eachRow(s, "trace", []string{"t_s", "dur_s", "mbps"}, func(line int, name string, n []float64) error {
		byName[name] = append(byName[name], row{line, n[0], n[1], n[2]})
		return nil
	})
	if err != nil {
		return nil, err
	}
	var traces []Trace
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		rows := byName[name]
		if r := rows[0]; len(rows) == 1 && len(byName) > 1 && (r.start != 0 || 1000*r.seconds < deadlineMs) {
			return nil, s.Errorf(r.line, "trace %q has only this row; is it a total, or a mistyped name?", name)
		}
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.start, b.start) })
		var trace Trace
		for i, r := range rows {
			const roundingS = 0.5
			if i > 0 && math.Abs(rows[i-1].start+rows[i-1].seconds-r.start) > roundingS {
				return nil, s.Errorf(r.line, "t_s: %v does not follow line %d, which ends at %v", r.start, rows[i-1].line, rows[i-1].start+rows[i-1].seconds)
			}
			trace = trace.then(1000*r.seconds, 1000*r.mbps)
		}
		if trace.lengthMs() < 1000 {
			return nil, s.Errorf(rows[0].line, "trace %q lasts less than a second", name)
		}
		traces = append(traces, trace)
	}
	return traces, nil
}
