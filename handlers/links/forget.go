package links

import (
	"slices"
	"time"

	"feedfit/bandwidth"
	"feedfit/playback"
	"feedfit/playback/learner"
)

// Eraser gives the maker of a learner that erases forgotten clients from a replica's copies of histories.
// Only the leader reads the log, so it lists them for a while in a document, which every replica loads.
func Eraser(copies *bandwidth.Store) Maker {
	return func(docs *learner.Documents) learner.Learner {
		e := &eraser{copies, docs, new(forgotten)}
		docs.Add(forgottenName, e.list)
		return e
	}
}

const forgottenName = "forgotten"

type eraser struct {
	copies *bandwidth.Store
	docs   *learner.Documents
	list   *forgotten
}

type forgotten struct {
	learner.Document
	Clients []forgottenClient `json:"clients"` // oldest first
}

type forgottenClient struct {
	Key []byte    `json:"key"`
	At  time.Time `json:"at"`
}

func isKey(b []byte) bool { return len(b) == len(bandwidth.ClientKey{}) }

func (f *forgotten) Valid() bool {
	return !slices.ContainsFunc(f.Clients, func(c forgottenClient) bool { return !isKey(c.Key) })
}

func (e *eraser) Fold(entry *playback.Entry, v *learner.View) {
	const mostListed = 5000
	for _, note := range entry.Notes {
		if note.Topic == playback.TopicForget && isKey(note.Body) && v.Leads && e.docs.Takes(e.list, entry) {
			_ = e.copies.Forget(bandwidth.ClientKey(note.Body)) // It cannot fail.
			e.list.Clients = e.list.Clients[max(0, len(e.list.Clients)+1-mostListed):]
			e.list.Clients = append(e.list.Clients, forgottenClient{slices.Clone(note.Body), v.Now})
			e.docs.Urgent(e.list)
		}
	}
}

func (e *eraser) Advance(v *learner.View) (more bool) {
	const listedFor = 10 * time.Minute
	for len(e.list.Clients) > 0 && v.Now.Sub(e.list.Clients[0].At) > listedFor {
		e.list.Clients = e.list.Clients[1:]
		e.docs.Urgent(e.list)
	}
	return false
}

func (e *eraser) Publish(*playback.Policy, *learner.View) {}

func (e *eraser) Load(name string, text []byte) error {
	if name != forgottenName {
		return nil
	}
	list := new(forgotten)
	if err := e.docs.Decode(name, text, list); err != nil {
		return err
	}
	e.list = list
	for _, c := range list.Clients {
		_ = e.copies.Forget(bandwidth.ClientKey(c.Key))
	}
	return nil
}
