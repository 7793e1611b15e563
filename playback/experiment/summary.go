package experiment

import (
	"maps"
	"math"
	"slices"
	"time"

	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/stats"
)

// summary is a document, with the figures that keep nothing for each client. They all fade.
type summary struct {
	learner.Document
	Gains map[uint64]*gain `json:"gains,omitempty"` // by the default treatment, so that a rollback finds its own

	Plays    float64            `json:"plays"`
	SetAside map[Reason]float64 `json:"set_aside,omitempty"`
	FadedAt  time.Time          `json:"faded_at,omitzero"`
}

// gain is the QoE of the holdout experiment's arms. It is taken across all cohorts, since a treatment can move a
// client to another cluster.
type gain struct {
	Holdout stats.Result `json:"holdout,omitzero"`
	Tuned   stats.Result `json:"tuned,omitzero"`
}

// Valid implements learner.Stored.
func (s *summary) Valid() bool { return !slices.Contains(slices.Collect(maps.Values(s.Gains)), nil) }

// Reason says why a play counts in no experiment: it is Disputed, or a playback.Flaw.
type Reason string

// Disputed is for a list that was made while replicas disagreed on who is in which arm.
const Disputed Reason = "replicas_disagreed"

func reasonOf(p *playback.Play) Reason {
	if p.Disputed {
		return Disputed
	}
	return Reason(p.Flaw())
}

// count keeps a play with a flaw in the gain, since QoE takes no figure's size, and a failed play often has a flaw.
func (s *summary) count(p *playback.Play, reason Reason, batch *stats.Batch, v *learner.View) {
	if v.Now.Sub(s.FadedAt) > batch.HalfLife/700 {
		s.fade(v.Now, batch.HalfLife)
	}
	if s.SetAside == nil {
		s.SetAside = map[Reason]float64{}
	}
	s.Plays++
	if reason != "" {
		s.SetAside[reason]++
	}
	byDefault := v.Policy.Default.Version
	if p.Disputed || !inHoldoutExperiment(p) || p.Group == playback.Holdout && p.Treatment != byDefault {
		return
	}
	if s.Gains == nil {
		s.Gains = map[uint64]*gain{}
	}
	if s.Gains[byDefault] == nil {
		s.Gains[byDefault] = new(gain)
	}
	if g := s.Gains[byDefault]; p.Group == playback.Holdout {
		batch.AddFading(&g.Holdout, p, 1, v.Now)
	} else {
		batch.AddFading(&g.Tuned, p, 1, v.Now)
	}
}

// fade also drops the gains that have faded away.
func (s *summary) fade(now time.Time, halfLife time.Duration) {
	by := stats.Fading(s.FadedAt, now, halfLife)
	s.Plays, s.FadedAt = by*s.Plays, now
	for reason := range s.SetAside {
		s.SetAside[reason] *= by
	}
	maps.DeleteFunc(s.Gains, func(_ uint64, g *gain) bool {
		g.Holdout.Fade(now, halfLife)
		g.Tuned.Fade(now, halfLife)
		return g.Holdout.IsZero() && g.Tuned.IsZero()
	})
}

// SetAside is the recent plays that were left out of the experiments for one reason.
type SetAside struct {
	Reason Reason  `json:"reason"`
	Plays  int64   `json:"plays"`
	Share  float64 `json:"share"` // of all recent plays
}

func (s *summary) setAside(now time.Time, halfLife time.Duration) []SetAside {
	list, by := []SetAside{}, stats.Fading(s.FadedAt, now, halfLife)
	for _, reason := range slices.Sorted(maps.Keys(s.SetAside)) {
		if plays := s.SetAside[reason]; by*plays >= 0.5 {
			list = append(list, SetAside{reason, int64(math.Round(by * plays)), plays / s.Plays})
		}
	}
	return list
}

// Arm is the recent plays of the holdout, or of the tuned clients.
type Arm struct {
	Plays int64    `json:"plays"`
	QoE   *float64 `json:"qoe"`
}

// Gain is the QoE of tuned clients less the holdout's, with a 95% interval.
type Gain struct {
	QoE  float64 `json:"qoe"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// report gives a nil difference until each arm has enough clients.
func (g *gain) report(s *stats.Scoring, now time.Time) (holdout, tuned Arm, difference *Gain) {
	armOf := func(r *stats.Result) Arm {
		r.Fade(now, s.HalfLife)
		return Arm{int64(math.Round(r.Weight)), r.QoEOrNil(s.Formula)}
	}
	holdout, tuned = armOf(&g.Holdout), armOf(&g.Tuned)
	if g.Holdout.Trusted() && g.Tuned.Trusted() {
		h, t := g.Holdout.Belief(s.Formula), g.Tuned.Belief(s.Formula)
		student := stats.Student(float64(min(g.Holdout.Buckets(), g.Tuned.Buckets()) - 1))
		qoe, margin := t.QoE-h.QoE, student.Quantile(0.975)*math.Sqrt(h.Variance+t.Variance)
		difference = &Gain{qoe, qoe - margin, qoe + margin}
	}
	return holdout, tuned, difference
}
