package handlers

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"
)

// slowly is five seconds at 800 kbit/s.
var slowly = list(5, `{"bytes":10000#,"duration_ms":1040,"ttfb_ms":40}`)

func (s *site) requireNewcomer(t *testing.T, fields string, low, high float64) {
	t.Helper()
	s.round(t)
	got := s.ok(t, "/rerank", `{%s"candidates":%s}`, fields, three).Bandwidth
	if got.Source != "prior" || got.Kbps < low || got.Kbps > high {
		t.Errorf("a newcomer with %s has %+v, want %v to %v", fields, got, low, high)
	}
}

func TestEveryKindOfMeasurementTeachesARegion(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.contract = nil
	for i := range 60 {
		const request = `{"client_id":"%s%d","region":%[1]q,"network":"4g","downloads":%[3]s,"candidates":%s}`
		s.ok(t, "/rerank", request, "forwarded", i, slowly, three)
		ticket := s.ok(t, "/rerank", request, "reported", i, "[]", three).Videos[0].Ticket
		s.ok(t, "/report", `{"ticket":%q,"downloads":%s}`, ticket, slowly)
		s.ok(t, "/cmcd?ticket="+s.ok(t, "/rerank", request, "events", i, "[]", three).Videos[0].Ticket, "mtp=800")
		s.ok(t, "/cmcd", `{"client_id":"log%d","region":"log","network":"4g","age_ms":0,"cmcd":"mtp=800"}`, i)
	}
	for i := range 600 {
		s.ok(t, "/rerank", `{"client_id":"fast%d","network":"4g","downloads":%s,"candidates":[]}`, i,
			list(3, `{"bytes":300000#,"duration_ms":1040,"ttfb_ms":40}`))
	}
	for _, region := range []string{"forwarded", "REPORTED", "events", "log"} {
		s.requireNewcomer(t, fmt.Sprintf(`"region":%q,"network":"4g",`, region), 750, 1000)
	}
	s.requireNewcomer(t, `"region":"elsewhere","network":"4g",`, 22_000, 26_000)
	s.requireNewcomer(t, `"region":"log","network":"wifi",`, 12_000, 12_000)

	listed := call(s.admin, http.MethodGet, "/api/regions?search=REP", "").Body.String()
	if err := validateText(readAdminDocument(t, s).schema("GET", "/api/regions", "responses/200"), listed); err != nil ||
		!strings.Contains(listed, `"regions":[{"region":"reported","networks":[{"network":"4g","viewers":5`) ||
		!strings.Contains(listed, `"total":1`) {
		t.Error(listed, err)
	}
}

func TestWhatTeachesNoRegion(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.contract = nil
	for i := range 100 {
		s.now = s.now.Add(2 * time.Hour)
		const rest = `"region":"here","candidates":[]`
		s.ok(t, "/rerank", `{"downloads":%s,%s}`, slowly, rest)
		s.ok(t, "/rerank", `{"client_id":"own%d","bandwidth_kbps":800,%s}`, i, rest)
		s.ok(t, "/rerank", `{"client_id":"busy","downloads":%s,%s}`, slowly, rest)
		tried := fmt.Sprintf(`{"client_id":"tried%d","downloads":%s,%s}`, i, slowly, rest)
		equal(t, "the playground's status", call(s.admin, http.MethodPost, "/api/playground", tried).Code, 200)
	}
	s.requireNewcomer(t, `"region":"here",`, 7000, 7000)
	for _, region := range []string{`"` + strings.Repeat("é", 33) + `"`, `{}`} {
		requireProblem(t, s.post("/rerank", `{"candidates":[],"region":`+region+`}`), 400, "region: must be a string of")
	}
}

func TestForgetErasesOneViewer(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	const id, request = "6e2fb550-c457-11e9-bb97-0800200c9a66", `{"client_id":%q,"downloads":%s,"candidates":[]}`
	forget := func(body string) *httptest.ResponseRecorder {
		return call(s.admin, http.MethodPost, "/api/forget", body)
	}
	s.ok(t, "/rerank", request, id, steady)
	s.ok(t, "/rerank", request, "other", steady)
	answer := forget(`{"client_id":"` + strings.ToUpper(id) + `"}`).Body.String()
	if err := validateText(readAdminDocument(t, s).schema("POST", "/api/forget", "responses/200"), answer); err != nil {
		t.Error(answer, err)
	}
	equal(t, "their source", s.ok(t, "/rerank", request, id, "[]").Bandwidth.Source, "prior")
	equal(t, "another's", s.ok(t, "/rerank", request, "other", "[]").Bandwidth.Source, "measured")
	equal(t, "a second time", forget(`{"client_id":"`+id+`"}`).Body.String(), answer)
	requireProblem(t, forget(`{}`), http.StatusBadRequest, "client_id: is required")
	requireProblem(t, forget(`{"client":"a"}`), http.StatusBadRequest, "client")
}

func TestWarningsAreCountedByField(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.ok(t, "/rerank", `{"candidates":%s}`, list(3, `{"id":"v#","score":1,"duration_ms":20000,"size_bytes":0}`))
	metrics := call(s.admin, http.MethodGet, "/metrics", "").Body.String()
	equal(t, "counted", strings.Contains(metrics, `feedfit_warnings_total{field="size_bytes"} 1`+"\n"), true)
}

// BenchmarkRegion times plans with and without a region by turns, for clients that have been measured.
func BenchmarkRegion(b *testing.B) {
	const clients = 500
	candidates := list(12, `{"id":"v#","score":1#,"duration_ms":2#000,"size_bytes":3#00000}`)
	var sites [2]*site
	var requests [2][clients]string
	for side, region := range []string{"", `"region":"IN/55836",`} {
		sites[side] = newSite(b, "")
		for i := range clients {
			fields := fmt.Sprintf(`"client_id":"u-%d",%s"network":"4g","candidates":%s`, i, region, candidates)
			sites[side].ok(b, "/rerank", `{%s,"downloads":[{"bytes":%d,"duration_ms":900}]}`, fields, 100_000+3000*i)
			requests[side][i] = "{" + fields + "}"
		}
		sites[side].round(b)
	}
	var took [2][]time.Duration
	for turn := 0; b.Loop(); turn++ {
		for i := range 2 {
			side, began := (turn+i)%2, time.Now()
			sites[side].post("/rerank", requests[side][turn%clients])
			took[side] = append(took[side], time.Since(began))
		}
	}
	median := func(all []time.Duration) float64 { return float64(slices.Sorted(slices.Values(all))[len(all)/2]) }
	b.ReportMetric(median(took[1])/median(took[0]), "with/without")
}
