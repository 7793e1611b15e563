package tuning

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"feedfit/playback"
	"feedfit/playback/operator"
)

// change gives the world catalogueOf's treatments, and keeps its trial file.
func (w *world) change(replacements ...string) {
	w.options.Catalogue = catalogueOf(w.t, replacements...)
	w.setFiles(w.options.Files)
	w.round()
}

func shortOwnTrial(o *options) {
	ownTrial(o)
	o.MinPlays = 300
}

func TestAChangeAfterANewDefaultIsNoRollback(t *testing.T) {
	t.Parallel()
	w, promote := newWorld(t, nil), []string{"t0,0\nt1,1", "t1,1\nt0,0"}
	w.play(newPhone, 1000)
	w.change(promote...)
	w.until(newPhone, playback.PhaseReady)
	w.clock = w.clock.Add(30 * day)
	w.change(append(promote, "t9,9", "t9,9.5")...)
	equal(t, "source", w.status(newPhone).Source, FromExploring)
}

func TestOneRollbackUndoesTwoChanges(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.until(newPhone, playback.PhaseGuided)
	want := w.status(newPhone)
	first, second := want.Treatments[1].ID+",", want.Treatments[0].ID+","
	w.change(first, first+"10")
	w.change(first, first+"10", second, second+"10")
	w.change()
	if diff := cmp.Diff(want, w.status(newPhone)); diff != "" {
		t.Error(diff)
	}
	w.until(newPhone, playback.PhaseReady)
	w.change("t1,1\n", "t1,1.5\n")
	equal(t, "the phase after another change", w.status(newPhone).Phase, playback.PhaseReady)
}

func TestWhatACohortMeasuredSinceTheTrialOutlivesAChangeOfAnotherTreatment(t *testing.T) {
	t.Parallel()
	w := newWorld(t, shortOwnTrial)
	w.finishTrial()
	must(t, w.do(operator.Restart, newPhone, ""))
	w.until(newPhone, playback.PhaseReady)
	want := w.status(newPhone)
	equal(t, "source", want.Source, FromExploring)
	w.change("t1,1\n", "")
	if diff := cmp.Diff(want, w.status(newPhone)); diff != "" {
		t.Error(diff)
	}
}

func TestANewTrialIsUsedThoughTheLastOneTriedATreatmentThatIsNowBanned(t *testing.T) {
	t.Parallel()
	w := newWorld(t, shortOwnTrial)
	w.finishTrial()
	w.change("t11,11\n", "")
	must(t, w.do(operator.Ban, everywhere, "t10"))
	must(t, w.do(operator.Trial, everywhere, ""))
	w.stalls = hill(2)
	w.finishTrial()
	equal(t, "the new best is in "+w.set(newPhone), strings.Contains(w.set(newPhone), "t2"), true)
	w.change()
	row := w.model.rows[newPhone]
	back := slices.IndexFunc(row, func(r playback.Result) bool { return r.Treatment == 11 })
	equal(t, "the newer results stand in "+w.set(newPhone), strings.Contains(w.set(newPhone), "t2"), true)
	equal(t, "the treatment that is back has its result", back >= 0, true)
}

// rollBack serves other files for a while, and fails unless going back leaves newPhone as it was.
func (w *world) rollBack(other playback.Files) {
	want, own := w.status(newPhone), w.options.Files
	for _, w.options.Files = range []playback.Files{other, own} {
		w.setFiles(w.options.Files)
		w.round()
		w.checkpoint()
		w.crash()
	}
	if diff := cmp.Diff(want, w.status(newPhone)); diff != "" {
		w.t.Error(diff)
	}
}

func TestGoingBackToATrialFileGivesACohortWhatItHadMeasured(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.until(newPhone, playback.PhaseReady)
	rows := append(slices.Clone(w.options.Trial.Cohorts), w.options.Trial.Cohorts[0])
	rows[len(rows)-1].Cohort = newPhone
	w.rollBack(filesOf(w.options.Catalogue, &playback.Trial{Cohorts: rows}))
}

func TestGoingBackToATrialFileGoesBackToTheServicesOwnTrial(t *testing.T) {
	t.Parallel()
	for _, removed := range []string{"", "t11,11\n"} {
		w := newWorld(t, func(o *options) { o.TrialShare, o.MinPlays = 0.5, 300 })
		w.finishTrial()
		rows := slices.Clone(w.options.Trial.Cohorts)
		for i := range rows {
			rows[i].Results = rows[i].Results[:11]
		}
		w.rollBack(filesOf(catalogueOf(t, removed, ""), &playback.Trial{Cohorts: rows}))
		equal(t, "tuned from", w.overall().TunedFrom, TunedFromOwn)
	}
}
