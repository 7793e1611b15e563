package tuning

import (
	"fmt"
	"slices"
	"testing"

	"feedfit/playback"
)

// equalCohorts are cohorts in which every treatment plays alike.
type equalCohorts struct {
	name            string
	viewers, visits int // Visits are in an hour, and have about five plays each.
	change          func(*options)
}

var equalSizes = []equalCohorts{
	{"60 viewers", 60, 1, nil},
	{"400 viewers", 400, 3, nil},
	{"5000 viewers", 5000, 20, nil},
	{"100000 viewers", 100_000, 150, nil},
	{"no holdout", 2000, 10, func(o *options) { o.Holdout = 0 }},
	{"in a trial", 2000, 10, func(o *options) { ownTrial(o); o.TrialCohorts = 1000 }},
}

// stoppedByChance counts the cohorts that ever stop a treatment, by a guardrail or for its QoE. Every guardrail is on,
// and looks as often as it can. Evenings are worse than mornings, and half of the cohorts have a mix of apps.
func (e equalCohorts) stoppedByChance(t testing.TB, cohorts, days int) (byGuardrail, byQoE int) {
	w := newWorld(t, func(o *options) {
		o.MinPlays = DefaultSettings().MinPlays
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
