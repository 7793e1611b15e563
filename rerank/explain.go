package rerank

import "math"

// Reason is a stable code for why a candidate was left out.
type Reason string

// The reasons. docs/api.md describes each.
const (
	PastCount Reason = "past_count"
	Outscored Reason = "outscored"
	TooBig    Reason = "too_big"
	NoRoom    Reason = "no_room"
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
	TransmitMs float64
}

// Explain accounts for a plan that was made for req.
func Explain(req *Request, plan Plan) Explanation {
	listed := make([]bool, len(req.Candidates))
	top := make([]int, len(plan.Slots))
	lowest := math.Inf(1)
	for place, slot := range plan.Slots {
		listed[slot.Index], top[place] = true, place
		lowest = min(lowest, req.Candidates[slot.Index].Score)
	}
	var odds odds
	odds.reset(req.Link, req.DeadlineMs, len(top))
	e := Explanation{
		Plan: worth(req, plan.Slots),
		Top:  worth(req, appendSlots(nil, req, odds, top)),
	}
	decidedOn := req.Link
	if req.Strategy == NetRec {
		decidedOn = Link{Kbps: req.LastRound.Kbps}
	}
	for i, c := range req.Candidates {
		if listed[i] {
			continue
		}
		reason := NoRoom
		switch {
		case plan.AsSent:
			reason = PastCount
		case !fits(decidedOn.TransmitMs(c.Bytes), req.DeadlineMs):
			reason = TooBig
		case c.Score <= lowest:
			reason = Outscored
		}
		e.LeftOut = append(e.LeftOut, LeftOut{Index: i, Reason: reason, TransmitMs: req.Link.TransmitMs(c.Bytes)})
	}
	return e
}

func worth(req *Request, slots []Slot) Worth {
	var w Worth
	for _, slot := range slots {
		score := req.Candidates[slot.Index].Score
		w.Expected += score * slot.POnTime
		if slot.Fits {
			w.OnTime += score
		}
	}
	return w
}
