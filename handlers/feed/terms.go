package feed

import (
	"slices"

	"feedfit/playback"
	"feedfit/rerank"
)

// Terms are what a candidate may have beside a score and a size.
type Terms struct {
	Renditions []rerank.Rendition // if any, in place of its score and bytes
	Group      string             // "" for none
	Pinned     bool
	Pin        int
}

// termsBind is false if the candidates have only groups, with no limit on them.
func (r *Request) termsBind() bool {
	return r.MaxPerGroup > 0 || slices.ContainsFunc(r.Candidates, func(c Candidate) bool {
		return c.Terms != nil && (c.Terms.Pinned || len(c.Terms.Renditions) > 0)
	})
}

// ruleBook turns a request's terms into the planner's rules, in reused memory.
type ruleBook struct {
	rerank.Rules
	renditions []rerank.Rendition
	groups     map[string]int
}

// write takes the distinct candidates, by their places in the request.
func (b *ruleBook) write(req *Request, places []int, treatments *treatments) {
	b.Rules = rerank.Rules{Videos: b.Videos[:0], MaxPerGroup: req.MaxPerGroup, PendingBytes: req.PendingBytes}
	b.renditions = b.renditions[:0]
	if b.groups == nil {
		b.groups = map[string]int{}
	}
	defer clear(b.groups) // its keys are the request's
	for _, place := range places {
		c, from := &req.Candidates[place], len(b.renditions)
		var video rerank.Video
		if t := c.Terms; t != nil {
			if t.Group != "" && b.groups[t.Group] == 0 {
				b.groups[t.Group] = len(b.groups) + 1
			}
			video = rerank.Video{Group: b.groups[t.Group], Pinned: t.Pinned, Pin: t.Pin}
			limit := kbpsLimit(t.Renditions, treatments.of(c.Content))
			for _, r := range t.Renditions {
				if r.Kbps <= limit {
					b.renditions = append(b.renditions, r)
				}
			}
		}
		if len(b.renditions) == from {
			b.renditions = append(b.renditions, rerank.Rendition{Candidate: rerank.Candidate{Score: c.Score, Bytes: c.Bytes}})
		}
		video.Renditions = b.renditions[from:]
		b.Videos = append(b.Videos, video)
	}
}

// kbpsLimit is the treatment's cap, or the lowest bitrate if all are above it.
func kbpsLimit(renditions []rerank.Rendition, treatment *playback.Treatment) float64 {
	if len(renditions) == 0 {
		return treatment.MaxKbps
	}
	lowest := renditions[0].Kbps
	for _, r := range renditions {
		lowest = min(lowest, r.Kbps)
	}
	return max(lowest, treatment.MaxKbps)
}

// asSent turns a place among the allowed renditions into one among all, or -1 if there are none.
func asSent(c *Candidate, treatment *playback.Treatment, allowed int) int {
	if c.Terms == nil {
		return -1
	}
	limit := kbpsLimit(c.Terms.Renditions, treatment)
	return slices.IndexFunc(c.Terms.Renditions, func(r rerank.Rendition) bool {
		if r.Kbps <= limit {
			allowed--
		}
		return allowed < 0
	})
}
