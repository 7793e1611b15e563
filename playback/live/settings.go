package live

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"feedfit/playback"
	"feedfit/playback/operator"
	"feedfit/playback/playlog"
	"feedfit/playback/store"
)

// settings are the store's settings, as this replica has them in force.
type settings struct {
	known    [store.Names]store.Setting
	files    playback.Files
	digest   string // of the stored files
	commands *operator.Commands
	sample   playlog.Sample

	// A replica that starts with other files than the stored ones is offering its own. They are taken once no
	// replica is left that has settled on the stored ones, as at the end of a rollout, or at once if it insists.
	own                           ownFiles
	offering, insisting, starting bool
	polledBefore, opposedUntil    time.Time

	disagreement []string // the live replicas' terms, or nil if they all have the same
}

func newSettings(own ownFiles) settings {
	return settings{files: own.Files, commands: new(operator.Commands), own: own, offering: true, starting: true}
}

// CatalogueStatus describes the files that all replicas serve.
type CatalogueStatus struct {
	Version    string `json:"version"`
	Treatments int    `json:"treatments"`
	Differs    bool   `json:"differs"` // this replica's own files are not the served ones
}

// restoreWithin bounds how long after a store was begun afresh a replica may still put back what it had before.
// After that, it is the replica that is out of date.
const restoreWithin = time.Hour

// predates says whether this replica's origin is from before a store that has only just been begun afresh.
func (w *worker) predates(own, stored int64) bool {
	return own != 0 && own < stored && w.Now().Sub(time.UnixMicro(stored)) < restoreWithin
}

// nextVersion gives a version or a revision above previous. It comes from the clock, so that a store that loses some
// writes never reuses their numbers.
func (w *worker) nextVersion(previous int64) int64 { return max(previous+1, w.Now().UnixMicro()) }

// opposedFor says how long other replicas may still be content with the stored files. After an outage none seems to be
// until it has found the store again, and a replica that has just started can tell an outage only by their silence.
func (w *worker) opposedFor(head store.Head, now time.Time) time.Duration {
	switch {
	case w.starting && head.Silent > 0 || !w.starting && now.Sub(w.polledBefore) > store.LeaseTime/2:
		return 10 * time.Second
	case head.Settled > 0:
		return store.LeaseTime / 3
	}
	return 0
}

func (w *worker) noteTerms(terms []string) {
	if len(terms) < 2 {
		terms = nil
	}
	if terms != nil && w.disagreement == nil {
		w.Log.Warn("replicas put viewers in different arms, so no list counts in an experiment until they agree",
			"flags", terms)
	}
	w.disagreement = terms
}

func (w *worker) syncSettings(head store.Head) error {
	now := time.Now() // Time that passes after a poll says nothing of the others.
	if until := now.Add(w.opposedFor(head, now)); until.After(w.opposedUntil) {
		w.opposedUntil = until
	}
	w.polledBefore = now
	for name := range store.Names {
		version, needed := head.Versions[name], name == store.Keys || name == store.Files
		if version == w.known[name].Version && (version != 0 || !needed) {
			continue
		}
		if err := w.syncSetting(name); err != nil {
			return err
		}
	}
	if w.offering && w.differs() && (w.insisting || !now.Before(w.opposedUntil)) {
		err := w.swap(store.Files, w.known[store.Files].Version, w.nextSetting(store.Files, w.own.text))
		if err != nil && !errors.Is(err, store.ErrUnsaved) && !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	if !w.differs() {
		w.offering, w.insisting = false, false
	}
	return nil
}

// syncSetting takes on a stored setting, unless the store has lost what this replica knows, which it then puts back.
func (w *worker) syncSetting(name store.Name) error {
	stored, err := w.Store.Setting(name)
	if err != nil {
		return unavailable(err)
	}
	known := w.known[name]
	next := known
	switch {
	case stored.Version == 0 && known.Version == 0 && name == store.Keys:
		next = w.nextSetting(name, []byte(w.Keys.Rotated(w.Now())))
	case stored.Version == 0 && known.Version == 0 && name == store.Files:
		next = w.nextSetting(name, w.own.text)
	case stored.Version == known.Version:
		return nil
	case stored.Version == 0, stored.Origin == known.Origin && stored.Version < known.Version:
	case w.predates(known.Origin, stored.Origin):
		next.Body, next.Version = w.merged(name, stored.Body), w.nextVersion(max(known.Version, stored.Version))
	default:
		return w.adopt(name, stored)
	}
	switch err := w.swap(name, stored.Version, next); {
	case errors.Is(err, store.ErrConflict): // Another replica has just done the same.
		return w.syncSetting(name)
	case !errors.Is(err, store.ErrUnsaved):
		return err
	}
	return nil
}

// merged adds to a setting what was done in a store that had lost it.
func (w *worker) merged(name store.Name, newer []byte) []byte {
	var commands operator.Commands
	switch {
	case name == store.Keys:
		return []byte(w.Keys.Merged(string(newer), w.Now()))
	case name == store.Commands && json.Unmarshal(newer, &commands) == nil:
		body, _ := json.Marshal(w.commands.Merged(commands)) // Values that were just unmarshalled always marshal.
		return body
	}
	return w.known[name].Body
}

func (w *worker) nextSetting(name store.Name, body []byte) store.Setting {
	version := w.nextVersion(w.known[name].Version)
	return store.Setting{Body: body, Version: version, Origin: cmp.Or(w.known[name].Origin, version)}
}

// swap stores a setting and puts it into force.
func (w *worker) swap(name store.Name, version int64, next store.Setting) error {
	err := w.Store.Swap(name, version, next)
	if err != nil && !errors.Is(err, store.ErrUnsaved) {
		return unavailable(err)
	}
	return cmp.Or(w.adopt(name, next), err)
}

// change replaces a setting with the body that edit returns, and retries if another replica gets there first.
func (w *worker) change(name store.Name, edit func() ([]byte, error)) error {
	const mostTries = 20
	for try := 1; ; try++ {
		body, err := edit()
		if err == nil {
			err = w.swap(name, w.known[name].Version, w.nextSetting(name, body))
		}
		if errors.Is(err, store.ErrConflict) && try < mostTries {
			err = w.syncSetting(name)
			if err == nil {
				continue
			}
		}
		return err
	}
}

func (w *worker) adopt(name store.Name, setting store.Setting) (err error) {
	if w.known[name].Version == 0 || !bytes.Equal(setting.Body, w.known[name].Body) {
		err = w.decode(name, setting.Body)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", w.Store.Describe(name), err)
	}
	w.known[name] = setting
	return nil
}

func (w *worker) decode(name store.Name, body []byte) error {
	switch name {
	case store.Keys:
		return w.Keys.Adopt(string(body))
	case store.Files:
		files, err := playback.ParseFiles(body)
		if err != nil {
			return err
		}
		w.files, w.digest = files, fmt.Sprintf("%016x", xxhash.Sum64(body))
	case store.Commands:
		commands := new(operator.Commands)
		if err := json.Unmarshal(body, commands); err != nil {
			return err
		}
		w.commands = commands
	default:
		var sample playlog.Sample
		if err := json.Unmarshal(body, &sample); err != nil {
			return err
		}
		w.sample = sample
		return nil
	}
	w.group.Set(w.files, w.commands)
	if !w.leads { // A follower may have applied the last change differently from the leader.
		w.queueLoad(w.group.UrgentNames())
	}
	return nil
}

// differs says whether this replica's own files are not those that are served.
func (w *worker) differs() bool {
	served := w.known[store.Files]
	return served.Version != 0 && !bytes.Equal(served.Body, w.own.text)
}

func (w *worker) catalogueStatus() CatalogueStatus {
	return CatalogueStatus{w.digest, len(w.files.Catalogue.Treatments), w.differs()}
}
