package loadtest

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"feedfit/loadtest/valkeytest"
)

// BenchmarkLatencyWhileLearning gives a plan's p99 on one core at 1,000 plans a second, at rest and beside 5,000 plays
// a second from 1,000 devices. Each turn has 5 s at rest and 10 s of plays.
// The turns are pooled, so that a checkpoint counts though it falls in only one.
// Plans have several connections, so that a stall counts for every plan that falls in it.
func BenchmarkLatencyWhileLearning(b *testing.B) {
	binary, w := *other, newWorkload(b, sizes[0], traffic{stream: true})
	if binary == "" {
		binary = build(b, "feedfit/cmd/feedfit")
	}
	keepTo := func(cores string) {
		pin := exec.CommandContext(b.Context(), "taskset", "-apc", cores, strconv.Itoa(os.Getpid()))
		if out, err := pin.CombinedOutput(); err != nil {
			b.Skipf("it needs taskset and two cores: %v: %s", err, out)
		}
	}
	defer keepTo(fmt.Sprint("0-", runtime.NumCPU()-1))
	keepTo(fmt.Sprint("1-", runtime.NumCPU()-1))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4)) // The goroutines that keep time sleep in the kernel.
	for client := range w.requests {
		for _, name := range []string{"Pixel 8", "Galaxy A14", "iPhone15,2"} {
			device := fmt.Appendf(nil, "%*d", len(name), client%1000) // The body keeps its length.
			w.requests[client] = bytes.Replace(w.requests[client], []byte(name), device, 1)
		}
	}
	for _, store := range []string{"folder", "valkey"} {
		for _, inReport := range []int{5, 1, 0} { // Empty reports come as often as single plays, and show what HTTP costs.
			b.Run(fmt.Sprint(store, "/", inReport, "-in-a-report"), func(b *testing.B) {
				args := []string{"GOMAXPROCS=" + *procs, "taskset", "-c", "0", binary}
				args = append(args, serveArgs(b, "--max-wait", "10s", "--valkey-budget", "1s")...)
				if store == "valkey" {
					args = append(args, "--valkey", valkeytest.Start(b, "--appendonly", "yes", "--appendfsync", "always").URL())
				}
				t := launch(b, 0, "env", args...)
				t.connect(b, 128)
				t.drive(b, w.reports, func(sent int64) bool { return sent < int64(len(w.reports)) })
				compareLatencies(b, w, inReport, &target{conns: t.conns[:16]}, &target{conns: t.conns[16:]})
			})
		}
	}
}

var procs = flag.String("procs", "", "GOMAXPROCS of the service in BenchmarkLatencyWhileLearning")

func compareLatencies(b *testing.B, w workload, inReport int, plans, apps *target) {
	const playsPerSecond, seconds = 5000, 10
	reportsPerSecond := playsPerSecond / max(1, inReport)
	latencies := func(seconds int) []time.Duration {
		all := make([]time.Duration, 1000*seconds)
		plans.atRate(b, 1000, seconds, func(conn *bufio.ReadWriter, n int) error {
			began := time.Now()
			err := exchange(conn, w.requests[n%len(w.requests)])
			all[n] = time.Since(began)
			return err
		})
		return all
	}
	p99 := func(all []time.Duration) float64 {
		return float64(slices.Sorted(slices.Values(all))[len(all)*99/100].Microseconds())
	}
	var resting, learning []time.Duration
	for b.Loop() {
		reports := make([][]byte, reportsPerSecond*seconds)
		apps.converse(b, len(reports), func(conn *bufio.ReadWriter, n int) error {
			var answer bytes.Buffer
			err := exchangeInto(&answer, conn, w.requests[n%len(w.requests)])
			reports[n-1] = reportOn(answer.Bytes(), 0, inReport, 0)
			return err
		})
		runtime.GC()
		resting = append(resting, latencies(seconds/2)...)
		var reporting sync.WaitGroup
		reporting.Go(func() {
			apps.atRate(b, reportsPerSecond, seconds, func(conn *bufio.ReadWriter, n int) error {
				return exchange(conn, reports[n])
			})
		})
		learning = append(learning, latencies(seconds)...)
		reporting.Wait()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(p99(resting), "p99-µs-at-rest")
	b.ReportMetric(p99(learning), "p99-µs-learning")
	b.ReportMetric(p99(learning)/p99(resting), "learning/rest")
}

// atRate is converse, with jobs numbered from 0 that come at random times.
// Go's own sleeps end on whole milliseconds, and so would send plans and reports at the same moments.
func (t *target) atRate(b *testing.B, perSecond, seconds int, job func(conn *bufio.ReadWriter, number int) error) {
	due := make(chan int, perSecond*seconds)
	go func() {
		next := time.Now()
		for number := range cap(due) {
			next = next.Add(time.Duration(rand.ExpFloat64() * float64(time.Second) / float64(perSecond)))
			if wait := time.Until(next); wait > 0 {
				_ = syscall.Nanosleep(new(syscall.NsecToTimespec(int64(wait))), nil) // A signal only ends it early.
			}
			due <- number
		}
	}()
	t.converse(b, cap(due), func(conn *bufio.ReadWriter, _ int) error { return job(conn, <-due) })
}
