package rerank

import "math"

// Reason is a stable code for why a candidate, or a rendition, was left out.
type Reason string

// The reasons. docs/api.md describes each.
const (
	PastCount Reason = "past_count"
	Outscored Reason = "outscored"
	TooBig    Reason = "too_big"
	NoRoom    Reason = "no_room"
	GroupFull Reason = "group_full"

	// Of renditions alone.
	NotFirst     Reason = "not_first"
	LowerBitrate Reason = "lower_bitrate"
)

// Explanation compares a plan with the plain top of the recommender's order.
type Explanation struct {
	Plan, Top Worth
	LeftOut   []LeftOut
}

// Worth is what a list is worth on the request's link.
type Worth struct {
	OnTime   float64 // the scores that fit at the median rate
	Expected float64 // each score times its chance of arriving
}

// LeftOut is a candidate that is not in the plan.
type LeftOut struct {
	Index      int
	Reason     Reason
	TransmitMs float64 // of the lightest rendition that the strategy could use
}

// Explain accounts for a plan that was made for req.
func Explain(req *Request, plan Plan) Explanation {
	renditions, rules := make([]Rendition, len(req.Candidates)), Rules{Videos: make([]Video, len(req.Candidates))}
	for i, c := range req.Candidates {
		renditions[i].Candidate, rules.Videos[i].Renditions = c, renditions[i:i+1]
	}
	return ExplainUnder(req, &rules, plan)
}

// ExplainUnder accounts for a plan that was made for req and rules. The top keeps the rules too.
func ExplainUnder(req *Request, rules *Rules, plan Plan) Explanation {
	plain := *req
	plain.Strategy = Top
	top, _ := new(Planner).PlanUnder(&plain, rules) // the plan shows that the pins can be met
	e := Explanation{Plan: worth(plan.Slots, rules.score), Top: worth(top.Slots, rules.score)}

	listed, members := make([]bool, len(rules.Videos)), map[int]int{}
	lowest, lastSeated := math.Inf(1), -1
	for _, slot := range plan.Slots {
		v := &rules.Videos[slot.Index]
		listed[slot.Index] = true
		if members[v.Group]++; !v.Pinned {
			lowest, lastSeated = min(lowest, rules.score(slot)), slot.Index
		}
	}
	for i, v := range rules.Videos {
		if listed[i] {
			continue
		}
		best, reason := bestOf(v.Renditions, req.Strategy), NoRoom
		full := v.Group != 0 && rules.MaxPerGroup > 0 && members[v.Group] >= rules.MaxPerGroup
		switch {
		case plan.AsSent && i > lastSeated && !plan.Short:
			reason = PastCount
		case plan.AsSent:
			reason = GroupFull
		case tooBig(req, rules, best.Bytes) && !plan.Short:
			reason = TooBig
		case full:
			reason = GroupFull
		case best.Score <= lowest:
			reason = Outscored
		}
		e.LeftOut = append(e.LeftOut, LeftOut{Index: i, Reason: reason, TransmitMs: req.Link.TransmitMs(best.Bytes)})
	}
	return e
}

func (s Strategy) choosesRenditions() bool { return s == Expected || s == Knapsack }

// bestOf has the highest score and the fewest bytes of the renditions that a strategy can use.
func bestOf(renditions []Rendition, strategy Strategy) Candidate {
	best := renditions[0].Candidate
	for _, r := range renditions {
		if strategy.choosesRenditions() {
			best = Candidate{max(best.Score, r.Score), min(best.Bytes, r.Bytes)}
		}
	}
	return best
}

// tooBig says whether bytes would miss the deadline even first in the list, on the link that the strategy goes by.
func tooBig(req *Request, rules *Rules, bytes int64) bool {
	link := req.Link
	if req.Strategy == NetRec {
		link = Link{Kbps: req.LastRound.Kbps}
	}
	return !fits(link.timeMs(loadOf(bytes).plus(load{bytes: float64(rules.PendingBytes)})), req.DeadlineMs)
}

// WhyNot says why a listed video is not in another of its renditions.
func WhyNot(req *Request, rules *Rules, slot Slot, other Rendition) Reason {
	chosen := rules.Videos[slot.Index].Renditions[slot.Rendition]
	switch {
	case !req.Strategy.choosesRenditions():
		return NotFirst
	case other.Score < chosen.Score:
		return Outscored
	case other.Score == chosen.Score && other.Kbps < chosen.Kbps:
		return LowerBitrate
	case tooBig(req, rules, other.Bytes):
		return TooBig
	}
	return NoRoom
}

func (r *Rules) score(slot Slot) float64 {
	return r.Videos[slot.Index].Renditions[slot.Rendition].Score
}

func worth(slots []Slot, score func(Slot) float64) Worth {
	var w Worth
	for _, slot := range slots {
		w.Expected += score(slot) * slot.POnTime
		if slot.Fits {
			w.OnTime += score(slot)
		}
	}
	return w
}
