package learner

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/bytedance/sonic"

	"feedfit/playback"
)

// Document is embedded in each piece of a learner's state that is stored, as JSON, under a name of its own.
type Document struct {
	Folded playback.Cursor `json:"folded"` // covers the entries that it includes

	name   string
	stored bool
	taking uint64 // the number of the last entry that it took
}

func (d *Document) document() *Document { return d }

// Stored is a type that embeds Document.
type Stored interface {
	document() *Document
	// Valid says whether a document that has just been decoded is safe to use.
	Valid() bool
}

// Documents are the learners' documents, and what the store lacks of them.
type Documents struct {
	all             map[string]Stored
	unsaved, urgent map[string]bool
	cursor          playback.Cursor
	entries         uint64 // folded so far
}

func newDocuments() Documents {
	return Documents{all: map[string]Stored{}, unsaved: map[string]bool{}, urgent: map[string]bool{}}
}

// Add takes a new document, which is not saved until it changes.
func (ds *Documents) Add(name string, s Stored) { s.document().name, ds.all[name] = name, s }

// Touch has a document saved by the next checkpoint. That is soon enough for whatever the log could give again.
func (ds *Documents) Touch(s Stored) { ds.unsaved[s.document().name] = true }

// Urgent has a document saved at once, and so loaded by every replica. That is for whatever changes the policy.
func (ds *Documents) Urgent(s Stored) {
	ds.Touch(s)
	ds.urgent[s.document().name] = true
}

// Takes says whether a document must count the entry that is being folded, which it then includes.
func (ds *Documents) Takes(s Stored, entry *playback.Entry) bool {
	d := s.document()
	if entry.Position > d.Folded[entry.Partition] {
		d.Folded[entry.Partition], d.taking = entry.Position, ds.entries
		ds.Touch(s)
	}
	return d.taking == ds.entries
}

// Delete takes a document out of memory, and out of the store.
func (ds *Documents) Delete(s Stored) {
	ds.forget(s.document().name)
	if s.document().stored {
		ds.Urgent(s)
	}
}

func (ds *Documents) forget(name string) {
	delete(ds.all, name)
	delete(ds.unsaved, name)
	delete(ds.urgent, name)
}

// codec copies strings, so that a cohort's name does not keep its whole document alive.
var codec = sonic.Config{CopyString: true}.Froze()

// Decode is for Learner.Load. It fills in a new document from text, unless that is nil, and puts it in the place of
// any with its name. The cursor goes back to the entries that it lacks.
func (ds *Documents) Decode(name string, text []byte, s Stored) error {
	if d := s.document(); text != nil {
		if err := codec.Unmarshal(text, s); err != nil {
			return err
		}
		if !s.Valid() {
			return errors.New("its parts do not fit together")
		}
		d.stored = true
		ds.cursor.Lower(&d.Folded)
	}
	ds.forget(name)
	ds.Add(name, s)
	return nil
}

// Cursor covers the entries that every document includes.
func (ds *Documents) Cursor() playback.Cursor { return ds.cursor }

// Order sorts names from Z to A, in which order documents are saved and loaded. So a cohort's comes after
// the guardrails' and the trial's that it rests on.
func Order(names []string) []string {
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(b, a) })
	return slices.Compact(names)
}

// UrgentNames lists what must be saved at once. On a follower, those are the documents that it has changed for itself.
func (ds *Documents) UrgentNames() []string { return Order(slices.Collect(maps.Keys(ds.urgent))) }

// UnsavedNames lists what must be saved before the log can be trimmed to Cursor.
func (ds *Documents) UnsavedNames() []string { return Order(slices.Collect(maps.Keys(ds.unsaved))) }

// Unsaved says whether the store lacks something of a document.
func (ds *Documents) Unsaved(name string) bool { return ds.unsaved[name] }

// Encode gives a document's JSON, or nil if it is to be deleted.
func (ds *Documents) Encode(name string) ([]byte, error) {
	s := ds.all[name]
	if s == nil {
		return nil, nil
	}
	s.document().Folded.Raise(&ds.cursor)
	return codec.Marshal(s)
}

// Saved notes that the store has what Encode gave. Nothing may have changed since.
func (ds *Documents) Saved(documents map[string][]byte) {
	for name := range documents {
		delete(ds.unsaved, name)
		delete(ds.urgent, name)
		if s := ds.all[name]; s != nil {
			s.document().stored = true
		}
	}
}

// Lost has everything saved again, for a store that has lost some of it.
func (ds *Documents) Lost() {
	for _, name := range ds.names(func(d *Document) bool { return d.stored || ds.unsaved[d.name] }) {
		ds.Urgent(ds.all[name])
	}
}

func (ds *Documents) names(matches func(*Document) bool) (names []string) {
	for name, s := range ds.all {
		if matches(s.document()) {
			names = append(names, name)
		}
	}
	return names
}
