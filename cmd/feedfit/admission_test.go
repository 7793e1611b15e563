package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// rawConn is one connection, which unlike a client's pool is never silently replaced.
type rawConn struct{ net.Conn }

func (s service) dialRaw(t *testing.T) rawConn {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.addr())
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return rawConn{conn}
}

// post gives the answer's status, or 0 if the connection has been closed.
func (c rawConn) post(path, key, body string) int {
	const request = "POST %s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s"
	fmt.Fprintf(c, request, path, key, len(body), body)
	answer, err := http.ReadResponse(bufio.NewReader(c), nil)
	if err != nil {
		return 0
	}
	defer answer.Body.Close()
	return answer.StatusCode
}

func TestStrangersCannotEvictTheRecommendersPool(t *testing.T) {
	t.Parallel()
	s, _ := environment{"FEEDFIT_API_KEY=key"}.spawn(t, "--data-dir", t.TempDir(), "--max-connections", "100")
	pool := make([]rawConn, 50)
	requireLists := func(when string) {
		t.Helper()
		for i, conn := range pool {
			if status := conn.post("/rerank", "key", listRequest(i)); status != http.StatusOK {
				t.Fatalf("%s, connection %d got status %d", when, i, status)
			}
		}
	}
	for i := range pool {
		pool[i] = s.dialRaw(t)
	}
	requireLists("before the flood")
	for i := range 400 {
		const stalled = "POST /report HTTP/1.1\r\nHost: x\r\nContent-Length: 2000000\r\n\r\n{"
		conn := s.dialRaw(t)
		defer conn.Close()
		_, _ = io.WriteString(conn, stalled[:i%(len(stalled)+1)]) // The service may have closed it already.
	}
	if status := s.dialRaw(t).post("/rerank", "key", listRequest(0)); status != http.StatusOK {
		t.Errorf("a new connection got status %d", status)
	}
	requireLists("after the flood")
}

// Allocations stand in for time, which a test cannot measure. Diagnosing the first body made over a million.
func TestACostlyReportIsNotDiagnosed(t *testing.T) {
	t.Parallel()
	s, _ := environment{"SONIC_USE_OPTDEC=", "SONIC_ENCODER_USE_VM="}.spawn(t, "--data-dir", t.TempDir())
	allocations := func() float64 {
		metrics, err := fetch(t.Context(), s.Admin+"/metrics", "")
		must(t, err)
		count := regexp.MustCompile(`(?m)^go_memstats_mallocs_total (.*)`).FindSubmatch(metrics)[1]
		n, err := strconv.ParseFloat(string(count), 64)
		must(t, err)
		return n
	}
	own := post(t, s.Listen+"/rerank", listRequest(1)).Videos[0].Ticket
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	repeated := strings.Repeat(`"plays":0,`, 200_000) + `"plays":` + deep
	nested := `"plays":[` + strings.Repeat(`{},`, 600_000) + deep + `]`
	for _, c := range []struct {
		ticket, rest string
		want         int
	}{{"forged", repeated, 400}, {own, repeated, 400}, {"forged", nested, 401}, {own, nested, 400}} {
		before := allocations()
		status := s.dialRaw(t).post("/report", "", fmt.Sprintf(`{"ticket":%q,%s}`, c.ticket, c.rest))
		if made := allocations() - before; status != c.want || made > 100_000 {
			t.Errorf("%.6s with %.20s: status %d, after %.0f allocations", c.ticket, c.rest, status, made)
		}
	}
}
