package experiment

import (
	"math/rand/v2"
	"testing"
	"time"

	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/operator"
	"feedfit/playback/stats"
)

const day = 24 * time.Hour

// world is the learner with a clock, and a log that keeps nothing.
type world struct {
	*Learner
	group    *learner.Group
	policy   *playback.Policy
	position uint64
	rng      *rand.Rand
	folding  playback.Entry // reused, since tests fold millions
}

func newWorld(seed uint64, controlShare float64) *world {
	catalogue := &playback.Catalogue{Treatments: []*playback.Treatment{{Version: 1}}}
	group := learner.NewGroup(playback.Files{Catalogue: catalogue}, new(operator.Commands))
	settings := Settings{Control: playback.SplitOf(controlShare), MaxClients: DefaultMaxClients}
	l := New(settings, learner.DefaultSettings().Scoring, &group.Documents)
	group.Learners, group.Now = []learner.Learner{l}, time.Unix(1_800_000_000, 0)
	return &world{Learner: l, group: group, policy: group.Publish(), rng: rand.New(rand.NewPCG(seed, 0))}
}

func known(value float64) playback.Optional { return playback.Optional{Value: value, Known: true} }

// newClient gives the play that a new client's plays start from.
func (w *world) newClient() playback.Play {
	id := w.rng.Uint64()
	arm := playback.Rollout{Control: w.Control}.RankingArm(id, w.policy.Round)
	served := playback.Served{Ranking: arm, Split: w.Control, Round: w.policy.Round}
	return playback.Play{Served: served, Client: playback.Client(w.rng.Uint32())}
}

// entry holds one client's plays.
func (w *world) entry(plays ...playback.Play) playback.Entry {
	w.position++
	for i := range plays {
		plays[i].AtMs = w.group.Now.UnixMilli()
	}
	return playback.Entry{Partition: int(plays[0].Client % playback.Partitions), Position: w.position, Plays: plays}
}

func (w *world) play(plays ...playback.Play) {
	w.folding = w.entry(append(w.folding.Plays[:0], plays...)...)
	w.group.Fold(&w.folding)
}

func (w *world) look() Report { return w.Report(&w.group.View, func() {}) }

// watching is a play with every figure, which is alike for all clients but for chance.
func (w *world) watching(p playback.Play) playback.Play {
	p.StartupMs, p.Outcome, p.StallMs = 300*w.rng.ExpFloat64(), playback.OutcomePlayed, known(0)
	p.WatchMs, p.Bytes = known(5000+10_000*w.rng.Float64()), known(1e6+1e6*w.rng.Float64())
	return p
}

func isControl(p playback.Play) bool { return p.Ranking == playback.RankingControl }

// covers wants an interval that has the true ratio, and is no wider than a margin on either side.
func covers(t *testing.T, what string, r *stats.Comparison, want, margin float64) {
	t.Helper()
	if r == nil || r.Low > want || r.High < want || r.High > r.Ratio*(1+margin) {
		t.Errorf("%s = %+v, want %v within %v", what, r, want, margin)
	}
}

func within(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	if !(low <= got && got <= high) {
		t.Errorf("%s = %v, want %v to %v", what, got, low, high)
	}
}
