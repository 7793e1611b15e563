package patience

import (
	"math/rand/v2"
	"testing"
	"time"

	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/operator"
)

const day = 24 * time.Hour

var usual = playback.Patience{MeanMs: 4000, LeaveShare: 0.2}

// world is the learner with a clock, and a log that keeps nothing.
type world struct {
	*Learner
	group    *learner.Group
	position uint64
	rng      *rand.Rand
	folding  playback.Entry // reused, since tests fold millions
}

func newWorld() *world {
	catalogue := &playback.Catalogue{Treatments: []*playback.Treatment{{Version: 1}}}
	group := learner.NewGroup(playback.Files{Catalogue: catalogue}, new(operator.Commands))
	l := New(Settings{Assumed: usual}, &group.Documents)
	group.Learners, group.Now = []learner.Learner{l}, time.Unix(1_800_000_000, 0)
	return &world{Learner: l, group: group, rng: rand.New(rand.NewPCG(1, 0))}
}

func (w *world) pass(d time.Duration) { w.group.Now = w.group.Now.Add(d) }

func known(value float64) playback.Optional { return playback.Optional{Value: value, Known: true} }

func (w *world) play(p playback.Play) {
	w.position++
	p.AtMs = w.group.Now.UnixMilli()
	w.folding = playback.Entry{Position: w.position, Plays: append(w.folding.Plays[:0], p)}
	w.group.Fold(&w.folding)
}

// learn gives the patience that plans get, which is zero if none has been learnt.
func (w *world) learn() playback.Patience {
	w.group.Advance()
	return w.group.Publish().Patience
}

func (w *world) watching(p playback.Play) playback.Play {
	p.Treatment, p.Outcome, p.WatchMs = 1, playback.OutcomePlayed, known(5000+10_000*w.rng.Float64())
	return p
}

func within(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	if !(low <= got && got <= high) {
		t.Errorf("%s = %v, want %v to %v", what, got, low, high)
	}
}
