package loadtest

import (
	"bufio"
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
)

// BenchmarkLatencyWhileLearning gives a plan's p99 on one core at 1,000 plans a second, at rest and beside 5,000 plays
// a second. Each turn has 5 s at rest and 10 s of plays, which include a checkpoint. It gives the turns' medians.
func BenchmarkLatencyWhileLearning(b *testing.B) {
	const playsPerSecond, seconds = 5000, 10
	binary := *other
	if binary == "" {
		binary = build(b, "feedfit/cmd/feedfit")
	}
	w := newWorkload(b, sizes[0], traffic{stream: true})
	for _, inReport := range []int{1, 5} {
		b.Run(fmt.Sprint(inReport, "-in-a-report"), func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
			t := launch(b, 1, binary, serveArgs(b, "--max-wait", "10s")...)
			t.connect(b, 64)
			t.drive(b, w.reports, func(sent int64) bool { return sent < int64(len(w.reports)) })
			plans, apps := &target{conns: t.conns[:1]}, &target{conns: t.conns[1:]}
			p99 := func(seconds int) float64 {
				var all []time.Duration
				plans.atRate(b, 1000*seconds, time.Millisecond, func(conn *bufio.ReadWriter, n int) error {
					began := time.Now()
					err := exchange(conn, w.requests[n%len(w.requests)])
					all = append(all, time.Since(began))
					return err
				})
				return float64(slices.Sorted(slices.Values(all))[len(all)*99/100].Microseconds())
			}
			var resting, learning []float64
			for b.Loop() {
				reports := make([][]byte, playsPerSecond*seconds/inReport)
				apps.converse(b, len(reports), func(conn *bufio.ReadWriter, n int) error {
					var answer bytes.Buffer
					err := exchangeInto(&answer, conn, w.requests[n%len(w.requests)])
					reports[n-1] = reportOn(answer.Bytes(), 0, inReport, 0)
					return err
				})
				runtime.GC()
				resting = append(resting, p99(seconds/2))
				var reporting sync.WaitGroup
				reporting.Go(func() {
					apps.atRate(b, len(reports), seconds*time.Second/time.Duration(len(reports)),
						func(conn *bufio.ReadWriter, n int) error { return exchange(conn, reports[n]) })
				})
				learning = append(learning, p99(seconds))
				reporting.Wait()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(resting), "p99-µs-at-rest")
			b.ReportMetric(median(learning), "p99-µs-learning")
			b.ReportMetric(median(learning)/median(resting), "learning/rest")
		})
	}
}

// atRate is converse, with jobs numbered from 0 that each wait for their time.
func (t *target) atRate(b *testing.B, n int, gap time.Duration, job func(conn *bufio.ReadWriter, number int) error) {
	began := time.Now()
	t.converse(b, n, func(conn *bufio.ReadWriter, number int) error {
		time.Sleep(time.Until(began.Add(time.Duration(number) * gap)))
		return job(conn, number-1)
	})
}
