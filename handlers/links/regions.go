// Package links joins package bandwidth to the learners' host, which stores the regions and reaches every replica.
package links

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"feedfit/bandwidth"
	"feedfit/bandwidth/regions"
	"feedfit/playback"
	"feedfit/playback/learner"
)

// Maker makes a learner for the host.
type Maker = func(*learner.Documents) learner.Learner

// Regions is one replica's view of the regions. It is safe for concurrent use, and never waits.
type Regions struct {
	// Offer queues a note for the log. It must be set before Observe is called.
	Offer func(playback.Note) bool

	priors atomic.Pointer[regions.Priors]
	pace   *rate.Limiter
}

// NewRegions returns regions that know nothing yet.
func NewRegions() *Regions {
	// A sample needs no more, and the log and its checkpoints stay small.
	const perSecond, burst = 100, 50_000
	return &Regions{pace: rate.NewLimiter(perSecond, burst)}
}

// Priors gives the latest.
func (r *Regions) Priors() *regions.Priors { return r.priors.Load() }

// Observe passes an observation on to the leader, unless there are too many.
func (r *Regions) Observe(o regions.Observation, now time.Time) {
	if r.pace.AllowN(now, 1) {
		body, _ := o.AppendBinary(nil) // It never fails.
		r.Offer(playback.Note{Topic: playback.TopicRegion, Client: playback.Client(o.Slot()), Body: body})
	}
}

// Learner makes the learner that keeps r up to date.
func (r *Regions) Learner(docs *learner.Documents) learner.Learner {
	return &regionLearner{
		out: r, docs: docs, table: regions.Table{}, stored: map[bandwidth.Region]*regionDocument{}, changed: true,
	}
}

type regionLearner struct {
	out     *Regions
	docs    *learner.Documents
	table   regions.Table
	stored  map[bandwidth.Region]*regionDocument // each around a region of the table
	changed bool                                 // since out was last given priors
}

type regionDocument struct {
	learner.Document
	regions.Region
}

const regionPrefix = "region/"

func (l *regionLearner) put(id bandwidth.Region, d *regionDocument) {
	l.table[id], l.stored[id] = &d.Region, d
}

func (l *regionLearner) drop(id bandwidth.Region) {
	delete(l.table, id)
	delete(l.stored, id)
	l.changed = true
}

func (l *regionLearner) Fold(entry *playback.Entry, v *learner.View) {
	for _, note := range entry.Notes {
		var o regions.Observation
		if note.Topic != playback.TopicRegion || o.UnmarshalBinary(note.Body) != nil {
			continue
		}
		for _, id := range o.Regions() {
			if l.stored[id] == nil && len(l.stored) < 2*regions.MaxRegions { // Only the leader drops the surplus.
				l.put(id, new(regionDocument))
				l.docs.Add(fmt.Sprintf("%s%x", regionPrefix, id), l.stored[id])
			}
			if d := l.stored[id]; d != nil && l.docs.Takes(d, entry) {
				d.Add(o, v.Now)
			}
		}
	}
}

func (l *regionLearner) Advance(v *learner.View) (more bool) {
	for _, id := range l.table.Surplus(v.Now) {
		l.docs.Delete(l.stored[id])
		l.drop(id)
	}
	const reviewsPerStep = 32
	reviews := 0
	for _, d := range l.stored {
		if !d.IsDue(v.Now) {
			continue
		}
		if reviews++; reviews > reviewsPerStep {
			return true
		}
		if d.Review(v.Now) {
			l.docs.Urgent(d)
			l.changed = true
		}
	}
	return false
}

func (l *regionLearner) Publish(*playback.Policy, *learner.View) {
	if l.changed {
		l.out.priors.Store(l.table.Priors())
		l.changed = false
	}
}

func (l *regionLearner) Load(name string, text []byte) error {
	digits, own := strings.CutPrefix(name, regionPrefix)
	if !own {
		return nil
	}
	id, err := strconv.ParseUint(digits, 16, 64)
	if err != nil {
		return err
	}
	if text == nil {
		l.drop(bandwidth.Region(id))
		return nil
	}
	d := new(regionDocument)
	if err := l.docs.Decode(name, text, d); err != nil {
		return err
	}
	l.put(bandwidth.Region(id), d)
	l.changed = true
	return nil
}
