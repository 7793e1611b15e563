package loadtest

import (
	"bufio"
	"bytes"
	"fmt"
	"net/url"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"feedfit/loadtest/valkeytest"
)

// BenchmarkStores gives the throughput of reports and of small plans on each store, over that of the floor with
// the same connections. With -other, it also gives this build's over the other's.
func BenchmarkStores(b *testing.B) {
	binaries := []string{build(b, "feedfit/cmd/feedfit")}
	if *other != "" {
		binaries = append(binaries, *other)
	}
	yardstick, w := build(b, "feedfit/loadtest/yardstick"), newWorkload(b, sizes[0], traffic{})
	for _, store := range []string{"folder", "valkey-always", "valkey-everysec"} {
		for _, connections := range []int{16, 256} {
			b.Run(fmt.Sprint(store, "/", connections), func(b *testing.B) {
				defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
				floor := launch(b, 1, yardstick, "floor")
				floor.connect(b, connections-len(floor.conns))
				floor.drive(b, w.requests, func(sent int64) bool { return sent < 5000 })
				var servers []*target
				for _, binary := range binaries {
					args := serveArgs(b, "--max-wait", "10s", "--valkey-budget", "1s", "--max-plays", "100000000")
					if fsync, shared := strings.CutPrefix(store, "valkey-"); shared {
						args = append(args, "--valkey", valkeytest.Start(b, "--appendonly", "yes", "--appendfsync", fsync).URL())
					}
					t := launch(b, 1, binary, args...)
					t.connect(b, connections-len(t.conns))
					t.drive(b, w.reports, func(sent int64) bool { return sent < int64(len(w.reports)) })
					servers = append(servers, t)
				}
				raceStores(b, w, floor, servers)
			})
		}
	}
}

// raceStores takes turns. In each, a server makes some lists, and then takes each kind of report on each of them.
func raceStores(b *testing.B, w workload, floor *target, servers []*target) {
	const each = 4000
	answers, figures := make([]bytes.Buffer, each+1), map[string][]float64{}
	var sent atomic.Int64
	rate := func(t *target, request func(n int) []byte, keep bool) float64 {
		requests := make([][]byte, each+1)
		for n := 1; n <= each; n++ {
			requests[n] = request(n)
		}
		began := time.Now()
		t.converse(b, each, func(conn *bufio.ReadWriter, n int) error {
			if !keep {
				return exchange(conn, requests[n])
			}
			answers[n].Reset()
			return exchangeInto(&answers[n], conn, requests[n])
		})
		return each / time.Since(began).Seconds()
	}
	kinds := []struct {
		name    string
		request func(n int) []byte
	}{
		{"plan", func(int) []byte { return w.requests[sent.Add(1)%int64(len(w.requests))] }},
		{"downloads", func(n int) []byte { return reportOn(answers[n].Bytes(), 3, 0, int(sent.Add(1))) }},
		{"play", func(n int) []byte { return reportOn(answers[n].Bytes(), 0, 1, 0) }},
		{"cmcd", func(n int) []byte { return eventsOn(answers[n].Bytes(), int(sent.Add(1))) }},
		{"cmcd-log", func(int) []byte { return logOf(3, int(sent.Add(1))) }},
	}
	for b.Loop() {
		floorRate := rate(floor, kinds[0].request, true)
		own := map[string]float64{}
		for i, t := range servers {
			for _, kind := range kinds {
				r := rate(t, kind.request, kind.name == "plan")
				if i == 0 {
					own[kind.name] = r
					figures[kind.name+"/floor"] = append(figures[kind.name+"/floor"], r/floorRate)
				} else {
					figures[kind.name+"/other"] = append(figures[kind.name+"/other"], own[kind.name]/r)
				}
			}
		}
		figures["floor/s"] = append(figures["floor/s"], floorRate)
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range figures {
		b.ReportMetric(median(values), unit)
	}
}

// eventsOn is a player's report of three segments.
func eventsOn(answer []byte, salt int) []byte {
	const event = `bl=(4200),br=(2500;v),cid="v81",d=2000,e=rr,mtp=(%d),ot=v,rc=200,sf=h,sid="6e2fb550",sta=p,ts=%d,v=2`
	var body []byte
	for i := range 3 {
		body = fmt.Appendf(body, event+"\n", 100*(20+salt%50+i), time.Now().UnixMilli()-int64(2000*(2-i)))
	}
	ticket := bytes.Trim(bytes.TrimPrefix(ticketMember.Find(answer), []byte(`"ticket":`)), `"`)
	return post("/cmcd?ticket="+string(ticket), body)
}

// logOf is a CDN's log of one client's requests.
func logOf(lines, salt int) []byte {
	const record = `bl=4200,br=2500,cid="v81",d=2000,mtp=%d,ot=v,sf=h,sid="6e2fb550",st=v,tb=2500`
	const line = `{"client_id":"u-12-%d","time":%d,"status":200,"cmcd":"/v81/%d.m4s?CMCD=%s"}`
	var body []byte
	for i := range lines {
		cmcd := url.QueryEscape(fmt.Sprintf(record, 100*(20+salt%50+i)))
		body = fmt.Appendf(body, line+"\n", salt%20_000, time.Now().UnixMilli()-int64(2000*(lines-i)), i, cmcd)
	}
	return post("/cmcd", body)
}
