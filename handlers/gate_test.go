package handlers

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestReportsAreShedBeforePlans(t *testing.T) {
	s := newSite(t, "")
	report := fmt.Sprintf(`{"ticket":%q}`, s.listFor(t, "u").Videos[0].Ticket)
	for wait, want := range map[time.Duration]string{20: "200 200 200", 30: "200 503 200 1", 60: "503 503 200 11"} {
		s.wait = wait * time.Millisecond
		plan, receipt := s.post("/rerank", `{"candidates":[]}`), s.post("/report", report)
		got := fmt.Sprint(plan.Code, receipt.Code, call(s.main, http.MethodGet, "/readyz", "").Code, " ",
			plan.Header().Get("Retry-After"), receipt.Header().Get("Retry-After"))
		equal(t, fmt.Sprint("after ", s.wait), strings.TrimSpace(got), want)
	}
}

func TestOneClientCannotFloodWithAnyOfItsTickets(t *testing.T) {
	s := newSite(t, "")
	own, other := s.listFor(t, "u").Videos, s.listFor(t, "v").Videos
	flood := func() (accepted int) {
		for i := range 1000 {
			if s.post("/report", fmt.Sprintf(`{"ticket":%q}`, own[i%2].Ticket)).Code == http.StatusOK {
				accepted++
			}
		}
		return accepted
	}
	equal(t, "accepted at once", flood(), 500)
	requireProblem(t, s.post("/report", fmt.Sprintf(`{"ticket":%q}`, own[0].Ticket)),
		http.StatusTooManyRequests, "ticket: this client")
	s.ok(t, "/report", `{"ticket":%q}`, other[0].Ticket)
	s.now = s.now.Add(time.Second)
	equal(t, "accepted a second later", flood(), 20)
}

func TestStalledBodiesHoldOnlyTheirOwnRoutesMemory(t *testing.T) {
	s := newSite(t, "")
	var stalled sync.WaitGroup
	var senders []*io.PipeWriter
	stall := func(sent int) {
		body, sender := io.Pipe()
		stalled.Go(func() {
			s.main.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/report", body))
		})
		_, _ = sender.Write(make([]byte, sent)) // It returns when all has been read.
		senders = append(senders, sender)
	}
	padding := strings.Repeat(" ", 1<<20)
	report := fmt.Sprintf(`{"ticket":%q}`, s.listFor(t, "u").Videos[0].Ticket)
	for range 600 {
		stall(10)
	}
	s.ok(t, "/report", "%s", report+padding)
	stall(1_500_000)
	stall(1_500_000)
	requireProblem(t, s.post("/report", report+padding), http.StatusServiceUnavailable, "body: too many large bodies")
	s.ok(t, "/report", "%s", report)
	s.ok(t, "/rerank", `{"candidates":[]}%s`, padding)
	for _, sender := range senders {
		sender.Close()
	}
	stalled.Wait()
	s.ok(t, "/report", "%s", report+padding)
}

func TestARepeatedKeyCannotHideALongList(t *testing.T) {
	s, long := newSite(t, ""), list(30_000, "{}")
	for body, want := range map[string]string{
		`{"candidates":` + long + `,"candidates":[]}`:                     "candidates: 30000 is more than the limit",
		`{"candidates":[{},{"renditions":` + long + `,"renditions":[]}]}`: "candidates[1].renditions: 30000 is more than",
		`{"candidates":[{"renditions":` + long + `}],"candidates":[]}`:    "candidates[0].renditions: 30000 is more than",
	} {
		requireProblem(t, s.post("/rerank", body), http.StatusBadRequest, want)
	}
}

func TestIDsAndTraceContextPassThrough(t *testing.T) {
	const parent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	s := newSite(t, "")
	for _, path := range []string{"/rerank", "/nowhere"} {
		h := call(s.main, http.MethodPost, path, `{"candidates":[]}`,
			"X-Request-Id", "r-1", "Traceparent", parent, "Tracestate", "a=b").Header()
		equal(t, path, fmt.Sprintln(h.Get("X-Request-Id"), h.Get("Traceparent"), h.Get("Tracestate")), "r-1 "+parent+" a=b\n")
	}
	h := call(s.main, http.MethodGet, "/healthz", "", "X-Request-Id", "a b\x1b", "Traceparent", "00-zz").Header()
	if id := h.Get("X-Request-Id"); len(id) < 8 || h.Get("Traceparent") != "" {
		t.Errorf("unusable ones gave %v", h)
	}

	var log bytes.Buffer
	s.options.Log = slog.New(slog.NewTextHandler(&log, nil))
	call(server{Options: s.options}.handle(func(http.ResponseWriter, *http.Request) error { return io.EOF }),
		http.MethodGet, "/", "", "X-Request-Id", "r-2", "Traceparent", parent)
	equal(t, "the log names the request", strings.Contains(log.String(), "request_id=r-2 trace_id="+parent[3:35]), true)
}

func TestAnotherSitesPageCannotEvenStartAnExport(t *testing.T) {
	admin := newSite(t, "").admin
	for site, want := range map[string]int{"cross-site": 403, "same-site": 403, "same-origin": 200, "none": 200} {
		equal(t, site, call(admin, http.MethodGet, "/api/export", "", "Sec-Fetch-Site", site).Code, want)
	}
}

func TestOnlyAListsOwnCommasAreCounted(t *testing.T) {
	for _, entry := range []string{`1`, `"a,\",]"`, `"\\"`, `{"a":[1,2],"b":"[,"}`, `[[],{}]`} {
		for _, n := range []int{1, 2, 9} {
			equal(t, entry, value(list(n, entry)).entries(), n)
		}
	}
	equal(t, "an object", value(`{"a":1,"b":2}`).entries(), 0)
}
