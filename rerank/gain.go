package rerank

// Gain is the expected on-time score of a plan and of the plain top. Both are
// over the larger of the lists' whole scores, so that requests can be added up whatever their unit.
type Gain struct{ Plan, Top float64 }

// expectation is a list's score: what is expected on time, and all of it.
type expectation struct{ onTime, whole float64 }

func (e *expectation) add(score, chance float64) {
	e.onTime, e.whole = e.onTime+score*min(max(chance, 0), 1), e.whole+score
}

func gainOf(plan, top expectation) Gain {
	if whole := max(plan.whole, top.whole); whole > 0 {
		return Gain{plan.onTime / whole, top.onTime / whole}
	}
	return Gain{}
}

func (p *Planner) gain(req *Request) Gain {
	var plan, top expectation
	var sofar load
	for place := range p.slots {
		plan.add(req.Candidates[p.slots[place].Index].Score, p.slots[place].POnTime)
		sofar = sofar.plus(loadOf(req.Candidates[place].Bytes))
		top.add(req.Candidates[place].Score, p.odds.chance(sofar))
	}
	return gainOf(plan, top)
}

func (r *ruled) gain(odds odds) Gain {
	expect := func(list []int32) (e expectation) {
		sofar := r.pending
		for _, o := range list {
			sofar = sofar.plus(r.options[o].load)
			e.add(r.options[o].score, odds.chance(sofar))
		}
		return e
	}
	r.sent = r.asSent(r.sent)
	return gainOf(expect(r.list), expect(r.sent))
}
