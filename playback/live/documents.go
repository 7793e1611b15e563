package live

import (
	"cmp"
	"slices"
	"time"

	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/store"
)

// documents tracks how far the learners are in step with the store's documents.
type documents struct {
	origin, revision int64    // the store's, as far as it has been read
	unread           []string // changed documents, in the order to load them
	listed, loaded   bool     // every document has been, at least once
	damaged          bool     // a document could not be loaded, so another replica should lead
	lostAt           time.Time

	checkpoint   *checkpoint // nil unless one is under way
	checkpointAt time.Time
	unsavedPlays int // folded in, and not covered by a checkpoint
	savedBytes   int // since the last checkpoint began
}

// checkpoint saves every document that has changed, a few in each round, so that the log can be trimmed.
type checkpoint struct {
	cursor playback.Cursor
	plays  int
	left   []string
}

// documentsPerRound keeps a round short, since commands wait for it.
const documentsPerRound = 100

// reset forgets all that has been learnt, to load it again.
func (w *worker) reset() {
	w.group, w.documents = learner.NewGroup(w.files, w.commands), documents{checkpointAt: w.Now()}
	w.addLearners()
}

// syncDocuments notes who leads, and which documents must be loaded.
func (w *worker) syncDocuments(head store.Head) error {
	behind := head.Revision == 0 || head.Origin == w.origin && head.Revision < w.revision
	if w.revision != 0 && behind || w.predates(w.origin, head.Origin) {
		return w.restore(head)
	}
	w.lostAt = time.Time{}
	if w.origin != 0 && head.Origin != w.origin && head.Origin != 0 {
		w.reset()
	}
	if head.Leads && !w.leads {
		w.group.Rewind()
	} else if !head.Leads && w.leads {
		w.queueLoad(w.group.UrgentNames())
	}
	w.leads, w.origin = head.Leads, head.Origin
	if w.listed && head.Revision == w.revision {
		return nil
	}
	changed, err := w.Store.Changed(w.revision)
	if err == nil && w.listed && head.Deleted > w.revision {
		var all []string
		all, err = w.Store.Changed(0)
		if err == nil {
			w.group.Retain(all)
		}
	}
	if err != nil {
		return unavailable(err)
	}
	w.queueLoad(changed)
	w.revision, w.listed = head.Revision, true
	return nil
}

// restore saves everything again to a store that has lost some of it, as after a failover, or all of it.
// The last leader knows most, so the others give it a head start.
func (w *worker) restore(head store.Head) error {
	if w.lostAt.IsZero() {
		w.lostAt = time.Now()
		w.group.Lost()
		w.Log.Warn("the store has lost some of what was learnt, and it will be put back")
	}
	if !w.leads && time.Since(w.lostAt) < store.LeaseTime/2 {
		return nil
	}
	w.unread, w.loaded = nil, true
	_, err := w.write(w.group.UrgentNames(), head.Revision, true)
	w.leads = w.leads || err == nil
	return err
}

// queueLoad adds documents to be loaded. It abandons a checkpoint, since a loaded document may lack plays that the
// checkpoint was to cover.
func (w *worker) queueLoad(names []string) {
	w.unread, w.checkpoint = learner.Order(append(w.unread, names...)), nil
}

// load reads the next few changed documents.
func (w *worker) load() error {
	names := w.unread[:min(len(w.unread), 2*documentsPerRound)]
	if len(names) > 0 {
		bodies, err := w.Store.Documents(names)
		if err != nil {
			return unavailable(err)
		}
		for _, name := range names {
			if body, exists := bodies[name]; exists {
				err = cmp.Or(err, w.group.Load(name, body))
				w.pause()
			}
		}
		w.damaged = err != nil
		if w.damaged {
			return err
		}
	}
	w.unread = w.unread[len(names):]
	w.loaded = w.loaded || w.listed && len(w.unread) == 0
	return nil
}

// checkpointDue weighs the cost of the last saves against that of replaying the log. A store
// that refuses plays may be full, and a checkpoint frees the log.
func (w *worker) checkpointDue() bool {
	const every, leastPlays, bytesPerPlay, mostPlays = 5 * time.Minute, 50_000, 200, 500_000
	age := w.Now().Sub(w.checkpointAt)
	return w.unsavedPlays > min(max(leastPlays, w.savedBytes/bytesPerPlay), mostPlays) ||
		w.unsavedPlays > 0 && (age > every || !w.Store.Up() && age > time.Second)
}

// save writes a few documents, the urgent ones first, and says whether more are waiting.
func (w *worker) save(everything bool) (more bool, err error) {
	if w.checkpoint == nil && (everything || w.checkpointDue()) {
		w.checkpoint, w.savedBytes = &checkpoint{w.group.Cursor(), w.unsavedPlays, w.group.UnsavedNames()}, 0
	}
	urgent, c := w.group.UrgentNames(), cmp.Or(w.checkpoint, new(checkpoint))
	names := slices.Concat(urgent, c.left[:min(len(c.left), documentsPerRound)])
	written := 0
	for written < min(len(names), documentsPerRound) && (written == 0 || !w.pacer.hurry) {
		count, err := w.write(names[written:], w.revision, false)
		if err != nil {
			w.pollAt = time.Time{}
			return false, err
		}
		written += count
	}
	more, c.left = written < len(urgent), c.left[max(0, written-len(urgent)):]
	if w.checkpoint != nil && len(c.left) == 0 {
		w.checkpoint, w.checkpointAt = nil, w.Now()
		if err := w.host.log.Trim(c.cursor); err != nil {
			return false, err
		}
		w.unsavedPlays -= c.plays
	}
	return more || w.checkpoint != nil, nil
}

// write saves the first few of names in one step, and says how many.
func (w *worker) write(names []string, from int64, seize bool) (written int, err error) {
	revision := w.nextVersion(max(from, w.revision))
	write := store.Write{
		Documents: map[string][]byte{}, From: from, Revision: revision, Origin: cmp.Or(w.origin, revision), Seize: seize,
	}
	bytes, mostBytes := 0, 32<<10 // Reports wait for a write, and on Valkey so do plans.
	if w.pacer.hurry {
		mostBytes = 1 << 20
	}
	for ; written < min(len(names), documentsPerRound) && bytes < mostBytes; written++ {
		if name := names[written]; w.group.Unsaved(name) {
			if write.Documents[name], err = w.group.Encode(name); err != nil {
				return 0, err
			}
			bytes += len(write.Documents[name])
			w.pause()
		}
	}
	if err := w.Store.Save(write); err != nil {
		return 0, unavailable(err)
	}
	w.group.Saved(write.Documents)
	w.origin, w.revision, w.savedBytes = write.Origin, revision, w.savedBytes+bytes
	return written, nil
}

// flush saves all that a leader has folded in.
func (w *worker) flush() {
	w.pacer.hurry, w.roundAt, w.checkpoint = true, time.Now(), nil
	err := w.appendOffers()
	for more, first := w.leads && w.loaded && len(w.unread) == 0, true; more; first = false {
		more, err = w.save(first)
	}
	if err != nil {
		w.Log.Warn("the latest counters will be worked out again from the log", "cause", err)
	}
}
