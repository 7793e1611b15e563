package feed

import (
	"slices"

	"feedfit/rerank"
)

// The reasons that the planner cannot know.
const (
	Duplicate rerank.Reason = "duplicate" // a candidate whose id came earlier
	OverCap   rerank.Reason = "over_cap"  // a rendition above its treatment's max_bitrate_kbps
)

// Explanation names candidates and renditions by their places in the request.
type Explanation struct {
	rerank.Explanation
	PassedOver [][]rerank.LeftOut // for each listed video, its other renditions
}

// explain comes after the answer's videos are settled.
func (a *Answer) explain(req *Request, task *rerank.Request, plan rerank.Plan, ruled bool) *Explanation {
	e := &Explanation{PassedOver: make([][]rerank.LeftOut, len(a.Videos))}
	if ruled {
		e.Explanation = rerank.ExplainUnder(task, &a.rules.Rules, plan)
	} else {
		e.Explanation = rerank.Explain(task, plan)
	}
	for i := range e.LeftOut {
		e.LeftOut[i].Index = a.distinct.places[e.LeftOut[i].Index]
	}
	for _, place := range a.distinct.repeats {
		e.LeftOut = append(e.LeftOut, rerank.LeftOut{Index: place, Reason: Duplicate, TransmitMs: task.Link.TransmitMs(req.Candidates[place].Bytes)})
	}
	slices.SortFunc(e.LeftOut, func(a, b rerank.LeftOut) int { return a.Index - b.Index })

	for place, v := range a.Videos {
		if v.Rendition < 0 {
			continue
		}
		all := req.Candidates[v.Index].Terms.Renditions
		for i, r := range all {
			out := rerank.LeftOut{Index: i, Reason: OverCap, TransmitMs: task.Link.TransmitMs(r.Bytes)}
			if r.Kbps <= kbpsLimit(all, v.Treatment) {
				out.Reason = rerank.WhyNot(task, &a.rules.Rules, plan.Slots[place], r)
			}
			if i != v.Rendition {
				e.PassedOver[place] = append(e.PassedOver[place], out)
			}
		}
	}
	return e
}
