package tuning

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"feedfit/playback"
	"feedfit/playback/operator"
)

// scope reads "device/cluster/content", in which an empty part means all.
func scope(text string) playback.Scope {
	parts := strings.Split(text, "/")
	return playback.Scope{Device: parts[0], Cluster: parts[1], Content: parts[2]}
}

func cohortIn(text string) playback.Cohort {
	of, _ := scope(text).Cohort()
	return of
}

func (w *world) order(action operator.Action, where, treatment string) {
	w.t.Helper()
	must(w.t, w.run(operator.Command{Action: action, Scope: scope(where), Treatment: treatment}))
}

func TestTheNarrowestPinWinsUnlessItIsBanned(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	narrowestFirst := []string{"new/good/hd", "new/good/", "new//hd", "new//", "/good/hd", "/good/", "//hd", "//"}
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(len(narrowestFirst)) {
		w.order(operator.Pin, narrowestFirst[i], fmt.Sprint("t", i+1))
	}
	equal(t, "a cohort that only the widest covers", w.set(cohortIn("other/poor/sd")), "t8")
	for i, where := range narrowestFirst {
		id := fmt.Sprint("t", i+1)
		w.crash()
		equal(t, "under "+where, w.set(newPhone), id)
		w.order(operator.Ban, "new/good/hd", id)
	}
	equal(t, "with every pin banned, the cohort explores", len(w.served(newPhone)) > 1, true)
	equal(t, "pins that still have cohorts", len(w.overall().Pins), 7)
	equal(t, "the device's other cohorts", w.set(cohortIn("new/good/sd"))+w.set(cohortIn("new/poor/sd")), "t2t4")
}

func TestABanOfADeviceCoversItsCohortsThatAppearLater(t *testing.T) {
	t.Parallel()
	w, other := newWorld(t, nil), cohortIn("other/good/hd")
	w.order(operator.Ban, "new//", "t7")
	equal(t, "before its first play", w.set(newPhone)+" | "+w.set(other), "t0 t11 t3 | t11 t3 t7")
	w.play(newPhone, 10)
	own := w.served(newPhone)
	equal(t, "its own bootstrap set: t0, t7 and size", fmt.Sprint(own["t0"], own["t7"], len(own)), "0 0 3")
	w.crash()
	for hours := 0; w.status(newPhone).Phase != playback.PhaseReady && hours < 200; hours++ {
		equal(t, "the banned share", w.served(newPhone)["t7"], 0)
		w.play(newPhone, 2000)
	}
	equal(t, "its phase and set", fmt.Sprint(w.status(newPhone).Phase, len(w.served(newPhone))), "ready5")
	equal(t, "the banned share when ready", w.served(newPhone)["t7"], 0)
	equal(t, "another device's set", w.set(trialCohort(3)), "t10 t11 t7 t8 t9")
}

func TestAScopedBanHoldsInATrial(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(o *options) { o.Trial, o.TrialShare = nil, 1 })
	w.order(operator.Ban, "/good/", "t7")
	for range 2 { // The second time, the cohort has had plays.
		equal(t, "treatments", fmt.Sprint(len(w.served(newPhone)), len(w.served(cohortIn("new/poor/hd")))), "11 12")
		equal(t, "the banned share", w.served(newPhone)["t7"], 0)
		w.play(newPhone, 100)
	}
}

func commandOf(action operator.Action, scope playback.Scope, treatment string, exact bool) operator.Command {
	return operator.Command{Action: action, Scope: scope, Treatment: treatment, Exact: exact}
}

func TestRemovalsReachNarrowerRulesUnlessExact(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	check := func(command operator.Command, want string) {
		t.Helper()
		err := w.run(command)
		c := w.overall().Controls
		if got := fmt.Sprint(len(c.Pins), len(c.Bans), len(c.ScopedBans), " ", err); !strings.HasPrefix(got, want) {
			t.Errorf("after %v, the pins, bans, scoped bans and error are %s, want %s", command, got, want)
		}
	}
	for _, where := range []string{"a//", "a/good/", "a/good/hd", "b/good/hd"} {
		w.order(operator.Pin, where, "t1")
		w.order(operator.Ban, where, "t2")
		w.order(operator.Ban, where, "T2")
	}
	check(commandOf(operator.Ban, scope("//"), "t2", false), "4 1 4 <nil>")
	check(commandOf(operator.Unban, scope("c//"), "t2", false), `4 1 4 device: the ban of "t2" is wider, for every device`)
	check(commandOf(operator.Unban, scope("//"), "t2", true), "4 0 4 <nil>")
	check(commandOf(operator.Pin, scope("a/poor/"), "t2", false), `4 0 4 treatment: "t2" is banned for "a", any network`)
	check(commandOf(operator.Unpin, scope("a/poor/hd"), "", false), `4 0 4 network_cluster: the pin of "t1" is wider`)
	check(commandOf(operator.Unpin, scope("a/good/"), "", true), "3 0 4 <nil>")
	check(commandOf(operator.Unpin, scope("a//"), "", false), "1 0 4 <nil>")
	check(commandOf(operator.Unpin, scope("a//"), "", false), "1 0 4 <nil>")
	check(commandOf(operator.Unban, scope("a//"), "t2", false), "1 0 1 <nil>")
	check(commandOf(operator.Unban, scope("//"), "t2", false), "1 0 0 <nil>")
	check(commandOf(operator.Ban, scope("b//"), "t0", false), `1 0 0 treatment: "t0" is the default`)
	check(commandOf(operator.Ban, scope("b//"), "t1", false), "0 0 1 <nil>")
	w.MaxCohorts = 1
	check(commandOf(operator.Ban, scope("c//"), "t1", false), "0 0 1 device: there are as many scoped bans")
}

// After any commands, plays and crashes, no cohort is served a banned treatment, and a pin serves only its own.
func TestRulesHoldAfterRandomCommands(t *testing.T) {
	t.Parallel()
	w, rng := newWorld(t, func(o *options) { o.TrialShare = 0.2 }), rand.New(rand.NewPCG(2, 0))
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	for step := range 400 {
		_ = w.run(operator.Command{ // A refused command changes nothing.
			Action:    operator.Action(pick("pin", "unpin", "unpin", "ban", "ban", "unban")),
			Scope:     scope(pick("", "old3", "new") + "/" + pick("", "good", "poor") + "/" + pick("", "hd", "sd")),
			Treatment: pick("t3", "t7", "t9", "t11"), Exact: rng.IntN(2) == 0,
		})
		of := cohortIn(pick("old3", "new", fmt.Sprint(step)) + "/" + pick("good", "poor") + "/" + pick("hd", "sd"))
		if rng.IntN(2) == 0 {
			w.play(of, 20)
		}
		if rng.IntN(20) == 0 {
			w.crash()
		}
		controls := w.overall().Controls
		banned := func(id string) bool {
			covers := func(ban operator.Rule) bool { return ban.Treatment == id && ban.Contains(of.Scope()) }
			return slices.Contains(controls.Bans, id) || slices.ContainsFunc(controls.ScopedBans, covers)
		}
		pins := slices.DeleteFunc(slices.Clone(controls.Pins), func(pin operator.Rule) bool {
			return !pin.Contains(of.Scope()) || banned(pin.Treatment)
		})
		for id, share := range w.served(of) {
			isPin := slices.ContainsFunc(pins, func(pin operator.Rule) bool { return pin.Treatment == id })
			if banned(id) || len(pins) > 0 && (!isPin || share != 1) {
				t.Fatalf("step %d: %v gets %v of %s under %+v", step, of, share, id, controls)
			}
		}
		merged := operator.Commands{}.Merged(*w.commands)
		equal(t, "merged into nothing", fmt.Sprint(merged.Controls), fmt.Sprint(controls))
	}
}

func TestAPinIsMeasuredAndShownDuringAPause(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	qoe := func() float64 { return *w.status(newPhone).Treatments[0].QoE }
	w.order(operator.Pin, "new//", "t9")
	w.play(newPhone, 3000)
	w.checkpoint()
	w.crash()
	good := qoe()
	w.order(operator.Pin, "new//", "t1")
	equal(t, "the QoE of a new pin", w.status(newPhone).Treatments[0].QoE, nil)
	w.play(newPhone, 3000)
	within(t, "the QoE of 5% stalls less that of 29%", good-qoe(), 8, 25)

	w.order(operator.Pause, "//", "")
	d, err := w.inspect().Cohort(newPhone)
	must(t, err)
	shown, _ := json.Marshal([]any{d.Pinned, d.Pin, d.Treatments[0].ID, d.ResumesIn})
	equal(t, "paused", string(shown), `[true,{"device":"new","treatment":"t1"},"t0","bootstrap"]`)

	w.order(operator.Resume, "//", "")
	w.play(newPhone, 10)
	w.order(operator.Unpin, "new//", "")
	equal(t, "its stage's clock starts again", w.status(newPhone).Since, w.clock)
}
