package rerank

import (
	"math"
	"slices"
)

// Reason is a stable code for why a candidate, or a rendition, was left out.
type Reason string

// These are the reasons. docs/api.md describes each.
const (
	Duplicate Reason = "duplicate"
	PastCount Reason = "past_count"
	Outscored Reason = "outscored"
	GroupFull Reason = "group_full"
	GroupGap  Reason = "group_gap"
	TooHeavy  Reason = "too_heavy"

	// These are batch mode's.
	TooBig Reason = "too_big"
	NoRoom Reason = "no_room"

	// These are stream mode's.
	WouldWait Reason = "would_wait"
	DataCost  Reason = "data_cost"

	// These are for renditions alone.
	OverCap      Reason = "over_cap"
	UnderFloor   Reason = "under_floor"
	OverStart    Reason = "over_start"
	NotFirst     Reason = "not_first"
	LowerBitrate Reason = "lower_bitrate"
	OverMeter    Reason = "over_meter"
)

// LeftOut is a candidate, or a rendition, that is not in the plan.
type LeftOut struct {
	Index  int
	Reason Reason
	// Bytes are those left to fetch, and Kbps is the whole size over the length in stream
	// mode. A candidate's are those of the lightest rendition that the strategy could use.
	Bytes, Kbps float64
}

// Explanation says what a plan does not have, and why.
type Explanation struct {
	LeftOut    []LeftOut
	PassedOver [][]LeftOut // for each slot, the renditions that it neither starts in nor has in its ladder
}

// Explain takes the plan that Plan has just returned.
func (p *Planner) Explain(plan *Plan) *Explanation {
	in, slots := &p.intake, slices.Clone(plan.Slots)
	e := &Explanation{PassedOver: make([][]LeftOut, len(slots))}
	for i := range slots {
		slots[i].Index = slices.Index(in.indexes, int32(slots[i].Index))
		v := &p.videos[slots[i].Index]
		for r := range v.Renditions {
			inLadder := slices.ContainsFunc(slots[i].Ladder, func(rung Rung) bool { return rung.Rendition == r })
			if r != slots[i].Rendition && !inLadder {
				e.PassedOver[i] = append(e.PassedOver[i], omit(r, p.whyNot(&slots[i], r), v, &v.Renditions[r]))
			}
		}
	}
	e.LeftOut = p.leftOut(plan, slots)
	for _, index := range in.repeats {
		v := &in.sent[index]
		e.LeftOut = append(e.LeftOut, omit(int(index), Duplicate, v, &v.Renditions[0]))
	}
	slices.SortFunc(e.LeftOut, func(a, b LeftOut) int { return a.Index - b.Index })
	return e
}

func omit(index int, reason Reason, v *Video, r *Rendition) LeftOut {
	out := LeftOut{Index: index, Reason: reason, Bytes: r.BytesLeft(), Kbps: r.Kbps}
	if v.Kind == Clip && v.DurationMs > 0 {
		out.Kbps = v.kbps(r.Bytes)
	}
	return out
}

// leftOut takes slots that name videos by their index of p.videos.
func (p *Planner) leftOut(plan *Plan, slots []Slot) (all []LeftOut) {
	listed, members := make([]bool, len(p.videos)), make([]int, len(p.room))
	lowest, lastFree := math.Inf(1), -1
	for _, slot := range slots {
		listed[slot.Index] = true
		members[p.groups[slot.Index]]++
		if !p.videos[slot.Index].Pinned {
			lowest, lastFree = min(lowest, slot.Score), max(lastFree, slot.Index)
		}
	}
	for i, group := range p.groups {
		if listed[i] {
			continue
		}
		v, best := &p.videos[i], p.bestOf(int32(i))
		reason, hopeless := p.req.linkReason(v, &best)
		full := group != 0 && p.req.MaxPerGroup > 0 && members[group] >= p.req.MaxPerGroup
		short := plan.Shortened != ""
		switch {
		case plan.InOrder && i > lastFree && !short:
			reason = PastCount
		case hopeless && !plan.InOrder && !short:
		case full:
			reason = GroupFull
		case plan.InOrder || short:
			reason = GroupGap
		case best.Score <= lowest:
			reason = Outscored
		case p.gapBars(group, best.Score, slots):
			reason = GroupGap
		case p.dataOutweighs(int32(i), slots):
			reason = DataCost
		}
		all = append(all, omit(p.intake.indexAsSent(i), reason, v, &best))
	}
	return all
}

// dataOutweighs says whether a video, less the price of its data, scores no more than any that is listed.
func (p *Planner) dataOutweighs(video int32, slots []Slot) bool {
	net := func(video int32) float64 { return p.videoScore(p.starts[video]) }
	return p.req.Mode == Stream && p.req.Costs.Megabyte.Set && !slices.ContainsFunc(slots, func(s Slot) bool {
		return !p.videos[s.Index].Pinned && net(int32(s.Index)) < net(video)
	})
}

// gapBars says whether the gap keeps a video from every place whose own video scores less.
func (p *Planner) gapBars(group int32, score float64, slots []Slot) bool {
	if group == 0 || p.gap == 0 {
		return false
	}
	for place, slot := range slots {
		if p.videos[slot.Index].Pinned || slot.Score >= score {
			continue
		}
		barred := slices.Contains(p.queuedNear(place), group)
		for other := max(0, place-p.gap); other <= min(place+p.gap, len(slots)-1); other++ {
			barred = barred || other != place && p.groups[slots[other].Index] == group
		}
		if !barred {
			return false
		}
	}
	return true
}

// whyNot says why a listed video does not use another of its renditions.
func (p *Planner) whyNot(slot *Slot, rendition int) Reason {
	req, v := &p.req, &p.videos[slot.Index]
	chosen, other := &v.Renditions[slot.Rendition], &v.Renditions[rendition]
	stock := req.Strategy == Top || req.Strategy == AsSent
	switch {
	case !req.underCap(v).has(rendition):
		return OverCap
	case !req.usable(v).has(rendition):
		return UnderFloor
	case len(slot.Ladder) == 0 && !req.startable(v, req.usable(v)).has(rendition):
		return OverStart
	case !req.choosesRenditions():
		return NotFirst
	case stock && other.Kbps > chosen.Kbps:
		return OverMeter
	case stock:
		return LowerBitrate
	case req.Mode != Stream && v.neededKbps(other) > max(req.Link.Kbps, v.neededKbps(chosen)):
		return TooHeavy
	case other.Score < chosen.Score:
		return Outscored
	case other.Score == chosen.Score && other.Kbps <= chosen.Kbps:
		return LowerBitrate
	}
	reason, _ := req.linkReason(v, other)
	if reason == WouldWait && req.Costs.Megabyte.Set && p.dataExceedsGain(v, chosen, other) {
		return DataCost
	}
	return reason
}

func (p *Planner) dataExceedsGain(v *Video, chosen, other *Rendition) bool {
	var c clip
	m := &p.stream.model
	c.set(m, v, chosen, 0, &unbounded)
	low, high := c.rungOf(chosen, 0), c.rungOf(other, 0)
	return m.breakEven(&c, &low, &high, false) == noLimit
}

// bestOf is the lightest of the renditions that the strategy can use, with the highest score of any.
func (p *Planner) bestOf(video int32) Rendition {
	from, to := p.optionsOf(video)
	best := *p.rendition(from)
	if !p.req.choosesRenditions() {
		return best
	}
	v, score := &p.videos[video], 0.0
	for o := from; o < to; o++ {
		if r := p.rendition(o); r.BytesLeft() < best.BytesLeft() {
			best = *r
		}
	}
	for i, r := range v.Renditions {
		if p.req.usable(v).has(i) {
			score = max(score, r.Score)
		}
	}
	best.Score = score
	return best
}

// linkReason blames the link for leaving a rendition out, and says whether it is too much for the link even alone.
func (req *Request) linkReason(v *Video, r *Rendition) (reason Reason, hopeless bool) {
	if req.Mode == Stream {
		if v.neededStreamKbps(r) > req.Link.Kbps {
			return TooHeavy, true
		}
		return WouldWait, false
	}
	link := req.Link
	if req.Strategy == NetRec {
		link = Link{Kbps: req.LastRound.Kbps}
	}
	alone := loadOf(r.BytesLeft()).plus(load{bytes: req.PendingBytes})
	if !fits(link.timeMs(alone), req.DeadlineMs) {
		return TooBig, true
	}
	if req.choosesRenditions() && req.Link.chanceOf(v.neededKbps(r)) < safeChance {
		return TooHeavy, v.neededKbps(r) > req.Link.Kbps
	}
	return NoRoom, false
}
