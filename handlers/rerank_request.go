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
	Candidates   []candidate `json:"candidates"`
	Downloads    []download  `json:"downloads"`
	Count        value       `json:"count"`
	DeadlineMs   value       `json:"deadline_ms"`
	ClientID     value       `json:"client_id"`
	Device       value       `json:"device"`
	Network      value       `json:"network"`
	Kbps         value       `json:"bandwidth_kbps"`
	RTTMs        value       `json:"rtt_ms"`
	Strategy     value       `json:"strategy"`
	Explain      value       `json:"explain"`
	MaxPerGroup  value       `json:"max_per_group"`
	PendingBytes value       `json:"pending_bytes"`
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
	// Pointers keep it small for the requests that have none of these.
	Renditions *value  `json:"renditions"`
	Group      *value  `json:"group"`
	Pin        float64 `json:"pin"`
}

// rerankLengths measures the lists in no memory.
type rerankLengths struct {
	Candidates longest `json:"candidates"`
	Downloads  longest `json:"downloads"`
}

// longest is the length of a list, or of the longest if its key is repeated.
type longest int

// UnmarshalJSON leaves faults for the real decoding to name.
func (n *longest) UnmarshalJSON(list []byte) error {
	*n = max(*n, longest(value(list).entries()))
	return nil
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
		if err := checkLengths(int(lengths.Candidates), int(lengths.Downloads)); err != nil {
			return nil, err
		}
	}

	// sonic decodes over whatever the elements of a slice hold. There are more
	// braces than objects to fill them, so a list that reaches a stale element
	// has a null on a blank one first, which read refuses.
	blanks := min(bytes.Count(body, []byte("{")), maxCandidates)
	d.candidates = slices.Grow(d.candidates[:0], blanks)[:blanks]
	clear(d.candidates)
	for i := range d.candidates {
		c := &d.candidates[i]
		c.Score, c.SizeBytes, c.Pin = math.NaN(), math.NaN(), math.NaN()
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
func (r *rerankRequest) read(out *feed.Request, terms *termsReader) error {
	var f fields
	terms.reset(len(r.Candidates))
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
	if !r.MaxPerGroup.absent() {
		out.MaxPerGroup = int(f.wholeIn("max_per_group", r.MaxPerGroup, 1, maxCandidates))
	}
	if !r.PendingBytes.absent() {
		out.PendingBytes = f.wholeIn("pending_bytes", r.PendingBytes, 0, maxSizeBytes)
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
		r.Candidates[f.index].read(&f, &out.Candidates[f.index], terms)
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

func (c *candidate) read(f *fields, out *feed.Candidate, terms *termsReader) {
	out.ID, out.Score, out.Content, out.Terms = f.id("id", c.ID), c.Score, playback.HD, nil
	if c.hasTerms() {
		if !math.IsNaN(c.Score) {
			f.score(c.Score) // before a rendition is blamed for it
		}
		out.Terms = terms.read(f, c)
	}
	if out.Terms != nil && len(out.Terms.Renditions) > 0 {
		out.Bytes = out.Terms.Renditions[0].Bytes
	} else if out.Bytes = max(0, int64(c.SizeBytes-c.CachedBytes)); !isScore(c.Score) || !isSize(c.SizeBytes) || !isSize(c.CachedBytes) {
		f.score(c.Score)
		f.bytesLeft(c.SizeBytes, c.CachedBytes)
	}
	if !c.Content.absent() {
		name, _ := c.Content.text()
		var known bool
		if out.Content, known = playback.ParseContent(name); !known {
			f.fail("content", c.Content, `"sd", "hd" or "uhd"`)
		}
	}
}

func (f *fields) score(score float64) {
	if !isScore(score) {
		f.fail("score", valueOf(score), numberRange(0, maxScore))
	}
}

func (f *fields) bytesLeft(size, cached float64) int64 {
	if !isSize(size) {
		f.fail("size_bytes", valueOf(size), wholeRange(0, maxSizeBytes))
	}
	if !isSize(cached) {
		f.fail("cached_bytes", valueOf(cached), wholeRange(0, maxSizeBytes))
	}
	return max(0, int64(size-cached))
}

func isScore(n float64) bool { return n >= 0 && n <= maxScore }

func isSize(n float64) bool { return n >= 0 && n <= maxSizeBytes && n == float64(int64(n)) }
