package learner

import (
	"fmt"
	"slices"
	"testing"

	"feedfit/playback"
	"feedfit/playback/operator"
)

// counter is a learner that counts each cohort's plays.
type counter struct{ Cohorts[*count] }

type count struct {
	Record
	Plays int
}

func (*count) Valid() bool      { return true }
func (c *count) Precious() bool { return false }

func (l *counter) Fold(entry *playback.Entry, v *View) {
	for _, p := range entry.Plays {
		if l.All[p.Cohort] == nil {
			l.Add(&count{Record: Record{Cohort: p.Cohort}}, v)
		}
		if c := l.All[p.Cohort]; l.docs.Takes(c, entry) {
			c.Plays++
		}
	}
}

func (*counter) Advance(*View) bool              { return false }
func (*counter) Publish(*playback.Policy, *View) {}

func (l *counter) Load(name string, document []byte) error {
	_, err := l.Cohorts.Load(name, document, new(count))
	return err
}

func TestADocumentCountsEachEntryOnceWheneverItWasSaved(t *testing.T) {
	a, b := playback.Cohort{Device: "a/1"}, playback.Cohort{Device: "b"}
	var log []playback.Entry
	for position := range uint64(6) {
		plays := []playback.Play{{Served: playback.Served{Cohort: a}}, {Served: playback.Served{Cohort: b}}}
		plays = slices.Repeat(plays, 2)
		log = append(log, playback.Entry{Partition: int(position % 2), Position: position + 1, Plays: plays})
	}
	catalogue := &playback.Catalogue{Treatments: []*playback.Treatment{{}}}
	g := NewGroup(playback.Files{Catalogue: catalogue}, new(operator.Commands))
	l := &counter{NewCohorts[*count]("count/", DefaultSettings(), &g.Documents)}
	g.Learners = []Learner{l}
	var saved [][]byte
	for i := range log {
		g.Fold(&log[i])
		document, _ := g.Encode("count/unknown/sd/a/1")
		saved = append(saved, document)
	}
	for _, document := range saved {
		if err := g.Load("count/unknown/sd/a/1", document); err != nil {
			t.Fatal(err)
		}
		for i, entry := range log {
			if entry.Position > g.Cursor()[entry.Partition] {
				g.Fold(&log[i])
			}
		}
		if got := fmt.Sprint(l.All[a].Plays, l.All[b].Plays); got != "12 12" {
			t.Errorf("after loading %s, the counts are %s", document, got)
		}
	}
	g.Rewind()
	if len(l.All) != 1 || l.All[a] == nil || g.Cursor() != (playback.Cursor{}) {
		t.Errorf("a new leader keeps %v, at %v", l.All, g.Cursor())
	}
}
