package loadtest

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"feedfit/loadtest/valkeytest"
)

var ticketMember = regexp.MustCompile(`"ticket":"[^"]+"`)

// reportOn reports some downloads, and a play for each of an answer's first videos.
func reportOn(answer []byte, downloads, plays, salt int) []byte {
	var downloadList, playList []string
	for i := range downloads {
		size := 800_000 + salt%100_000 + i
		downloadList = append(downloadList, fmt.Sprintf(`{"bytes":%d,"duration_ms":900,"ttfb_ms":40}`, size))
	}
	for _, ticket := range ticketMember.FindAll(answer, plays) {
		const play = `{%s,"startup_ms":240,"stalls":0,"large_switches":0,"degraded_share":0.1,` +
			`"watch_ms":9000,"bytes":1200000,"outcome":"played"}`
		playList = append(playList, fmt.Sprintf(play, ticket))
	}
	return post("/report", fmt.Appendf(nil, `{%s,"downloads":[%s],"plays":[%s]}`,
		ticketMember.Find(answer), strings.Join(downloadList, ","), strings.Join(playList, ",")))
}

// converse has every connection take numbers from 1 to n, and do a job for each.
func (t *target) converse(b *testing.B, n int, job func(conn *bufio.ReadWriter, number int) error) {
	var group errgroup.Group
	var taken atomic.Int64
	for _, conn := range t.conns {
		group.Go(func() (err error) {
			for number := int(taken.Add(1)); err == nil && number <= n; number = int(taken.Add(1)) {
				err = job(conn, number)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
}

// procFigure reads a number about a process, on Linux.
func procFigure(b *testing.B, pid int, file, pattern string) (sum float64) {
	text, err := os.ReadFile(fmt.Sprint("/proc/", pid, "/", file))
	if err != nil {
		b.Skip(err)
	}
	for _, digits := range regexp.MustCompile(pattern).FindSubmatch(text)[1:] {
		n, _ := strconv.ParseFloat(string(digits), 64)
		sum += n
	}
	return sum
}

func cpuMicroseconds(b *testing.B, pid int) float64 {
	const tick = 10_000
	return tick * procFigure(b, pid, "stat", `\) (?:\S+ ){11}(\d+) (\d+)`)
}

// BenchmarkCosts gives the processor time of a list of 100 candidates, and of a
// report of three downloads and plays, in feedfit and in Valkey.
func BenchmarkCosts(b *testing.B) {
	const each = 50_000
	binary, w := build(b, "feedfit/cmd/feedfit"), newWorkload(b, size{100, 10}, traffic{})
	for _, name := range []string{"folder", "dead-pyroscope", "valkey"} {
		b.Run(name, func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
			args, pids := serveArgs(b, "--max-wait", "10s", "--valkey-budget", "1s"), map[string]int{}
			switch name {
			case "dead-pyroscope":
				args = append(args, "--pyroscope", "http://127.0.0.1:"+valkeytest.FreePort(b))
			case "valkey":
				server := valkeytest.Start(b, "--appendonly", "yes", "--appendfsync", "always")
				args, pids["valkey"] = append(args, "--valkey", server.URL()), server.Pid
			}
			t := launch(b, 1, binary, args...)
			t.connect(b, 48)
			pids["feedfit"] = t.pid
			t.converse(b, len(w.reports), func(conn *bufio.ReadWriter, n int) error { return exchange(conn, w.reports[n-1]) })
			spent := map[string]float64{}
			measure := func(what string, job func(*bufio.ReadWriter, int) error) {
				for who, pid := range pids {
					spent[who+"-µs/"+what] -= cpuMicroseconds(b, pid)
				}
				t.converse(b, each, job)
				for who, pid := range pids {
					spent[who+"-µs/"+what] += cpuMicroseconds(b, pid)
				}
			}
			answers := make([]bytes.Buffer, each+1)
			for b.Loop() {
				measure("list", func(conn *bufio.ReadWriter, n int) error {
					answers[n].Reset()
					return exchangeInto(&answers[n], conn, w.requests[n%len(w.requests)])
				})
				measure("report",
					func(conn *bufio.ReadWriter, n int) error {
						return exchange(conn, reportOn(answers[n].Bytes(), 3, 3, n))
					})
			}
			b.ReportMetric(0, "ns/op")
			for unit, microseconds := range spent {
				b.ReportMetric(microseconds/each/float64(b.N), unit)
			}
		})
	}
}

// BenchmarkMemoryCap sends b.N clients, each with a download and a device name
// of its own, and has one in twenty report a play.
func BenchmarkMemoryCap(b *testing.B) {
	const capMiB = 256
	t := launch(
		b,
		2,
		build(b, "feedfit/cmd/feedfit"),
		serveArgs(b, "--max-memory", fmt.Sprint(capMiB, "MiB"), "--max-wait", "10s")...)
	t.converse(b, b.N, func(conn *bufio.ReadWriter, client int) error {
		var answer bytes.Buffer
		err := exchangeInto(&answer, conn, post("/rerank", fmt.Appendf(
			nil,
			`{"client_id":%d,"device":"invented %[1]d","downloads":[{"bytes":1e6,"duration_ms":900}],`+
				`"candidates":[{"id":1,"score":1,"size_bytes":1}]}`,
			client,
		)))
		if err != nil || client%20 != 0 {
			return err
		}
		return exchange(conn, reportOn(answer.Bytes(), 1, 1, 0))
	})
	b.ReportMetric(procFigure(b, t.pid, "status", `VmHWM:\s*(\d+)`)/1024/capMiB, "peak/cap")
}
