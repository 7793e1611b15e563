package live

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"feedfit/playback"
	"feedfit/playback/azeem"
)

// Store keeps a numbered log of counted plays, and the learner's documents.
type Store interface {
	// Plays gives about most of the plays after a number, and the number of the last.
	Plays(after uint64, most int, pace func()) (plays []playback.Play, last uint64, err error)
	// Sync gives apply the documents that have changed, and says whether this replica
	// leads, which it does if nobody else does or if it seizes the lead. Only the leader can save.
	Sync(seize bool, apply func(playback.Changes) error) (leads bool, err error)
	// Save writes documents, deleting those that are nil, and drops the log up
	// to a number. It does all of that or none.
	Save(documents map[string]json.RawMessage, dropThrough uint64) error
}

// The documents' names.
const (
	stateName    = "state"
	trialName    = "trial"
	cohortPrefix = "cohort/"
)

func nameOf(c playback.Cohort) string {
	return fmt.Sprintf("%s%v/%v/%s", cohortPrefix, c.Cluster, c.Content, c.Device)
}

// state is what is not any one cohort's. Its JSON is stored.
type state struct {
	Controls
	Trial           trialState `json:"trial"`
	File            uint64     `json:"file,omitempty"` // the digest of the last trial file
	OwnTrialIsNewer bool       `json:"own_trial_is_newer,omitempty"`

	// The gain over the default treatment, across all cohorts.
	Folded  uint64 `json:"folded"`
	Default uint64 `json:"default"`
	Holdout result `json:"holdout,omitzero"`
	Tuned   result `json:"tuned,omitzero"`
}

// pending is what the store lacks. Counters can wait, since the log has their
// plays. What changes the policy is urgent.
type pending struct {
	unsaved, urgent map[playback.Cohort]bool
	urgentState     bool
	unsavedTrial    []trialCell
	savedAt         time.Time // when everything last was
	savedThrough    uint64
}

func newPending(now time.Time) pending {
	return pending{unsaved: map[playback.Cohort]bool{}, urgent: map[playback.Cohort]bool{}, savedAt: now}
}

func (l *Learner) changed(c *cohort) {
	l.unsaved[c.Cohort], l.urgent[c.Cohort], l.outdated, c.set = true, true, true, nil
}

func (l *Learner) stateChanged() { l.urgentState, l.outdated = true, true }

// Flush saves everything, so that the next start has no log to replay.
func (l *Learner) Flush() error {
	defer l.lock()()
	if l.pace = azeem.Unpaced; !l.leads.Load() {
		return nil
	}
	return l.save(true)
}

// save writes what is urgent, and now and then everything.
func (l *Learner) save(everything bool) error {
	const every, mostPlays = 5 * time.Minute, 50_000
	everything = everything || l.cursor-l.savedThrough > mostPlays || l.now.Sub(l.savedAt) > every
	if l.urgentState { // first, since cohorts refer to the trial
		if err := l.saveState(0); err != nil {
			return err
		}
	}
	if !everything {
		return l.saveCohorts(l.urgent)
	}
	if err := l.saveCohorts(l.unsaved); err != nil {
		return err
	}
	if l.cursor > l.savedThrough {
		if err := l.saveState(l.cursor); err != nil {
			return err
		}
	}
	l.savedAt, l.savedThrough = l.now, l.cursor
	return nil
}

func (l *Learner) saveState(dropThrough uint64) (err error) {
	documents := map[string]json.RawMessage{}
	if documents[stateName], err = json.Marshal(&l.state); err == nil && l.unsavedTrial != nil {
		documents[trialName], err = json.Marshal(l.unsavedTrial)
	}
	if err == nil {
		err = l.store.Save(documents, dropThrough)
	}
	if err == nil {
		l.urgentState, l.unsavedTrial = false, nil
	}
	return err
}

// saveCohorts writes a few at a time, since reports wait for each write.
func (l *Learner) saveCohorts(which map[playback.Cohort]bool) (err error) {
	const atOnce = 100
	for some := range slices.Chunk(slices.Collect(maps.Keys(which)), atOnce) {
		documents := map[string]json.RawMessage{}
		for _, of := range some {
			if documents[nameOf(of)] = nil; l.cohorts[of] != nil {
				if documents[nameOf(of)], err = json.Marshal(l.cohorts[of]); err != nil {
					return err
				}
			}
			l.pace()
		}
		if err := l.store.Save(documents, 0); err != nil {
			return err
		}
		for _, of := range some {
			delete(l.unsaved, of)
			delete(l.urgent, of)
			if c := l.cohorts[of]; c != nil {
				c.stored = true
			}
		}
	}
	return nil
}

type decoded struct {
	state   *state
	trial   []trialCell
	cohorts map[playback.Cohort]*cohort
}

func decode(documents map[string]json.RawMessage, pace func()) (*decoded, error) {
	d := &decoded{cohorts: map[playback.Cohort]*cohort{}}
	for name, document := range documents {
		pace()
		var err error
		valid := false
		switch {
		case name == stateName:
			d.state = new(state)
			err = json.Unmarshal(document, d.state)
			valid = d.state.Holdout.valid() && d.state.Tuned.valid()
		case name == trialName:
			err, valid = json.Unmarshal(document, &d.trial), true
		case strings.HasPrefix(name, cohortPrefix):
			c := &cohort{stored: true}
			err = json.Unmarshal(document, c)
			d.cohorts[c.Cohort], valid = c, c.valid() && nameOf(c.Cohort) == name
		}
		if err != nil {
			return nil, fmt.Errorf("stored document %q is damaged: %w", name, err)
		}
		if !valid {
			return nil, fmt.Errorf("stored document %q is damaged", name)
		}
	}
	return d, nil
}
