package tuning

import (
	"bytes"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"feedfit/playback"
	"feedfit/playback/operator"
)

const newPhoneName = "cohort/good/hd/new"

func TestACrashAtAnyMomentChangesNoCountAndNoAssignment(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	for round := range 40 {
		w.play(newPhone, 700)
		w.play(trialCohort(round%2), 300)
		if round%7 == 0 {
			w.checkpoint()
		}
		before, served := w.status(newPhone), w.served(newPhone)
		if round%2 == 0 {
			w.crash()
		}
		// Plays that are folded in again are of one age, so they fade a little differently.
		diff := cmp.Diff(before, w.status(newPhone), cmpopts.EquateApprox(0.02, 0)) + cmp.Diff(served, w.served(newPhone))
		if diff != "" {
			t.Fatalf("round %d: %s", round, diff)
		}
	}
	got := fmt.Sprint(w.status(newPhone).Phase, " ", w.status(newPhone).Plays, w.status(trialCohort(1)).Plays)
	equal(t, "phase and plays", got, "ready 28000 6000")
}

func TestControlsActAtOnceAndOutliveACrash(t *testing.T) {
	t.Parallel()
	w, old := newWorld(t, nil), trialCohort(3)
	check := func(err error, wantOld, wantNew string) {
		t.Helper()
		must(t, err)
		for range 2 {
			equal(t, "sets", w.set(old)+" | "+w.set(newPhone), wantOld+" | "+wantNew)
			w.crash()
		}
	}
	check(nil, "t10 t11 t7 t8 t9", "t11 t3 t7")
	check(w.do(operator.Pin, newPhone, "T8"), "t10 t11 t7 t8 t9", "t8")
	check(w.do(operator.Pause, everywhere, ""), "t0", "t0")
	check(w.do(operator.Resume, everywhere, ""), "t10 t11 t7 t8 t9", "t8")
	check(w.do(operator.Ban, everywhere, "t8"), "t10 t11 t6 t7 t9", "t11 t3 t7")
	equal(t, "pinning it", fmt.Sprint(w.do(operator.Pin, old, "t8")), `treatment: "t8" is banned`)
	check(w.do(operator.Unban, everywhere, "t8"), "t10 t11 t7 t8 t9", "t11 t3 t7")
	check(w.do(operator.Restart, old, ""), "t11 t3 t7", "t11 t3 t7")
	must(t, w.do(operator.Ban, everywhere, "t7"))
	equal(t, "a banned treatment is in a bootstrap set", strings.Contains(w.set(old)+w.set(newPhone), "t7"), false)
}

func TestABanInAnyPhaseLeavesAWayToReady(t *testing.T) {
	t.Parallel()
	for _, phase := range []playback.Phase{playback.PhaseBootstrap, playback.PhaseGuided, playback.PhaseReady} {
		for arm := range 2 {
			w := newWorld(t, nil)
			w.until(newPhone, phase)
			id := w.status(newPhone).Treatments[arm].ID
			must(t, w.do(operator.Ban, everywhere, id))
			equal(t, "its share", w.served(newPhone)[id], 0)
			w.round()
			w.until(newPhone, playback.PhaseReady)
			equal(t, "its share, and the set's size", fmt.Sprint(w.served(newPhone)[id], len(w.served(newPhone))), "0 5")
		}
	}
}

// playThreeWays has a cohort of each kind: ready from the trial, ready by exploring, and still exploring.
func playThreeWays(w *world) []playback.Cohort {
	exploring := playback.Cohort{Device: "newer", Cluster: playback.Fair, Content: playback.HD}
	w.until(newPhone, playback.PhaseReady)
	cohorts := []playback.Cohort{trialCohort(3), newPhone, exploring}
	for _, of := range cohorts {
		w.play(of, 3000)
	}
	return cohorts
}

func TestAChangedTreatmentLosesItsPlaceAndTheOthersKeepTheirResults(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.until(newPhone, playback.PhaseReady)
	before := w.status(newPhone)
	w.options.Catalogue = catalogueOf(t, "t9,9", "t9,9.5")
	w.crash()
	w.round()
	after := w.status(newPhone)
	kept := slices.DeleteFunc(slices.Clone(before.Measured), func(m Measurement) bool { return m.ID == "t9" })
	if diff := cmp.Diff(kept, after.Measured); diff != "" || len(kept) != 5 || after.Phase != playback.PhaseReady {
		t.Errorf("%s: %s", after.Phase, diff)
	}
	for _, s := range after.Treatments {
		wasMeasured := slices.ContainsFunc(kept, func(m Measurement) bool { return m.ID == s.ID })
		equal(t, s.ID+" has plays", s.Plays > 0, wasMeasured)
	}
}

func TestARollbackOfTheCatalogueLosesNothing(t *testing.T) {
	t.Parallel()
	for name, other := range map[string]func(playback.Files) playback.Files{
		"one changed":  func(f playback.Files) playback.Files { return filesOf(catalogueOf(t, "t9,9", "t9,9.5"), f.Trial) },
		"new default":  func(f playback.Files) playback.Files { return filesOf(catalogueOf(t, "t0,0", "t0,0.5"), f.Trial) },
		"all renamed":  func(f playback.Files) playback.Files { return filesOf(catalogueOf(t, "\nt", "\nu"), f.Trial) },
		"and no trial": func(playback.Files) playback.Files { return filesOf(catalogueOf(t, "\nt", "\nu"), nil) },
		"smaller": func(f playback.Files) playback.Files {
			smaller := filesOf(catalogueOf(t, "t9,9\nt10,10\nt11,11\n", ""), new(playback.Trial))
			for _, row := range f.Trial.Cohorts {
				smaller.Trial.Cohorts = append(smaller.Trial.Cohorts, playback.Row{Cohort: row.Cohort, Results: row.Results[:9]})
			}
			return smaller
		},
	} {
		w := newWorld(t, nil)
		cohorts, original := playThreeWays(w), w.options.Files
		describe := func() (all []any) {
			for _, of := range cohorts {
				all = append(all, w.status(of), w.served(of))
			}
			return append(all, w.overall().Gain)
		}
		want := describe()
		for _, files := range []playback.Files{other(original), original, other(original), original} {
			w.options.Files = files
			w.setFiles(files)
			w.round()
			w.checkpoint()
			w.crash()
		}
		if diff := cmp.Diff(want, describe()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestARollbackAfterAnotherTrialGoesBackToTheFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(o *options) { o.Trial, o.TrialShare, o.MinPlays = nil, 1, 300 })
	w.finishTrial()
	original, want := w.options.Files, w.set(newPhone)
	w.setFiles(playback.Files{Catalogue: catalogueOf(t, "\nt", "\nu")})
	equal(t, "tuned from", w.overall().TunedFrom, TunedFromNothing)
	must(t, w.do(operator.Trial, everywhere, ""))
	w.finishTrial()
	equal(t, "a new treatment is served", strings.Contains(w.set(newPhone), "u9"), true)
	w.options.Files = original
	w.crash()
	equal(t, "tuned from, and set", w.overall().TunedFrom+" "+w.set(newPhone), TunedFromOwn+" "+want)
}

func TestAFollowerThatLoadsOldDocumentsServesWhatTheLeaderDoes(t *testing.T) {
	t.Parallel()
	leader := newWorld(t, nil)
	cohorts := playThreeWays(leader)
	stale := maps.Clone(leader.documents)
	must(t, leader.do(operator.Ban, everywhere, "t7"))
	must(t, leader.do(operator.Restart, newPhone, ""))
	follower := *leader
	follower.documents = stale
	follower.crash()
	for _, of := range cohorts {
		if diff := cmp.Diff(leader.policy().Sets[of], follower.policy().Sets[of]); diff != "" {
			t.Errorf("%v: %s", of, diff)
		}
	}
}

func TestOneClientsFloodMovesNeitherTheGainNorAShare(t *testing.T) {
	t.Parallel()
	for _, group := range []playback.Group{playback.Tuned, playback.Holdout} {
		w, of := newWorld(t, nil), trialCohort(3)
		for range 40 {
			for range 300 {
				client := w.rng.Uint64()
				for range 10 {
					w.report(client, of, w.stalls)
				}
			}
			w.round()
		}
		flooder := uint64(0)
		for ; ; flooder++ {
			if treatment, served := w.policy().Assign(flooder, of); served.Group == group && treatment.ID != "t8" {
				break
			}
		}
		before, share := *w.overall().Gain, w.served(of)["t9"]
		for range 3000 {
			w.report(flooder, of, func(int) float64 { return 1 })
			w.report(flooder, newPhone, func(int) float64 { return 1 })
		}
		w.round()
		after, margin := *w.overall().Gain, before.High-before.QoE
		t.Logf("group %d: %.2f became %.2f", group, before, after)
		within(t, "the gain", after.QoE, before.QoE-margin/4, before.QoE+margin/4)
		within(t, "its margin", after.High-after.QoE, 0, 1.1*margin)
		within(t, "the best's share", w.served(of)["t9"], share-0.05, 1)
		equal(t, "a cohort of one client", fmt.Sprint(w.status(newPhone).Phase, " ", w.set(newPhone)), "bootstrap t11 t3 t7")
	}
}

func TestAPlayFadesFromItsOwnTime(t *testing.T) {
	t.Parallel()
	w, of := newWorld(t, nil), trialCohort(3)
	for client := range uint64(1280) {
		_, served := w.policy().Assign(client, of)
		served.Group = playback.Tuned
		w.append(playback.Play{Served: served, Client: playback.Client(client), AtMs: w.clock.Add(-w.HalfLife).UnixMilli()})
	}
	equal(t, "weight in the gain, and plays", fmt.Sprint(w.overall().Tuned.Plays, w.status(of).Plays), "640 1280")
}

// The memory budget in package config counts on this.
// It weighs the whole heap, so it runs alone.
func TestTheFullestCohortTakesUnder44kB(t *testing.T) {
	w := newWorld(t, nil)
	w.until(newPhone, playback.PhaseReady)
	for _, changed := range []string{"t9,9", "t8,8", "t7,7", "t11,11", "t3,3"} {
		w.setFiles(filesOf(catalogueOf(t, changed, changed+".5"), w.options.Trial))
		for range 20 {
			w.play(newPhone, 3000)
		}
	}
	w.checkpoint()
	// It has a stop for each treatment of the built-in catalogue but one, and one more arm for a probation.
	const guardrailName = "guardrail/good/hd/new"
	stop := `{"treatment":1,"reason":"slow_starts","against":"default","until":"2100-01-01T00:00:00Z"}`
	stops := `{"stops":[` + strings.Repeat(stop+",", 14) + stop + "],"
	w.documents[guardrailName] = bytes.Replace(w.documents[guardrailName], []byte("{"), []byte(stops), 1)
	c := w.cohorts.All[newPhone]
	equal(t, "arms, and those that were interrupted", fmt.Sprint(len(c.Arms), len(c.Interrupted.Arms)), "5 5")
	const probationBytes = 3000
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	const copies = 500
	before := heap()
	for i := range copies {
		for _, name := range []string{newPhoneName, guardrailName} {
			must(t, w.group.Load(fmt.Sprint(name, i), w.documents[name]))
		}
	}
	w.inspect()
	within(t, "bytes", (heap()-before)/copies+probationBytes, 38_000, 44_000)
	runtime.KeepAlive(w)
}

func TestInventedNamesAreBoundedAndCrowdOutNothing(t *testing.T) {
	t.Parallel()
	w, late := newWorld(t, func(o *options) { o.MaxCohorts = 50 }), newPhone
	late.Device = "late"
	w.until(newPhone, playback.PhaseReady)
	w.clock = w.clock.Add(60 * day) // A long lull follows.
	for round := range 30 {
		for name := range 100 {
			for range 5 {
				w.report(uint64(name), playback.Cohort{Device: fmt.Sprint("invented", round, "-", name)}, hill(0))
			}
		}
		w.play(late, 3)
		within(t, "cohorts", float64(len(w.cohorts.All)), 0, 57)
		within(t, "documents", float64(len(w.documents)), 0, 2*57+2)
	}
	equal(t, "the measured cohort's phase", w.status(newPhone).Phase, playback.PhaseReady)
	equal(t, "the newcomer's plays", w.status(late).Plays, 90)
}

func TestADamagedDocumentIsRefused(t *testing.T) {
	t.Parallel()
	const start = `{"device":"new","network_cluster":"good","content":"hd",`
	w := newWorld(t, nil)
	for _, document := range []string{
		`[]`, `{"network_cluster":"fast"}`, start + `"phase":"ready"}`, start + `"phase":"default","traffic":"AAAA"}`,
		start + `"phase":"default","traffic":7}`, start + `"phase":"default","archive":[null]}`,
		start + `"phase":"default","interrupted":{"phase":"ready"}}`,
	} {
		err := w.group.Load(newPhoneName, []byte(document))
		if err == nil || !strings.Contains(err.Error(), `"cohort/good/hd/new" is damaged`) {
			t.Errorf("%s: %v", document, err)
		}
	}
	for _, document := range []string{`{"evidence":{"1":null}}`, `{"evidence":{"1":"AAAA"}}`} {
		equal(t, document+" is refused", w.group.Load("guardrail/good/hd/new", []byte(document)) != nil, true)
	}
	must(t, w.group.Load(newPhoneName, []byte(start+`"phase":"default"}`)))
}
