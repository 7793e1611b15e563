package replay

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"feedfit/bandwidth"
	"feedfit/rerank"
)

const roundsPerViewer = 20

// batchProtocol fetches each list by a deadline, and counts the videos that arrive whole.
type batchProtocol struct {
	*Options
	entrants []batchEntrant
}

// round is one request for a list, the same for every contender.
type round struct {
	*Options
	startMs float64
	offer   []offered
	link    link // The link's time 0 is the round's start.
}

func (p batchProtocol) viewers() int { return (p.Rounds + roundsPerViewer - 1) / roundsPerViewer }

// drawRounds gives one viewer's trace and rounds.
func (d *Data) drawRounds(file *TraceFile, number int, o *Options) (trace int, rounds []round) {
	rng := rand.New(rand.NewPCG(o.Seed, uint64(number)))
	trace, start := file.drawLink(rng)
	for i := range min(roundsPerViewer, o.Rounds-number*roundsPerViewer) {
		afterMs := 1000 * o.GapSeconds * float64(i)
		rounds = append(rounds, round{o, afterMs, d.drawOffer(rng, o), start.window(afterMs, o.deadlineMs())})
	}
	return trace, rounds
}

func (p batchProtocol) play(d *Data, file *TraceFile, number int) (result viewerResult, err error) {
	var rounds []round
	result.trace, rounds = d.drawRounds(file, number, p.Options)
	contenders := make([]batchContender, len(p.entrants))
	for e, entrant := range p.entrants {
		contenders[e] = entrant.enter()
	}
	for _, r := range rounds {
		outcomes := make(unit, len(contenders))
		for e, contender := range contenders {
			list := contender.choose(&r)
			complete, downloads := r.fetch(list)
			if err := contender.learn(downloads); err != nil {
				return result, fmt.Errorf("%s: %w", p.entrants[e].name, err)
			}
			outcomes[e] = tally{steps: 1, videos: float64(complete)}
			for place, v := range list {
				if place < complete {
					outcomes[e].playMs += r.offer[v.index].playMs * v.worth
				}
				if p.entrants[e].name == string(rerank.DefaultStrategy) {
					result.predictions.add(v.pOnTime, place < complete)
				}
			}
		}
		result.add(bandOf(r.meanKbps()), outcomes)
	}
	return result, nil
}

func (r *round) meanKbps() float64 { return r.link.meanKbps(0, r.deadlineMs()) }

func (r *round) prefixMs() float64 { return 1000 * r.PreloadSeconds }

// transfer fetches one video from startMs on, and stops at the deadline.
func (r *round) transfer(startMs float64, v pick) (endMs, arrived float64, whole bool) {
	size := float64(r.offer[v.index].bytes(v.rung, r.prefixMs()))
	endMs, arrived = r.link.Transfer(startMs+firstByteMs, r.deadlineMs(), size)
	return endMs, arrived, arrived == size
}

// fetch downloads a list in order until the deadline. It returns how many
// videos arrived whole, and what the client reports at the deadline.
func (r *round) fetch(list []pick) (complete int, downloads []bandwidth.Download) {
	var nowMs float64
	for _, v := range list {
		if nowMs >= r.deadlineMs() {
			break
		}
		endMs, arrived, whole := r.transfer(nowMs, v)
		downloads = append(downloads, r.measured(arrived, nowMs, endMs, r.deadlineMs()))
		if whole {
			complete++
		}
		nowMs = endMs
	}
	return complete, downloads
}

// BatchFigures are an entrant's results in batch mode.
type BatchFigures struct {
	Revenue    *Estimate `json:"revenue_s"`   // the seconds played in a round
	OverNetRec *Estimate `json:"over_netrec"` // nil when netrec earned nothing
	// OverNoLadder compares with the expected strategy at only the full bitrate.
	OverNoLadder *Estimate `json:"over_no_ladder,omitempty"`
	OnTime       *Estimate `json:"on_time"` // the share of the list's videos that arrived
}

func (p batchProtocol) results(whole unit, draws []unit, _ unit) (results []Result) {
	find := func(name string) int {
		return slices.IndexFunc(p.entrants, func(e batchEntrant) bool { return e.name == name })
	}
	netrec, plain := find(string(rerank.NetRec)), find(noLadder)
	for e, entrant := range p.entrants {
		f := &BatchFigures{
			Revenue:    estimate(whole, draws, func(u unit) float64 { return u[e].playMs / 1000 / u[e].steps }),
			OverNetRec: estimate(whole, draws, func(u unit) float64 { return u[e].playMs / u[netrec].playMs }),
			OnTime:     estimate(whole, draws, func(u unit) float64 { return u[e].videos / float64(p.Count) / u[e].steps }),
		}
		if plain >= 0 {
			f.OverNoLadder = estimate(whole, draws, func(u unit) float64 { return u[e].playMs / u[plain].playMs })
		}
		results = append(results, Result{Name: entrant.name, BatchFigures: f})
	}
	return results
}
