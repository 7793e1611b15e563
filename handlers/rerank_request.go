package handlers

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"feedfit/bandwidth"
	"feedfit/handlers/feed"
	"feedfit/playback"
	"feedfit/rerank"
)

const (
	defaultCount      = 6
	defaultDeadlineMs = 3000

	// These bounds keep every sum and quotient of a plan finite.
	maxScore     = 1e100
	maxSizeBytes = 1e12
	minKbps      = 1e-3
	maxKbps      = 1e12
	maxRTTMs     = 1e7
)

type rerankRequest struct {
	Candidates []candidate `json:"candidates"`
	Downloads  []download  `json:"downloads"`
	Count      value       `json:"count"`
	DeadlineMs value       `json:"deadline_ms"`
	ClientID   value       `json:"client_id"`
	Device     value       `json:"device"`
	Network    value       `json:"network"`
	Kbps       value       `json:"bandwidth_kbps"`
	RTTMs      value       `json:"rtt_ms"`
	Strategy   value       `json:"strategy"`
	Explain    value       `json:"explain"`
}

// candidate is most of a request, so sonic parses its numbers, which is
// quicker than values. NaN, which JSON cannot spell, is absent.
type candidate struct {
	ID          value   `json:"id"`
	Score       float64 `json:"score"`
	SizeBytes   float64 `json:"size_bytes"`
	CachedBytes float64 `json:"cached_bytes"`
	Content     value   `json:"content"`
	Meta        value   `json:"meta"`
}

// rerankLengths measures the lists in no memory.
type rerankLengths struct {
	Candidates []ignored `json:"candidates"`
	Downloads  []ignored `json:"downloads"`
}

// rerankDecoder decodes one request after another into the same memory.
type rerankDecoder struct {
	request    rerankRequest
	candidates []candidate
}

// decode returns a request that is good until the next call.
func (d *rerankDecoder) decode(body []byte) (*rerankRequest, error) {
	if !utf8.Valid(body) {
		return nil, badRequest("body: not UTF-8 text")
	}
	// No list is longer than the commas allow, and they cost next to nothing to count.
	if bytes.Count(body, []byte(",")) > 5*maxCandidates {
		var lengths rerankLengths
		_ = lenientJSON.UnmarshalFromString(view(body), &lengths) // the real decoding names any fault
		if err := checkLengths(len(lengths.Candidates), len(lengths.Downloads)); err != nil {
			return nil, err
		}
	}

	// sonic decodes over whatever the elements of a slice hold. There are more
	// braces than objects to fill them, so a list that reaches a stale element
	// has a null on a blank one first, which read refuses.
	blanks := min(bytes.Count(body, []byte("{")), maxCandidates)
	d.candidates = slices.Grow(d.candidates[:0], blanks)[:blanks]
	for i := range d.candidates {
		d.candidates[i] = candidate{Score: math.NaN(), SizeBytes: math.NaN()}
	}
	d.request = rerankRequest{Candidates: d.candidates[:0]}
	if err := strictJSON.UnmarshalFromString(view(body), &d.request); err != nil {
		return nil, diagnose(body, reflect.TypeFor[rerankRequest](), true)
	}
	if err := checkLengths(len(d.request.Candidates), len(d.request.Downloads)); err != nil {
		return nil, err
	}
	if len(d.request.Candidates) == 0 && !hasCandidates(body) {
		return nil, badRequest("candidates: is required, and must be a list")
	}
	return &d.request, nil
}

func checkLengths(candidates, downloads int) error {
	switch {
	case candidates > maxCandidates:
		return badRequest("candidates: %d is more than the limit of %d", candidates, maxCandidates)
	case downloads > maxEntries:
		return badRequest("downloads: %d is more than the limit of %d", downloads, maxEntries)
	}
	return nil
}

type candidatesProbe struct {
	Candidates value `json:"candidates"`
}

// hasCandidates tells an empty list from none, which a reused slice cannot.
func hasCandidates(body []byte) bool {
	var probe candidatesProbe
	return lenientJSON.UnmarshalFromString(view(body), &probe) == nil && !probe.Candidates.absent()
}

// read types and checks the request, into out's memory.
func (r *rerankRequest) read(out *feed.Request) error {
	var f fields
	*out = feed.Request{
		Device:     f.name("device", r.Device),
		Network:    bandwidth.ParseNetwork(f.name("network", r.Network)),
		Strategy:   readStrategy(&f, r.Strategy),
		Explain:    f.flag("explain", r.Explain),
		Count:      defaultCount,
		DeadlineMs: defaultDeadlineMs,
		Candidates: slices.Grow(out.Candidates[:0], len(r.Candidates))[:len(r.Candidates)],
		Downloads:  out.Downloads[:0],
	}
	// Callers send "" for no id, and those viewers must not share a history.
	if !r.ClientID.absent() && view(r.ClientID) != `""` {
		out.ClientID = f.id("client_id", r.ClientID)
	}
	if !r.Count.absent() {
		out.Count = int(f.wholeIn("count", r.Count, 1, maxCount))
	}
	if !r.DeadlineMs.absent() {
		out.DeadlineMs = f.numberIn("deadline_ms", r.DeadlineMs, 1, maxDeadlineMs)
	}
	if !r.Kbps.absent() {
		out.Kbps = f.numberIn("bandwidth_kbps", r.Kbps, minKbps, maxKbps)
	}
	if out.HasRTT = !r.RTTMs.absent(); out.HasRTT {
		out.RTTMs = f.numberIn("rtt_ms", r.RTTMs, 0, maxRTTMs)
	}
	for f.list, f.index = "downloads", 0; f.index < len(r.Downloads) && f.fault == nil; f.index++ {
		out.Downloads = append(out.Downloads, r.Downloads[f.index].read(&f, out.Network))
	}
	for f.list, f.index = "candidates", 0; f.index < len(r.Candidates) && f.fault == nil; f.index++ {
		r.Candidates[f.index].read(&f, &out.Candidates[f.index])
	}
	if f.fault != nil {
		return f.fault
	}
	return nil
}

func readStrategy(f *fields, v value) rerank.Strategy {
	name := f.name("strategy", v)
	if name == "" {
		return rerank.DefaultStrategy
	}
	for _, strategy := range rerank.Strategies() {
		if strings.EqualFold(name, string(strategy)) {
			return strategy
		}
	}
	f.fail("strategy", v, fmt.Sprintf("one of %q", rerank.Strategies()))
	return ""
}

func (c *candidate) read(f *fields, out *feed.Candidate) {
	out.ID, out.Score, out.Bytes, out.Content = f.id("id", c.ID), c.Score, max(0, int64(c.SizeBytes-c.CachedBytes)), playback.HD
	if !(c.Score >= 0 && c.Score <= maxScore) {
		f.fail("score", valueOf(c.Score), numberRange(0, maxScore))
	}
	if !isSize(c.SizeBytes) {
		f.fail("size_bytes", valueOf(c.SizeBytes), wholeRange(0, maxSizeBytes))
	}
	if !isSize(c.CachedBytes) {
		f.fail("cached_bytes", valueOf(c.CachedBytes), wholeRange(0, maxSizeBytes))
	}
	if !c.Content.absent() {
		name, _ := c.Content.text()
		var known bool
		if out.Content, known = playback.ParseContent(name); !known {
			f.fail("content", c.Content, `"sd", "hd" or "uhd"`)
		}
	}
}

func isSize(n float64) bool { return n >= 0 && n <= maxSizeBytes && n == float64(int64(n)) }
