// Package experiment is the learner that measures what planning and tuning gain, and at what price.
// docs/launching.md gives the methods.
package experiment

import (
	"strings"

	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/stats"
)

// Settings are a replica's own.
type Settings struct {
	Control    playback.Split // chooses the run of the ranking experiment that is shown
	MaxClients int            // a run with more keeps a random sample of this many
}

// DefaultMaxClients is the default of Settings.MaxClients.
const DefaultMaxClients = 500_000

// Learner is a learner.Learner.
type Learner struct {
	Settings
	docs    *learner.Documents
	shards  learner.Shards[*shard]
	summary *summary
	batch   stats.Batch

	compared *comparisons // nil if plays have been counted since
}

const shardPrefix, summaryName = "experiment/", "gain"

// shard is a document, with some clients' part in each run.
type shard struct {
	learner.Document
	Ranking runs `json:"ranking,omitempty"`
	Holdout runs `json:"holdout,omitempty"`
}

func newShard() *shard { return new(shard) }

// Valid implements learner.Stored.
func (s *shard) Valid() bool { return s.Ranking.valid() && s.Holdout.valid() }

// New returns a learner that has seen nothing.
func New(settings Settings, scoring stats.Scoring, docs *learner.Documents) *Learner {
	l := &Learner{Settings: settings, docs: docs, summary: new(summary), batch: stats.Batch{Scoring: scoring}}
	l.shards.Init(shardPrefix, docs, newShard)
	docs.Add(summaryName, l.summary)
	return l
}

// Load implements learner.Learner.
func (l *Learner) Load(name string, document []byte) error {
	if strings.HasPrefix(name, shardPrefix) {
		l.compared = nil
	}
	if name != summaryName {
		return l.shards.Load(shardPrefix, l.docs, name, document, newShard())
	}
	next := new(summary)
	err := l.docs.Decode(name, document, next)
	if err == nil {
		l.summary = next
	}
	return err
}

// Fold implements learner.Learner.
func (l *Learner) Fold(entry *playback.Entry, v *learner.View) {
	for i := range entry.Plays {
		p := &entry.Plays[i]
		reason := reasonOf(p)
		if l.docs.Takes(l.summary, entry) {
			l.summary.count(p, reason, &l.batch, v)
		}
		ranked := (p.Ranking == playback.RankingPlanned || p.Ranking == playback.RankingControl) && isSplit(p.Split)
		heldOut := inHoldoutExperiment(p) && p.Viewing != playback.Viewing{}
		s := l.shards.Of(p.Client)
		if reason != "" || !ranked && !heldOut || !l.docs.Takes(s, entry) {
			continue
		}
		room := (l.MaxClients + len(l.shards) - 1) / len(l.shards)
		if ranked {
			s.Ranking.add(rankingKey(p.Round, p.Split), l.rankingKey(v), p, p.Ranking == playback.RankingControl, room)
		}
		if heldOut {
			s.Holdout.add(runKey{Round: p.Round, Terms: v.Policy.Terms}, holdoutKey(v), p, p.Group == playback.Holdout, room)
		}
		l.compared = nil
	}
	l.batch.Flush()
	for _, note := range entry.Notes {
		if s := l.shards.Of(note.Client); note.Topic == playback.TopicForget && l.docs.Takes(s, entry) {
			s.forget(note.Client)
			l.docs.Urgent(s)
			l.compared = nil
		}
	}
}

func isSplit(s playback.Split) bool { return s > 0 && s < playback.WholeSplit }

func inHoldoutExperiment(p *playback.Play) bool {
	return p.Group == playback.Holdout || p.Group == playback.Tuned
}

func rankingKey(round uint8, split playback.Split) runKey {
	return runKey{Round: round, Variant: uint64(split)}
}

func (l *Learner) rankingKey(v *learner.View) runKey { return rankingKey(v.Policy.Round, l.Control) }

func holdoutKey(v *learner.View) runKey { return runKey{Round: v.Policy.Round, Terms: v.Policy.Terms} }

// Advance has nothing to decide.
func (*Learner) Advance(*learner.View) bool { return false }

// Publish has nothing to add.
func (*Learner) Publish(*playback.Policy, *learner.View) {}
