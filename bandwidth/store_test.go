package bandwidth

import (
	"encoding/binary"
	"runtime"
	"testing"
	"time"
)

func keyOf(n int) (key ClientKey) {
	binary.LittleEndian.PutUint64(key[:], uint64(n))
	return key
}

func with(downloads []Download) Message { return Message{Downloads: downloads} }

func TestStoreKeepsClientsApart(t *testing.T) {
	store, now := NewStore(10), time.Now()
	var v Visit
	store.RecordAndLoad(keyOf(1), now, with(steady(WiFi)), &v)
	recorded := v.History
	store.RecordAndLoad(keyOf(2), now, Message{}, &v)
	if v.History != (History{}) {
		t.Errorf("a new client has history %+v", v.History)
	}
	store.RecordAndLoad(keyOf(1), now, Message{}, &v)
	if v.History != recorded || v.History == (History{}) {
		t.Errorf("history = %+v, want %+v", v.History, recorded)
	}
	store.RecordAndLoad(keyOf(3), now, with([]Download{took(1, 0)}), &v)
	if store.Len() != 1 {
		t.Errorf("%d clients held, want only the one that measured something", store.Len())
	}
}

func TestFullStoreForgetsTheQuietestClients(t *testing.T) {
	for _, limit := range []int{1, 20, 5000} {
		store, now := NewStore(limit), time.Now()
		var v Visit
		for n := 1; n <= 4*limit; n++ {
			store.RecordAndLoad(keyOf(n), now, with([]Download{took(1e6, 1000)}), &v)
			store.RecordAndLoad(keyOf(0), now, with([]Download{took(int64(1e6+n), 1000)}), &v)
			if store.Len() > limit {
				t.Fatalf("%d clients held, limit %d", store.Len(), limit)
			}
		}
		if limit > 1 && (store.Len() < limit*9/10 || v.History.dedup.count != maxDedupKeys) {
			t.Errorf("limit %d: %d held, and the busy client has %d dedup keys", limit, store.Len(), v.History.dedup.count)
		}
		store.RecordAndLoad(keyOf(1), now, Message{}, &v)
		if v.History != (History{}) {
			t.Errorf("limit %d: the quietest client is still held", limit)
		}
	}
}

func BenchmarkMillionClients(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		before := heap()
		store, now, downloads := NewStore(1_000_000), time.Now(), steady(WiFi)[:2]
		var v Visit
		for n := range 2_000_000 { // The store fills, and then turns over once.
			store.RecordAndLoad(keyOf(n), now, with(downloads), &v)
		}
		b.ReportMetric((heap()-before)/float64(store.Len()), "B/client")
		b.ReportMetric(float64(store.Len()), "clients")
	}
}

func TestAStoreRemembersForItsTime(t *testing.T) {
	for store, memory := range map[*Store]time.Duration{NewStore(10): 7 * day, NewStoreWithMemory(10, day): day} {
		now := time.Now()
		var v Visit
		store.RecordAndLoad(keyOf(1), now, with(steady(WiFi)), &v)
		store.RecordAndLoad(keyOf(1), now.Add(memory/2), with(steady(Cellular)), &v)
		known := func(after time.Duration, network Network) bool {
			store.RecordAndLoad(keyOf(1), now.Add(after), Message{}, &v)
			_, hasRound := v.History.LastRoundKbps(now.Add(after), network)
			if _, hasSamples := v.History.MeterKbps(now.Add(after), network); hasSamples != hasRound {
				t.Errorf("after %v, only a part is known: %+v", after, v.History)
			}
			return hasRound
		}
		if !known(memory-time.Minute, WiFi) || known(memory, WiFi) || !known(memory, Cellular) ||
			known(3*memory/2, Cellular) || v.History != (History{}) {
			t.Errorf("a memory of %v leaves %+v", memory, v.History)
		}
	}
}
