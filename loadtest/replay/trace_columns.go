package replay

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"feedfit/playback/sheet"
)

// readColumns reads lines of a time and a rate. As in Pensieve's simulator, whose format this is, a line's rate holds
// from the time above it up to its own. A header may give other columns and units, or each line's duration.
func readColumns(path string, stated Units) (Trace, error) {
	s, heading, header, err := sheet.OpenBare(path)
	if err != nil {
		return nil, err
	}
	if first := s.Rows[0].Cells; len(first) == 2 && rateUnit(first[1]) > 0 {
		if strings.HasSuffix(heading, "bits/sec") { // A first line with a bad number looks like a header.
			return nil, s.Errorf(s.Rows[0].Line-1, "must start with a rate, as a number")
		}
		return readRatesWithUnits(s)
	}
	l, err := layoutOf(s, header, stated)
	if err != nil {
		return nil, err
	}
	trace, err := l.read(s)
	if err == nil && stated == (Units{}) && l.units.isDoubtful(heading, trace) {
		err = fmt.Errorf("%s: does not look like seconds and Mbit/s; state its units, as in --trace-units ms,kbps", path)
	}
	return trace, err
}

// readRatesWithUnits reads iperf's rate and unit for each second, as NYU-METS publishes them.
func readRatesWithUnits(s *sheet.Sheet) (trace Trace, err error) {
	s.Columns[0] = "rate"
	for _, row := range s.Rows {
		rate, err := readRate(s, row, 0)
		if err != nil {
			return nil, err
		}
		kbps := rateUnit(row.Cells[1])
		if kbps == 0 {
			return nil, s.Errorf(row.Line, "%.60q is not a unit of rate, such as Mbits/sec", row.Cells[1])
		}
		trace = trace.then(1000, kbps*rate)
	}
	return trace, nil
}

func readRate(s *sheet.Sheet, row sheet.Row, column int) (float64, error) {
	rate, err := s.Number(row, column)
	if rate < 0 || rate > largestNumber {
		err = s.Errorf(row.Line, "rate: must be from 0 to %g, not %v", largestNumber, rate)
	}
	return rate, err
}

// layout says how to read a file's columns.
type layout struct {
	time, rate int
	durations  bool  // the times are how long each line lasts
	units      Units // 0 for one that is not known
}

// These match a column's name, once its words are set apart by spaces.
var (
	rateName     = regexp.MustCompile(`\b((bit)?rate|bandwidth|bw|throughput|tput|capacity)\b`)
	timeName     = regexp.MustCompile(`\b(time|timestamp|elapsed|start)\b|^(t|ts|s|secs?|seconds?|ms)\b`)
	durationName = regexp.MustCompile(`\b(dur|duration)\b`)
	uplinkName   = regexp.MustCompile(`\b(ul|up|uplink|upload)\b`)
)

func layoutOf(s *sheet.Sheet, header []string, stated Units) (l layout, err error) {
	var rates, times, durations []int
	for i, name := range header {
		switch words := wordsOf(name); {
		case uplinkName.MatchString(words):
		case rateName.MatchString(words) || rateUnit(name) > 0:
			rates = append(rates, i)
		case durationName.MatchString(words):
			durations = append(durations, i)
		case timeName.MatchString(words):
			times = append(times, i)
		}
	}
	if l.durations = len(durations) > 0; l.durations {
		times = durations
	}
	// A line that names only one of two columns may be a title, such as "Bandwidth trace".
	if len(s.Columns) == 2 && (len(rates) != 1 || len(times) != 1) && (header == nil || rateUnit(header[0]) == 0) {
		times, rates, l.durations = []int{0}, []int{1}, slices.Equal(durations, []int{0})
	}
	switch {
	case len(rates) > 1:
		return l, fmt.Errorf("%s: %q and %q could each be the rate; keep one", s.Name, header[rates[0]], header[rates[1]])
	case len(times) > 1:
		return l, fmt.Errorf("%s: %q and %q could each be the time; keep one", s.Name, header[times[0]], header[times[1]])
	case len(rates) == 0:
		return l, s.Errorf(s.Rows[0].Line, "must have a time and a rate, and no more unless a header names those two")
	case len(times) == 0:
		return l, fmt.Errorf("%s: no column of its header is a time or a duration; name one time_s", s.Name)
	}
	l.time, l.rate, l.units = times[0], rates[0], stated
	s.Columns[l.time], s.Columns[l.rate] = "time", "rate"
	if header != nil {
		l.units, err = stated.withHeader(header[l.time], header[l.rate])
	}
	if err != nil {
		return l, fmt.Errorf("%s: %w", s.Name, err)
	}
	return l, nil
}

var (
	wordBreak = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	notInWord = regexp.MustCompile(`[^\pL\d/]+`)
)

// wordsOf gives "time ms" for Time(ms), time_ms and timeMs.
func wordsOf(name string) string {
	return strings.TrimSpace(notInWord.ReplaceAllString(strings.ToLower(wordBreak.ReplaceAllString(name, "$1 $2")), " "))
}

func (l layout) read(s *sheet.Sheet) (trace Trace, err error) {
	ms, kbps := cmp.Or(l.units.ms, 1000), cmp.Or(l.units.kbps, 1000)
	var before float64
	for i, row := range s.Rows {
		time, timeErr := s.Number(row, l.time)
		rate, rateErr := readRate(s, row, l.rate)
		switch {
		case timeErr != nil || rateErr != nil:
			return nil, cmp.Or(timeErr, rateErr)
		case l.durations && (time < 0 || time > largestNumber):
			return nil, s.Errorf(row.Line, "duration: must be from 0 to %g, not %v", largestNumber, time)
		case l.durations:
			trace = trace.then(ms*time, kbps*rate)
		case i > 0 && (time < before || time > before+largestNumber):
			return nil, s.Errorf(row.Line, "time: %v does not follow the time above it, %v", time, before)
		case i > 0:
			trace = trace.then(ms*(time-before), kbps*rate)
		}
		before = time
	}
	return trace, nil
}
