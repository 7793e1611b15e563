package tuning

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"feedfit/playback"
)

// Cursor covers the plays that have been folded in. Loading an older document moves it back.
func (st *State) Cursor() playback.Cursor { return st.cursor }

// Fold counts plays. Each partition's entries must follow on from Cursor, in order.
// A cohort that already includes an entry passes over it, so the log can be replayed from anywhere.
// To bound memory, it stops once it has met many new cohorts, and returns the entries to fold after Evict.
func (st *State) Fold(entries []playback.Entry, now time.Time) (rest []playback.Entry) {
	st.prepare(now)
	// Cohorts are far larger than the processor's caches, so each is visited once, with all its plays.
	queued := make([]queuedPlay, 0, len(entries))
	var firsts []int
	mostCohorts := len(st.cohorts) + max(1000, st.MaxCohorts/4)
	for i := range entries {
		if len(st.cohorts) >= mostCohorts {
			rest = entries[i:]
			break
		}
		entry := &entries[i]
		st.foldIntoSummary(entry)
		st.experiments.Fold(entry, st.terms())
		for j := range entry.Plays {
			c := st.cohortOf(&entry.Plays[j])
			if c.lastQueued == 0 {
				firsts = append(firsts, len(queued))
			} else {
				queued[c.lastQueued-1].next = len(queued)
			}
			queued = append(queued, queuedPlay{Play: &entry.Plays[j], entry: entry, cohort: c})
			c.lastQueued = len(queued)
		}
		st.cursor[entry.Partition] = entry.Position
		st.pace()
	}
	for _, first := range firsts {
		st.foldIntoCohort(queued, first)
		st.pace()
	}
	return rest
}

// queuedPlay is a link in the list of one cohort's new plays.
type queuedPlay struct {
	*playback.Play
	entry  *playback.Entry
	cohort *cohort
	next   int // next is the place in the queue of the cohort's next play, or 0 after its last.
}

// foldIntoSummary counts an entry in the figures that are across all cohorts.
func (st *State) foldIntoSummary(entry *playback.Entry) {
	if entry.Position <= st.summary.Folded[entry.Partition] {
		return
	}
	st.summary.Folded[entry.Partition] = entry.Position
	for i := range entry.Plays {
		p := &entry.Plays[i]
		st.routeToGain(p)
		if i == len(entry.Plays)-1 || entry.Plays[i+1].Client != p.Client {
			st.addRouted()
		}
	}
}

func (st *State) foldIntoCohort(queued []queuedPlay, first int) {
	c, counted := queued[first].cohort, false
	c.lastQueued = 0
	for p := &queued[first]; p != nil; {
		var next *queuedPlay
		if p.next != 0 {
			next = &queued[p.next]
		}
		endsEntry := next == nil || next.entry != p.entry
		if folded := &c.Folded[p.entry.Partition]; p.entry.Position > *folded {
			st.routePlay(c, p.Play)
			counted = true
			if endsEntry || next.Client != p.Client {
				st.addRouted()
			}
			if endsEntry {
				*folded = p.entry.Position
			}
		}
		p = next
	}
	if counted && !c.played {
		c.played, st.played = true, append(st.played, c)
	}
	if counted {
		st.unsaved[c.Cohort] = true
	}
}

// addRouted gives each result its share of one client's plays together, so that the first are not favoured.
func (st *State) addRouted() {
	for rest := st.routed; len(rest) > 0; {
		same := 1
		for i := 1; i < len(rest); i++ {
			if rest[i].result == rest[0].result {
				rest[same], rest[i] = rest[i], rest[same]
				same++
			}
		}
		rest[0].result.add(&st.Settings, rest[:same])
		rest = rest[same:]
	}
	clear(st.routed)
	st.routed = st.routed[:0]
}

// route passes over a video that was only preloaded, which would otherwise count as a faultless play.
func (st *State) route(r *result, p *playback.Play, weight float64) {
	if p.Begins() {
		st.routed = append(st.routed, weighted{p, r, weight})
	}
}

// cohortOf gives a play's cohort. A new cohort starts in the state in which the policy has been serving it.
func (st *State) cohortOf(p *playback.Play) *cohort {
	c := st.cohorts[p.Cohort]
	if c == nil {
		of := p.Cohort
		of.Device = strings.Clone(of.Device) // The name would otherwise keep a whole log entry in memory.
		c = st.newCohort(of)
		if p.AtMs != 0 {
			c.Since = time.UnixMilli(min(p.AtMs, st.now.UnixMilli())).UTC()
		}
		st.cohorts[of] = c
		st.dropDisallowed(c) // The set that all new cohorts share knows nothing of scoped bans.
	}
	return c
}

func (st *State) newCohort(of playback.Cohort) *cohort {
	c := &cohort{Cohort: of, Command: st.commands.lastNumber(), progress: st.noProgress()}
	c.Since = st.now
	if st.model != nil {
		c.Model, c.Bootstrap = st.model.digest, st.versions(st.model.bootstrap)
		c.begin(playback.PhaseBootstrap, c.Bootstrap, st.now)
		c.Stage = 0
	}
	if st.summary.Trial.Running && !st.summary.Trial.Closed {
		c.TrialNumber = st.summary.Trial.Number
	}
	return c
}

// routeFading sends a play, weighed by its own age, to a result that fades.
func (st *State) routeFading(r *result, p *playback.Play, weight float64) {
	// Fading touches every bucket, so it waits until it would change the weights by a thousandth.
	worthFading := st.HalfLife / 700
	if st.now.Sub(r.At) > worthFading {
		r.fade(st.now, st.HalfLife)
	}
	if p.AtMs != 0 && st.now.UnixMilli()-p.AtMs > worthFading.Milliseconds() {
		weight *= fading(time.UnixMilli(p.AtMs), st.now, st.HalfLife)
	}
	st.route(r, p, weight)
}

func (st *State) routeToGain(p *playback.Play) {
	switch {
	case p.Group == playback.Tuned:
		st.routeFading(&st.summary.Tuned, p, 1)
	case p.Group == playback.Holdout && p.Treatment == st.summary.Default:
		st.routeFading(&st.summary.Holdout, p, 1)
	}
}

// routePlay counts a play in its cohort, and sends it to each of the cohort's results that it belongs to.
func (st *State) routePlay(c *cohort, p *playback.Play) {
	c.AllPlays++
	st.routeFading(&c.Traffic, p, 1)
	untuned := p.Group == playback.Holdout || p.Group == playback.Plain && st.model == nil
	if untuned && p.Treatment == c.Default {
		st.routeFading(&c.Baseline, p, 1)
		st.addDefaultEvidence(c, p)
	}
	c.unjudged++
	switch p.Group {
	case playback.Holdout:
		c.HoldoutPlays++
	case playback.InTrial:
		c.TrialPlays++
		// A late play of a stopped treatment would be held against it on probation.
		if st.inTrial(c) && p.Stage == c.TrialNumber && (p.Treatment == c.Default || !c.stopped(p.Treatment)) {
			st.route(c.trialResult(p.Treatment), p, 1)
			st.addEvidence(&c.TrialEvidence, p, 1)
		}
	default:
		if c.Plays == nil {
			c.Plays = map[uint64]int64{}
		}
		c.Plays[p.Treatment]++
		st.routeToArm(c, p)
		st.routeToPin(c, p)
	}
}

// routeToArm passes over a play that was served in another stage, and so has nothing to be compared with.
func (st *State) routeToArm(c *cohort, p *playback.Play) {
	a := c.arm(p.Treatment)
	if a == nil || p.Group != playback.Tuned || p.Slots == 0 || p.Stage != c.Stage {
		return
	}
	// Weighed against its share, every arm has the same mix of hours, however shares have moved.
	if c.Phase == playback.PhaseReady {
		st.routeFading(&a.Result, p, playback.Slots/float64(len(c.Arms)*int(p.Slots)))
		c.fresh++
	} else {
		st.route(&a.Result, p, 1)
	}
	// The default's arm is added to its holdout, so a play weighs the same in both at about the holdout's usual share.
	const holdoutSlots = playback.Slots / 20
	st.addEvidence(&c.Evidence, p, holdoutSlots/float64(p.Slots))
}

// addDefaultEvidence takes a play of a client that is kept on the default treatment.
func (st *State) addDefaultEvidence(c *cohort, p *playback.Play) {
	if st.model != nil {
		st.addEvidence(&c.Evidence, p, 1)
	}
	if st.trialRuns() && st.inTrial(c) && !st.commands.Paused {
		st.addEvidence(&c.TrialEvidence, p, 1)
	}
}

func (c *cohort) trialResult(treatment uint64) *result {
	if c.Trial == nil {
		c.Trial = map[uint64]*result{}
	}
	if c.Trial[treatment] == nil {
		c.Trial[treatment] = &result{}
	}
	return c.Trial[treatment]
}

// Evict keeps to MaxCohorts by forgetting those with the least traffic, in which a name that one client made up
// counts as one play. The trial's are all kept. A replica that does not lead must keep the stored ones too.
func (st *State) Evict(keepStored bool) {
	defer st.dropReplaced()
	var exempt map[playback.Cohort][]playback.Result
	if st.model != nil {
		exempt = st.model.rows
	}
	excess := len(st.cohorts) - len(exempt) - st.MaxCohorts
	if excess <= 0 {
		return
	}
	type ranked struct {
		*cohort
		traffic float64
	}
	var candidates []ranked
	for _, c := range st.cohorts {
		if exempt[c.Cohort] != nil || keepStored && c.stored {
			continue
		}
		traffic := c.traffic(st.now, st.HalfLife)
		// What took weeks to measure is not lost to a flood of names in a quiet month.
		if len(c.Archive)+len(c.Stops) > 0 || slices.ContainsFunc(c.Scores, func(s score) bool { return s.Done }) {
			traffic += leastBuckets * fading(c.Traffic.At, st.now, st.StaleAfter)
		}
		candidates = append(candidates, ranked{c, traffic})
	}
	slices.SortFunc(candidates, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.traffic, b.traffic), a.Traffic.At.Compare(b.Traffic.At), a.Compare(b.Cohort))
	})
	for _, c := range candidates[:min(len(candidates), excess+st.MaxCohorts/20)] {
		st.forget(c.Cohort)
		if c.stored {
			st.changed(c.cohort) // The cohort's document must be deleted.
		}
	}
}

// dropReplaced lets go of the played cohorts that were evicted or loaded again, since a follower never advances.
func (st *State) dropReplaced() {
	st.played = slices.DeleteFunc(st.played, func(c *cohort) bool { return st.cohorts[c.Cohort] != c })
}
