package handlers

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"

	"feedfit/handlers/feed"
	"feedfit/rerank"
)

const maxRenditions = 8

// rendition has NaN for absent, as candidate does.
type rendition struct {
	ID          value   `json:"id"`
	SizeBytes   float64 `json:"size_bytes"`
	Kbps        float64 `json:"bitrate_kbps"`
	Score       float64 `json:"score"`
	CachedBytes float64 `json:"cached_bytes"`
}

// renditionIDs are each candidate's, as sent. Those of a candidate with no renditions are stale.
type renditionIDs [][]value

// termsReader reads candidates' renditions, pins and groups, into reused memory.
// Growing a slice leaves earlier candidates pointing at its old copy, which is as good.
type termsReader struct {
	terms      []feed.Terms
	renditions []rerank.Rendition
	allIDs     []value
	ids        renditionIDs
	sent       []rendition
	room       [maxRenditions]rendition
}

func (t *termsReader) reset(candidates int) {
	t.terms, t.renditions, t.allIDs = t.terms[:0], t.renditions[:0], t.allIDs[:0]
	t.ids = slices.Grow(t.ids[:0], candidates)[:candidates]
}

func (c *candidate) hasTerms() bool {
	return c.Renditions != nil || c.Group != nil || !math.IsNaN(c.Pin)
}

func (t *termsReader) read(f *fields, c *candidate) *feed.Terms {
	var terms feed.Terms
	if c.Group != nil && !c.Group.absent() && view(*c.Group) != `""` {
		terms.Group = f.id("group", *c.Group)
	}
	if terms.Pinned = !math.IsNaN(c.Pin); terms.Pinned {
		if terms.Pin = int(c.Pin); !isSize(c.Pin) || c.Pin >= maxCount {
			f.fail("pin", valueOf(c.Pin), wholeRange(0, maxCount-1))
		}
	}
	if c.Renditions != nil && !c.Renditions.absent() && t.decode(f, *c.Renditions) {
		terms.Renditions = t.readRenditions(f, c)
	}
	t.terms = append(t.terms, terms)
	return &t.terms[len(t.terms)-1]
}

// decode fills t.sent, and says whether it has any.
func (t *termsReader) decode(f *fields, list value) bool {
	tooMany := func(n int) bool {
		if n > maxRenditions {
			f.refuse("renditions", "%d is more than the limit of %d", n, maxRenditions)
		}
		return n > maxRenditions
	}
	if bytes.Count(list, []byte(",")) > 5*maxRenditions && tooMany(list.entries()) {
		return false
	}
	for i := range t.room {
		t.room[i] = rendition{SizeBytes: math.NaN(), Kbps: math.NaN(), Score: math.NaN()}
	}
	t.sent = t.room[:0]
	if strictJSON.UnmarshalFromString(view(list), &t.sent) != nil {
		f.fault = cmp.Or(f.fault, diagnoseAt(f.path("renditions"), list, reflect.TypeFor[[]rendition](), true))
		return false
	}
	return len(t.sent) > 0 && !tooMany(len(t.sent))
}

func (t *termsReader) readRenditions(f *fields, c *candidate) []rerank.Rendition {
	if !math.IsNaN(c.SizeBytes) {
		f.refuse("size_bytes", "cannot go with renditions, which each have their own")
	}
	if c.CachedBytes != 0 {
		f.refuse("cached_bytes", "cannot go with renditions, which each have their own")
	}
	from := len(t.renditions)
	var ids [maxRenditions]string
	for i := range t.sent {
		r := &t.sent[i]
		var own fields
		if ids[i] = own.id("id", r.ID); slices.Contains(ids[:i], ids[i]) {
			own.refuse("id", "%s is the id of an earlier rendition", excerpt(view(r.ID)))
		}
		if math.IsNaN(r.Score) {
			if r.Score = c.Score; math.IsNaN(c.Score) {
				f.fail("score", nil, numberRange(0, maxScore))
			}
		}
		if !(r.Kbps > 0 && r.Kbps <= maxKbps) {
			own.fail("bitrate_kbps", valueOf(r.Kbps), fmt.Sprintf("a number above 0, up to %g", float64(maxKbps)))
		}
		own.score(r.Score)
		t.renditions = append(t.renditions, rerank.Rendition{Candidate: rerank.Candidate{Score: r.Score, Bytes: own.bytesLeft(r.SizeBytes, r.CachedBytes)}, Kbps: r.Kbps})
		t.allIDs = append(t.allIDs, r.ID)
		if own.fault != nil && f.fault == nil {
			f.fault = badRequest("%s[%d].%s", f.path("renditions"), i, own.fault.Detail)
		}
	}
	t.ids[f.index] = t.allIDs[from:]
	return t.renditions[from:]
}

// refusePin words the planner's refusal.
func refusePin(e *rerank.PinError, req *feed.Request) *problem {
	pin := req.Candidates[e.Index].Terms.Pin
	switch {
	case e.Taken:
		return badRequest("candidates[%d].pin: candidates[%d] is pinned at %d too", e.Index, e.TakenBy, pin)
	case e.Shortened:
		return badRequest("candidates[%d].pin: %d is past the end of the list, whose last place is %d under max_per_group", e.Index, pin, e.Length-1)
	}
	return badRequest("candidates[%d].pin: %d is past the end of the list, whose last place is %d", e.Index, pin, e.Length-1)
}
