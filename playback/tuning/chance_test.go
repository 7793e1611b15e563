package tuning

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"feedfit/playback"
)

// equalCohorts are cohorts in which every treatment plays alike.
type equalCohorts struct {
	name            string
	viewers, visits int // visits in an hour, of about five plays each
	change          func(*options)
	dirty           bool
}

var equalSizes = []equalCohorts{
	{"60 viewers", 60, 1, nil, false},
	{"400 viewers", 400, 3, nil, false},
	{"5000 viewers", 5000, 20, nil, false},
	{"100000 viewers", 100_000, 150, nil, false},
	{"no holdout", 2000, 10, func(o *options) { o.Holdout = 0 }, false},
	{"in a trial", 2000, 10, func(o *options) { ownTrial(o); o.TrialCohorts = 1000 }, false},
	{"400 viewers, dirty", 400, 3, nil, true},
	{"5000 viewers, dirty", 5000, 20, nil, true},
}

// spoil has bots, an hour's outage a week, starts that are timed in the background, and Unix times as watch time.
func (w *world) spoil(p *playback.Play) {
	switch chance := w.rng.IntN(100); {
	case p.Client%100 == 0:
		p.StartupMs, p.WatchMs, p.Outcome = 600, known(0), playback.OutcomeLeftWaiting
	case w.clock.Weekday() == time.Tuesday && w.clock.Hour() == 19:
		p.StartupMs, p.WatchMs, p.Outcome = 8000, known(0), playback.OutcomeError
	case chance == 0:
		p.StartupMs = 600_000 * w.rng.Float64()
	case chance == 1:
		p.WatchMs = known(float64(w.clock.UnixMilli()))
	}
}

// stoppedByChance counts the cohorts that ever stop a treatment, by a guardrail or for its QoE. Every guardrail is on,
// and looks as often as it can. Evenings are worse than mornings, and half of the cohorts have a mix of apps.
func (e equalCohorts) stoppedByChance(t testing.TB, cohorts, days int) (byGuardrail, byQoE int) {
	w := newWorld(t, func(o *options) {
		o.MinPlays, o.Unmeasured = DefaultSettings().MinPlays, true
		o.Guardrails.Margins[playback.ReasonData], o.Guardrails.Margins[playback.ReasonDegraded] = 0.1, 0.1
		if e.change != nil {
			e.change(o)
		}
	})
	audiences := make([]audience, cohorts)
	for i := range audiences {
		sends := func(p *playback.Play) {
			if w.clock.Hour() >= 18 {
				p.StartupMs, p.WatchMs.Value = 1.5*p.StartupMs, 1.5*p.WatchMs.Value
			}
			if e.dirty {
				w.spoil(p)
			}
			if i%2 == 0 {
				oldAndNewApps(p)
			}
		}
		of := playback.Cohort{Device: fmt.Sprint("equal", i), Cluster: playback.Good, Content: playback.HD}
		audiences[i] = audience{of: of, first: uint64(i * e.viewers), viewers: e.viewers, visits: e.visits, app: sends}
	}
	guarded, trailed := map[playback.Cohort]bool{}, map[playback.Cohort]bool{}
	for range days {
		w.watch(24, audiences...)
		for of, c := range w.cohorts.All {
			if len(c.stops) > 0 && !guarded[of] {
				guarded[of] = true
				t.Logf("%+v", c.stops[0].Finding)
			}
			if slices.ContainsFunc(c.Scores, func(s score) bool { return s.Stopped }) {
				trailed[of] = true
			}
		}
	}
	return len(guarded), len(trailed)
}

func TestEqualTreatmentsAreStoppedInUnderOnePercentOfCohorts(t *testing.T) {
	t.Parallel()
	var stopped, all int
	for _, size := range equalSizes {
		cohorts := 300 / size.visits
		byGuardrail, byQoE := size.stoppedByChance(t, cohorts, 14)
		stopped, all = stopped+byGuardrail+byQoE, all+cohorts
	}
	within(t, fmt.Sprint("the share of ", all), float64(stopped)/float64(all), 0, 0.0099)
}

// BenchmarkChanceStops is the same over more cohorts and 30 days. It takes minutes.
func BenchmarkChanceStops(b *testing.B) {
	for _, size := range equalSizes {
		b.Run(size.name, func(b *testing.B) {
			cohorts := min(1000, 5000/size.visits)
			for b.Loop() {
				byGuardrail, byQoE := size.stoppedByChance(b, cohorts, 30)
				b.ReportMetric(float64(cohorts), "cohorts")
				b.ReportMetric(float64(byGuardrail), "by-guardrail")
				b.ReportMetric(float64(byQoE), "by-qoe")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
