package tuning

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/operator"
)

// walk is a world in which anything can happen next.
type walk struct {
	*world
	visited []playback.Cohort
	steps   []string

	follower *world
	followed map[string][]byte // The follower has loaded these documents.
}

func (w *walk) cohort() playback.Cohort { return w.visited[w.rng.IntN(len(w.visited))] }

func (w *walk) step() string {
	switch n := w.rng.IntN(12); {
	case n < 3:
		actions := []operator.Action{
			operator.Pin, operator.Unpin, operator.Unpin, operator.Ban, operator.Unban, operator.Restart,
			operator.Pause, operator.Resume, operator.Resume, operator.Resume, operator.Trial,
		}
		command := operator.Command{Action: actions[w.rng.IntN(len(actions))]}
		command.Treatment = fmt.Sprint("t", w.rng.IntN(treatments))
		if command.Action == operator.Restart || w.rng.IntN(2) == 0 {
			command.Scope = w.cohort().Scope()
		}
		return fmt.Sprint(command, w.run(command))
	case n < 5:
		changes := [][]string{
			nil, nil, {"t9,9", "t9,9.5"}, {"t7,7", "t7,7.5", "t3,3", "t3,3.5"}, {"t0,0", "t0,0.5"},
			{"t0,0", "t7,7", "t7,7", "t0,0"}, {"\nt", "\nu"},
		}
		change := changes[w.rng.IntN(len(changes))]
		w.change(change...)
		return fmt.Sprintf("catalogue %q", change)
	case n < 6:
		w.clock = w.clock.Add(time.Duration(w.rng.IntN(30)) * day)
		return "days pass"
	}
	broken := w.catalogue.Treatments[[]int{0, 3, 7, 7, 9}[w.rng.IntN(5)]].ID
	a := audience{of: w.cohort(), viewers: 10_000, visits: 400, app: allFields}
	a.faults = map[string]fault{broken: blackScreen}
	w.watch(1, a)
	return fmt.Sprint("plays in ", a.of, " with a fault in ", broken)
}

func (w *walk) failf(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf(format+", after %q", append(args, w.steps[max(0, len(w.steps)-6):])...)
}

// follow does what a replica does when it polls. It serves new settings before it loads what the leader made of them.
func (w *walk) follow() {
	follower, names := w.follower.group, w.follower.group.UrgentNames()
	if follower.Files == w.group.Files && follower.Commands == w.group.Commands {
		names = nil
	}
	follower.Now = w.clock
	follower.Set(w.group.Files, w.group.Commands)
	follower.Publish()
	for name, document := range w.documents {
		if !bytes.Equal(document, w.followed[name]) {
			names = append(names, name)
		}
	}
	for _, name := range learner.Order(names) {
		if document := w.documents[name]; document != nil {
			must(w.t, follower.Load(name, document))
			follower.Publish() // It may have to serve between any two.
		}
	}
	w.followed = maps.Clone(w.documents)
}

// check looks at what a cohort is served, by the leader and by other replicas.
func (w *walk) check(of playback.Cohort, others ...*world) {
	_, _ = w.inspect().Cohort(of)
	var sum float64
	for place, treatment := range w.catalogue.Treatments {
		c, share := w.cohorts.All[of], w.policy().Propensity(of, treatment)
		sum += share
		if share > 0 && w.group.Overrides.Banned(of, treatment) {
			w.failf("%v is served %s, which is banned", of, treatment.ID)
		}
		stopped := c != nil && c.stopped(treatment.Version) && w.probation(c) != treatment.Version
		if share > 0 && place > 0 && stopped && w.pinned(of) == nil {
			w.failf("%v is served %s, which is stopped", of, treatment.ID)
		}
		for i, other := range others {
			if got := other.policy().Propensity(of, treatment); got != share {
				w.failf("%v has %s at %v, and at %v on replica %d", of, treatment.ID, share, got, i)
			}
		}
	}
	if math.Abs(sum-1) > 1e-9 {
		w.failf("the shares of %v add up to %v", of, sum)
	}
}

func TestAnyOrderOfEventsKeepsThePolicySound(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := &walk{world: newWorld(t, func(o *options) {
				o.MinPlays, o.Holdout, o.TrialShare, o.TrialCohorts = 100, 0.2, 0.3*float64(seed%3), 3+6*int(seed%2)
				if seed%3 == 2 {
					o.Trial = nil
				}
			})}
			w.rng, w.follower = rand.New(rand.NewPCG(seed, 0)), new(*w.world)
			w.follower.crash()
			w.visited = []playback.Cohort{newPhone, trialCohort(3), {Device: "new", Cluster: playback.Poor}}
			for range 80 {
				w.steps = append(w.steps, w.step())
				w.round()
				w.checkpoint()
				w.follow()
				restarted := *w.world
				restarted.crash()
				for _, of := range w.visited {
					w.check(of, w.follower, &restarted)
				}
			}
		})
	}
}
