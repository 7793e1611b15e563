package handlers

import (
	"bytes"
	"cmp"
	"math"
	"reflect"
	"slices"

	"feedfit/handlers/problem"
	"feedfit/playback"
	"feedfit/rerank"
)

// candidate is most of a request, so sonic parses its numbers, which is
// quicker than values. NaN, which JSON cannot spell, is absent.
type candidate struct {
	ID          value   `json:"id"`
	Score       float64 `json:"score"`
	SizeBytes   float64 `json:"size_bytes"`
	DurationMs  float64 `json:"duration_ms"`
	WatchMs     float64 `json:"watch_ms"`
	CachedBytes float64 `json:"cached_bytes"`
	StartBytes  float64 `json:"start_bytes"`
	Pin         float64 `json:"pin"`
	Meta        value   `json:"meta"`
	// Pointers keep it small for the requests that have none of these.
	Content    *value `json:"content"`
	Renditions *value `json:"renditions"`
	Group      *value `json:"group"`
	Kind       *value `json:"kind"`
	Kbps       *value `json:"bitrate_kbps"`
	Retention  *value `json:"retention"`
}

// rendition has NaN for absent, as candidate does.
type rendition struct {
	ID          value   `json:"id"`
	SizeBytes   float64 `json:"size_bytes"`
	Kbps        float64 `json:"bitrate_kbps"`
	Score       float64 `json:"score"`
	CachedBytes float64 `json:"cached_bytes"`
	StartBytes  float64 `json:"start_bytes"`
}

func present(v *value) bool { return v != nil && !v.absent() }

// hasRenditions takes an empty list for none.
func (c *candidate) hasRenditions() bool {
	if !present(c.Renditions) {
		return false
	}
	list := *c.Renditions
	return list[0] != '[' || bytes.TrimLeft(list[1:], " \t\r\n")[0] != ']'
}

// candidateReader reads candidates into reused memory.
// Growing a slice leaves earlier candidates pointing at its old copy, which is as good.
type candidateReader struct {
	only       []rerank.Rendition // the one rendition of each candidate that was sent with none
	renditions []rerank.Rendition
	shares     []float64
	allIDs     []value
	ids        [][]value // each candidate's renditions', as sent; stale for one with none

	// The list that is being read is decoded into one of these.
	sent       []rendition
	sentRoom   [rerank.MaxRenditions]rendition
	sentShares []float64
	sharesRoom [rerank.MaxRetention]float64
}

func (t *candidateReader) reset(candidates int) {
	t.renditions, t.shares, t.allIDs = t.renditions[:0], t.shares[:0], t.allIDs[:0]
	t.only, t.ids = slices.Grow(t.only[:0], candidates)[:candidates], slices.Grow(t.ids[:0], candidates)[:candidates]
}

// read fills in a zero value, field by field, which is quicker than copying a whole one.
func (t *candidateReader) read(f *fields, c *candidate, out *rerank.Video, mode rerank.Mode) {
	out.ID, out.Treatment = f.id("id", c.ID), uint8(playback.HD)
	out.DurationMs, out.WatchMs = c.DurationMs, c.WatchMs
	out.Renditions = t.only[f.index : f.index+1]
	only := &out.Renditions[0]
	only.Score, only.Bytes, only.CachedBytes = c.Score, c.SizeBytes, c.CachedBytes
	only.Kbps, only.StartBytes = 0, c.StartBytes
	if c.Kind != nil || c.Kbps != nil {
		c.readKind(f, out)
	}
	if c.Renditions != nil && c.hasRenditions() {
		out.Renditions = t.readRenditions(f, c, out.Kind)
	}
	if c.Group != nil || !math.IsNaN(c.Pin) || c.Content != nil {
		c.readLabels(f, out)
	}
	if present(c.Retention) {
		out.Retention = t.readRetention(f, *c.Retention)
	}
	if !(c.DurationMs > 0 && c.WatchMs >= 0) {
		c.readLength(f, out, mode)
	}
}

// readLength fills in what was left out. Batch mode has no need of a length, but checks one that is sent.
func (c *candidate) readLength(f *fields, out *rerank.Video, mode rerank.Mode) {
	needed := out.Kind == rerank.Clip && (mode == rerank.Stream || !math.IsNaN(c.WatchMs)) || out.Retention != nil
	switch {
	case c.DurationMs == 0:
		f.check("duration_ms", 0, rerank.DurationRange)
	case math.IsNaN(c.DurationMs) && !needed:
		out.DurationMs = 0
	}
	if math.IsNaN(c.WatchMs) {
		out.WatchMs = 0
		if mode == rerank.Stream {
			out.WatchMs = out.UsualWatchMs()
		}
	}
}

// readKind refuses the fields that a kind cannot have, so that none is silently ignored.
func (c *candidate) readKind(f *fields, out *rerank.Video) {
	if c.Kind != nil {
		out.Kind = readKind(f, *c.Kind)
	}
	refuseIf := func(sent bool, name string) {
		if sent {
			f.refuse(name, "cannot go with the kind %q", out.Kind)
		}
	}
	only, sized := &out.Renditions[0], out.Kind == rerank.Clip || out.Kind == rerank.Image
	refuseIf(out.Kind != rerank.Live && present(c.Kbps), "bitrate_kbps")
	refuseIf(out.Kind != rerank.Clip && present(c.Retention), "retention")
	refuseIf(!sized && !math.IsNaN(c.SizeBytes), "size_bytes")
	refuseIf(!sized && c.CachedBytes != 0, "cached_bytes")
	switch out.Kind {
	case rerank.Image, rerank.External:
		refuseIf(c.hasRenditions(), "renditions")
		refuseIf(c.StartBytes != 0, "start_bytes")
	case rerank.Live:
		refuseIf(!math.IsNaN(c.DurationMs), "duration_ms")
		if only.Kbps = math.NaN(); present(c.Kbps) {
			only.Kbps = f.number("bitrate_kbps", *c.Kbps)
		}
	}
	if !sized {
		only.Bytes = 0
	}
}

func readKind(f *fields, sent value) rerank.Kind {
	names := rerank.KindNames[:]
	return rerank.Kind(max(0, slices.Index(names, choose(f, "kind", sent, names))))
}

func readGroup(f *fields, sent *value) string {
	if !present(sent) || view(*sent) == `""` {
		return ""
	}
	return f.id("group", *sent)
}

// readLabels reads the group, the pin and the content.
func (c *candidate) readLabels(f *fields, out *rerank.Video) {
	out.Group = readGroup(f, c.Group)
	if !math.IsNaN(c.Pin) {
		if out.Pinned, out.Pin = true, int32(c.Pin); float64(out.Pin) != c.Pin {
			f.check("pin", c.Pin, rerank.PinRange)
		}
	}
	if present(c.Content) {
		name, _ := c.Content.text()
		content, known := playback.ParseContent(name)
		if out.Treatment = uint8(content); !known {
			f.fail("content", *c.Content, `"sd", "hd" or "uhd"`)
		}
	}
}

// decodeList decodes a list of at most limit entries, of up to so many fields each, and says whether it could.
func decodeList[Entry any](f *fields, name string, list value, limit, fields int, into *[]Entry) bool {
	fits := func(length int) bool {
		if long := rerank.CheckLength(rerank.Field{}, length, limit); long != nil {
			f.refuse(name, "%s", long.Detail)
		}
		return length <= limit
	}
	if bytes.Count(list, []byte(",")) >= fields*limit && !fits(list.entries()) {
		return false
	}
	if !decodeStrictly(list, into) {
		f.fault = cmp.Or(f.fault, diagnoseAt(f.path(name), list, reflect.TypeFor[[]Entry]()))
		return false
	}
	return fits(len(*into))
}

func (t *candidateReader) readRetention(f *fields, list value) []float64 {
	if bytes.Contains(list, []byte("null")) {
		f.fail("retention", list, "a list of numbers")
	}
	t.sentShares = t.sharesRoom[:0]
	if !decodeList(f, "retention", list, rerank.MaxRetention, 1, &t.sentShares) {
		return nil
	}
	from := len(t.shares)
	t.shares = append(slices.Grow(t.shares, 1), t.sentShares...) // An empty list must not be nil, which is absent.
	return t.shares[from:]
}

func (t *candidateReader) readRenditions(f *fields, c *candidate, kind rerank.Kind) []rerank.Rendition {
	for i := range t.sentRoom {
		t.sentRoom[i] = rendition{SizeBytes: math.NaN(), Kbps: math.NaN(), Score: math.NaN()}
	}
	t.sent = t.sentRoom[:0]
	if !decodeList(f, "renditions", *c.Renditions, rerank.MaxRenditions, 6, &t.sent) {
		return nil
	}
	c.checkBesideRenditions(f)
	from := len(t.renditions)
	var ids [rerank.MaxRenditions]string
	for i := range t.sent {
		r := &t.sent[i]
		var own fields
		ids[i] = own.id("id", r.ID)
		if slices.Contains(ids[:i], ids[i]) {
			own.refuse("id", "%s is the id of an earlier rendition", problem.Excerpt(view(r.ID)))
		}
		if math.IsNaN(r.Score) {
			r.Score = f.check("score", c.Score, rerank.ScoreRange)
		}
		if r.Kbps == 0 {
			own.refuse("bitrate_kbps", "must be above 0")
		}
		if kind == rerank.Live {
			if !math.IsNaN(r.SizeBytes) {
				own.refuse("size_bytes", "cannot go with the kind %q", kind)
			}
			r.SizeBytes = 0
		}
		t.renditions = append(t.renditions, rerank.Rendition{
			Score: r.Score, Bytes: r.SizeBytes, CachedBytes: r.CachedBytes, Kbps: r.Kbps, StartBytes: r.StartBytes,
		})
		t.allIDs = append(t.allIDs, r.ID)
		if own.fault != nil && f.fault == nil {
			f.fault = problem.BadRequest("%s[%d].%s", f.path("renditions"), i, own.fault.Detail)
		}
	}
	t.ids[f.index] = t.allIDs[from:]
	return t.renditions[from:]
}

// checkBesideRenditions checks the fields that the planner will not see.
func (c *candidate) checkBesideRenditions(f *fields) {
	const ownOnly = "cannot go with renditions, which each have their own"
	if !math.IsNaN(c.Score) {
		f.check("score", c.Score, rerank.ScoreRange)
	}
	switch {
	case !math.IsNaN(c.SizeBytes):
		f.refuse("size_bytes", ownOnly)
	case c.CachedBytes != 0:
		f.refuse("cached_bytes", ownOnly)
	case c.StartBytes != 0:
		f.refuse("start_bytes", ownOnly)
	case present(c.Kbps):
		f.refuse("bitrate_kbps", ownOnly)
	}
}
