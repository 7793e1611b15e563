package tuning

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"feedfit/playback"
	"feedfit/playback/guardrail"
	"feedfit/playback/operator"
)

// busy is an audience of about 1,500 plays an hour, in which t7 has a fault.
func busy(of playback.Cohort, sends app, spoil fault) audience {
	return audience{of: of, viewers: 50_000, visits: 300, app: sends, faults: map[string]fault{"t7": spoil}}
}

func (w *world) stops(of playback.Cohort) string {
	var stops []string
	for _, s := range w.status(of).Stopped {
		text := fmt.Sprint(s.ID, " ", s.Reason)
		if s.Probation {
			text += " probation"
		}
		stops = append(stops, text)
	}
	slices.Sort(stops)
	return strings.Join(stops, ", ")
}

// watchUntilStopped gives the plays that t7 had first.
func (w *world) watchUntilStopped(mostHours int, a audience) (plays float64) {
	w.t.Helper()
	for hours := 0; !strings.Contains(w.stops(a.of)+",", "t7 ") || strings.Contains(w.stops(a.of), "probation"); hours++ {
		if hours == mostHours {
			w.t.Fatalf("never stopped: %+v", w.status(a.of))
		}
		plays += w.watch(1, a)["t7"]
	}
	return plays
}

func ownTrial(o *options) { o.Trial, o.TrialShare = nil, 0.5 }

func oneInTen(spoil fault) fault {
	return func(p *playback.Play, rng *rand.Rand) {
		if rng.IntN(10) == 0 {
			spoil(p, rng)
		}
	}
}

func crashes(p *playback.Play, _ *rand.Rand) {
	p.PlayMetrics, p.Outcome = playback.PlayMetrics{}, playback.OutcomeError
}

// oldAndNewApps has one client in three send every field.
func oldAndNewApps(p *playback.Play) {
	if p.Client/playback.Buckets%3 > 0 {
		fourFields(p)
	}
}

// onlyBadNews leaves out zeros, as protobuf's JSON does, and the outcome of a play that went well.
func onlyBadNews(p *playback.Play) {
	p.WatchMs.Known = p.WatchMs.Value > 0
	if p.Outcome == playback.OutcomePlayed {
		p.Outcome = playback.OutcomeUnknown
	}
}

func TestAHarmfulTreatmentLosesAllItsTraffic(t *testing.T) {
	t.Parallel()
	check := func(name string, spoil fault, sends app, change func(*guardrail.Settings), reasons ...playback.Reason) {
		cohorts := map[string]playback.Cohort{"trial": newPhone, "onboarding": newPhone, "ready": trialCohort(3)}
		for phase, of := range cohorts {
			t.Run(name+"/"+phase, func(t *testing.T) {
				w := newWorld(t, func(o *options) {
					o.Unmeasured = true
					change(&o.Guardrails)
					if phase == "trial" {
						ownTrial(o)
					}
				})
				a := busy(of, sends, spoil)
				t.Logf("stopped after %.0f plays", w.watchUntilStopped(200, a))
				equal(t, "its share at once", w.served(of)["t7"], 0)
				equal(t, "its plays later", w.watch(60, a)["t7"], 0)
				w.crash()
				s := w.status(of)
				if len(s.Stopped) != 1 || !slices.Contains(reasons, s.Stopped[0].Reason) {
					t.Errorf("stopped = %+v, want %v", s.Stopped, reasons)
				}
				equal(t, "phase, set's size and its share", fmt.Sprint(s.Phase, len(s.Treatments), w.served(of)["t7"]), "ready5 0")
			})
		}
	}
	usual := func(*guardrail.Settings) {}
	starts := []playback.Reason{playback.ReasonFailedStarts, playback.ReasonSlowStarts}
	check("black screen, four fields", blackScreen, fourFields, usual, playback.ReasonSlowStarts)
	check("black screen, all fields", blackScreen, allFields, usual, starts...)
	check("black screen, old and new apps", blackScreen, oldAndNewApps, usual, starts...)
	check("low cap", lowCap, allFields, usual, playback.ReasonWatchTime)
	check("low cap, old and new apps", lowCap, oldAndNewApps, usual, playback.ReasonWatchTime)
	check("low cap, bounded", lowCap, fourFields,
		func(g *guardrail.Settings) { g.Margins[playback.ReasonDegraded] = 0.3 }, playback.ReasonDegraded)
	check("rare errors", func(p *playback.Play, rng *rand.Rand) {
		p.Stalls = 0
		oneInTen(crashes)(p, rng)
	}, onlyBadNews, usual, playback.ReasonErrors)
	check("greedy, bounded", func(p *playback.Play, _ *rand.Rand) {
		p.Stalls, p.Bytes.Value = 0, 2*p.Bytes.Value
	}, allFields, func(g *guardrail.Settings) { g.Margins[playback.ReasonData] = 0.25 }, playback.ReasonData)
}

// Both faults flatter QoE, so without guardrails they win.
func TestWithNothingToShowItsHarmATreatmentWinsOnQoE(t *testing.T) {
	t.Parallel()
	for _, spoil := range []fault{blackScreen, lowCap} {
		w := newWorld(t, func(o *options) { delete(o.Guardrails.Margins, playback.ReasonSlowStarts) })
		w.watch(30, busy(trialCohort(3), fourFields, spoil))
		within(t, "its share", w.served(trialCohort(3))["t7"], 0.85, 0.92)
	}
}

func TestAHarmWithinTheMarginIsNotStopped(t *testing.T) {
	t.Parallel()
	w, of := newWorld(t, func(o *options) { o.Holdout = 0.3 }), trialCohort(3)
	w.watch(150, busy(of, allFields, func(p *playback.Play, rng *rand.Rand) {
		p.Stalls, p.WatchMs.Value = 0, 0.97*p.WatchMs.Value
		if rng.Float64() < 0.08 {
			p.StartupMs += 1000
		}
	}))
	equal(t, "stops", w.stops(of), "")
	within(t, "its share", w.served(of)["t7"], 0.85, 0.92)
}

func TestAVideoThatWasOnlyPreloadedCountsForItsBytesAlone(t *testing.T) {
	t.Parallel()
	w, of := newWorld(t, func(o *options) { o.Guardrails.Margins[playback.ReasonData] = 0.25 }), trialCohort(3)
	a := busy(of, allFields, func(p *playback.Play, rng *rand.Rand) {
		if rng.IntN(2) == 0 {
			p.PlayMetrics, p.Viewing = playback.PlayMetrics{}, playback.Viewing{Bytes: known(6e6)}
		}
	})
	w.watch(2, a)
	detail, err := w.inspect().Cohort(of)
	must(t, err)
	within(t, "its QoE over another's", detail.Catalogue[7].Measured.QoE-detail.Catalogue[9].Measured.QoE, -4, 4)
	w.watchUntilStopped(100, a)
	equal(t, "stops", w.stops(of), "t7 data")
}

func TestAStopGivesItsEvidence(t *testing.T) {
	t.Parallel()
	w, of := newWorld(t, func(o *options) { o.Holdout = 0.3 }), trialCohort(3)
	w.watch(1, busy(of, fourFields, blackScreen))
	s := w.status(of).Stopped[0]
	equal(t, "stop", fmt.Sprint(s.ID, " ", s.Against, s.Value, s.Until.Sub(s.Since)), "t7 default1 336h0m0s")
	within(t, "reference", s.Reference, 0.04, 0.2)
	within(t, "limit over the reference", s.Limit-s.Reference, 0.0999, 0.1001)
	within(t, "plays", float64(s.Plays), 100, 400)
	within(t, "reference plays", float64(s.ReferencePlays), 300, 700)
	equal(t, "status", fmt.Sprint(w.overall().Stopped), "[{t7 slow_starts 1}]")
	equal(t, "census", w.overall().Stops[playback.ReasonSlowStarts], 1)
	equal(t, "cohorts with a stop", w.inspect().Cohorts(Query{Stopped: true}).Total, 1)
}

func TestABlackScreenIsFoundWhereMostStartsAreSlowAnyway(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.watchUntilStopped(100, busy(trialCohort(3), func(p *playback.Play) {
		fourFields(p)
		if w.rng.Float64() < 0.92 {
			p.StartupMs += 1000
		}
	}, blackScreen))
}

func TestAFaultThatBeginsAfterWeeksIsStoppedWithinHours(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	a := busy(trialCohort(3), fourFields, func(p *playback.Play, _ *rand.Rand) { p.Stalls = 0 })
	w.watch(10*24, a)
	a.faults["t7"] = blackScreen
	w.watchUntilStopped(4, a)
}

func TestWithNoHoldoutTheOtherTreatmentsAreTheReference(t *testing.T) {
	t.Parallel()
	w, of := newWorld(t, func(o *options) { o.Holdout = 0 }), trialCohort(3)
	a := busy(of, fourFields, blackScreen)
	a.faults["t8"] = blackScreen
	w.watch(3, a)
	equal(t, "stops", w.stops(of), "t7 slow_starts, t8 slow_starts")
	equal(t, "against", w.status(of).Stopped[0].Against, playback.AgainstOthers)
}

func TestAQuietCohortStopsItForItselfOrFollowsItsDevice(t *testing.T) {
	t.Parallel()
	w, quiet, tiny, stranger := newWorld(t, nil), newPhone, newPhone, newPhone
	tiny.Cluster, stranger.Device = playback.Poor, "stranger"
	few := func(of playback.Cohort, viewers int) audience {
		a := busy(of, fourFields, blackScreen)
		a.viewers, a.visits = viewers, 2
		return a
	}
	w.watch(5*24, few(quiet, 100), few(tiny, 6), few(stranger, 6))
	equal(t, "stops", w.stops(quiet)+"|"+w.stops(tiny)+"|"+w.stops(stranger), "t7 slow_starts|t7 slow_starts|")
	equal(t, "evidence from", *w.status(tiny).Stopped[0].From, quiet)
	w.watch(8*24, few(quiet, 100), few(tiny, 6))
	equal(t, "a predicted set", fmt.Sprint(w.status(tiny).Source, w.served(tiny)["t7"]), "predicted0")

	w.watch(3, busy(tiny, fourFields, nil))
	equal(t, "stops once it can judge for itself", w.stops(tiny), "")
}

func TestOneClientCanNeitherCauseAStopNorPreventOne(t *testing.T) {
	t.Parallel()
	for flooded, want := range map[string]string{"t8": "t7 errors", "t0": "t7 errors", "t7": "t7 errors"} {
		w, of := newWorld(t, nil), trialCohort(3)
		a, flood := busy(of, allFields, nil), busy(of, allFields, func(p *playback.Play, _ *rand.Rand) {
			p.Outcome, p.WatchMs = playback.OutcomePlayed, known(1e9)
		})
		a.faults["t7"] = func(p *playback.Play, rng *rand.Rand) {
			p.Stalls = 0
			oneInTen(crashes)(p, rng)
		}
		flood.faults["t8"], flood.faults["t0"] = crashes, crashes
		flooder := viewer{plays: 2000}
		for range 30 {
			for id := flooder.id; id < flooder.id+2000; id++ {
				if treatment, _ := w.policy().Assign(id, of); treatment.ID == flooded && id%24 == 0 {
					flooder.id = id
					w.visit(flood, flooder, map[string]float64{})
					break
				}
			}
			w.watch(1, a)
		}
		equal(t, "stops with a flood on "+flooded, w.stops(of), want)
	}
}

func TestAStopEndsInProbationAndLengthensUntilTheFaultIsCured(t *testing.T) {
	t.Parallel()
	w, of := newWorld(t, func(o *options) { o.Guardrails.Retry = day }), trialCohort(3)
	a := busy(of, fourFields, blackScreen)
	for _, days := range []int{1, 2, 4, 8, 16, 16} {
		w.watchUntilStopped(10, a)
		s := w.status(of).Stopped[0]
		equal(t, "days", int(s.Until.Sub(s.Since)/day), days)
		w.clock = s.Until.Add(-1)
		w.round()
		equal(t, "its share just before the end", w.served(of)["t7"], 0)
		w.clock = s.Until
		w.round()
		w.crash()
		equal(t, "stops", w.stops(of), "t7 slow_starts probation")
		within(t, "its share on probation", w.served(of)["t7"], 0.015, 0.03)
	}
	a.faults["t7"] = func(p *playback.Play, _ *rand.Rand) { p.Stalls = 0 }
	w.watch(60, a)
	equal(t, "stops after a cure", w.stops(of), "")
	within(t, "its share after a cure", w.served(of)["t7"], 0.85, 0.92)
	var rulings []string
	for _, change := range w.guardrails.History() {
		rulings = append(rulings, string(change.Action))
	}
	equal(t, "the history", strings.Join(rulings, " "), "stop stop stop stop stop stop lift-stop")
}

// The leader may stop a treatment after another replica has checked a restart, and before it hears of that restart.
func TestARestartKeepsAStopThatItsOperatorCouldNotSee(t *testing.T) {
	t.Parallel()
	w, of := newWorld(t, nil), trialCohort(3)
	restart := operator.Command{Action: operator.Restart, Scope: of.Scope(), Seen: new(operator.Revision)}
	facts, err := w.inspect().Check(restart)
	must(t, err)
	commands, err := w.group.Commands.With(restart, facts)
	must(t, err)
	w.watchUntilStopped(10, busy(of, fourFields, blackScreen))
	w.group.Set(w.group.Files, &commands)
	equal(t, "phase and stops", fmt.Sprint(w.status(of).Phase, " ", w.stops(of)), "bootstrap t7 slow_starts")
}

func TestStopsThatRunOutTogetherAreTriedAgainOneAtATime(t *testing.T) {
	t.Parallel()
	w, a := newWorld(t, func(o *options) { o.Guardrails.Retry = 2 * day }), busy(newPhone, allFields, blackScreen)
	a.faults["t3"], a.faults["t11"] = blackScreen, blackScreen
	w.watch(40, a)
	equal(t, "stops", w.stops(newPhone), "t11 failed_starts, t3 failed_starts, t7 failed_starts")
	stage := w.status(newPhone).Since
	a.faults["t7"] = func(p *playback.Play, _ *rand.Rand) { p.Stalls = 0 }
	for range 45 {
		w.watch(1, a)
		var failing float64
		for _, s := range w.status(newPhone).Treatments {
			if s.ID == "t3" || s.ID == "t11" {
				failing += s.Share
			}
		}
		within(t, "the failing treatments' share", failing, 0, w.Floor)
		if w.stops(newPhone) == "t11 failed_starts, t3 failed_starts probation, t7 failed_starts" {
			equal(t, "the start of the stage", w.status(newPhone).Since, stage)
		}
	}
	w.watch(50, a)
	equal(t, "t7 is still stopped", strings.Contains(w.stops(newPhone), "t7"), false)
	within(t, "its share after a cure", w.served(newPhone)["t7"], 0.8, 0.92)
}

func TestAProbationThatStaysUnclearIsDecidedByItsMean(t *testing.T) {
	t.Parallel()
	for lost, want := range map[float64]string{0: "", 0.2: "t7 watch_time"} {
		w, of := newWorld(t, func(o *options) { o.Guardrails.Retry = 4 * day }), trialCohort(3)
		a := busy(of, allFields, lowCap)
		w.watchUntilStopped(100, a)
		a.faults["t7"] = func(p *playback.Play, _ *rand.Rand) { p.WatchMs.Value *= 1.05 - lost }
		w.clock = w.clock.Add(4 * day)
		w.watch(4*24+3, a)
		equal(t, "stops", w.stops(of), want)
	}
}

func TestAProbationWithTooFewClientsToJudgeFails(t *testing.T) {
	t.Parallel()
	w, of := newWorld(t, func(o *options) { o.Guardrails.Retry, o.Floor = 2*day, 0.01 }), trialCohort(3)
	a := busy(of, fourFields, blackScreen)
	a.viewers, a.visits = 200, 50
	w.watchUntilStopped(20, a)
	w.watch(3*24, a)
	equal(t, "stops", w.stops(of), "t7 slow_starts probation")
	w.watch(2*24, a)
	equal(t, "stops and its share", fmt.Sprint(w.stops(of), " ", w.served(of)["t7"]), "t7 slow_starts 0")
}

func TestAPauseOrAPinDoesNotUseUpAProbation(t *testing.T) {
	t.Parallel()
	ends := map[operator.Action]operator.Action{operator.Pause: operator.Resume, operator.Pin: operator.Unpin}
	for begin, end := range ends {
		w, of := newWorld(t, nil), trialCohort(3)
		a := busy(of, fourFields, blackScreen)
		w.watchUntilStopped(10, a)
		w.clock = w.clock.Add(w.guardrails.Retry)
		w.round()
		must(t, w.do(begin, of, "t9"))
		w.clock = w.clock.Add(w.guardrails.Retry + day)
		w.round()
		must(t, w.do(end, of, ""))
		a.visits, a.faults = 100, nil
		w.watch(3, a)
		equal(t, "stops after a "+string(begin), w.stops(of), "t7 slow_starts probation")
	}
}

func TestAStoppedTreatmentThatBecomesTheDefaultIsHeldToTheDefaultsRule(t *testing.T) {
	t.Parallel()
	check := func(spoil fault, want string) {
		t.Helper()
		w := newWorld(t, ownTrial)
		w.watchUntilStopped(200, busy(newPhone, allFields, spoil))
		w.setFiles(playback.Files{Catalogue: catalogueOf(t, "t0,0", "t7,7", "t7,7", "t0,0")})
		w.round()
		equal(t, "stops", w.stops(newPhone), want)
	}
	check(lowCap, "")
	check(oneInTen(crashes), "")
	check(blackScreen, "t7 failed_starts")
}

func TestLateReportsFromATrialDoNotFailAProbation(t *testing.T) {
	t.Parallel()
	w, of := newWorld(t, func(o *options) { o.TrialShare, o.Guardrails.Retry = 0.5, 2*day }), trialCohort(3)
	a, before := busy(of, fourFields, blackScreen), w.policy()
	w.watchUntilStopped(10, a)
	for client := range uint64(3000) {
		if treatment, served := before.Assign(client, of); treatment.ID == "t7" {
			late := playback.Play{Served: served, Client: playback.Client(client)}
			late.StartupMs = 3000
			w.append(late)
		}
	}
	w.round()
	a.faults["t7"] = nil
	w.clock = w.clock.Add(2 * day)
	w.watch(49, a)
	equal(t, "stops after a cure", w.stops(of), "")
}

func TestOperatorsCanOverrideAStop(t *testing.T) {
	t.Parallel()
	of := trialCohort(3)
	stopped := func() *world {
		w := newWorld(t, nil)
		w.watchUntilStopped(10, busy(of, fourFields, blackScreen))
		return w
	}
	w := stopped()
	must(t, w.do(operator.Pin, of, "t7"))
	w.watch(3, busy(of, fourFields, blackScreen))
	equal(t, "pinned", w.set(of)+", "+w.stops(of), "t7, t7 slow_starts")
	must(t, w.do(operator.Unpin, of, ""))
	equal(t, "its share when unpinned", w.served(of)["t7"], 0)
	must(t, w.do(operator.Restart, of, ""))
	equal(t, "restarted", w.set(of)+w.stops(of), "t11 t3 t7")

	w = stopped()
	delete(w.options.Guardrails.Margins, playback.ReasonSlowStarts)
	w.crash()
	w.round()
	equal(t, "with the guardrail off", w.set(of)+w.stops(of), "t10 t11 t7 t8 t9")

	w = stopped()
	w.setFiles(filesOf(catalogueOf(t, "t7,7", "t7,7.5"), w.options.Trial))
	equal(t, "with new parameters", w.set(of)+w.stops(of), "t10 t11 t7 t8 t9")
	w.setFiles(w.options.Files)
	equal(t, "its share after a rollback", w.served(of)["t7"], 0)
}

func TestADefaultThatNeverStartsIsKeptOnlyForTheHoldout(t *testing.T) {
	t.Parallel()
	w, of := newWorld(t, nil), trialCohort(3)
	a := busy(of, fourFields, blackScreen)
	a.faults["t0"] = blackScreen
	w.watch(20, a)
	counts := w.watch(40, a)
	equal(t, "stops", w.stops(of), "t0 slow_starts, t7 slow_starts")
	equal(t, "their shares", w.served(of)["t0"]+w.served(of)["t7"], 0)
	within(t, "the holdout's plays", counts["t0"], 1, math.Inf(1))
}

func TestWhenEveryOtherTreatmentIsStoppedTheDefaultServes(t *testing.T) {
	t.Parallel()
	for _, of := range []playback.Cohort{newPhone, trialCohort(3)} {
		w, a := newWorld(t, nil), busy(of, fourFields, nil)
		for i := 1; i < treatments; i++ {
			a.faults[fmt.Sprint("t", i)] = blackScreen
		}
		w.watch(60, a)
		before := w.status(of)
		w.crash()
		equal(t, "set, phase and stops", fmt.Sprint(w.set(of), before.Phase, len(before.Stopped)), "t0ready11")
		equal(t, "the change in a restart", cmp.Diff(before.Stopped, w.status(of).Stopped), "")
	}
}

func TestAStopInATrialMovesOnlyItsOwnClients(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ownTrial)
	before := w.policy()
	w.watchUntilStopped(10, busy(newPhone, fourFields, blackScreen))
	for client := range uint64(5000) {
		want, _ := before.Assign(client, newPhone)
		if want.ID == "t7" {
			want = before.Default
		}
		if got, _ := w.policy().Assign(client, newPhone); got != want {
			t.Fatalf("client %d has %s, want %s", client, got.ID, want.ID)
		}
	}
	t7 := w.catalogue.Treatments[7]
	equal(t, "propensities", fmt.Sprintf("%.4f %.4f", w.policy().Propensity(newPhone, t7),
		w.policy().Propensity(trialCohort(0), t7)), "0.0000 0.0417")
	equal(t, "treatments shown", len(w.status(newPhone).Treatments), treatments-1)
}

func TestPredictionsDoNotLearnAStoppedTreatmentsFlatteringQoE(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ownTrial)
	for w.overall().Trial != nil {
		w.watch(1, busy(trialCohort(0), fourFields, blackScreen), busy(trialCohort(1), fourFields, blackScreen))
	}
	equal(t, "a new device's share of it", w.served(newPhone)["t7"], 0)

	// This trial file has t7 as a good treatment, and a device's busy cohort finds otherwise.
	w, sibling := newWorld(t, nil), newPhone
	sibling.Content = playback.SD
	w.watch(100, busy(newPhone, allFields, lowCap))
	w.play(sibling, 5)
	w.clock = w.clock.Add(w.ExploreFor + day)
	w.round()
	equal(t, "a quiet sibling's share of it", fmt.Sprint(w.status(sibling).Source, w.served(sibling)["t7"]), "predicted0")
}

func TestNewDevicesFollowAStopThatMostOfTheirClusterHasMade(t *testing.T) {
	t.Parallel()
	w, poor := newWorld(t, func(o *options) { o.Guardrails.Margins[playback.ReasonDegraded] = 0.3 }), newPhone
	poor.Cluster = playback.Poor
	audienceOf := func(device string, spoil fault) audience {
		return busy(playback.Cohort{Device: device, Cluster: playback.Good, Content: playback.HD}, fourFields, spoil)
	}
	check := func(want string, audiences ...audience) {
		t.Helper()
		w.watch(3, audiences...)
		w.play(newPhone, 1)
		w.play(poor, 1)
		equal(t, "stops in the cluster, and in another", w.stops(newPhone)+"|"+w.stops(poor), want)
	}
	check("|", audienceOf("a", lowCap), audienceOf("b", lowCap))
	check("t7 degraded|", audienceOf("c", lowCap))
	equal(t, "set", len(w.served(newPhone)), 3)
	equal(t, "its share", w.served(newPhone)["t7"], 0)

	// It does well in a far busier cohort that the trial covers.
	dissenter := busy(trialCohort(3), fourFields, nil)
	dissenter.visits *= 5
	check("|", dissenter)
}

func TestTreatmentsThatOnlyTrailedAStoppedOneComeBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	a, trailing := busy(newPhone, fourFields, lowCap), func(m Measurement) bool { return m.Stopped }
	w.watch(40, a)
	equal(t, "some trailed it", slices.ContainsFunc(w.status(newPhone).Measured, trailing), true)
	w.guardrails.Margins[playback.ReasonDegraded] = 0.3
	w.watchUntilStopped(5, a)
	equal(t, "some still do", slices.ContainsFunc(w.status(newPhone).Measured, trailing), false)
	equal(t, "set's size", len(w.served(newPhone)), 5)
}

func TestAStopOfAWorseTreatmentBringsNoneBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(o *options) { o.MinPlays = 50_000 })
	a := busy(newPhone, allFields, crashes)
	a.faults["t3"] = func(p *playback.Play, _ *rand.Rand) { p.Stalls = 1 }
	w.watch(10, a)
	trailing := func(m Measurement) bool { return m.ID == "t3" && m.Stopped }
	equal(t, "stops", w.stops(newPhone), "t7 errors")
	equal(t, "t3 is still dropped", slices.ContainsFunc(w.status(newPhone).Measured, trailing), true)
}

// Format 1 stored no evidence.
func TestAWinnerFromBeforeGuardrailsIsStoppedByNewPlays(t *testing.T) {
	t.Parallel()
	w, of := newWorld(t, func(o *options) { delete(o.Guardrails.Margins, playback.ReasonSlowStarts) }), trialCohort(3)
	a := busy(of, fourFields, blackScreen)
	w.watch(30, a)
	w.checkpoint()
	delete(w.documents, "guardrail/good/hd/old3")
	w.options.Guardrails = guardrail.DefaultSettings()
	w.crash()
	w.round()
	within(t, "its share", w.served(of)["t7"], 0.85, 0.92)
	w.watchUntilStopped(3, a)
}

func TestDocumentsAreStoredExactly(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.watch(3, busy(newPhone, allFields, blackScreen))
	w.checkpoint()
	w.crash()
	for _, name := range []string{"cohort/good/hd/new", "guardrail/good/hd/new", "gain"} {
		var stored, again any
		document, err := w.group.Encode(name)
		must(t, errors.Join(err, json.Unmarshal(w.documents[name], &stored), json.Unmarshal(document, &again)))
		equal(t, "the change in "+name, cmp.Diff(stored, again), "")
	}
}
