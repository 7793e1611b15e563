package rerank

import "cmp"

// Plan is the list in the order in which it is fetched and shown.
type Plan struct {
	Slots []Slot
	// Approximate says that the knapsack's list is the best that it found, and is not proven
	// optimal. Either it ran out of its work budget, or its best set could not keep the gap.
	Approximate bool
	InOrder     bool      // the strategy took the first candidates as they came
	Shortened   Rule      // the rule that left too few videos for the count, or ""
	Unmet       []Unmet   // the rules that pinned videos do not keep; they hold for all others
	Warnings    []Warning // the figures that were not believed
	Worth       Worth
	TopWorth    Worth // of the Top strategy's list
	Gain        Gain

	// Stream mode sets these.
	Costs  Costs    // the prices that the plan went by
	Queued []Queued // the queue as it was believed
}

// Slot is one listed video, with what the forecast says of it whatever the strategy.
type Slot struct {
	Index     int     // of Request.Videos
	Video     *Video  // that video, as it was believed
	Score     float64 // in the rendition that plays at the median rate
	Rendition int     // of that video's; for a player that picks, the one to take until it has measured
	// POnTime is the chance of waiting at most OnTimeMs on it, in stream mode. In batch mode it is the chance
	// that it and all before it meet the deadline, and that the link sustains it if it is a prefix.
	POnTime float64

	// Batch mode sets these.
	ReadyMs float64 // when it and all before it have arrived, at the median rate
	Fits    bool    // ReadyMs is within the deadline

	// Stream mode sets these.
	Ladder       []Rung  // best first; empty unless the player picks
	PreloadMs    float64 // how much of its start is to be on the device, cached or not
	PreloadBytes float64 // the size of that part in Rendition
	BufferMs     float64 // how far ahead to fetch while it plays; 0 if the plan does not say
	WaitMs       float64 // the expected time in start-up and stalls
}

// Rung is a rendition that a player takes once its measured rate reaches MinKbps.
type Rung struct {
	Rendition int
	MinKbps   float64
}

// Worth is what a list is expected to bring on the request's link.
type Worth struct {
	Expected float64 // the mode's objective, in the unit of the scores
	OnTime   float64 // the scores of the videos that are more likely on time than not

	// Stream mode sets these.
	WaitMs       float64 // the slots' sum
	PreloadBytes float64 // the slots' sum
	FetchBytes   float64 // expected to be fetched for a viewer who reaches every video
	PStay        float64 // the chance that waiting does not end the session within the list
}

// Gain is what a plan and the Top strategy's list are worth on a scale from 0 to 1,
// so that requests can be added up whatever the unit of their scores.
type Gain struct{ Plan, Top float64 }

// gainOver scales two values by a third that neither exceeds.
func gainOver(plan, top, most float64) Gain {
	if most == 0 {
		return Gain{}
	}
	return Gain{plan / most, top / most}
}

// Planner holds the memory that planning reuses. The zero value is ready.
// It serves one goroutine at a time.
//
// Within the package, a list is a slice with an index of constraints.options for each place.
type Planner struct {
	req    Request // with its defaults, and the videos of intake
	intake intake
	constraints
	pool     pool
	search   localSearch
	batch    batchObjective
	stream   streamObjective
	knapsack knapsack
	best     topK

	list      []int32 // the plan
	bestValue float64 // of list, while the search runs
	top       []int32 // the Top strategy's list
	sent      []int32 // top's videos, in the renditions that the expected strategy would give them
	trial     []int32
	picks     []item
	slots     []Slot
	unmet     []Unmet
}

// Plan chooses the list. Its slices are valid until the next call. Its only error is a *FieldError.
func (p *Planner) Plan(sent *Request) (Plan, error) {
	req := &p.req
	*req = *sent
	req.Mode, req.Strategy = cmp.Or(req.Mode, Batch), cmp.Or(req.Strategy, DefaultStrategy)
	req.Patience = cmp.Or(req.Patience, DefaultPatience())
	if err := req.check(); err != nil {
		return Plan{}, err
	}
	p.intake.collect(req)
	if err := p.reset(req, &p.intake); err != nil {
		return Plan{}, err
	}
	plan := Plan{Shortened: p.shortened, Warnings: p.intake.warnings}
	p.top = p.asSent(p.top)
	if req.Mode == Stream {
		p.planStream(req, &plan)
	} else {
		p.planBatch(req, &plan)
	}
	p.unmet = p.appendUnmet(p.unmet[:0], req.MaxPerGroup)
	for i := range p.unmet {
		p.unmet[i].Index = p.intake.indexAsSent(p.unmet[i].Index)
	}
	for i := range plan.Slots {
		slot := &plan.Slots[i]
		slot.Index, slot.Video = p.intake.indexAsSent(slot.Index), &req.Videos[slot.Index]
	}
	p.unmet = append(p.unmet, p.intake.lostPins...)
	plan.Unmet = p.unmet
	return plan, nil
}
