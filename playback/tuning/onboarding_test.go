package tuning

import (
	"fmt"
	"strings"
	"testing"

	"feedfit/playback"
	"feedfit/playback/operator"
)

func TestACohortExploresAgainstItsControlAndSettles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	equal(t, "bootstrap set", w.set(newPhone), "t11 t3 t7")
	w.until(newPhone, playback.PhaseGuided)
	control, challengers := w.status(newPhone).Treatments[0].ID, map[string]bool{}
	for s := w.status(newPhone); s.Phase == playback.PhaseGuided; s = w.status(newPhone) {
		equal(t, "control", s.Treatments[0].ID, control)
		challengers[s.Treatments[len(s.Treatments)-1].ID] = true
		w.play(newPhone, 500)
	}
	s := w.status(newPhone)
	equal(t, "challengers, measured, set, source",
		fmt.Sprint(len(challengers), len(s.Measured), len(s.Treatments), " ", s.Source), "3 6 5 measured")
	for range 60 {
		w.play(newPhone, 2000)
	}
	for id, share := range w.served(newPhone) {
		if id == "t9" {
			within(t, "the best's share", share, 0.85, 0.92)
		} else {
			within(t, "the floor of "+id, share, 0.015, 0.06)
		}
	}
}

func TestTreatmentsAreComparedOnlyOverOnePeriod(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.until(newPhone, playback.PhaseGuided)
	// Plays of the morning's stage arrive late, and then an evening costs everyone 13 points.
	for _, entry := range w.log {
		w.append(entry.Plays...)
	}
	w.stalls = func(treatment int) float64 { return 0.2 + hill(9)(treatment) }
	w.until(newPhone, playback.PhaseReady)
	for _, m := range w.status(newPhone).Measured {
		place, _ := w.catalogue.Find(m.ID)
		want := 100 - 65.2*hill(9)(place)
		within(t, m.ID, m.QoE, want-3, want+3)
	}
}

func TestSharesAreNotFooledByAnHourThatOneTreatmentMostlyServed(t *testing.T) {
	t.Parallel()
	w, of := newWorld(t, func(o *options) { o.Holdout = 0 }), trialCohort(3)
	w.play(of, 20_000) // A good hour is shared evenly.
	w.stalls = func(treatment int) float64 { return 0.25 + hill(9)(treatment) }
	for range 10 {
		w.play(of, 10_000)
		within(t, "the best's share", w.served(of)["t9"], 0.5, 1)
	}
}

func TestAHurtingTreatmentIsStoppedEarlyAndAnEqualOneIsNot(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(o *options) { o.MinPlays = 5000 })
	w.stalls = func(treatment int) float64 { return map[bool]float64{true: 0.4, false: 0.1}[treatment == 3] }
	for range 20 {
		w.play(newPhone, 50)
	}
	equal(t, "set after 1,000 plays", w.set(newPhone), "t11 t7")
	w.until(newPhone, playback.PhaseReady)
	for _, m := range w.status(newPhone).Measured {
		equal(t, m.ID+" stopped", m.Stopped, m.ID == "t3")
	}
	equal(t, "its share", w.served(newPhone)["t3"], 0)
}

func TestAQuietCohortIsServedFromItsDeviceUntilItGrows(t *testing.T) {
	t.Parallel()
	for best, want := range map[int]string{3: "t3", 11: "t11"} {
		w, quiet := newWorld(t, func(o *options) { o.Method.SetSize = 2 }), newPhone
		quiet.Content, w.stalls = playback.UHD, hill(best)
		w.play(quiet, 5)
		w.until(newPhone, playback.PhaseReady)
		w.clock = w.clock.Add(w.ExploreFor)
		w.round()
		equal(t, "source", w.status(quiet).Source, FromPrediction)
		within(t, want+"'s share of "+w.set(quiet), w.served(quiet)[want], 0.4, 0.6)
		w.until(quiet, playback.PhaseBootstrap)
	}
}

func TestTrafficFollowsDriftWithinAFewHalfLives(t *testing.T) {
	t.Parallel()
	w, of := newWorld(t, func(o *options) { o.HalfLife = day }), trialCohort(3)
	for range 10 * 24 {
		w.play(of, 500)
	}
	within(t, "t9's share", w.served(of)["t9"], 0.7, 1)
	w.stalls = hill(7)
	for range 3 * 24 {
		w.play(of, 500)
	}
	within(t, "t7's share", w.served(of)["t7"], 0.6, 1)
}

func TestAStaleSetExploresAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.stalls = hill(0) // The holdout now has the best treatment.
	w.until(trialCohort(3), playback.PhaseBootstrap)
	equal(t, "set", w.set(trialCohort(3)), "t0 t11 t3 t7")
	w.until(trialCohort(3), playback.PhaseReady)
	for range 50 {
		w.play(trialCohort(3), 2000)
		equal(t, "phase", w.status(trialCohort(3)).Phase, playback.PhaseReady)
	}

	equal(t, "a younger set's phase", w.status(trialCohort(0)).Phase, playback.PhaseReady)
	w.clock = w.clock.Add(90 * day)
	w.round()
	equal(t, "an old set's phase", w.status(trialCohort(0)).Phase, playback.PhaseBootstrap)
}

func TestTheServiceRunsItsOwnTrialAndRenewsIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(o *options) { o.Trial, o.TrialShare, o.MinPlays = nil, 0.5, 300 })
	within(t, "the default's share", w.served(newPhone)["t0"], 0.51, 0.57)
	equal(t, "treatments in the trial", len(w.served(newPhone)), treatments)
	runTrial := func(bests ...int) {
		for w.overall().Trial != nil {
			for i, best := range bests {
				w.stalls = hill(best)
				w.play(trialCohort(i), 1000)
			}
		}
	}
	w.play(newPhone, 3) // Three plays are too few for a result.
	equal(t, "phase", w.status(newPhone).Phase, playback.PhaseTrial)
	runTrial(2, 10)
	w.crash()
	equal(t, "tuned from", w.overall().TunedFrom, TunedFromOwn)
	equal(t, "phases",
		fmt.Sprint(w.status(trialCohort(1)).Source, " ", w.status(newPhone).Phase, w.overall().Trial == nil),
		"trial bootstraptrue")
	within(t, "t10's share", w.served(trialCohort(1))["t10"], 0.15, 1)

	must(t, w.do(operator.Trial, everywhere, ""))
	equal(t, "phase while it is renewed", w.status(trialCohort(1)).Phase, playback.PhaseReady)
	runTrial(2, 4)
	within(t, "t4's share", w.served(trialCohort(1))["t4"], 0.15, 1)
}

func TestATrialEndsAtItsAgeInTheBusiestCohortsAcrossDevices(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(o *options) { o.Trial, o.TrialShare, o.TrialCohorts, o.MinPlays = nil, 1, 2, 5000 })
	sibling := newPhone
	sibling.Content = playback.SD
	for range 3 {
		for i := range 50 {
			w.report(1, playback.Cohort{Device: fmt.Sprint("invented", i)}, hill(0))
		}
		for of, plays := range map[playback.Cohort]int{
			newPhone: 5000, sibling: 3000, trialCohort(0): 2500, trialCohort(1): 100,
		} {
			for range plays {
				w.report(w.rng.Uint64(), of, w.stalls)
			}
		}
		w.play(newPhone, 1)
	}
	inTrial := w.policy().Trial.Cohorts
	equal(t, "cohorts in the trial", fmt.Sprint(len(inTrial), inTrial[newPhone], inTrial[trialCohort(0)]), "2 true true")
	equal(t, "another's set", w.set(sibling), "t0")
	w.clock = w.clock.Add(w.TrialAge)
	w.round()
	equal(t, "phases", fmt.Sprint(w.status(newPhone).Phase, " ", w.status(sibling).Phase), "ready bootstrap")
	equal(t, "serves the best", strings.Contains(w.set(newPhone), "t9"), true)
}
