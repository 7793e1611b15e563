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

	Renditions []rendition `json:"renditions"`

	// Pointers keep it small for the requests that have none of these.
	Content   *value `json:"content"`
	Group     *value `json:"group"`
	Kind      *value `json:"kind"`
	Kbps      *value `json:"bitrate_kbps"`
	Retention *value `json:"retention"`
}

// rendition has pointers where absent differs from 0, since its list may be in new memory, with no NaN.
type rendition struct {
	ID          value    `json:"id"`
	SizeBytes   *float64 `json:"size_bytes"`
	Kbps        *float64 `json:"bitrate_kbps"`
	Score       *float64 `json:"score"`
	CachedBytes float64  `json:"cached_bytes"`
	StartBytes  float64  `json:"start_bytes"`
}

func orNaN(n *float64) float64 {
	if n == nil {
		return math.NaN()
	}
	return *n
}

func present(v *value) bool { return v != nil && !v.absent() }

// hasRenditions takes an empty list for none.
func (c *candidate) hasRenditions() bool { return len(c.Renditions) > 0 }

// candidateReader reads candidates into reused memory.
// Growing a slice leaves earlier candidates pointing at its old copy, which is as good.
type candidateReader struct {
	only       []rerank.Rendition // the one rendition of each candidate that was sent with none
	renditions []rerank.Rendition
	shares     []float64

	// A retention curve is decoded into these.
	sentShares []float64
	sharesRoom [rerank.MaxRetention]float64
}

func (t *candidateReader) reset(candidates int) {
	t.only, t.renditions, t.shares = slices.Grow(t.only[:0], candidates)[:candidates], t.renditions[:0], t.shares[:0]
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
	if c.hasRenditions() {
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

func (t *candidateReader) readRetention(f *fields, list value) []float64 {
	if bytes.Contains(list, []byte("null")) {
		f.fail("retention", list, "a list of numbers")
	}
	mayBeLong := bytes.Count(list, []byte(",")) >= rerank.MaxRetention
	if mayBeLong && !f.fits("retention", list.entries(), rerank.MaxRetention) {
		return nil
	}
	if t.sentShares = t.sharesRoom[:0]; !decodeStrictly(list, &t.sentShares) {
		f.fault = cmp.Or(f.fault, diagnoseAt(f.path("retention"), list, reflect.TypeFor[[]float64]()))
		return nil
	}
	from := len(t.shares)
	t.shares = append(slices.Grow(t.shares, 1), t.sentShares...) // An empty list must not be nil, which is absent.
	return t.shares[from:]
}

func (t *candidateReader) readRenditions(f *fields, c *candidate, kind rerank.Kind) []rerank.Rendition {
	if !f.fits("renditions", len(c.Renditions), rerank.MaxRenditions) {
		return nil
	}
	c.checkBesideRenditions(f)
	from := len(t.renditions)
	var ids [rerank.MaxRenditions]string
	for i := range c.Renditions {
		sent := &c.Renditions[i]
		r := rerank.Rendition{
			Score: orNaN(sent.Score), Bytes: orNaN(sent.SizeBytes), Kbps: orNaN(sent.Kbps),
			CachedBytes: sent.CachedBytes, StartBytes: sent.StartBytes,
		}
		var own fields
		ids[i] = own.id("id", sent.ID)
		if slices.Contains(ids[:i], ids[i]) {
			own.refuse("id", "%s is the id of an earlier rendition", problem.Excerpt(view(sent.ID)))
		}
		if sent.Score == nil {
			r.Score = f.check("score", c.Score, rerank.ScoreRange)
		}
		if r.Kbps == 0 {
			own.refuse("bitrate_kbps", "must be above 0")
		}
		if kind == rerank.Live {
			if sent.SizeBytes != nil {
				own.refuse("size_bytes", "cannot go with the kind %q", kind)
			}
			r.Bytes = 0
		}
		t.renditions = append(t.renditions, r)
		if own.fault != nil && f.fault == nil {
			f.fault = problem.BadRequest("%s[%d].%s", f.path("renditions"), i, own.fault.Detail)
		}
	}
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
