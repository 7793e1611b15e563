package handlers

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"feedfit/handlers/feed"
	"feedfit/rerank"
)

func TestABatchRequest(t *testing.T) {
	a := newSite(t, "").ok(t, "/rerank", "\uFEFF"+
		`{"client_id":"u-1842","device":"Pixel 8","network":"cellular","count":2,"deadline_ms":3000,
		"downloads":[{"bytes":812000,"duration_ms":1480,"ttfb_ms":45,"age_ms":6200}],"candidates":%s}`, three)
	equal(t, "ids", a.ids(), `"b" "c"`)
	equal(t, "strategy", a.Mode+" "+a.Strategy, "batch expected")
	equal(t, "link", fmt.Sprintln(a.Bandwidth.Kbps, a.Bandwidth.RTTMs, a.Bandwidth.Source, a.Cohort),
		"4527 45 measured {pixel 8 fair}\n")
	b, c := a.Videos[0], a.Videos[1]
	equal(t, "times", [...]int{c.Index, c.TransmitMs, c.ReadyMs, b.Index, b.TransmitMs, b.ReadyMs},
		[...]int{2, 840, 2122, 1, 1282, 1282})
	if !c.Fits || !(0.5 < c.POnTime && c.POnTime < b.POnTime) ||
		!(0 < a.Bandwidth.Low && a.Bandwidth.Low < 4527 && 4527 < a.Bandwidth.High) {
		t.Errorf("%+v", a)
	}
	if len(a.Treatments[b.Treatment]) == 0 || len(a.Treatments[c.Treatment]) == 0 || b.Ticket == c.Ticket {
		t.Errorf("%+v", a)
	}
}

func TestIDsAndMetaComeBackAsSent(t *testing.T) {
	a := newSite(t, "").ok(t, "/rerank", `{"strategy":"top","count":100,"candidates":[
		{"id":18446744073709551615,"score":1,"size_bytes":1,"meta":{"b":[1.50,9007199254740993],"a":"<&>\u00e9"}},
		{"id":18446744073709551614,"score":1,"size_bytes":1,"meta":false},
		{"id":-7,"score":1,"size_bytes":1},{"id":"-7","score":9,"size_bytes":1},{"id":-7.0,"score":9,"size_bytes":1},
		{"id":"\u0061\"","score":1,"size_bytes":1},{"id":"a\"","score":9,"size_bytes":1},
		{"id":"视频","score":1,"size_bytes":1}]}`)
	equal(t, "ids", a.ids(), `18446744073709551615 18446744073709551614 -7 "\u0061\"" "视频"`)
	equal(t, "meta", string(a.Videos[0].Meta), `{"b":[1.50,9007199254740993],"a":"<&>\u00e9"}`)
	equal(t, "meta", string(a.Videos[1].Meta)+string(a.Videos[2].Meta), "false")
	equal(t, "index", a.Videos[4].Index, 7)
}

func TestDefaultsNullsAndNumberForms(t *testing.T) {
	s := newSite(t, "")
	bare := s.post("/rerank", `{"candidates":`+list(9, `{"id":#,"score":#,"size_bytes":1900000}`)+`}`).Body.String()
	nulls := s.post("/rerank", `{"count":null,"deadline_ms":null,"client_id":null,"device":null,"network":null,
		"downloads":null,
		"bandwidth_kbps":null,"rtt_ms":null,"strategy":null,"explain":null,"candidates":`+
		list(9, `{"id":#,"score":#,"size_bytes":1.9e6,"cached_bytes":null,"content":null}`)+`}`).Body.String()
	spelled := s.post("/rerank", `{"count":6.0,"deadline_ms":3e3,"client_id":"","device":"K","network":"satellite",
		"downloads":[],
		"explain":false,"candidates":`+list(9, `{"id":#,"score":#,"size_bytes":1900000.0,"cached_bytes":0,
		"content":"HD"}`)+`}`).Body.String()
	equal(t, "with nulls", nulls, bare)
	equal(t, "spelled out", spelled, bare)

	a := s.ok(t, "/rerank", `{"candidates":%s}`, list(9, `{"id":#,"score":1,"size_bytes":1}`))
	equal(t, "defaults", fmt.Sprintln(len(a.Videos), a.Bandwidth.Source, a.Cohort, a.Videos[0].Treatment,
		a.Videos[0].Ticket), "6 prior {unknown unknown} t31 \n")
	got := s.post("/rerank", `{"client_id":1,"candidates":[]}`).Body.String()
	if !strings.HasPrefix(got, `{"videos":[],"treatments":{},`) {
		t.Errorf("no candidates: %s", got)
	}
}

func TestCallersFiguresEachReplaceOurs(t *testing.T) {
	s := newSite(t, "")
	for figures, want := range map[string]string{
		``:                                   "8000 40 measured good 740",
		`"rtt_ms":400,`:                      "8000 400 measured fair 1100",
		`"bandwidth_kbps":1400,`:             "1400 40 caller poor 4040",
		`"bandwidth_kbps":56000,"rtt_ms":0,`: "56000 0 caller great 100",
	} {
		a := s.ok(t, "/rerank", `{%s"downloads":%s,"candidates":[{"id":1,"score":1,"size_bytes":900000,
			"cached_bytes":200000}]}`, figures, steady)
		equal(t, figures, fmt.Sprintln(a.Bandwidth.Kbps, a.Bandwidth.RTTMs, a.Bandwidth.Source, a.Cohort.Cluster,
			a.Videos[0].TransmitMs), want+"\n")
	}
	equal(t, "clients remembered", s.histories.Len(), 0)
}

func TestRoundedTimesAgreeWithFits(t *testing.T) {
	s := newSite(t, "")
	for size, want := range map[int]string{2_999_600: "3000 true", 3_000_000: "3000 true", 3_000_001: "3001 false"} {
		a := s.ok(t, "/rerank", `{"strategy":"top","bandwidth_kbps":8000,"rtt_ms":0,"candidates":[
			{"id":1,"score":1,"size_bytes":%d},{"id":2,"score":1,"size_bytes":5,"cached_bytes":9}]}`, size)
		equal(t, "ready", fmt.Sprint(a.Videos[0].ReadyMs, a.Videos[0].Fits), want)
		equal(t, "time of a cached video", a.Videos[1].TransmitMs, 0)
	}
}

func TestStrategiesChangeTheListAndNotTheTreatments(t *testing.T) {
	s := newSite(t, "")
	treatments := map[string]string{}
	for strategy, want := range map[string]string{
		"top": `"a" "b" "c"`, "netrec": `"b" "c" "a"`, "knapsack": `"c" "b" "a"`, "expected": `"b" "c" "a"`,
	} {
		a := s.ok(t, "/rerank", `{"client_id":7,"device":"Pixel 8","bandwidth_kbps":4000,"strategy":%q,
			"candidates":%s}`, strategy, three)
		equal(t, a.Strategy, a.ids(), want)
		for _, v := range a.Videos {
			if before, seen := treatments[string(v.ID)]; seen {
				equal(t, "treatment", v.Treatment, before)
			}
			treatments[string(v.ID)] = v.Treatment
		}
	}
	equal(t, "netrec, unmeasured", s.ok(t, "/rerank", `{"strategy":"netrec","candidates":%s}`, three).ids(), `"a" "b" "c"`)
}

func TestClientsSpreadOverTheirCohortsSet(t *testing.T) {
	s := newSite(t, "")
	// The holdout has the default, which is in both sets.
	for _, c := range []struct {
		spellings []string
		want      int
	}{{[]string{"Pixel 8", " pixel  8 ", "PIXEL 8"}, 5}, {[]string{"小米 14 – Pro", "小米  14 – PRO"}, 3}} {
		seen := map[string]bool{}
		for client := range 100 {
			own := map[string]bool{}
			for i, device := range c.spellings {
				id := []string{`%d`, `"%d"`}[i%2]
				a := s.ok(t, "/rerank", `{"client_id":`+id+
					`,"device":%q,"bandwidth_kbps":4000,"strategy":"top","candidates":%s}`, client, device, three)
				equal(t, "device", a.Cohort.Device, strings.ToLower(c.spellings[0]))
				own[a.Videos[0].Treatment], seen[a.Videos[0].Treatment] = true, true
			}
			equal(t, "treatments of one client", len(own), 1)
		}
		equal(t, "treatments of "+c.spellings[0], len(seen), c.want)
	}
}

func TestExplainAccountsForEveryCandidate(t *testing.T) {
	a := newSite(t, "").ok(t, "/rerank", `{"explain":true,"strategy":"knapsack","count":1,"bandwidth_kbps":8000,
		"rtt_ms":0,"candidates":[
		{"id":"a","score":9,"size_bytes":4e6},{"id":"a","score":9,"size_bytes":1e3},
		{"id":"b","score":5,"size_bytes":0},{"id":"c","score":1,"size_bytes":1e6}]}`)
	var e struct {
		Plan, Top worth
		LeftOut   json.RawMessage `json:"left_out"`
	}
	if err := json.Unmarshal(a.Explain, &e); err != nil {
		t.Fatal(err)
	}
	equal(t, "left out", string(e.LeftOut), `[{"id":"a","index":0,"reason":"too_big","transmit_ms":4000},`+
		`{"id":"a","index":1,"reason":"duplicate","transmit_ms":1},`+
		`{"id":"c","index":3,"reason":"outscored","transmit_ms":1000}]`)
	if e.Plan != (worth{OnTime: 5, Expected: 5}) || e.Top.OnTime != 0 || e.Top.Expected <= 0 || e.Top.Expected > 2 {
		t.Errorf("%s", a.Explain)
	}
}

func TestAnswerSaysWhenItIsOnlyTheBestFound(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	candidates := make([]string, rerank.MaxCandidates)
	for i := range candidates {
		candidates[i] = fmt.Sprintf(`{"id":%d,"score":%[2]d,"size_bytes":%[2]d}`, i, 1_000_000+rng.IntN(4_000_000))
	}
	a := newSite(t, "").ok(t, "/rerank", `{"strategy":"knapsack","count":100,"deadline_ms":60000,
		"bandwidth_kbps":20000.3701,"rtt_ms":0,"candidates":[%s]}`,
		strings.Join(candidates, ","))
	equal(t, "approximate", a.Approximate, true)
	equal(t, "videos", len(a.Videos), 100)
}

func TestForwardedDownloadsAreRememberedOrSkipped(t *testing.T) {
	s := newSite(t, "")
	const request = `{"client_id":"u","network":%q,"downloads":%s,"candidates":[]}`
	equal(t, "kbps", s.ok(t, "/rerank", request, "wifi", steady).Bandwidth.Kbps, 8000)
	a := s.ok(t, "/rerank", request, "wifi", `[{"bytes":500000,"duration_ms":-20},
		{"bytes":1e6,"duration_ms":1040,"ttfb_ms":40},
		{"bytes":1e5,"duration_ms":1040,"ttfb_ms":40,"network":"4g"}]`)
	equal(t, "skipped", a.skips(), "[{downloads[0] invalid} {downloads[1] repeat}]")
	equal(t, "kbps on wifi", a.Bandwidth.Kbps, 8000)
	equal(t, "kbps on 5g", s.ok(t, "/rerank", request, "5g", "[]").Bandwidth.Kbps, 800)
	s.now = s.now.Add(31 * 24 * time.Hour)
	equal(t, "source next month", s.ok(t, "/rerank", request, "wifi", "[]").Bandwidth.Source, "prior")
}

var badRequests = func() map[string]string {
	one := func(fields string) string {
		return `{"candidates":[{"id":0,"score":1,"size_bytes":1},{` + fields + `}]}`
	}
	with := func(fields string) string { return `{"candidates":[],` + fields + `}` }
	long := `"` + strings.Repeat("é", 129) + `"`
	return map[string]string{
		``:                "body: is empty",
		`{"candidates":[`: "body: not JSON",
		"{\"candidates\":[],\n}": "body: not JSON: invalid character '}' looking for beginning of object key string, " +
			"at byte 19 (line 2)",
		`{"candidates":[]} {}`:      "body: not JSON",
		with("\"device\":\"\xff\""): "body: not UTF-8",
		`[]`:                        "body: must be an object",
		`null`:                      "candidates: is required",
		`{}`:                        "candidates: is required",
		`{"candidates":null}`:       "candidates: is required",
		`{"candidates":{}}`:         "candidates: must be a list",
		`{"candidates":[7]}`:        "candidates[0]: must be an object",
		`{"candidates":[null]}`:     "candidates[0].id: is required",
		`{"candidates":[{"id":1,"score":1,"size_bytes":1}],` +
			`"candidates":[null,null,null,null]}`: "candidates[1].id: is required",

		`{"Candidates":[]}`:               "Candidates: unknown field",
		with(`"bandwidth_mbps":8`):        "bandwidth_mbps: unknown field",
		with(`"count":0`):                 "count: must be a whole number from 1 to 100, not 0",
		with(`"count":101`):               "count: must be",
		with(`"count":1.5`):               "count: must be",
		with(`"count":"6"`):               "count: must be",
		with(`"deadline_ms":0`):           "deadline_ms: must be",
		with(`"deadline_ms":60001`):       "deadline_ms: must be",
		with(`"bandwidth_kbps":0`):        "bandwidth_kbps: must be",
		with(`"bandwidth_kbps":1e-320`):   "bandwidth_kbps: must be",
		with(`"rtt_ms":-1`):               "rtt_ms: must be",
		with(`"strategy":"best"`):         "strategy: must be one of",
		with(`"explain":"yes"`):           "explain: must be true or false",
		with(`"network":5`):               "network: must be a string",
		with(`"device":` + long):          "device: must be a string of at most 256 bytes",
		with(`"client_id":` + long):       "client_id: must be",
		with(`"client_id":1.5`):           "client_id: must be",
		with(`"downloads":7`):             "downloads: must be a list",
		with(`"downloads":[{"ms":1}]`):    "downloads[0].ms: unknown field",
		with(`"downloads":[{"bytes":1}]`): "downloads[0].duration_ms: is required",

		one(`"score":1,"size_bytes":1`):                          "candidates[1].id: is required",
		one(`"id":"","score":1,"size_bytes":1`):                  "candidates[1].id: must be",
		one(`"id":true,"score":1,"size_bytes":1`):                "candidates[1].id: must be",
		one(`"id":` + long + `,"score":1,"size_bytes":1`):        "candidates[1].id: must be",
		one(`"id":1,"size_bytes":1`):                             "candidates[1].score: is required",
		one(`"id":1,"score":-1,"size_bytes":1`):                  "candidates[1].score: must be",
		one(`"id":1,"score":1e308,"size_bytes":1`):               "candidates[1].score: must be",
		one(`"id":1,"score":"NaN","size_bytes":1`):               "candidates[1].score: must be",
		one(`"id":1,"score":NaN,"size_bytes":1`):                 "body: not JSON",
		one(`"id":1,"score":1,"size_bytes":null`):                "candidates[1].size_bytes: is required",
		one(`"id":1,"score":1,"size_bytes":1.5`):                 "candidates[1].size_bytes: must be a whole number",
		one(`"id":1,"score":1,"size_bytes":1e19`):                "candidates[1].size_bytes: must be",
		one(`"id":1,"score":1,"size_bytes":1,"cached_bytes":-1`): "candidates[1].cached_bytes: must be",
		one(`"id":1,"score":1,"size_bytes":1,"content":"4k"`):    "candidates[1].content: must be",
		one(`"id":1,"score":1,"meta":{"size":1},"size":1`):       "candidates[1].size: unknown field",
		one(`"id":1,"score":1,"size_bytes":1,"meta":"\x"`):       "body: not JSON",

		one(`"meta":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000)): "body: not JSON",
		`{"candidates":` + list(2001, `{"id":#,"score":1,"size_bytes":1}`) + `}`: "candidates: 2001 is more " +
			"than the limit of 2000",
		with(`"downloads":` + list(257, `{"bytes":1,"duration_ms":1}`)): "downloads: 257 is more than the limit of 256",
	}
}()

func TestBadRequestsAreNamedAndLeaveNothingBehind(t *testing.T) {
	s := newSite(t, "")
	bare := `{"candidates":` + list(3, `{"id":#,"score":1,"size_bytes":1e6}`) + `}`
	want := s.post("/rerank", bare).Body.String()
	for body, detail := range badRequests {
		// A request with every field set goes first, in the same pooled memory.
		s.ok(t, "/rerank", `{"client_id":1,"device":"d","network":"2g","count":1,"deadline_ms":9,"bandwidth_kbps":5,
			"rtt_ms":5,
			"strategy":"top","explain":true,"downloads":%s,"candidates":%s}`,
			list(3, `{"bytes":1,"duration_ms":2,"ttfb_ms":1,"age_ms":1,"cached":true,"network":"wifi"}`),
			list(9, `{"id":"secret#","score":9,"size_bytes":9,"cached_bytes":9,"content":"sd","meta":"secret"}`))
		requireProblem(t, s.post("/rerank", body), http.StatusBadRequest, detail)
		equal(t, "the next answer", s.post("/rerank", bare).Body.String(), want)
	}
}

func TestAHugeListIsRefusedWithoutBeingStored(t *testing.T) {
	for _, shape := range []string{`{"candidates":%s}`, `{"candidates":[{"renditions":%s}]}`} {
		body := fmt.Appendf(nil, shape, list(600_000, `{}`))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := new(rerankDecoder).decode(body)
		runtime.ReadMemStats(&after)
		const stored = 600_000 * 96
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > stored/2 {
			t.Errorf("%s: error %v, after allocating %d bytes", shape, err, used)
		}
	}
}

func TestConcurrentCallersGetTheirOwnAnswers(t *testing.T) {
	s := newSite(t, "")
	var wg sync.WaitGroup
	for caller := range 8 {
		wg.Go(func() {
			for round := range 100 {
				own := fmt.Sprintf(`"%d-%d"`, caller, round)
				w := s.post("/rerank", fmt.Sprintf(`{"client_id":%s,"device":%[1]s,"candidates":%s}`, own,
					list(1+round%5, `{"id":#,"score":1,"size_bytes":1,"meta":`+own+`}`)))
				equal(t, "own text in the answer", strings.Count(w.Body.String(), own), 2+round%5)
			}
		})
	}
	wg.Wait()
}

func FuzzRerank(f *testing.F) {
	for body := range badRequests {
		if len(body) < 500 {
			f.Add(body)
		}
	}
	f.Add(`{"client_id":1,"explain":true,"count":2,"downloads":` + steady + `,"candidates":` + three + `}`)
	f.Add(`{"explain":true,"bandwidth_kbps":0.001,"rtt_ms":1e7,"candidates":[{"id":"\ud800","score":1e100,
		"size_bytes":1e12,"meta":[{"a":"\n"}]}]}`)
	f.Add(`{"explain":true,"count":3,"max_per_group":1,"pending_bytes":9,"strategy":"knapsack","candidates":[{"id":1,
		"pin":1,"group":1,` +
		ladderOf("1", "1", "0") + `},{"id":2,"score":2,"group":2,` + ladderOf("null", "1e100", "1e-300") + `}]}`)
	f.Add(`{"explain":true,"queued":[{"duration_ms":1,"size_bytes":1e12,"position_ms":9}],"bandwidth_kbps":0.001,
		"candidates":[
		{"id":1,"score":1e100,"duration_ms":86400000,"watch_ms":0,"size_bytes":0},{"id":2,"duration_ms":1,"pin":0,` +
		ladderOf("1", "1", "0") + `}]}`)
	f.Add(`{"candidates":[{"id":"a video whose id is longer than a block","score":1,"size_bytes":1,"meta":
		{"url":"https:\/\/media.example\/a?b=1\u0026c=2","n":[-1234567890123456789012345678901234.5e-7,true,null]}}]}`)
	s := newSite(f, "")
	f.Fuzz(func(t *testing.T, body string) {
		w := s.post("/rerank", body)
		if w.Code != http.StatusOK {
			requireProblem(t, w, http.StatusBadRequest, "")
		} else if !json.Valid(w.Body.Bytes()) {
			t.Errorf("the answer is not JSON: %q", w.Body)
		}
	})
}

func TestNullCandidatesAreNamedWhateverTheDecoderHeld(t *testing.T) {
	var used rerankDecoder
	if _, err := used.decode([]byte(`{"candidates":` + list(9, `{"id":#,"duration_ms":9}`) + `}`)); err != nil {
		t.Fatal(err)
	}
	for _, decoder := range []*rerankDecoder{new(rerankDecoder), &used} {
		sent, err := decoder.decode([]byte(`{"candidates":[{"id":1,"score":1,"size_bytes":1},null,null,null,null]}`))
		if err == nil {
			err = sent.read(new(feed.Request), new(candidateReader))
		}
		if err == nil || !strings.Contains(err.Error(), "candidates[1].id: is required") {
			t.Error(err)
		}
	}
}
