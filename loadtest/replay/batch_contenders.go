package replay

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"feedfit/bandwidth"
	"feedfit/handlers/feed"
	"feedfit/rerank"
)

// batchContender chooses one viewer's lists, round after round.
type batchContender interface {
	choose(*round) []pick
	// learn takes the client's report of the round just chosen for.
	learn([]bandwidth.Download) error
}

// batchEntrant is a strategy or baseline under comparison. It makes a contender for each viewer.
type batchEntrant struct {
	name  string
	enter func() batchContender
}

// noLadder is the entrant that a ladder's gain is measured against.
const noLadder = "expected-no-ladder"

// mostOracleCandidates is the most candidates whose every subset can be tried in each round.
const mostOracleCandidates = 14

// batchEntrants lists every strategy and baseline, in the order of the report.
// With a ladder, it leaves out the baselines that know nothing of renditions.
func batchEntrants(service feed.Service, o *Options) (all []batchEntrant) {
	rungs := o.rungs()
	newServed := func(strategy rerank.Strategy, rungs []rung) *served {
		return &served{newClient(service, rerank.Batch, strategy, o), rungs}
	}
	add := func(name string, enter func() batchContender) { all = append(all, batchEntrant{name, enter}) }
	for _, strategy := range rerank.Batch.Strategies() {
		add(string(strategy), func() batchContender { return newServed(strategy, rungs) })
	}
	if len(o.Ladder) > 0 {
		add(noLadder, func() batchContender { return newServed(rerank.Expected, rungs[:1]) })
		add("expected-lightest", func() batchContender { return newServed(rerank.Expected, rungs[len(rungs)-1:]) })
		return all
	}
	addMeter := func(name string, newMeter func() meter) {
		add(name, func() batchContender { return &metered{newServed(rerank.Knapsack, rungs), newMeter()} })
	}
	add("score-per-byte", func() batchContender { return greedy(scorePerByte) })
	add("smallest-first", func() batchContender { return greedy(func(_, bytes float64) float64 { return -bytes }) })
	addMeter("media3", func() meter { return new(media3) })
	addMeter("shaka", newShaka)
	addMeter("hls.js", newHLS)
	addMeter("robustmpc", func() meter { return new(robustMPC) })
	if o.Candidates <= mostOracleCandidates {
		add("knows-the-future", func() batchContender { return memoryless(oracle) })
	}
	return all
}

// served asks the service, and reports to it, as a client would.
type served struct {
	*client
	rungs []rung
}

func (s *served) choose(r *round) []pick {
	list := s.ask(r.startMs, r.offer, s.rungs, r.prefixMs())
	s.now = timeAt(r.startMs + r.deadlineMs())
	return list
}

func (s *served) learn(downloads []bandwidth.Download) error {
	report := feed.Report{Downloads: downloads}
	if _, err := s.service.Authenticate(&report, string(s.answer.Videos[0].Ticket)); err != nil {
		return err
	}
	_, err := s.service.Report(&report)
	return err
}

// metered gives the service a player's meter as the caller's own figures. Until
// the meter has any, the service's prior stands in.
type metered struct {
	*served
	meter meter
}

func (m *metered) learn(downloads []bandwidth.Download) error {
	for _, d := range downloads {
		if d.Bytes > 0 {
			m.meter.add(d)
		}
	}
	m.request.Kbps, m.request.RTTMs = m.meter.read()
	m.request.HasRTT = m.request.Kbps > 0
	return nil
}

// memoryless is a contender that measures nothing.
type memoryless func(*round) []pick

func (m memoryless) choose(r *round) []pick { return m(r) }

func (memoryless) learn([]bandwidth.Download) error { return nil }

// inFull picks a video at its full bitrate.
func inFull(index int) pick { return pick{index: index, rung: rung{share: 1, worth: 1}} }

// greedy lists the candidates with the highest key, as the NetRec paper's baselines do.
func greedy(key func(score, bytes float64) float64) memoryless {
	return func(r *round) []pick {
		list := make([]pick, len(r.offer))
		for i := range list {
			list[i] = inFull(i)
		}
		keyOf := func(v pick) float64 {
			return key(r.offer[v.index].score, float64(r.offer[v.index].bytes(v.rung, r.prefixMs())))
		}
		slices.SortStableFunc(list, func(a, b pick) int { return cmp.Compare(keyOf(b), keyOf(a)) })
		return list[:r.Count]
	}
}

func scorePerByte(score, bytes float64) float64 { return score / bytes }

// oracle knows the link, though not the play times, and lists the highest
// score that can arrive. Order matters, since a wait wastes more of a fast
// moment than of a slow one, so it finds each set's earliest finish.
func oracle(r *round) (list []pick) {
	sets := make([]struct {
		doneMs, score float64 // 0 for a set that cannot arrive
		last          int
	}, 1<<len(r.offer))
	best, bestScore := 0, math.Inf(-1)
	for set := range sets {
		from := &sets[set]
		if set != 0 && from.doneMs == 0 {
			continue
		}
		if from.score > bestScore {
			best, bestScore = set, from.score
		}
		if bits.OnesCount(uint(set)) == r.Count {
			continue
		}
		for i, v := range r.offer {
			if set>>i&1 == 1 {
				continue
			}
			doneMs, _, whole := r.transfer(from.doneMs, inFull(i))
			if to := &sets[set|1<<i]; whole && (to.doneMs == 0 || doneMs < to.doneMs) {
				to.doneMs, to.score, to.last = doneMs, from.score+v.score, i
			}
		}
	}
	for set := best; set != 0; set &^= 1 << sets[set].last {
		list = append(list, inFull(sets[set].last))
	}
	slices.Reverse(list)
	return list
}
