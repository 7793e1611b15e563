//go:build unix

package bandwidth

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sony/gobreaker/v2"

	"feedfit/loadtest/valkeytest"
)

type histories interface {
	Consult(ClientKey, time.Time, []Download, *Visit) bool
	Append(ClientKey, time.Time, []Download, *Visit) error
}

// onEveryStore gives the test two replicas' views of one store.
func onEveryStore(t *testing.T, test func(t *testing.T, a, b histories)) {
	t.Run("memory", func(t *testing.T) {
		store := NewStore(100)
		test(t, store, store)
	})
	for name, start := range map[string]func(testing.TB) *valkeytest.Server{
		"valkey": func(t testing.TB) *valkeytest.Server { return valkeytest.Start(t) }, "cluster": valkeytest.StartCluster,
	} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			test(t, NewShared(server.Connect(), NewStore(100), time.Minute), NewShared(server.Connect(), NewStore(100), time.Minute))
		})
	}
}

func TestEveryStoreKeepsEveryReportOnce(t *testing.T) {
	onEveryStore(t, func(t *testing.T, a, b histories) {
		now := time.Now()
		var sent, seen Visit
		for client := range 20 {
			if b.Consult(keyOf(client), now, nil, &seen); seen.History != (History{}) {
				t.Fatalf("a new client has history %+v", seen.History)
			}
			err := a.Append(keyOf(client), now, steady(WiFi), &sent)
			if degraded := b.Consult(keyOf(client), now, steady(WiFi), &seen); err != nil || degraded || seen.History != sent.History || len(seen.Skips) != 10 {
				t.Fatalf("%v: the other replica has %+v", err, seen)
			}
		}

		const writers, each = 8, 50
		var wg sync.WaitGroup
		for w := range writers {
			wg.Go(func() {
				for i := range each {
					if err := []histories{a, b}[w%2].Append(keyOf(99), now, []Download{took(int64(1e6+w*each+i), 110).waited(10)}, new(Visit)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
		a.Consult(keyOf(99), now, nil, &seen)
		var ms float32
		for _, s := range seen.History.samples.all() {
			ms += s.ms
		}
		if ms != writers*each*100 {
			t.Errorf("history holds %v ms of transfer, want %v", ms, writers*each*100)
		}

		a.Consult(keyOf(98), now, steady(WiFi), &sent)
		valkeytest.Eventually(t, "forwarded downloads reach the other replica", func() bool {
			return !b.Consult(keyOf(98), now, nil, &seen) && seen.History == sent.History
		})
	})
}

func TestAHungValkeyLeavesPlansTheirCopyUntilItRecovers(t *testing.T) {
	server, now := valkeytest.Start(t), time.Now()
	shared := NewShared(server.Connect(), NewStore(10), 50*time.Millisecond)
	var sent, seen Visit
	if err := errors.Join(shared.Append(keyOf(1), now, steady(WiFi), &sent), server.Signal(syscall.SIGSTOP)); err != nil {
		t.Fatal(err)
	}
	valkeytest.Eventually(t, "the breaker opens", func() bool {
		if !shared.Consult(keyOf(1), now, nil, &seen) || seen.History != sent.History {
			t.Fatalf("it has %+v", seen.History)
		}
		return shared.breaker.State() == gobreaker.StateOpen
	})
	if shared.Append(keyOf(2), now, steady(WiFi), &sent) == nil {
		t.Error("a report was acknowledged")
	}
	if err := server.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	valkeytest.Eventually(t, "it recovers", func() bool { return !shared.Consult(keyOf(1), now, nil, &seen) })
}

// Replicas of two versions share histories during an upgrade.
func TestTheEncodingIsWholeAndStable(t *testing.T) {
	rng, now := rand.New(rand.NewPCG(1, 0)), time.Unix(1_800_000_000, 0)
	var h, back History
	for range 300 {
		now = now.Add(time.Duration(rng.IntN(60)) * time.Second)
		h.Record(now, []Download{{Bytes: rng.Int64N(2e6), DurationMs: 1 + 900*rng.Float64(), TTFBMs: 1, HasTTFB: true, Network: Network(rng.IntN(len(networks)))}}, nil)
		encoded, _ := h.AppendBinary(nil)
		if err := back.UnmarshalBinary(encoded); err != nil || back != h {
			t.Fatalf("%v: %+v, want %+v", err, back, h)
		}
		if back.UnmarshalBinary(encoded[:rng.IntN(len(encoded))]) == nil || back != (History{}) {
			t.Fatal("a part of one was taken")
		}
	}
	h = History{unixMs: 1, marks: marks{[maxMarks]mark{{2, 3}}, 4, 5}, samples: samples{[maxSamples]sample{{6, 7, 8, 9, WiFi}}, 1}}
	h.links[WiFi] = link{roundTrip{10, 11}, 12, 13, true}
	if encoded, _ := h.AppendBinary(nil); fmt.Sprintf("%d %.6x", len(encoded), sha256.Sum256(encoded)) != "474 82202b88c4e1" {
		t.Errorf("the encoding has changed: %d %.6x", len(encoded), sha256.Sum256(encoded))
	}
}

func TestHindsightSetsANewRateAgainstTheOldForecast(t *testing.T) {
	model, now := DefaultModel(), time.Now()
	var v Visit
	v.Record(now, steady(WiFi))
	halved := []Download{{Bytes: 1e6, DurationMs: 2040, TTFBMs: 40, HasTTFB: true, Network: WiFi}, {Bytes: 9e6, DurationMs: 1, Cached: true}}
	now = now.Add(3 * time.Second)
	v.Record(now, halved)
	if h := model.Hindsight(&v, now, halved); math.Abs(h.Kbps-8000) > 50 || h.MeasuredKbps != 4000 {
		t.Errorf("%+v", h)
	}
	if v.Record(now, halved); model.Hindsight(&v, now, halved) != (Hindsight{}) {
		t.Error("a repeat was judged")
	}
}
