package live

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"feedfit/playback"
)

func TestACrashAtAnyMomentChangesNoCountAndNoAssignment(t *testing.T) {
	w := newWorld(t, func(o *Options) { o.Now = func() time.Time { return time.Unix(1_800_000_000, 0).UTC() } })
	for round := range 40 {
		w.play(newPhone, 700)
		w.play(trialCohort(round%2), 300)
		if round%7 == 0 {
			must(t, w.Flush())
		}
		before, served := w.status(newPhone), w.served(newPhone)
		if round%2 == 0 {
			w.crash()
		}
		// Plays that are folded in again come in other batches, so a lane's limit falls a little differently.
		if diff := cmp.Diff(before, w.status(newPhone), cmpopts.EquateApprox(0.02, 0)) + cmp.Diff(served, w.served(newPhone)); diff != "" {
			t.Fatalf("round %d: %s", round, diff)
		}
	}
	equal(t, "phase and plays", fmt.Sprint(w.status(newPhone).Phase, " ", w.status(newPhone).Plays, w.status(trialCohort(1)).Plays), "ready 28000 6000")
}

func TestControlsActAtOnceAndOutliveACrash(t *testing.T) {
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
	check(w.Pin(newPhone, "T8"), "t10 t11 t7 t8 t9", "t8")
	check(w.Pause(true), "t0", "t0")
	check(w.Pause(false), "t10 t11 t7 t8 t9", "t8")
	check(w.Ban("t8"), "t10 t11 t6 t7 t9", "t11 t3 t7")
	equal(t, "pinning it", fmt.Sprint(w.Pin(old, "t8")), `treatment: "t8" is banned`)
	check(w.Unban("t8"), "t10 t11 t7 t8 t9", "t11 t3 t7")
	check(w.Restart(old), "t11 t3 t7", "t11 t3 t7")
	must(t, w.Ban("t7"))
	equal(t, "a banned treatment is in a bootstrap set", strings.Contains(w.set(old)+w.set(newPhone), "t7"), false)
}

func TestABanInAnyPhaseLeavesAWayToReady(t *testing.T) {
	for _, phase := range []playback.Phase{playback.PhaseBootstrap, playback.PhaseGuided, playback.PhaseReady} {
		for arm := range 2 {
			w := newWorld(t, nil)
			w.until(newPhone, phase)
			id := w.status(newPhone).Treatments[arm].ID
			must(t, w.Ban(id))
			equal(t, "its share", w.served(newPhone)[id], 0)
			w.round()
			w.until(newPhone, playback.PhaseReady)
			equal(t, "its share, and the set's size", fmt.Sprint(w.served(newPhone)[id], len(w.served(newPhone))), "0 5")
		}
	}
}

func TestOnAFullDiskCommandsHoldAndAreStoredLater(t *testing.T) {
	w := newWorld(t, nil)
	w.store.fault = errors.New("no space left")
	w.crash()
	equal(t, "the error says so", errors.Is(w.Pause(true), ErrUnsaved), true)
	equal(t, "set", w.set(newPhone), "t0")
	w.store.fault = nil
	w.round()
	w.crash()
	equal(t, "set after a crash", w.set(newPhone), "t0")
}

func TestAChangedCatalogueKeepsOnlyUnchangedResults(t *testing.T) {
	w := newWorld(t, nil)
	w.until(newPhone, playback.PhaseReady)
	must(t, w.Flush())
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
		equal(t, s.ID+" has plays", s.Plays > 0, slices.ContainsFunc(kept, func(m Measurement) bool { return m.ID == s.ID }))
	}
}

func TestOneClientHasASmallShareOfAResult(t *testing.T) {
	w, of := newWorld(t, nil), trialCohort(3)
	for range 20 {
		w.play(of, 3000)
	}
	hog := uint64(0)
	for treatment, _ := w.Policy().Assign(hog, of); treatment.ID != "t9"; treatment, _ = w.Policy().Assign(hog, of) {
		hog++
	}
	gain := w.overall().Gain.QoE
	for range 20 {
		for range 5000 {
			w.report(hog, of, func(int) float64 { return 1 })
			w.report(hog, newPhone, func(int) float64 { return 1 })
		}
		w.round()
	}
	within(t, "the gain", w.overall().Gain.QoE, gain-0.7, gain)
	within(t, "the best's share", w.served(of)["t9"], 0.6, 1)
	equal(t, "a cohort of one client", fmt.Sprint(w.status(newPhone).Phase, " ", w.set(newPhone)), "bootstrap t11 t3 t7")
}

func TestInventedNamesAreBoundedAndCrowdOutNothing(t *testing.T) {
	w, late := newWorld(t, func(o *Options) { o.MaxCohorts = 50 }), newPhone
	late.Device = "late"
	w.until(newPhone, playback.PhaseReady)
	w.clock = w.clock.Add(60 * day) // a long lull
	for round := range 30 {
		for name := range 100 {
			for range 5 {
				w.report(uint64(name), playback.Cohort{Device: fmt.Sprint("invented", round, "-", name)}, hill(0))
			}
		}
		w.play(late, 3)
		within(t, "cohorts", float64(len(w.cohorts)), 0, 57)
		within(t, "documents", float64(len(w.store.documents)), 0, 58)
	}
	equal(t, "the measured cohort's phase", w.status(newPhone).Phase, playback.PhaseReady)
	equal(t, "the newcomer's plays", w.status(late).Plays, 90)
}

func TestADamagedDocumentIsRefused(t *testing.T) {
	for _, document := range []string{`[]`, `{"device":"new","network_cluster":"good","content":"hd","phase":"ready"}`, `{"network_cluster":"fast"}`} {
		w := newWorld(t, nil)
		w.store.documents[nameOf(newPhone)] = []byte(document)
		w.store.synced = false
		if _, err := New(w.options).Status(); err == nil || !strings.Contains(err.Error(), `"cohort/good/hd/new" is damaged`) {
			t.Errorf("%s: %v", document, err)
		}
	}
}
