package live

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"feedfit/loadtest/valkeytest"
	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/store"
)

// adder is a learner that adds up the first bytes of notes, and publishes what the leader has counted.
type adder struct {
	docs      *learner.Documents
	sum       *sum
	published *atomic.Int64
}

type sum struct {
	learner.Document
	Folding, Counted int64
}

func (*sum) Valid() bool { return true }

const addTopic playback.Topic = 200

func (a *adder) Fold(entry *playback.Entry, _ *learner.View) {
	for _, note := range entry.Notes {
		if note.Topic == addTopic && a.docs.Takes(a.sum, entry) {
			a.sum.Folding += int64(note.Body[0])
		}
	}
}

func (a *adder) Advance(*learner.View) bool {
	if a.sum.Counted != a.sum.Folding {
		a.sum.Counted = a.sum.Folding
		a.docs.Urgent(a.sum)
	}
	return false
}

func (a *adder) Publish(*playback.Policy, *learner.View) { a.published.Store(a.sum.Counted) }

func (a *adder) Load(name string, document []byte) error {
	if name != "sum" {
		return nil
	}
	a.sum = new(sum)
	return a.docs.Decode(name, document, a.sum)
}

func withAdder(t *testing.T, s store.Store) (*Host, *atomic.Int64) {
	o, published := options(t, s), new(atomic.Int64)
	o.Learners = append(o.Learners, func(docs *learner.Documents) learner.Learner {
		a := &adder{docs, new(sum), published}
		docs.Add("sum", a.sum)
		return a
	})
	return start(t, o), published
}

func TestNotesFromAnyReplicaCountOnceAndReachAll(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	leader, _ := withAdder(t, openValkey(t, server, 1000))
	follower, followed := withAdder(t, openValkey(t, server, 1000))
	alone, own := withAdder(t, openFolder(t, 1000))
	for _, h := range []*Host{leader, follower, alone} {
		for client := range playback.Client(100) {
			if !h.Offer(playback.Note{Topic: addTopic, Client: client, Body: []byte{1}}) {
				t.Fatal("there is no room")
			}
		}
		must(t, h.Append(playback.Note{Topic: addTopic, Body: append([]byte{7}, make([]byte, 100_000)...)}))
	}
	valkeytest.Eventually(t, "all are counted", func() bool { return followed.Load() == 214 && own.Load() == 107 })
	late, replayed := withAdder(t, openValkey(t, server, 1000))
	catchUp(t, late)
	if replayed.Load() != 214 {
		t.Errorf("a new replica has %d", replayed.Load())
	}
}

func TestAForgottenClientStaysOutOfTheExperimentsAfterAReplay(t *testing.T) {
	t.Parallel()
	server, rng := valkeytest.Start(t), rand.New(rand.NewPCG(5, 0))
	h := start(t, options(t, openValkey(t, server, 1000)))
	var last playback.Client
	for range 3 {
		claims := claimsOf(h.Policy(), cohortOf(1), 1, time.Now(), rng)
		claims[0].Ranking, claims[0].Split, last = playback.RankingPlanned, playback.SplitOf(0.5), claims[0].Client
		_, err := h.Add(claims)
		must(t, err)
	}
	must(t, h.Append(playback.Note{Topic: playback.TopicForget, Client: last}))
	for _, h := range []*Host{h, start(t, options(t, openValkey(t, server, 1000)))} {
		if status, err := h.Status(t.Context()); err != nil || status.Ranking.Clients != 2 {
			t.Errorf("%d clients (%v)", status.Ranking.Clients, err)
		}
	}
}
