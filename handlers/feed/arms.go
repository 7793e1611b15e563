package feed

import (
	"encoding/binary"
	"encoding/hex"
	"slices"

	"feedfit/playback"
	"feedfit/rerank"
)

// Arms are a viewer's places in the two experiments.
type Arms struct {
	Ranking  playback.RankingArm
	Playback playback.TuningArm // unknown without a client id
}

// chooseArms settles the arms, and so the strategy.
func (s *Service) chooseArms(req *Request, a *Answer) {
	a.Arms, a.Decision, a.Strategy = Arms{Ranking: playback.RankingPlanned}, 0, rerank.DefaultStrategy
	if req.ClientID != "" {
		client, policy := binary.LittleEndian.Uint64(a.client[:]), a.treatments.policy
		a.Arms = Arms{s.Rollout.RankingArm(client, policy.Round), policy.PlaybackArm(client)}
		a.Decision = max(1, s.Random())
	}
	switch {
	case req.Strategy != "":
		a.Arms.Ranking, a.Strategy = playback.RankingCaller, req.Strategy
	case s.Rollout.Shadow:
		a.Arms.Ranking, a.Strategy = playback.RankingShadow, rerank.AsSent
	case a.Arms.Ranking == playback.RankingControl:
		a.Strategy = rerank.AsSent
	}
	a.treatments.asSent = a.Strategy == rerank.AsSent
}

// AppendDecisionID appends a decision's id as callers see it, which is 16 hexadecimal digits.
func AppendDecisionID(text []byte, decision uint64) []byte {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], decision)
	return hex.AppendEncode(text, raw[:])
}

// patience is what the plan assumes.
func (s *Service) patience(policy *playback.Policy) rerank.Patience {
	if learnt := policy.Patience; learnt.MeanMs > 0 {
		return rerank.Patience(learnt)
	}
	return s.Patience
}

// Difference is the greatest way in which a plan departs from the list that was served, which names no rendition.
type Difference uint8

// The differences, from least to greatest.
const (
	Same Difference = iota
	InOrder
	InVideos
	// Differences is how many there are.
	Differences = iota
)

var differenceNames = [Differences]string{"none", "order", "videos"}

func (d Difference) String() string { return differenceNames[d] }

// Shadow is the plan that a viewer would have had without shadow mode.
type Shadow struct {
	rerank.Plan
	Difference Difference
	// Score and ServedScore are the sums of the two lists' own scores, as if nobody waited.
	Score, ServedScore float64
}

// planShadow comes after the served list is planned.
func (a *Answer) planShadow() {
	task := a.task
	task.Strategy = rerank.DefaultStrategy
	plan, _ := a.shadowPlanner.Plan(&task) // The served list's request was good.
	a.shadow, a.Shadow = Shadow{Plan: plan}, &a.shadow
	a.shadow.compare(a.Slots)
}

// compare fills in how the plan differs from the served list.
func (s *Shadow) compare(served []rerank.Slot) {
	s.Score, s.ServedScore = scoreOf(s.Slots), scoreOf(served)
	if len(s.Slots) != len(served) {
		s.Difference = InVideos
		return
	}
	for i := range s.Slots {
		own := &s.Slots[i]
		switch {
		case own.Index == served[i].Index:
		case slices.ContainsFunc(served, func(other rerank.Slot) bool { return other.Index == own.Index }):
			s.Difference = InOrder
		default:
			s.Difference = InVideos
			return
		}
	}
}

func scoreOf(slots []rerank.Slot) (sum float64) {
	for i := range slots {
		sum += slots[i].Score
	}
	return sum
}
