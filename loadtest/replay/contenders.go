package replay

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/feed"
	"feedfit/playback"
	"feedfit/rerank"
)

// contender chooses one viewer's lists, round after round.
type contender interface {
	choose(*round) []int
	// learn takes the client's report of the round just chosen for.
	learn([]bandwidth.Download) error
}

// entrant makes a contender for each viewer.
type entrant struct {
	name  string
	enter func() contender
}

// entrants lists every strategy and baseline, in the order of the report.
func entrants(o *Options) ([]entrant, error) {
	catalogue, err := playback.LoadCatalogue("")
	if err != nil {
		return nil, err
	}
	policy, keys := &playback.Policy{Default: catalogue.Default()}, feed.Keyring{{}}
	shared := feed.Service{
		Model: o.Model, Policy: func() *playback.Policy { return policy },
		Keys:   func() feed.Keyring { return keys },
		Random: func() uint64 { return 0 },
	}
	if len(o.Ladder) > 0 {
		return ladderEntrants(shared, o), nil
	}
	var all []entrant
	for _, strategy := range rerank.Strategies() {
		all = append(all, entrant{string(strategy), func() contender { return newServed(shared, strategy) }})
	}
	withMeter := func(name string, newMeter func() meter) entrant {
		return entrant{name, func() contender { return &metered{newServed(shared, rerank.Knapsack), newMeter()} }}
	}
	return append(all,
		memoryless(greedy(scorePerByte)).as("score-per-byte"),
		memoryless(greedy(func(c feed.Candidate) float64 { return -float64(c.Bytes) })).as("smallest-first"),
		withMeter("media3", func() meter { return new(media3) }),
		withMeter("shaka", newShaka),
		withMeter("hls.js", newHLS),
		withMeter("robustmpc", func() meter { return new(robustMPC) }),
		memoryless(foresee).as("knows-the-future"),
	), nil
}

// served asks the service, and reports to it, as a client would.
type served struct {
	service feed.Service
	request feed.Request
	now     time.Time
	answer  feed.Answer
}

func newServed(service feed.Service, strategy rerank.Strategy) *served {
	s := &served{service: service, request: feed.Request{ClientID: "viewer", Count: listLength, DeadlineMs: deadlineMs, Strategy: strategy}}
	s.service.Histories = bandwidth.NewStore(1)
	s.service.Now = func() time.Time { return s.now }
	return s
}

func (s *served) choose(r *round) []int {
	s.now, s.request.Candidates = r.start, r.candidates
	_ = s.service.Rerank(&s.request, &s.answer) // only a pin can fail
	list := make([]int, len(s.answer.Videos))
	for i, video := range s.answer.Videos {
		list[i] = video.Index
	}
	return list
}

func (s *served) listed() []feed.Video { return s.answer.Videos }

func (s *served) learn(downloads []bandwidth.Download) error {
	s.now = s.now.Add(deadlineMs * time.Millisecond)
	_, err := s.service.Report(&feed.Report{Ticket: string(s.answer.Videos[0].Ticket), Downloads: downloads})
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
type memoryless func(*round) []int

func (m memoryless) choose(r *round) []int { return m(r) }

func (memoryless) learn([]bandwidth.Download) error { return nil }

func (m memoryless) as(name string) entrant { return entrant{name, func() contender { return m }} }

// greedy lists the candidates with the highest key, as the NetRec paper's baselines do.
func greedy(key func(feed.Candidate) float64) func(*round) []int {
	return func(r *round) []int {
		list := make([]int, len(r.candidates))
		for i := range list {
			list[i] = i
		}
		slices.SortStableFunc(list, func(a, b int) int { return cmp.Compare(key(r.candidates[b]), key(r.candidates[a])) })
		return list[:listLength]
	}
}

// foresee knows the link, though not the play times, and lists the highest
// score that can arrive. Order matters, since a wait wastes more of a fast
// moment than of a slow one, so it finds each set's earliest finish.
func foresee(r *round) []int {
	var sets [1 << candidatesPerRound]struct {
		doneMs, score float64 // doneMs is 0 for a set that cannot arrive
		last          int
	}
	best, bestScore := 0, math.Inf(-1)
	for set := range sets {
		from := &sets[set]
		if set != 0 && from.doneMs == 0 {
			continue
		}
		if from.score > bestScore {
			best, bestScore = set, from.score
		}
		if bits.OnesCount(uint(set)) == listLength {
			continue
		}
		for i, c := range r.candidates {
			if set>>i&1 == 1 {
				continue
			}
			doneMs, arrived := r.link.transfer(from.doneMs+firstByteMs, float64(c.Bytes))
			if to := &sets[set|1<<i]; arrived == float64(c.Bytes) && (to.doneMs == 0 || doneMs < to.doneMs) {
				to.doneMs, to.score, to.last = doneMs, from.score+c.Score, i
			}
		}
	}
	var list []int
	for set := best; set != 0; set &^= 1 << sets[set].last {
		list = append(list, sets[set].last)
	}
	slices.Reverse(list)
	return list
}
