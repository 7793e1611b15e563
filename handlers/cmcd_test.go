package handlers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
)

// cmcdSite is a site with the API key "secret".
type cmcdSite struct {
	*site
	t *testing.T
}

func newCMCDSite(t *testing.T) cmcdSite {
	t.Parallel()
	return cmcdSite{newSite(t, "secret"), t}
}

func (s cmcdSite) keyed(path, body string) *httptest.ResponseRecorder {
	return call(s.main, http.MethodPost, path, body, "Authorization", "Bearer secret")
}

// list takes more fields, each followed by a comma.
func (s cmcdSite) list(client, more string) (a answer) {
	s.t.Helper()
	w := s.keyed("/rerank", fmt.Sprintf(`{"client_id":%q,%s"candidates":%s}`, client, more, three))
	if err := json.Unmarshal(w.Body.Bytes(), &a); err != nil || w.Code != http.StatusOK {
		s.t.Fatalf("%d %s", w.Code, w.Body)
	}
	return a
}

func (s cmcdSite) requireRate(client string, kbps float64) {
	s.t.Helper()
	if got := s.list(client, "").Bandwidth; got.Source != "measured" || got.Kbps < 0.85*kbps || got.Kbps > 1.15*kbps {
		s.t.Errorf("%s has %+v, want %v", client, got, kbps)
	}
}

func (s cmcdSite) requireLines(w *httptest.ResponseRecorder, want string) (a cmcdAnswer) {
	s.t.Helper()
	if err := json.Unmarshal(w.Body.Bytes(), &a); err != nil || w.Code != http.StatusOK {
		s.t.Fatalf("%d %s", w.Code, w.Body)
	}
	if err := validate("#/paths/~1cmcd/post/responses/200"+asJSON, w.Body.String()); err != nil {
		s.t.Error(err)
	}
	equal(s.t, "lines", fmt.Sprint(a.Lines), "map["+want+"]")
	return a
}

func TestAPlayersEventsMeasureItsClient(t *testing.T) {
	s := newCMCDSite(t)
	path := "/cmcd?ticket=" + s.list("ann", "").Videos[0].Ticket
	start := s.now.UnixMilli()
	s.now = s.now.Add(3 * time.Second)
	w := call(s.main, http.MethodPost, path, fmt.Sprintf("e=rr,mtp=(500),sta=s,ts=%d,v=2\r\n", start+100)+
		"mtp=(24\n\n"+
		fmt.Sprintf(" bl=(2000),e=rr,mtp=(2400),sta=p,ts=%d,v=2\n", start+2500), "Origin", "https://app.example")
	a := s.requireLines(w, "guess:1 invalid:1 used:1")
	equal(t, "the bad line", a.Skipped[1].Field, "lines[1]")
	equal(t, "origins", w.Header().Get("Access-Control-Allow-Origin"), "*")
	equal(t, "preflight", call(s.main, http.MethodOptions, path, "", "Origin", "https://app.example").Code, 204)
	s.requireRate("ann", 2400)

	s.now = s.now.Add(time.Minute)
	event := url.QueryEscape(fmt.Sprintf(`bl=2000,e="rr",mtp=2500,ts=%d,v=2`, s.now.UnixMilli()))
	s.requireLines(call(s.main, http.MethodGet, path+"&network=wifi&CMCD="+event, ""), "used:1")
	metrics := call(s.options.Metrics.Handler(), http.MethodGet, "/", "").Body.String()
	equal(t, "counted", strings.Contains(metrics, `feedfit_cmcd_lines_total{outcome="invalid"} 1`), true)
}

func TestAPlayersClockMayBeWrong(t *testing.T) {
	s := newCMCDSite(t)
	for _, ahead := range []time.Duration{0, 3 * time.Hour, -3 * time.Hour, -400 * 24 * time.Hour} {
		client := ahead.String() + " ahead"
		path := "/cmcd?ticket=" + s.list(client, "").Videos[0].Ticket
		event := func(kbps int) string {
			s.now = s.now.Add(5 * time.Second)
			return fmt.Sprintf("e=rr,mtp=(%d),ts=%d,v=2", kbps, s.now.Add(ahead).UnixMilli())
		}
		first, second := event(9000), event(800)
		s.requireLines(call(s.main, http.MethodPost, path, second), "used:1")
		s.now = s.now.Add(time.Second)
		s.requireLines(call(s.main, http.MethodPost, path, first), "repeat:1")
		s.requireLines(call(s.main, http.MethodPost, path, second), "repeat:1")
		s.requireRate(client, 800)
		s.requireLines(call(s.main, http.MethodPost, path, event(900)), "used:1")
	}
}

func TestALogMeasuresItsClients(t *testing.T) {
	s := newCMCDSite(t)
	then := s.now.Add(-2 * time.Second)
	times := []string{
		`"age_ms":2000`, fmt.Sprintf(`"time":%d`, then.Unix()), fmt.Sprintf(`"time":"%d.000"`, then.Unix()),
		fmt.Sprintf(`"time":%d`, then.UnixMilli()), fmt.Sprintf(`"time":%d`, then.UnixNano()),
		fmt.Sprintf(`"time":%q`, then.In(time.FixedZone("", 19800)).Format(time.RFC3339)),
	}
	var log strings.Builder
	for i, at := range times {
		fmt.Fprintf(&log, `{"client_id":%d,%s,"cmcd":["ot=v","mtp=%d"],"network":"-","status":200}`+"\r\n",
			i+1, at, 1000*(i+1))
	}
	s.requireLines(s.keyed("/cmcd", log.String()), "used:6")
	s.requireLines(s.keyed("/cmcd", log.String()), "repeat:6")
	for i := range times {
		s.requireRate(fmt.Sprint(i+1), float64(1000*(i+1)))
	}
	s.requireLines(s.keyed("/cmcd", `{"client_id":"bo","age_ms":0,"network":"LTE","cmcd":"mtp=900"}`), "used:1")
	equal(t, "on Wi-Fi", s.list("bo", `"network":"wifi",`).Bandwidth.Source, "prior")
}

func TestABadLogLineCostsNoOther(t *testing.T) {
	s := newCMCDSite(t)
	const good = `{"client_id":"ann","age_ms":0,"cmcd":"mtp=900"}`
	for line, want := range map[string]string{
		good[:20]:     "invalid lines[0]: must be one JSON object",
		`mtp=900`:     "invalid lines[0]: must be one JSON object",
		good + good:   "invalid lines[0]: must be one JSON object",
		`{"cmcd":""}`: "invalid lines[0].time: is required",
		`{"client_id":"b","time":"01/Feb/2027","cmcd":""}`:  "invalid lines[0].time: must be in RFC 3339",
		`{"client_id":"b","time":1800007200,"cmcd":""}`:     "invalid lines[0].time: is 2h0m0s in the future",
		`{"client_id":"b","age_ms":-1,"cmcd":""}`:           "invalid lines[0].age_ms: must be",
		`{"client_id":"b","age_ms":0,"cmcd":7}`:             "invalid lines[0].cmcd: must be a string",
		`{"client_id":"b","age_ms":0,"cmcd":"mtp=x y"}`:     "invalid lines[0].cmcd: has an mtp that is not a rate",
		`{"client_id":"b","age_ms":0,"cmcd":"/a.m4s"}`:      "no_throughput",
		`{"client_id":"b","age_ms":9e7,"cmcd":"mtp=900"}`:   "expired",
		`{"client_id":"-","age_ms":0,"cmcd":"mtp=900"}`:     "no_client",
		`{"client_id":"null","age_ms":0,"cmcd":"mtp=900"}`:  "no_client",
		`{"x":"` + strings.Repeat("x", maxLineBytes) + `"}`: "invalid lines[0]: is longer",
	} {
		s.now = s.now.Add(time.Microsecond * 1001)
		reason, _, _ := strings.Cut(want, " ")
		got := s.requireLines(s.keyed("/cmcd", line+"\n"+good), reason+":1 used:1").Skipped[0]
		if !strings.HasPrefix(got.Reason+" "+got.Detail, want) {
			t.Errorf("%.60s gives %+v, want %s", line, got, want)
		}
	}
}

func TestTheLimitsOfCMCD(t *testing.T) {
	s := newCMCDSite(t)
	path := "/cmcd?ticket=" + s.list("ann", "").Videos[0].Ticket
	w := call(s.main, http.MethodPost, "/cmcd", "{}", "Origin", "https://app.example")
	requireProblem(t, w, http.StatusUnauthorized, "Authorization")
	equal(t, "origins of a log", w.Header().Get("Access-Control-Allow-Origin"), "")
	requireProblem(t, s.keyed("/cmcd?ticket=wrong", "mtp=900"), http.StatusUnauthorized, "ticket")
	requireProblem(t, call(s.main, http.MethodGet, "/cmcd", ""), http.StatusUnauthorized, "ticket")
	requireProblem(t, s.keyed("/cmcd", strings.Repeat("{}\n", maxLogLines+1)), 413, "body: 20001 lines")
	requireProblem(t, s.keyed(path, strings.Repeat("x", 3<<20)), 413, "body")
	equal(t, "named", len(s.requireLines(s.keyed("/cmcd", strings.Repeat("{}\n", 2000)), "invalid:2000").Skipped), 1024)
	s.requireLines(s.keyed(path, strings.Repeat("mtp=900\n", 5000)), "over_limit:768 used:256")
	for range 500 {
		w = s.keyed(path, "mtp=900")
	}
	requireProblem(t, w, http.StatusTooManyRequests, "ticket")
}

func BenchmarkCMCDLog(b *testing.B) {
	for _, lines := range []int{10, 5000} {
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			s := newSite(b, "")
			record := url.QueryEscape(`bl=4000,br=1500,d=2000,dl=4000,mtp=2400,nor="4.m4s",ot=v,rtp=1700,sf=d,` +
				`sid="6e2fb550-c457-11e9-bb97-0800200c9a66",st=v,tb=1500`)
			var log strings.Builder
			for i := range lines {
				fmt.Fprintf(&log, `{"client_id":"u-%d","age_ms":%d,"cmcd":"/a/3.m4s?CMCD=%s"}`+"\n", i/5, 2000*(i%5), record)
			}
			for b.Loop() {
				s.now = s.now.Add(time.Minute)
				equal(b, "status", s.post("/cmcd", log.String()).Code, http.StatusOK)
			}
			b.ReportMetric(float64(b.N*lines)/b.Elapsed().Seconds(), "lines/s")
		})
	}
}
