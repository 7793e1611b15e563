package guardrail

import (
	"math"
	"slices"
	"time"

	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/operator"
	"feedfit/playback/stats"
)

// Settings say how much worse than the default a treatment may be.
type Settings struct {
	// Margins are shares of the default's mean for watch time and data, and are otherwise added to its share.
	// A reason with no margin stops nothing.
	Margins map[playback.Reason]float64
	Retry   time.Duration // the length of a first stop
}

// DefaultSettings leave data use and degraded quality to the operator.
func DefaultSettings() Settings {
	return Settings{Retry: 14 * 24 * time.Hour, Margins: map[playback.Reason]float64{
		playback.ReasonErrors: 0.01, playback.ReasonFailedStarts: 0.02, playback.ReasonSlowStarts: 0.1,
		playback.ReasonWatchTime: 0.05,
	}}
}

func (s *Settings) margin(reason playback.Reason) float64 {
	if margin, on := s.Margins[reason]; on {
		return margin
	}
	return math.Inf(1)
}

// Learner is a learner.Learner.
type Learner struct {
	Settings
	docs    *learner.Documents
	cohorts learner.Cohorts[*cohort]
	history *history
	batch   stats.Batch

	published map[playback.Cohort][]playback.Stop // nil after a change
	commands  *operator.Commands                  // those that the cohorts have undergone

	due      []*cohort    // the rest of the pass
	sources  *sourceStops // nil unless the pass spreads stops
	spreadAt time.Time
}

// cohort is the guardrails' document of one cohort. A treatment is its Version.
type cohort struct {
	learner.Record
	// Evidence covers one stage, and TrialEvidence one trial, each beside one default's plays of the same time.
	Stage         uint16      `json:"stage"`
	TrialNumber   uint16      `json:"trial_number,omitempty"`
	Default       uint64      `json:"default,omitempty"`
	Evidence      evidenceSet `json:"evidence,omitempty"`
	TrialEvidence evidenceSet `json:"trial_evidence,omitempty"`
	Stops         []stop      `json:"stops,omitempty"`

	unjudged int // plays since the last look
}

// Valid implements learner.Stored.
func (c *cohort) Valid() bool { return c.Evidence.valid() && c.TrialEvidence.valid() }

// Precious implements learner.Recorded.
func (c *cohort) Precious() bool { return len(c.Stops) > 0 }

// New returns a learner that has stopped nothing.
func New(settings Settings, shared learner.Settings, docs *learner.Documents) *Learner {
	l := &Learner{Settings: settings, docs: docs, history: new(history), batch: stats.Batch{Scoring: shared.Scoring}}
	l.cohorts = learner.NewCohorts[*cohort]("guardrail/", shared, docs)
	docs.Add(historyName, l.history)
	return l
}

// Load implements learner.Learner.
func (l *Learner) Load(name string, document []byte) error {
	if name == historyName {
		return l.loadHistory(document)
	}
	own, err := l.cohorts.Load(name, document, new(cohort))
	if own {
		l.published = nil
	}
	return err
}

// Fold implements learner.Learner.
func (l *Learner) Fold(entry *playback.Entry, v *learner.View) {
	for i := range entry.Plays {
		p := &entry.Plays[i]
		if p.Treatment == 0 {
			continue
		}
		c := l.cohorts.All[p.Cohort]
		if c == nil {
			c = &cohort{Record: learner.Record{Cohort: p.Cohort}, Default: v.Policy.Default.Version}
			l.cohorts.Add(c, v)
		}
		if l.docs.Takes(c, entry) {
			l.follow(c, v)
			l.count(c, p, v)
		}
	}
	l.batch.Flush()
	if l.cohorts.Crowded() {
		l.evict(v)
	}
}

// follow drops evidence that would not cover the same period as the plays to come.
func (l *Learner) follow(c *cohort, v *learner.View) {
	stage, trial, byDefault := c.Stage, c.TrialNumber, v.Policy.Default.Version
	if set := v.Policy.SetOf(c.Cohort); set != nil {
		stage = set.Stage
	}
	if v.Policy.Trial.Covers(c.Cohort) {
		trial = v.Policy.Trial.Number
	} else if !v.Commands.Paused {
		trial = 0
	}
	if stage != c.Stage || byDefault != c.Default {
		l.drop(c, &c.Evidence)
		c.resumeProbation(v.Now)
	}
	if trial != c.TrialNumber || byDefault != c.Default {
		l.drop(c, &c.TrialEvidence)
	}
	c.Stage, c.TrialNumber, c.Default = stage, trial, byDefault
}

func (l *Learner) drop(c *cohort, set *evidenceSet) {
	if *set != nil {
		*set = nil
		l.docs.Urgent(c)
	}
}

// count passes over a play of another stage or trial, which has nothing to be compared with.
func (l *Learner) count(c *cohort, p *playback.Play, v *learner.View) {
	l.batch.AddFading(&c.Traffic, p, 1, v.Now)
	c.unjudged++
	tuning := v.Policy.Others != nil
	switch {
	case v.Commands.Paused:
	case p.Treatment == c.Default && (p.Group == playback.Holdout || p.Group == playback.Plain && !tuning):
		if tuning {
			l.addEvidence(&c.Evidence, p, 1, v.Now)
		}
		if c.TrialNumber != 0 {
			l.addEvidence(&c.TrialEvidence, p, 1, v.Now)
		}
	case p.Group == playback.InTrial && p.Stage == c.TrialNumber:
		if p.Treatment == c.Default || c.stop(p.Treatment) == nil { // A late play would count against a probation.
			l.addEvidence(&c.TrialEvidence, p, 1, v.Now)
		}
	case p.Group == playback.Tuned && p.Slots > 0 && p.Stage == c.Stage && serves(v.Policy.SetOf(c.Cohort), p.Treatment):
		// The default's arm is added to its holdout, so a play weighs the same in both at about the holdout's usual share.
		const holdoutSlots = playback.Slots / 20
		l.addEvidence(&c.Evidence, p, holdoutSlots/float64(p.Slots), v.Now)
	}
}

func serves(set *playback.Set, treatment uint64) bool {
	matches := func(t *playback.Treatment) bool { return t.Version == treatment }
	return set != nil && slices.ContainsFunc(set.Treatments, matches)
}

// evict keeps all of the cohorts that the trial covers.
func (l *Learner) evict(v *learner.View) {
	covered := func(of playback.Cohort) bool { return v.Policy.Sets[of] != nil && v.Policy.Sets[of].Covered }
	if l.cohorts.Evict(v, covered) {
		l.published = nil
	}
}

// Advance sees to one cohort.
func (l *Learner) Advance(v *learner.View) (more bool) {
	if l.due == nil {
		l.beginPass(v)
	}
	if len(l.due) == 0 {
		l.due = nil
		return false
	}
	c := l.due[0]
	l.due = l.due[1:]
	l.follow(c, v)
	if v.Commands.Paused || v.Overrides.Pin(c.Cohort).Treatment != nil {
		l.hold(c, v)
		return true
	}
	if c.needsJudging() {
		c.unjudged = 0
		l.judge(c, c.Evidence, v)
		l.judge(c, c.TrialEvidence, v)
	}
	l.liftEasedStops(c, v)
	l.tryAgain(c, v)
	if l.sources != nil {
		l.inheritStops(c, v)
	}
	return true
}

func (l *Learner) beginPass(v *learner.View) {
	l.evict(v)
	l.sources = nil
	if len(v.Policy.Stops) > 0 && v.Now.Sub(l.spreadAt).Abs() >= time.Second {
		l.sources, l.spreadAt = l.sourceStops(v), v.Now
	}
	for _, c := range l.cohorts.All {
		if l.sources != nil || len(c.Stops) > 0 || c.needsJudging() {
			l.due = append(l.due, c)
		}
	}
}

// needsJudging waits for more plays than a look costs, which is as much as folding a few for each treatment.
func (c *cohort) needsJudging() bool {
	const playsPerTreatment = 20
	return c.unjudged > 0 && c.unjudged >= playsPerTreatment*(len(c.Evidence)+len(c.TrialEvidence))
}

// hold is for a cohort whose set has no plays. Under a pin the default's go on, and would be of another period.
func (l *Learner) hold(c *cohort, v *learner.View) {
	if !v.Commands.Paused {
		c.Evidence, c.TrialEvidence, c.unjudged = nil, nil, 0
	}
	if c.probation() != nil {
		c.resumeProbation(v.Now)
		l.docs.Touch(c)
	}
}

// Publish lifts the stops of cohorts that have been restarted, and gives the rest.
func (l *Learner) Publish(p *playback.Policy, v *learner.View) {
	if l.published == nil || l.commands != v.Commands {
		published := map[playback.Cohort][]playback.Stop{}
		for of, c := range l.cohorts.All {
			for _, command := range v.Commands.After(c.Command, of) {
				if lifted := func(s stop) bool { return command.Lifts(s.Number) }; c.stopWhere(lifted) != nil {
					c.Stops = slices.DeleteFunc(c.Stops, lifted)
					l.docs.Urgent(c)
				}
			}
			c.Command = max(c.Command, v.Commands.LastNumber())
			for _, s := range c.Stops {
				published[of] = append(published[of], s.Stop)
			}
		}
		l.published, l.commands = published, v.Commands
	}
	p.Stops = l.published
}
