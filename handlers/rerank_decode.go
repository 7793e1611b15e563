package handlers

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"unicode/utf8"

	"feedfit/handlers/problem"
	"feedfit/rerank"
)

// rerankDecoder decodes one request after another into the same memory.
type rerankDecoder struct {
	request    rerankRequest
	candidates []candidate
	queued     [rerank.MaxQueued]queued
}

// decode returns a request that is good until the next call.
func (d *rerankDecoder) decode(body []byte) (*rerankRequest, error) {
	if !utf8.Valid(body) {
		return nil, problem.BadRequest("body: not UTF-8 text")
	}
	if err := refuseLongLists(body); err != nil {
		return nil, err
	}
	d.blank(body)
	if !hasValidEscapes(body) || !decodeStrictly(body, &d.request) {
		return nil, diagnose(body, reflect.TypeFor[rerankRequest]())
	}
	if err := checkLengths(len(d.request.Candidates), len(d.request.Downloads), len(d.request.Queued)); err != nil {
		return nil, err
	}
	if sent := d.request.Candidates; len(sent) > len(d.candidates) {
		null := slices.IndexFunc(sent, func(c candidate) bool { return c.ID.absent() })
		return nil, problem.BadRequest("candidates[%d].id: is required, and each candidate must be an object", max(null, 0))
	}
	if len(d.request.Candidates) == 0 && !hasCandidates(body) {
		return nil, problem.BadRequest("candidates: is required, and must be a list")
	}
	return &d.request, nil
}

// blank marks every field as absent, since sonic decodes over whatever the elements of a slice hold.
//
// Only as many candidates are blanked as the body has braces, which is at least as many as it has objects. So a list
// that is longer than the blanks has a null, and decode refuses it. BenchmarkDecode shows what this reuse saves.
func (d *rerankDecoder) blank(body []byte) {
	blanks, absent := min(bytes.Count(body, []byte("{")), rerank.MaxCandidates), math.NaN()
	d.candidates = slices.Grow(d.candidates[:0], blanks)[:blanks]
	for i := range d.candidates {
		c := &d.candidates[i]
		ladder := c.Renditions[:0:min(cap(c.Renditions), rerank.MaxRenditions)]
		clear(ladder[:cap(ladder)])
		*c = candidate{}
		c.Score, c.SizeBytes, c.DurationMs, c.WatchMs, c.Pin = absent, absent, absent, absent, absent
		c.Renditions = ladder
	}
	for i := range d.queued {
		d.queued[i] = queued{DurationMs: absent, WatchMs: absent, SizeBytes: absent}
	}
	d.request = rerankRequest{Candidates: d.candidates[:0], Queued: d.queued[:0]}
}

type candidatesProbe struct {
	Candidates value `json:"candidates"`
}

// hasCandidates tells an empty list from none, which a reused slice cannot.
func hasCandidates(body []byte) bool {
	var probe candidatesProbe
	return lenientJSON.UnmarshalFromString(view(bytes.TrimSpace(body)), &probe) == nil && !probe.Candidates.absent()
}
