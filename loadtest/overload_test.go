package loadtest

import (
	"bufio"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func serveArgs(b *testing.B, more ...string) []string {
	return append([]string{"serve", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0",
		"--log-format", "json", "--data-dir", b.TempDir(), "--rct", "../examples/simulated-trial.csv"}, more...)
}

// patience is how long a caller waits for a plan. A later one is no goodput.
const patience = 250 * time.Millisecond

// offer sends at a rate, whatever the answers do, on as many connections as are
// free. It gives the rate of timely answers, and when the last bad one was due.
func (t *target) offer(
	requests [][]byte, rate float64, lasting time.Duration,
) (goodput float64, lastBad time.Duration) {
	free := make(chan *bufio.ReadWriter, len(t.conns))
	for _, conn := range t.conns {
		free <- conn
	}
	var good, bad atomic.Int64
	var calls sync.WaitGroup
	began := time.Now()
	for i := range int(rate * lasting.Seconds()) {
		due := time.Duration(float64(i) / rate * float64(time.Second))
		time.Sleep(due - time.Since(began))
		if len(free) == 0 {
			bad.Store(int64(due))
			continue
		}
		conn := <-free
		calls.Go(func() {
			if exchange(conn, requests[i%len(requests)]) == nil && time.Since(began)-due < patience {
				good.Add(1)
			} else {
				bad.Store(max(bad.Load(), int64(due)))
			}
			free <- conn
		})
	}
	calls.Wait()
	return float64(good.Load()) / max(lasting, time.Since(began)).Seconds(), time.Duration(bad.Load())
}

// BenchmarkOverload offers one core twice what it can answer, and then half. Its capacity is
// what 16 busy connections get.
func BenchmarkOverload(b *testing.B) {
	binary := build(b, "feedfit/cmd/feedfit")
	for _, s := range sizes {
		b.Run(s.String(), func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
			w, t := newWorkload(b, s, traffic{}), launch(b, 1, binary, serveArgs(b)...)
			t.drive(b, w.reports, func(sent int64) bool { return sent < int64(len(w.reports)) })
			few := t.conns
			t.connect(b, 2000)
			many := t.conns[len(few):]
			var ofCapacity, recovery []float64
			capacity := func() float64 {
				t.conns = few
				return t.drive(b, w.requests, during(time.Second))
			}
			for b.Loop() {
				before := capacity()
				t.conns = many
				t.offer(w.requests, 0.85*before, 2*time.Second) // This warms the connections.
				goodput, _ := t.offer(w.requests, 2*before, 3*time.Second)
				_, lastBad := t.offer(w.requests, before/2, time.Second)
				ofCapacity = append(ofCapacity, 2*goodput/(before+capacity())) // The machine's speed drifts.
				recovery = append(recovery, lastBad.Seconds())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ofCapacity), "goodput/capacity")
			b.ReportMetric(median(recovery), "s-to-recover")
		})
	}
}
