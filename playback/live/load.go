package live

import (
	"errors"
	"maps"

	"feedfit/playback"
)

// ErrUnavailable wraps a failure to reach the store, after which nothing has changed.
var ErrUnavailable = errors.New("the store is unavailable")

// sync catches up with the store, and says whether this replica is the one to learn.
func (l *Learner) sync(seize bool) (bool, error) {
	leads, err := l.store.Sync(seize, l.load)
	l.leads.Store(leads)
	return leads, err
}

// load takes the stored documents in place of what it has, and publishes.
// Counters are then worked out again from the log, where documents lack them.
func (l *Learner) load(changes playback.Changes) error {
	stored, err := decode(changes.Documents, l.pace)
	if err != nil {
		return err
	}
	if changes.Whole && len(changes.Documents) == 0 && l.loaded {
		l.restore()
	} else {
		l.merge(stored, changes)
	}
	l.loaded, l.cursor, l.savedThrough = true, 0, 0
	clear(l.played)

	l.chooseBasis(changes.Whole || stored.trial != nil)
	if version := l.catalogue.Default().Version; l.state.Default != version {
		l.state.Default, l.state.Holdout, l.state.Tuned = version, result{}, result{}
		for _, c := range l.cohorts {
			c.Baseline, l.unsaved[c.Cohort] = result{}, true
		}
		l.stateChanged()
	}
	l.reconcile()
	if l.TrialShare > 0 && l.state.Trial.Number == 0 {
		l.beginTrial()
	}
	l.publish()
	return nil
}

func (l *Learner) merge(stored *decoded, changes playback.Changes) {
	if changes.Whole {
		l.state, l.ownTrial, l.pending = state{}, nil, newPending(l.now)
	}
	if stored.state != nil {
		l.state = *stored.state
	}
	if stored.trial != nil {
		l.ownTrial = stored.trial
	}
	names := make(map[string]bool, len(changes.Names))
	for _, name := range changes.Names {
		names[name] = true
	}
	maps.DeleteFunc(l.cohorts, func(of playback.Cohort, c *cohort) bool {
		gone := changes.Whole || !c.stored || changes.Names != nil && !names[nameOf(of)]
		if gone {
			delete(l.unsaved, of)
			delete(l.urgent, of)
		}
		return gone
	})
	maps.Copy(l.cohorts, stored.cohorts)
}

// restore gives what is in memory to a store that has lost everything, whose log starts again.
func (l *Learner) restore() {
	l.state.Folded, l.unsavedTrial = 0, l.ownTrial
	l.stateChanged()
	for _, c := range l.cohorts {
		c.Folded = 0
		l.changed(c)
	}
}

// chooseBasis takes the newer of the file and the service's own trial. A file is new when its results are.
func (l *Learner) chooseBasis(ownMayBeNew bool) {
	if l.file != nil && l.file.digest != l.state.File {
		l.state.File, l.state.OwnTrialIsNewer = l.file.digest, false
		l.stateChanged()
	}
	if ownMayBeNew {
		if rows := l.rowsOf(l.ownTrial); l.own == nil || l.own.digest != l.digestOf(rows) {
			l.own = l.newBasis(rows, true)
		}
	}
	if l.trial = l.file; l.file == nil || l.state.OwnTrialIsNewer && l.own != nil {
		l.trial = l.own
	}
}
