package guardrail

import (
	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/operator"
)

// historyName sorts before every cohort's, so a replica that has loaded a change has loaded its stop too.
const historyName = "changes"

// history is a document, with the latest stops that cohorts made or lifted on their own evidence.
type history struct {
	learner.Document
	Changes operator.History `json:"changes,omitempty"`
}

// Valid implements learner.Stored.
func (*history) Valid() bool { return true }

func (l *Learner) loadHistory(document []byte) error {
	next := new(history)
	err := l.docs.Decode(historyName, document, next)
	if err == nil {
		l.history = next
	}
	return err
}

// History gives the latest stops, and the ends of stops, but for those that a restart lifted.
func (l *Learner) History() operator.History { return l.history.Changes }

// record passes over a treatment that has left the catalogue, and so has no id.
func (l *Learner) record(action operator.Action, c *cohort, s playback.Stop, v *learner.View) {
	if place, known := v.Files.Catalogue.FindVersion(s.Treatment); known && s.From == nil {
		l.history.Changes = l.history.Changes.With(operator.Change{
			At: v.Now, Action: action, Scope: c.Scope(), Treatment: v.Files.Catalogue.Treatments[place].ID, Reason: s.Reason,
		})
		l.docs.Urgent(l.history)
	}
}
