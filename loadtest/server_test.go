package loadtest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func onWire[Candidate any](b *testing.B, req request[Candidate]) []byte {
	body, err := json.Marshal(req)
	if err != nil {
		b.Fatal(err)
	}
	return post("/rerank", body)
}

func post(path string, body []byte) []byte {
	return fmt.Appendf(nil,
		"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		path, len(body), body)
}

// build compiles a command. All get feedfit's profile, in case it helps them.
func build(b *testing.B, pkg string) string {
	binary := filepath.Join(b.TempDir(), "server")
	const pgo = "../cmd/feedfit/default.pgo"
	out, err := exec.CommandContext(b.Context(), "go", "build", "-pgo", pgo, "-o", binary, pkg).CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return binary
}

// target is a server in a process of its own, with connections open.
type target struct {
	conns   []*bufio.ReadWriter
	addr    string
	pid     int
	sent    atomic.Int64
	trained atomic.Bool
}

func launch(b *testing.B, cores int, binary string, args ...string) *target {
	cmd := exec.CommandContext(b.Context(), binary, args...)
	cmd.Env = append(os.Environ(), fmt.Sprint("GOMAXPROCS=", cores))
	logs, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = cmd.Wait() }) // The context has killed it by then.
	var line struct{ Listen, Msg string }
	decoder := json.NewDecoder(logs)
	for line.Listen == "" {
		if err := decoder.Decode(&line); err != nil {
			b.Fatalf("%s did not start: %v", args, err)
		}
	}
	t := &target{addr: line.Listen, pid: cmd.Process.Pid}
	go func() {
		for decoder.Decode(&line) == nil {
			t.trained.CompareAndSwap(false, line.Msg == "trained the predictor")
		}
	}()
	t.connect(b, 16)
	return t
}

func (t *target) connect(b *testing.B, connections int) {
	for range connections {
		conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", t.addr)
		if err == nil {
			err = conn.SetDeadline(time.Now().Add(30 * time.Minute))
		}
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { conn.Close() })
		t.conns = append(t.conns, bufio.NewReadWriter(bufio.NewReaderSize(conn, 16<<10), bufio.NewWriterSize(conn, 1)))
	}
}

func exchange(conn *bufio.ReadWriter, request []byte) error { return exchangeInto(nil, conn, request) }

// exchangeInto reads only as much HTTP as it must, so that the server is the bottleneck. body may be nil.
func exchangeInto(body *bytes.Buffer, conn *bufio.ReadWriter, request []byte) error {
	if _, err := conn.Write(request); err != nil {
		return err
	}
	var refusal error
	line, err := conn.ReadSlice('\n')
	if !bytes.HasPrefix(line, []byte("HTTP/1.1 200")) {
		refusal = fmt.Errorf("answered %q", line)
	}
	length := 0
	for err == nil && len(line) > len("\r\n") {
		if digits, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(digits)))
		}
		line, err = conn.ReadSlice('\n')
	}
	if err == nil && body != nil {
		_, err = io.CopyN(body, conn, int64(length))
	} else if err == nil {
		_, err = conn.Discard(length)
	}
	return cmp.Or(err, refusal)
}

// drive sends requests in turn on every connection while more says so, and returns the rate per second.
func (t *target) drive(b *testing.B, requests [][]byte, more func(sent int64) bool) float64 {
	start, before := time.Now(), t.sent.Load()
	var group errgroup.Group
	for _, conn := range t.conns {
		group.Go(func() (err error) {
			for err == nil && more(t.sent.Load()-before) {
				err = exchange(conn, requests[t.sent.Add(1)%int64(len(requests))])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
	return float64(t.sent.Load()-before) / time.Since(start).Seconds()
}

// during is for drive, and counts from now.
func during(d time.Duration) func(int64) bool {
	end := time.Now().Add(d)
	return func(int64) bool { return time.Now().Before(end) }
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkServer loads the real binary and the yardsticks over loopback,
// in short turns, and reports the median of the turns' ratios.
func BenchmarkServer(b *testing.B) {
	feedfit, yardstick := build(b, "feedfit/cmd/feedfit"), build(b, "feedfit/loadtest/yardstick")
	serve := func(b *testing.B) *target {
		return launch(b, 1, feedfit, serveArgs(b)...)
	}
	hls := &player{2000, "each_segment"}
	for _, s := range sizes {
		b.Run("stream/"+s.String(), func(b *testing.B) {
			race(b, newWorkload(b, s, traffic{stream: true}), launch(b, 1, yardstick, "stream-floor"), serve(b))
		})
		b.Run("player/"+s.String(), func(b *testing.B) {
			race(b, newWorkload(b, s, traffic{stream: true, player: hls}), launch(b, 1, yardstick, "stream-floor"), serve(b))
		})
		b.Run("batch/"+s.String(), func(b *testing.B) {
			race(b, newWorkload(b, s, traffic{}),
				launch(b, 1, yardstick, "floor"), serve(b), launch(b, 1, yardstick, "textbook"))
		})
	}
	for name, t := range map[string]traffic{
		"stream": {stream: true, ruled: true}, "player": {stream: true, ruled: true, player: hls}, "batch": {ruled: true},
	} {
		b.Run(name+"/100-pick-10-with-rules", func(b *testing.B) {
			race(b, newWorkload(b, size{100, 10}, t), launch(b, 1, yardstick, "ruled-floor"), serve(b))
		})
	}
}

// BenchmarkEventLog gives the throughput with the event log on, over that with it off.
func BenchmarkEventLog(b *testing.B) {
	feedfit := build(b, "feedfit/cmd/feedfit")
	for _, s := range sizes {
		b.Run(s.String(), func(b *testing.B) {
			logging := append(serveArgs(b), "--event-log", filepath.Join(b.TempDir(), "events.jsonl"))
			race(b, newWorkload(b, s, traffic{stream: true}), launch(b, 1, feedfit, serveArgs(b)...),
				launch(b, 1, feedfit, logging...))
		})
	}
}

var other = flag.String("other", "", "another build of feedfit, for BenchmarkAgainst")

// BenchmarkAgainst gives this build's throughput over another's, in the same turns as BenchmarkServer.
func BenchmarkAgainst(b *testing.B) {
	if *other == "" {
		b.Skip("give the other build with -other")
	}
	feedfit := build(b, "feedfit/cmd/feedfit")
	for name, t := range map[string]traffic{
		"stream": {stream: true}, "batch": {}, "ruled": {ruled: true}, "knapsack": {strategy: "knapsack"},
	} {
		for _, s := range sizes {
			b.Run(name+"/"+s.String(), func(b *testing.B) {
				race(b, newWorkload(b, s, t), launch(b, 1, *other, serveArgs(b)...), launch(b, 1, feedfit, serveArgs(b)...))
			})
		}
	}
}

// race takes the yardstick, feedfit, and perhaps the textbook.
func race(b *testing.B, w workload, targets ...*target) {
	const turn, warmUp = 100 * time.Millisecond, time.Second // A new process is still faulting in its heap.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))          // The clients leave the server's core alone.
	for _, t := range targets {
		t.drive(b, w.reports, func(sent int64) bool { return sent < int64(len(w.reports)) })
	}
	for _, t := range targets { // This comes after, since a server soon closes a connection that has sent nothing.
		t.drive(b, w.requests, during(warmUp))
	}
	var rates, ours, textbook []float64
	for b.Loop() {
		var rate [3]float64
		for i, t := range targets {
			rate[i] = t.drive(b, w.requests, during(turn))
		}
		rates, ours, textbook = append(rates, rate[1]), append(ours, rate[1]/rate[0]), append(textbook, rate[2]/rate[0])
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(rates), "requests/s")
	b.ReportMetric(median(ours), "feedfit/yardstick")
	if len(targets) > 2 {
		b.ReportMetric(median(textbook), "textbook/yardstick")
	}
}
