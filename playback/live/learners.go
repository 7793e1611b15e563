package live

import (
	"context"
	"fmt"
	"math"
	"runtime/pprof"
	"time"

	"feedfit/playback"
	"feedfit/playback/experiment"
	"feedfit/playback/guardrail"
	"feedfit/playback/learner"
	"feedfit/playback/operator"
	"feedfit/playback/patience"
	"feedfit/playback/tuning"
)

// Settings are those of playback's learners.
type Settings struct {
	Tuning            tuning.Settings
	Guardrails        guardrail.Settings
	Patience          patience.Settings
	Rollout           playback.Rollout
	ExperimentClients int
}

// DefaultSettings assume no patience.
func DefaultSettings() Settings {
	return Settings{
		Tuning: tuning.DefaultSettings(), Guardrails: guardrail.DefaultSettings(),
		ExperimentClients: experiment.DefaultMaxClients,
	}
}

// control is the split that is in force.
func (s *Settings) control() playback.Split {
	if s.Rollout.Shadow {
		return 0
	}
	return s.Rollout.Control
}

// terms gives the flags that decide who is in which arm.
func (s *Settings) terms() string {
	return fmt.Sprintf("--shadow=%t --control-share=%g --holdout=%g --trial-share=%g",
		s.Rollout.Shadow, s.control().Share(), s.Tuning.Holdout, s.Tuning.TrialShare)
}

// learners are those that answer operators' questions.
type learners struct {
	guardrails *guardrail.Learner
	tuning     *tuning.Learner
	experiment *experiment.Learner
	patience   *patience.Learner
}

// addLearners puts the guardrails first, since tuning reads their stops.
func (w *worker) addLearners() {
	s, docs := &w.Settings, &w.group.Documents
	experiments := experiment.Settings{Control: s.control(), MaxClients: s.ExperimentClients}
	w.learners = learners{
		guardrail.New(s.Guardrails, s.Tuning.Settings, docs),
		tuning.New(s.Tuning, docs), experiment.New(experiments, s.Tuning.Scoring, docs), patience.New(s.Patience, docs),
	}
	w.group.Learners = []learner.Learner{w.guardrails, w.tuning, w.experiment, w.patience}
	for _, build := range w.Learners {
		w.group.Learners = append(w.group.Learners, build(docs))
	}
}

func (w *worker) inspect() tuning.Inspector { return w.tuning.Inspect(w.policy(), w.pacer.pause) }

// Figures are what the learners have found. They never change.
type Figures struct {
	Experiments experiment.Report
	Waiting     patience.Figures
	Census      tuning.Census

	countedAt, measuredAt time.Time
}

// recentFigures reuses figures for a while, since they take a look at every cohort, and at every client.
func (w *worker) recentFigures(last *Figures, fresh bool) *Figures {
	var was Figures
	if last != nil {
		was = *last
	}
	is := was
	if fresh || time.Since(was.countedAt) > time.Second {
		is.Census, is.countedAt = w.inspect().Census(), time.Now()
	}
	if fresh || time.Since(was.measuredAt) > 10*time.Second {
		is.Experiments, is.Waiting = w.experiment.Report(&w.group.View, w.pacer.pause), w.patience.Figures()
		is.measuredAt = time.Now()
	}
	if r := &is.Experiments.Ranking; r.Mismatch && !was.Experiments.Ranking.Mismatch {
		w.Log.Warn("the ranking experiment's arms do not fit control-share, so its ratios are not to be trusted; "+
			"one arm's lists or reports may be getting lost",
			"planned_clients", r.Clients, "control_clients", r.ControlClients, "control_share", r.ControlShare)
	}
	if p := &is.Waiting.Patience; p.Source == patience.FromViewers && was.Waiting.Patience.Source != p.Source {
		w.Log.Info("planning with the patience that viewers have shown",
			"mean_ms", p.Assumed.MeanMs, "leave_share", p.Assumed.LeaveShare)
	}
	return &is
}

// mode is what is being served, in outline.
type mode struct {
	paused    bool
	tunedFrom string
	trial     uint16 // the running one's number, or 0
}

// logMode logs what has changed since its last call.
func (w *worker) logMode(policy *playback.Policy) {
	was, is := w.mode, mode{w.commands.Paused, w.tuning.Inspect(policy, nil).TunedFrom(), 0}
	if policy.Terms.TrialShare > 0 {
		is.trial = policy.Terms.Trial
	}
	switch w.mode = is; {
	case is == was:
		return
	case is.trial != 0 && is.trial != was.trial:
		w.Log.Info("a trial is running", "number", is.trial, "share", policy.Terms.TrialShare)
	case is.trial == 0 && was.trial != 0:
		w.Log.Info("trial ended", "number", was.trial)
	}
	switch {
	case is.paused:
		w.Log.Warn("everyone gets the default treatment until POST /api/resume on the admin listener")
	case is.tunedFrom != tuning.TunedFromNothing:
		w.Log.Info("tuning from trial results", "from", is.tunedFrom)
	case is.trial != 0:
		w.Log.Info("tuning begins when the trial ends")
	case w.Settings.Tuning.TrialShare > 0:
		w.Log.Warn("the last trial has no results for these treatments; " +
			"begin another with POST /api/trial on the admin listener")
	default:
		w.Log.Info("no trial results, so everyone gets the default treatment; "+
			"begin a trial with --trial-share 0.1, or give results with --rct", "treatment", policy.Default.ID)
	}
}

// train runs on a goroutine of its own, since it takes seconds. Nothing waits for it, since it stores nothing.
func (w *worker) train() {
	training := w.tuning.Training()
	if training == nil || w.trained != nil {
		return
	}
	run := func() {
		began, pacer := time.Now(), pacer{traffic: &w.host.traffic, hurry: w.Interval == 0}
		training.Run(pacer.pause)
		w.Log.Info("trained the predictor", "seconds", math.Round(time.Since(began).Seconds()*10)/10)
	}
	if w.Interval == 0 {
		run()
		training.Install()
		return
	}
	done := make(chan func(), 1)
	w.trained = done
	go pprof.Do(context.Background(), pprof.Labels("route", "training"), func(context.Context) {
		run()
		done <- training.Install
	})
}

// Status is the service's learning as a whole, as the admin API describes it.
type Status struct {
	operator.Controls
	tuning.Status
	experiment.Report
	patience.Figures
	Revision     string             `json:"revision"` // for a command's if_revision
	PausedAt     time.Time          `json:"paused_at,omitzero"`
	Shadow       bool               `json:"shadow"`
	Stopped      []tuning.StopCount `json:"stopped"`
	SampleShare  float64            `json:"sample_share"`
	Catalogue    CatalogueStatus    `json:"catalogue"`
	Disagreement []string           `json:"disagreement"`           // the replicas' flags, while they differ
	RemovedPins  []operator.Rule    `json:"removed_pins,omitempty"` // only in a command's answer
}

func (w *worker) status() Status {
	s := w.publishWith(true)
	return Status{
		w.commands.Clone(), w.inspect().Status(), s.Figures.Experiments, s.Figures.Waiting,
		w.operatorRevision(), w.commands.PausedAt, w.Settings.Rollout.Shadow, s.Figures.Census.Stopped,
		s.Sample.Share(), s.Catalogue, append([]string{}, w.disagreement...), nil,
	}
}

// Status gives the controls, the trial and the gains.
func (h *Host) Status(ctx context.Context) (Status, error) {
	return ask(ctx, h, true, func(w *worker) (Status, error) { return w.status(), nil })
}

// Cohorts gives a page of the cohorts that match a query.
func (h *Host) Cohorts(ctx context.Context, q tuning.Query) (tuning.Page, error) {
	return ask(ctx, h, true, func(w *worker) (tuning.Page, error) { return w.inspect().Cohorts(q), nil })
}

// Cohort describes one cohort, or fails with an operator.Refusal if it is not known.
func (h *Host) Cohort(ctx context.Context, of playback.Cohort) (tuning.CohortDetail, error) {
	return ask(ctx, h, true, func(w *worker) (tuning.CohortDetail, error) {
		detail, err := w.inspect().Cohort(of)
		detail.Revision = w.operatorRevision()
		return detail, err
	})
}
