package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"feedfit/playback/sheet"
)

// These are the readers of the public formats, in each of which a file is one trace.

// largestNumber bounds every time and rate in a file, so that their sums stay finite.
const largestNumber = 1e12

// readMahimahi reads a file for Mahimahi's mm-link. Each line is a millisecond in which
// the link can deliver one packet of 1,500 bytes, and the trace loops at the last of them.
func readMahimahi(path string) (Trace, error) {
	const packetBits, stepMs, latestStartMs = 12_000, 100, 3_600_000
	text, err := sheet.OpenText(path)
	if err != nil {
		return nil, err
	}
	var (
		trace              Trace
		lastMs, stepEndMs  int64 = 0, stepMs
		inStep, all, lines int
	)
	for line := range strings.Lines(text) {
		lines++
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		ms, err := strconv.ParseInt(line, 10, 64)
		switch {
		case err != nil || ms < 0 || ms > largestNumber:
			return nil, fmt.Errorf("%s:%d: must be one whole number of milliseconds, not %.60q", path, lines, line)
		case ms < lastMs:
			return nil, fmt.Errorf("%s:%d: %d is before the time above it, %d", path, lines, ms, lastMs)
		case all == 0 && ms > latestStartMs:
			return nil, fmt.Errorf("%s:%d: times must count from the trace's start, and not from %d", path, lines, ms)
		case ms > stepEndMs:
			trace = trace.then(stepMs, float64(inStep)*packetBits/stepMs)
			idleMs := (ms - 1 - stepEndMs) / stepMs * stepMs
			trace, stepEndMs, inStep = trace.then(float64(idleMs), 0), stepEndMs+idleMs+stepMs, 0
		}
		lastMs, inStep, all = ms, inStep+1, all+1
	}
	switch {
	case lastMs == 0:
		return nil, fmt.Errorf("%s: has no time above 0", path)
	case lastMs < shortestTraceMs:
		// A steady link is written as one short period.
		return Trace{}.then(shortestTraceMs, float64(all)*packetBits/float64(lastMs)), nil
	}
	restMs := float64(lastMs) - trace.lengthMs()
	return trace.then(restMs, float64(inStep)*packetBits/restMs), nil
}

// readSabre reads the Sabre simulator's list of periods. It ignores their latency, which the protocol fixes.
func readSabre(path string) (Trace, error) {
	text, err := sheet.OpenText(path)
	if err != nil {
		return nil, err
	}
	var periods []struct {
		DurationMs *float64 `json:"duration_ms"`
		Kbps       *float64 `json:"bandwidth_kbps"`
	}
	err = json.Unmarshal([]byte(text), &periods)
	const want = "a list of periods, each with the numbers duration_ms and bandwidth_kbps"
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: not JSON: %w", path, sheet.LineAt(text, bad.Offset), bad)
	}
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s:%d: must be %s, but has this %s", path, sheet.LineAt(text, bad.Offset), want, bad.Value)
	}
	var trace Trace
	inRange := func(n *float64) bool { return n != nil && *n >= 0 && *n <= largestNumber }
	for i, p := range periods {
		if !inRange(p.DurationMs) || !inRange(p.Kbps) {
			return nil, fmt.Errorf("%s: period %d: must have duration_ms and bandwidth_kbps, each from 0 to %g",
				path, i+1, largestNumber)
		}
		trace = trace.then(*p.DurationMs, *p.Kbps)
	}
	return trace, err
}
