//go:build unix

package bandwidth

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/sony/gobreaker/v2"

	"feedfit/loadtest/valkeytest"
)

type histories interface {
	RecordAndLoad(ClientKey, time.Time, Message, *Visit) bool
	Append(ClientKey, time.Time, Message, *Visit) error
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
			test(t, NewShared(server.Connect(), NewStore(100), time.Minute),
				NewShared(server.Connect(), NewStore(100), time.Minute))
		})
	}
}

func TestEveryStoreKeepsEveryReportOnce(t *testing.T) {
	t.Parallel()
	onEveryStore(t, func(t *testing.T, a, b histories) {
		now := time.Now()
		var sent, seen Visit
		for client := range 20 {
			b.RecordAndLoad(keyOf(client), now, Message{}, &seen)
			if seen.History != (History{}) {
				t.Fatalf("a new client has history %+v", seen.History)
			}
			err := a.Append(keyOf(client), now, with(steady(WiFi)), &sent)
			if degraded := b.RecordAndLoad(keyOf(client), now, with(steady(WiFi)),
				&seen); err != nil || degraded || seen.History != sent.History ||
				len(seen.Skips) != 10 {
				t.Fatalf("%v: the other replica has %+v", err, seen)
			}
		}

		const writers, each = 8, 50
		var wg sync.WaitGroup
		for w := range writers {
			wg.Go(func() {
				for i := range each {
					if err := []histories{a, b}[w%2].Append(
						keyOf(99), now, with([]Download{took(int64(1e6+w*each+i), 100).waited(0)}), new(Visit),
					); err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
		a.RecordAndLoad(keyOf(99), now, Message{}, &seen)
		var ms float32
		for _, s := range seen.History.samples.all() {
			ms += s.ms
		}
		if ms != writers*each*100 {
			t.Errorf("history holds %v ms of transfer, want %v", ms, writers*each*100)
		}

		a.RecordAndLoad(keyOf(98), now, with(steady(WiFi)), &sent)
		valkeytest.Eventually(t, "forwarded downloads reach the other replica", func() bool {
			return !b.RecordAndLoad(keyOf(98), now, Message{}, &seen) && seen.History == sent.History
		})
	})
}

func TestAHungValkeyLeavesPlansTheirCopyUntilItRecovers(t *testing.T) {
	t.Parallel()
	server, now := valkeytest.Start(t), time.Now()
	shared := NewShared(server.Connect(), NewStore(10), 50*time.Millisecond)
	var sent, seen Visit
	valkeytest.Eventually(t, "it has a history", func() bool {
		return shared.Append(keyOf(1), now, with(steady(WiFi)), &sent) == nil
	})
	valkeytest.Freeze(t, server.Process)
	valkeytest.Eventually(t, "the breaker opens", func() bool {
		if !shared.RecordAndLoad(keyOf(1), now, Message{}, &seen) || seen.History != sent.History {
			t.Fatalf("it has %+v", seen.History)
		}
		return shared.breaker.State() == gobreaker.StateOpen
	})
	if shared.Append(keyOf(2), now, with(steady(WiFi)), &sent) == nil {
		t.Error("a report was acknowledged")
	}
	if err := server.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	valkeytest.Eventually(t, "it recovers", func() bool { return !shared.RecordAndLoad(keyOf(1), now, Message{}, &seen) })
}

func TestAPlanWaitsForTheWholeOfALongBudget(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	shared := NewShared(server.Connect(), NewStore(10), time.Minute)
	valkeytest.Freeze(t, server.Process)
	time.AfterFunc(2*callTimeout, func() { _ = server.Signal(syscall.SIGCONT) }) // A failure shows below.
	if shared.RecordAndLoad(keyOf(1), time.Now(), Message{}, new(Visit)) {
		t.Error("the plan was degraded")
	}
}

// Replicas of two versions share histories during an upgrade.
func TestTheEncodingIsWholeAndStable(t *testing.T) {
	rng, now := rand.New(rand.NewPCG(1, 0)), time.Unix(1_800_000_000, 0)
	var h, back History
	for range 300 {
		now = now.Add(time.Duration(rng.IntN(60)) * time.Second)
		h.Record(
			now,
			[]Download{
				{
					Bytes: rng.Int64N(2e6), DurationMs: 1 + 900*rng.Float64(), TTFBMs: 1, HasTTFB: true,
					Network: Network(rng.IntN(len(networks))),
				},
			},
			nil,
		)
		encoded, _ := h.AppendBinary(nil)
		if err := back.UnmarshalBinary(encoded); err != nil || back != h {
			t.Fatalf("%v: %+v, want %+v", err, back, h)
		}
		if back.UnmarshalBinary(encoded[:rng.IntN(len(encoded))]) == nil || back != (History{}) {
			t.Fatal("a part of one was taken")
		}
	}
	h = History{
		unixMs: 1, dedup: dedupRing{[maxDedupKeys]dedupKey{{2, 3}}, 4, 5},
		samples: samples{[maxSamples]sample{{6, 7, 8, 9, WiFi}}, 1},
	}
	h.links[WiFi], h.filter = link{roundTrip{10, 11}, 12, 13, true}, waitFilter{14, 15, -16, 7}
	if encoded, _ := h.AppendBinary(nil); fmt.Sprintf("%.6x", sha256.Sum256(encoded)) != "7cae1470c1f6" {
		t.Errorf("the encoding has changed: %.6x", sha256.Sum256(encoded))
	}
	if size := unsafe.Sizeof(h); size > 576 { // The next size class would take a client past 700 bytes.
		t.Errorf("a history takes %d bytes", size)
	}
}

// The file holds steady on Wi-Fi, and then twelve downloads on a cellular link of 800 and 1,600 kbit/s by turns.
func TestAHistoryInFormat1Opens(t *testing.T) {
	stored, err := os.ReadFile("testdata/history-format1")
	p := newPhone()
	if err := errors.Join(err, p.history.UnmarshalBinary(stored)); err != nil {
		t.Fatal(err)
	}
	p.wait(24 * time.Second)
	wifi, cellular := p.forecast(WiFi), p.forecast(Cellular)
	if wifi.Kbps != 8000 || wifi.RTTMs != 40 || cellular.RTTMs != 200 || math.Abs(cellular.SlowKbps-1166) > 5 {
		t.Errorf("%+v on Wi-Fi, and %+v on cellular", wifi, cellular)
	}
	if !slices.ContainsFunc(p.history.samples.all(), func(s sample) bool { return s.variance() > 30 }) {
		t.Errorf("the variances were lost: %+v", p.history.samples)
	}
	if skips := p.report(took(200_000, 1200).waited(200).on(Cellular)); len(skips) != 1 {
		t.Error("its last download was not known again")
	}
}

func TestAnUnreadableHistoryIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	server, now, ctx := valkeytest.Start(t), time.Now(), t.Context()
	shared := NewShared(server.Connect(), NewStore(10), time.Minute)
	client, err := server.Connect()()
	const later = "\x09from a later version"
	if err := errors.Join(
		err, client.Do(ctx, client.B().Set().Key(nameOf(keyOf(1))).Value(later).Build()).Error(),
	); err != nil {
		t.Fatal(err)
	}
	var seen Visit
	shared.RecordAndLoad(keyOf(1), now, with(steady(Cellular)), &seen)
	if err := shared.Append(keyOf(1), now, with(steady(WiFi)[:1]), &seen); err != nil {
		t.Fatal(err)
	}
	if degraded := shared.RecordAndLoad(keyOf(1), now, Message{}, &seen); !degraded || !seen.History.links[Cellular].used {
		t.Errorf("degraded is %v, with %+v", degraded, seen.History)
	}
	if stored, err := client.Do(ctx, client.B().Get().Key(nameOf(keyOf(1))).Build()).ToString(); stored != later {
		t.Errorf("it has become %q (%v)", stored, err)
	}
}

func TestABurstFromOneClientCostsOthersNothing(t *testing.T) {
	t.Parallel()
	server, now := valkeytest.Start(t), time.Now()
	var replicas [2]*Shared
	for i := range replicas {
		replicas[i] = NewShared(server.Connect(), NewStore(10), time.Minute)
	}
	const reports = 1000
	var wg sync.WaitGroup
	for i := range reports {
		wg.Go(func() {
			shared := replicas[i%2]
			one := with([]Download{took(int64(1e5+i), 100).waited(0)})
			if err := shared.Append(keyOf(1), now, one, new(Visit)); err != nil {
				t.Error(err)
			}
			if i%10 < 2 && shared.RecordAndLoad(keyOf(2), now, Message{}, new(Visit)) {
				t.Error("another client's plan was degraded")
			}
		})
	}
	wg.Wait()
	var seen Visit
	replicas[0].RecordAndLoad(keyOf(1), now, Message{}, &seen)
	if ms := seen.History.evidence(Unknown, 0, 1).slow.weight; ms < 0.95*reports*100 {
		t.Errorf("history holds %v ms of transfer, want %v", ms, reports*100)
	}
	valkeytest.Eventually(t, "the queues are given back", func() bool {
		replicas[0].writes.mu.Lock()
		defer replicas[0].writes.mu.Unlock()
		return len(replicas[0].writes.waiting) == 0
	})
}

func TestHindsightSetsANewRateAgainstTheOldForecast(t *testing.T) {
	model, now := DefaultModel(), time.Now()
	var v Visit
	v.Record(now, with(steady(WiFi)))
	halved := []Download{
		{Bytes: 1e6, DurationMs: 2040, TTFBMs: 40, HasTTFB: true, Network: WiFi}, {Bytes: 9e6, DurationMs: 1, Cached: true},
	}
	now = now.Add(3 * time.Second)
	v.Record(now, with(halved))
	if h := model.Hindsight(&v, now, halved, Network.Prior); math.Abs(h.Kbps-8000) > 50 || h.MeasuredKbps != 4000 {
		t.Errorf("%+v", h)
	}
	v.Record(now, with(halved))
	if model.Hindsight(&v, now, halved, Network.Prior) != (Hindsight{}) {
		t.Error("a repeat was judged")
	}
}
