package loadtest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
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

// workload is one request for each of many clients, as bytes for the wire.
type workload struct {
	reports, requests [][]byte // reports carry the downloads, and no candidates
}

func onWire[Candidate any](b *testing.B, req request[Candidate]) []byte {
	body, err := json.Marshal(req)
	if err != nil {
		b.Fatal(err)
	}
	return post("/rerank", body)
}

func post(path string, body []byte) []byte {
	return fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", path, len(body), body)
}

// withRules gives each candidate four renditions and one of 20 groups, and pins two.
func withRules(plain request[candidate], rng *rand.Rand) request[ruledCandidate] {
	req := request[ruledCandidate]{plain.ClientID, plain.Device, plain.Network, plain.Count, plain.DeadlineMs, 2, nil, nil}
	for _, c := range plain.Candidates {
		ruled := ruledCandidate{candidate: candidate{ID: c.ID, Score: c.Score}, Group: fmt.Sprint("creator-", rng.IntN(20))}
		for rung, id := range []string{"1080p", "720p", "540p", "360p"} {
			share := math.Pow(0.6, float64(rung))
			score := math.Round(1000*c.Score*math.Pow(share, 0.15)) / 1000
			ruled.Renditions = append(ruled.Renditions, rendition{candidate{id, score, int64(share * float64(c.SizeBytes))}, math.Round(2400 * share)})
		}
		req.Candidates = append(req.Candidates, ruled)
	}
	req.Candidates[len(req.Candidates)/2].Pin, req.Candidates[len(req.Candidates)-1].Pin = 2, 5
	return req
}

func newWorkload(b *testing.B, s size, ruled bool) workload {
	rng := rand.New(rand.NewPCG(1, 0))
	var w workload
	for client := range min(20_000, 500_000/s.candidates) {
		req := request[candidate]{
			ClientID: fmt.Sprint("u-", s.candidates, "-", client), Device: []string{"Pixel 8", "Galaxy A14", "iPhone15,2"}[client%3],
			Network: "cellular", Count: s.count, DeadlineMs: 3000, Candidates: []candidate{},
		}
		report, kbps := req, linkKbps(rng)
		for range 12 {
			size := clip(rng).Bytes
			ms := 8 * float64(size) / kbps * math.Exp(0.3*rng.NormFloat64())
			report.Downloads = append(report.Downloads, download{size, 40 + ms, 40})
		}
		for range s.candidates {
			c := clip(rng)
			req.Candidates = append(req.Candidates, candidate{fmt.Sprint("v", rng.IntN(1e9)), c.Score, c.Bytes})
		}
		slices.SortFunc(req.Candidates, func(a, b candidate) int { return cmp.Compare(b.Score, a.Score) })
		if w.reports = append(w.reports, onWire(b, report)); ruled {
			w.requests = append(w.requests, onWire(b, withRules(req, rng)))
		} else {
			w.requests = append(w.requests, onWire(b, req))
		}
	}
	return w
}

// build compiles a command. All get feedfit's profile, in case it helps them.
func build(b *testing.B, pkg string) string {
	binary := filepath.Join(b.TempDir(), "server")
	const pgo = "../cmd/feedfit/default.pgo"
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-pgo", pgo, "-o", binary, pkg).CombinedOutput(); err != nil {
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
	b.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it by then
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

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkServer loads the real binary and the yardsticks over loopback,
// in short turns, and reports the median of the turns' ratios.
func BenchmarkServer(b *testing.B) {
	feedfit, yardstick := build(b, "feedfit/cmd/feedfit"), build(b, "feedfit/loadtest/yardstick")
	serve := func(b *testing.B) *target {
		return launch(b, 1, feedfit, serveArgs(b)...)
	}
	for _, s := range sizes {
		b.Run(s.String(), func(b *testing.B) {
			race(b, newWorkload(b, s, false), launch(b, 1, yardstick, "floor"), serve(b), launch(b, 1, yardstick, "textbook"))
		})
	}
	b.Run("100-pick-10-with-rules", func(b *testing.B) {
		race(b, newWorkload(b, size{100, 10}, true), launch(b, 1, yardstick, "ruled-floor"), serve(b))
	})
}

// race takes the floor, feedfit, and perhaps the textbook.
func race(b *testing.B, w workload, targets ...*target) {
	const turn = 100 * time.Millisecond
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // the clients leave the server's core alone
	for _, t := range targets {
		t.drive(b, w.reports, func(sent int64) bool { return sent < int64(len(w.reports)) })
	}
	var rates, ours, textbook []float64
	for b.Loop() {
		var rate [3]float64
		for i, t := range targets {
			end := time.Now().Add(turn)
			rate[i] = t.drive(b, w.requests, func(int64) bool { return time.Now().Before(end) })
		}
		rates, ours, textbook = append(rates, rate[1]), append(ours, rate[1]/rate[0]), append(textbook, rate[2]/rate[0])
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(rates), "requests/s")
	b.ReportMetric(median(ours), "feedfit/floor")
	if len(targets) > 2 {
		b.ReportMetric(median(textbook), "textbook/floor")
	}
}
