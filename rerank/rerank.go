// Package rerank turns candidates and a link forecast into an ordered plan.
// It does no I/O and reads no clock, so the same request gives the same plan.
package rerank

// Strategy names a way of choosing the list.
type Strategy string

// The strategies. docs/planning.md describes each.
const (
	Expected Strategy = "expected"
	Knapsack Strategy = "knapsack"
	NetRec   Strategy = "netrec"
	Top      Strategy = "top"
)

// DefaultStrategy plans a request that names none.
const DefaultStrategy = Expected

// Strategies lists every strategy, simplest first.
func Strategies() []Strategy { return []Strategy{Top, NetRec, Knapsack, Expected} }

// Candidate is a video that could be listed.
type Candidate struct {
	Score float64 // value if it arrives in time: finite, 0 or more
	Bytes int64   // still to be fetched; 0 when the device has it
}

// Request asks for a list of Count candidates, or all of them if there are fewer.
type Request struct {
	Strategy   Strategy
	Candidates []Candidate // in the recommender's order
	Count      int
	DeadlineMs float64
	Link       Link
	LastRound  LastRound
}

// LastRound is the bandwidth as the NetRec strategy measures it: the previous
// round's bytes over its time. The zero value means that there was no round.
type LastRound struct {
	Kbps     float64 // 0 when nothing arrived
	Measured bool
}

// Plan is the list in download order.
type Plan struct {
	Slots []Slot
	// Approximate says that the search ran out of its work budget, so the
	// list is the best that it found and is not proven optimal.
	Approximate bool
	// AsSent says that the strategy took the first candidates as they came.
	AsSent bool
	// Short says that the limit on groups left too few videos for the count.
	Short bool
	Gain  Gain
}

// Slot is one listed video, timed on the request's link whatever the strategy.
type Slot struct {
	Index     int     // place in Request.Candidates
	Rendition int     // place among its video's, under rules
	ReadyMs   float64 // when it and all before it have arrived, at the median rate
	Fits      bool    // ReadyMs is within the deadline
	POnTime   float64 // the chance that it and all before it arrive in time
}

// Planner holds the memory that planning reuses. The zero value is ready.
// It serves one goroutine at a time.
type Planner struct {
	odds    odds
	solver  solver
	climber climber
	items   []item
	fit     []item
	best    leaders
	listed  []bool // by candidate
	order   []int
	slots   []Slot
	ruled   ruled
}

// Plan chooses the list. Its Slots are valid until the next call.
func (p *Planner) Plan(req *Request) Plan {
	count := min(req.Count, len(req.Candidates))
	p.order = p.order[:0]
	p.odds.reset(req.Link, req.DeadlineMs, count)
	exact, asSent := true, false
	switch {
	case count <= 0:
	case req.Strategy == Expected:
		asSent = p.planExpected(req, count)
	case req.Strategy == Knapsack:
		exact = p.planKnapsack(req, count)
	case req.Strategy == NetRec && req.LastRound.Measured:
		exact = p.planNetRec(req, count)
	default:
		asSent = true
	}
	if asSent {
		for i := range count {
			p.order = append(p.order, i)
		}
	}
	p.slots = appendSlots(p.slots[:0], req, p.odds, p.order)
	return Plan{Slots: p.slots, Approximate: !exact, AsSent: asSent, Gain: p.gain(req)}
}

// appendSlots times the candidates in order, fetched one after another.
func appendSlots(slots []Slot, req *Request, odds odds, order []int) []Slot {
	var sofar load
	for _, index := range order {
		sofar = sofar.plus(loadOf(req.Candidates[index].Bytes))
		slots = append(slots, slotOf(req, odds, index, sofar))
	}
	return slots
}

func slotOf(req *Request, odds odds, index int, sofar load) Slot {
	ready := req.Link.timeMs(sofar)
	return Slot{Index: index, ReadyMs: ready, Fits: fits(ready, req.DeadlineMs), POnTime: min(max(odds.chance(sofar), 0), 1)}
}
