package config

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"feedfit/playback"
	"feedfit/playback/azeem"
	"feedfit/playback/learner"
	"feedfit/playback/live"
	"feedfit/playback/patience"
	"feedfit/playback/stats"
	"feedfit/playback/tuning"
)

func addLearningFlags(flags *pflag.FlagSet) {
	d := tuning.DefaultSettings()
	flags.Int("min-plays", d.MinPlays, "plays that measure one treatment in one cohort")
	flags.Duration("explore-for", d.ExploreFor,
		"how long one stage of exploring may take, before the cohort is served by prediction")
	flags.Duration("half-life", d.HalfLife, "time in which a play loses half its weight, once its cohort is ready")
	flags.Float64("floor", d.Floor, "least `share` of each treatment in a ready cohort's set")
	flags.Duration("stale-after", d.StaleAfter, "age at which a ready cohort explores again")
	flags.Float64("holdout", d.Holdout, "`share` of clients kept on the default treatment, to measure the gain")
	flags.Float64("trial-share", d.TrialShare, "`share` of clients on which the service runs a randomised trial")
	flags.Int("trial-cohorts", d.TrialCohorts, "most cohorts in that trial")
	flags.Int("trial-plays", d.TrialPlays, "plays at which it ends (default: --min-plays for each cohort and treatment)")
	flags.Duration("trial-age", d.TrialAge, "age at which it ends")

	addGuardrailFlags(flags)

	f := d.Formula
	flags.Float64("qoe-stall-weight", f.Stall, "weight in QoE of plays that stall")
	flags.Float64("qoe-switch-weight", f.Switch, "weight of plays with large bitrate switches")
	flags.Float64("qoe-slow-start-weight", f.SlowStart, "weight of plays that start slowly")
	flags.Float64("qoe-degraded-weight", f.Degraded, "weight of time below the best rendition")
	flags.Int("qoe-stalls", f.MinStalls, "stalls that count against a play")
	flags.Int("qoe-switches", f.MinSwitches, "large switches that count against a play")
	flags.Float64("qoe-slow-start-ms", f.SlowStartMs, "a longer start is slow")
	flags.Float64("qoe-degraded-from", f.TailFrom, "`quantile` of plays from which the degraded share is averaged")
	flags.Float64("qoe-degraded-to", f.TailTo, "`quantile` up to which it is")
}

// learning also takes some of the settings that have been read into s.
func (v *values) learning(s *Serve) live.Settings {
	const mostClients = 10_000_000 // Each 64th of the clients is stored as one document.
	v.require(s.ExperimentClients <= mostClients, "experiment-clients", "at most %d", mostClients)
	if v.IsSet("patience") {
		v.faults = append(v.faults, errors.New("FEEDFIT_PATIENCE: is now FEEDFIT_EXPLORE_FOR"))
	}
	return live.Settings{
		Tuning: v.tuning(s.Settings, s.MaxCohorts), Guardrails: v.guardrails(), Rollout: v.rollout(),
		Patience:          patience.Settings{Assumed: playback.Patience(s.Patience), Fixed: v.IsSet("viewer-patience")},
		ExperimentClients: s.ExperimentClients,
	}
}

func (v *values) tuning(method azeem.Settings, maxCohorts int) tuning.Settings {
	const most = 1_000_000_000
	scoring := stats.Scoring{
		Formula: v.formula(), HalfLife: v.duration("half-life", time.Second), MinPlays: v.whole("min-plays", 1, most),
	}
	return tuning.Settings{
		Settings: learner.Settings{
			Scoring: scoring, StaleAfter: v.duration("stale-after", time.Second), MaxCohorts: maxCohorts,
		},
		Method:       method,
		ExploreFor:   v.duration("explore-for", time.Second),
		Floor:        v.number("floor", 0, 1),
		Holdout:      v.number("holdout", 0, 0.5),
		TrialShare:   v.number("trial-share", 0, 1),
		TrialCohorts: v.whole("trial-cohorts", 1, 1000),
		TrialPlays:   v.whole("trial-plays", 0, most),
		TrialAge:     v.duration("trial-age", time.Second),
	}
}

func (v *values) formula() playback.Formula {
	const most = 1_000_000
	f := playback.Formula{
		Stall:       v.number("qoe-stall-weight", 0, most),
		Switch:      v.number("qoe-switch-weight", 0, most),
		SlowStart:   v.number("qoe-slow-start-weight", 0, most),
		Degraded:    v.number("qoe-degraded-weight", 0, most),
		MinStalls:   v.whole("qoe-stalls", 1, most),
		MinSwitches: v.whole("qoe-switches", 1, most),
		SlowStartMs: v.number("qoe-slow-start-ms", 0, most),
		TailFrom:    v.number("qoe-degraded-from", 0, 0.99),
		TailTo:      v.number("qoe-degraded-to", 0, 1),
	}
	v.require(f.TailTo-f.TailFrom > 0.001, "qoe-degraded-to", "above qoe-degraded-from")
	v.require(f.Stall+f.Switch+f.SlowStart+f.Degraded > 1e-9, "qoe-stall-weight", "above 0 when the other weights are 0")
	return f
}
