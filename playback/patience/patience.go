// Package patience is the learner that finds how much viewers mind waiting, and how well plans predict it.
//
// The mean is the waiting from 0.5 s to 4 s, over the give-ups in that range. Waits that run on past 12 s, as in the
// background or an outage, are taken out. So are errors, a session's plays after its second give-up, and give-ups that
// crowd at one moment, as a script's do. The share who leave is how much less often a client plays again within 30
// minutes after giving up. Plans take the estimate once three standard errors are within 15% of it.
package patience

import (
	"math"

	"feedfit/playback"
	"feedfit/playback/learner"
)

// Settings are a replica's own.
type Settings struct {
	Assumed playback.Patience // until another is learnt
	Fixed   bool              // by the operator, so nothing learnt is used
}

// Learner is a learner.Learner.
type Learner struct {
	Settings
	docs   *learner.Documents
	shards learner.Shards[*shard]
	learnt *learnt
}

const shardPrefix, learntName = "patience/", "patience"

// learnt is a document, so that all replicas plan alike.
type learnt struct {
	learner.Document
	Patience playback.Patience `json:"patience,omitzero"`
	ResetMs  int64             `json:"reset_ms,omitempty"` // the last reset that it has undergone
}

// Valid implements learner.Stored.
func (*learnt) Valid() bool { return true }

// shard is a document, with what some clients' plays have shown.
type shard struct {
	learner.Document
	Sessions sessions `json:"sessions,omitempty"`
	Waits    tally    `json:"waits,omitzero"`
	ResetMs  int64    `json:"reset_ms,omitempty"`

	oldestS uint32 // no session's last play is earlier, which saves looking for sessions that are over
}

func newShard() *shard { return new(shard) }

// Valid implements learner.Stored.
func (*shard) Valid() bool { return true }

// New returns a learner that has seen nothing.
func New(settings Settings, docs *learner.Documents) *Learner {
	l := &Learner{Settings: settings, docs: docs, learnt: new(learnt)}
	l.shards.Init(shardPrefix, docs, newShard)
	docs.Add(learntName, l.learnt)
	return l
}

// Load implements learner.Learner.
func (l *Learner) Load(name string, document []byte) error {
	if name != learntName {
		return l.shards.Load(shardPrefix, l.docs, name, document, newShard())
	}
	next := new(learnt)
	err := l.docs.Decode(name, document, next)
	if err == nil {
		l.learnt = next
	}
	return err
}

// Fold implements learner.Learner. It passes over a later part, since its viewer may have waited before.
func (l *Learner) Fold(entry *playback.Entry, _ *learner.View) {
	for i := range entry.Plays {
		p := &entry.Plays[i]
		if s := l.shards.Of(p.Client); p.Begins() && p.Flaw() == "" && p.AtMs >= s.ResetMs && l.docs.Takes(s, entry) {
			s.count(p)
		}
	}
	for _, note := range entry.Notes {
		if s := l.shards.Of(note.Client); note.Topic == playback.TopicForget && l.docs.Takes(s, entry) {
			s.Sessions.forget(note.Client)
			l.docs.Urgent(s)
		}
	}
}

// Advance keeps the last patience unless a known estimate is clearly another, so plans do not change with every play.
func (l *Learner) Advance(*learner.View) bool {
	e := l.tallies().estimate()
	if e == nil || !e.Known {
		return false
	}
	const shortestMs, longestMs = 100, 600_000 // The operator's setting has the same bounds.
	next := playback.Patience{MeanMs: min(max(e.MeanMs, shortestMs), longestMs), LeaveShare: e.LeaveShare}
	last := l.learnt.Patience
	if math.Abs(next.MeanMs-last.MeanMs) >= 0.03*next.MeanMs || math.Abs(next.LeaveShare-last.LeaveShare) >= 0.01 {
		l.learnt.Patience = next
		l.docs.Urgent(l.learnt)
	}
	return false
}

// Publish carries out any reset, and gives what has been learnt.
func (l *Learner) Publish(p *playback.Policy, v *learner.View) {
	resetMs := v.Commands.PatienceResetMs
	if l.learnt.ResetMs < resetMs {
		l.learnt.Patience, l.learnt.ResetMs = playback.Patience{}, resetMs
		l.docs.Urgent(l.learnt)
	}
	for _, s := range l.shards {
		if s.ResetMs < resetMs {
			s.Sessions, s.Waits, s.ResetMs = nil, tally{}, resetMs
			l.docs.Touch(s)
		}
	}
	if assumed, source := l.assumed(); source == FromViewers {
		p.Patience = assumed
	}
}

// Source says where the patience that plans assume comes from.
type Source string

// The assumed patience has one of these sources.
const (
	FromDefault  Source = "default"
	FromOperator Source = "operator"
	FromViewers  Source = "learnt"
)

// assumed never lowers the share who leave. An app that is killed loses its session's last play,
// and viewers who left then look exactly like viewers who never do.
func (l *Learner) assumed() (playback.Patience, Source) {
	switch learnt := l.learnt.Patience; {
	case l.Fixed:
		return l.Assumed, FromOperator
	case learnt.MeanMs > 0:
		return playback.Patience{MeanMs: learnt.MeanMs, LeaveShare: max(learnt.LeaveShare, l.Assumed.LeaveShare)}, FromViewers
	}
	return l.Assumed, FromDefault
}
