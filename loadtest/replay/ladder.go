package replay

import (
	"fmt"
	"math"
	"slices"

	"feedfit/handlers/feed"
	"feedfit/rerank"
)

// noLadder is the entrant that a ladder's gain is measured against.
const noLadder = "expected-no-ladder"

// worthAt is the assumed share of a video's play time that is left at a share of its bitrate.
func (o *Options) worthAt(share float64) float64 { return math.Pow(1-o.HalvingCost, -math.Log2(share)) }

func (o *Options) checkLadder() error {
	const maxRungs = 7 // beside the video as it is
	switch {
	case len(o.Ladder) > maxRungs || slices.ContainsFunc(o.Ladder, func(share float64) bool { return !(share >= 0.01 && share < 1) }):
		return fmt.Errorf("--ladder must be up to %d shares of the full bitrate, from 0.01 to under 1, such as 0.5,0.25, not %v", maxRungs, o.Ladder)
	case !(o.HalvingCost >= 0 && o.HalvingCost < 1):
		return fmt.Errorf("--halving-cost must be from 0 to under 1 (0.1 is 10%%), not %v", o.HalvingCost)
	}
	return nil
}

// rungs are the shares of a video's bitrate that it comes in, from 1 down.
func (o *Options) rungs() []float64 {
	rungs := slices.Compact(slices.Sorted(slices.Values(append([]float64{1}, o.Ladder...))))
	slices.Reverse(rungs)
	return rungs
}

// climber is a client whose videos come in some rungs of the ladder.
type climber struct {
	*served
	options *Options
	rungs   []float64
}

// ladderEntrants leave out the baselines that know nothing of renditions.
func ladderEntrants(service feed.Service, o *Options) (all []entrant) {
	rungs := o.rungs()
	add := func(name string, strategy rerank.Strategy, rungs []float64) {
		all = append(all, entrant{name, func() contender { return &climber{newServed(service, strategy), o, rungs} }})
	}
	for _, strategy := range rerank.Strategies() {
		add(string(strategy), strategy, rungs)
	}
	add(noLadder, rerank.Expected, rungs[:1])
	add("expected-lightest", rerank.Expected, rungs[len(rungs)-1:])
	return all
}

func (c *climber) bytesAt(full int64, share float64) int64 {
	return int64(math.Ceil(share * float64(full)))
}

// choose also changes r's listed videos to the renditions chosen.
func (c *climber) choose(r *round) []int {
	offer := *r
	offer.candidates = slices.Clone(r.candidates)
	for i, full := range r.candidates {
		offer.candidates[i].Terms = &feed.Terms{}
		for _, share := range c.rungs {
			offer.candidates[i].Terms.Renditions = append(offer.candidates[i].Terms.Renditions, rerank.Rendition{
				Candidate: rerank.Candidate{Score: full.Score * c.options.worthAt(share), Bytes: c.bytesAt(full.Bytes, share)}, Kbps: share,
			})
		}
	}
	list := c.served.choose(&offer)
	r.candidates, r.playMs = offer.candidates, slices.Clone(r.playMs)
	for _, v := range c.answer.Videos {
		r.candidates[v.Index].Bytes = c.bytesAt(r.candidates[v.Index].Bytes, c.rungs[v.Rendition])
		r.playMs[v.Index] *= c.options.worthAt(c.rungs[v.Rendition])
	}
	return list
}
