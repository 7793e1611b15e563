package handlers

import (
	"bytes"
	"fmt"
	"reflect"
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

type candidate struct {
	ID          value `json:"id"`
	Score       value `json:"score"`
	SizeBytes   value `json:"size_bytes"`
	CachedBytes value `json:"cached_bytes"`
	Content     value `json:"content"`
	Meta        value `json:"meta"`
}

// rerankLengths finds a list that is too long, without storing it: a decoder
// drops what does not fit an array.
type rerankLengths struct {
	Candidates [maxCandidates + 1]present `json:"candidates"`
	Downloads  [maxEntries + 1]present    `json:"downloads"`
}

// present is true once any value has been decoded into it.
type present bool

// UnmarshalJSON notes the value and drops it.
func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

var (
	errTooManyCandidates = badRequest("candidates: more than the limit of %d", maxCandidates)
	errTooManyDownloads  = badRequest("downloads: more than the limit of %d", maxEntries)
)

// rerankDecoder decodes one request after another into the same memory.
type rerankDecoder struct {
	request    rerankRequest
	candidates []candidate
	downloads  []download
}

// decode returns a request that is good until the next call.
func (d *rerankDecoder) decode(body []byte) (*rerankRequest, error) {
	if !utf8.Valid(body) {
		return nil, badRequest("body: not UTF-8 text")
	}
	// No list has more entries than this, and counting it costs next to nothing.
	longest := bytes.Count(body, []byte(",")) + 1
	if longest > 5*maxCandidates {
		var lengths rerankLengths
		_ = lenientJSON.UnmarshalFromString(view(body), &lengths) // the real decoding names any fault
		if err := checkLengths(bool(lengths.Candidates[maxCandidates]), bool(lengths.Downloads[maxEntries])); err != nil {
			return nil, err
		}
	}

	// sonic does not zero the elements that it reuses.
	clear(d.candidates[:min(longest, cap(d.candidates))])
	clear(d.downloads[:min(longest, cap(d.downloads))])
	d.request = rerankRequest{Candidates: d.candidates, Downloads: d.downloads}
	if err := strictJSON.UnmarshalFromString(view(body), &d.request); err != nil {
		return nil, diagnose(body, reflect.TypeFor[rerankRequest](), true)
	}
	if err := checkLengths(len(d.request.Candidates) > maxCandidates, len(d.request.Downloads) > maxEntries); err != nil {
		return nil, err
	}
	d.candidates, d.downloads = roomier(d.candidates, d.request.Candidates), roomier(d.downloads, d.request.Downloads)
	if len(d.request.Candidates) == 0 && !hasCandidates(body) {
		return nil, badRequest("candidates: is required, and must be a list")
	}
	return &d.request, nil
}

func checkLengths(candidatesOver, downloadsOver bool) error {
	switch {
	case candidatesOver:
		return errTooManyCandidates
	case downloadsOver:
		return errTooManyDownloads
	}
	return nil
}

// roomier returns the larger memory, emptied.
func roomier[T any](a, b []T) []T {
	if cap(b) > cap(a) {
		return b[:0]
	}
	return a
}

// hasCandidates tells an empty list from none, which a reused slice cannot.
func hasCandidates(body []byte) bool {
	var probe struct {
		Candidates value `json:"candidates"`
	}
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
		Candidates: out.Candidates[:0],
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
		out.Candidates = append(out.Candidates, r.Candidates[f.index].read(&f))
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

func (c *candidate) read(f *fields) feed.Candidate {
	out := feed.Candidate{
		ID:      f.id("id", c.ID),
		Score:   f.numberIn("score", c.Score, 0, maxScore),
		Bytes:   f.wholeIn("size_bytes", c.SizeBytes, 0, maxSizeBytes),
		Content: playback.HD,
	}
	if !c.CachedBytes.absent() {
		out.Bytes = max(0, out.Bytes-f.wholeIn("cached_bytes", c.CachedBytes, 0, maxSizeBytes))
	}
	if name := f.name("content", c.Content); name != "" {
		var known bool
		if out.Content, known = playback.ParseContent(name); !known {
			f.fail("content", c.Content, `"sd", "hd" or "uhd"`)
		}
	}
	return out
}
