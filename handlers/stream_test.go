package handlers

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"feedfit/playback"
)

// clips play at 2,800, 1,000 and 500 kbit/s.
const clips = `[{"id":"a","score":16,"duration_ms":20000,"watch_ms":16000,"size_bytes":7e6},
	{"id":"b","score":14,"duration_ms":20000,"watch_ms":14000,"size_bytes":25e5},
	{"id":"c","score":12,"duration_ms":12000,"size_bytes":75e4}]`

func TestTheModeFollowsTheCandidatesUnlessItIsNamed(t *testing.T) {
	s := newSite(t, "")
	for fields, want := range map[string]string{
		`"candidates":` + clips: "stream", `"mode":null,"queued":null,"candidates":` + clips: "stream",
		`"mode":"Batch","candidates":` + clips: "batch",
		`"candidates":` + three:                "batch", `"queued":[],"candidates":` + three: "batch",
		`"candidates":[]`: "batch", `"mode":"stream","candidates":[]`: "stream",
		`"queued":[{"duration_ms":1,"size_bytes":1}],"candidates":[]`: "stream",
	} {
		equal(t, fields, s.ok(t, "/rerank", "{%s}", fields).Mode, want)
		body := s.post("/rerank", `{"explain":true,`+fields+"}").Body.String()
		for mode, names := range map[string][]string{
			"stream": {"preload_ms", "preload_bytes", "wait_ms"}, "batch": {"transmit_ms", "ready_ms", "fits"},
		} {
			for _, name := range names {
				if has := strings.Contains(body, `"`+name+`"`); has && mode != want ||
					!has && mode == want && !strings.Contains(fields, `"candidates":[]`) {
					t.Errorf("%s, for %s: %s", name, want, body)
				}
			}
		}
	}
}

func TestAStreamFitsTheLink(t *testing.T) {
	s := newSite(t, "")
	slow := s.ok(t, "/rerank", `{"count":2,"bandwidth_kbps":1500,"rtt_ms":40,"candidates":%s}`, clips)
	equal(t, "on a slow link", slow.ids(), `"c" "b"`)
	// Nothing is queued, so the first waits for a round trip and 62,500 bytes.
	if first := slow.Videos[0]; first.WaitMs < 350 || first.WaitMs > 450 || first.POnTime > 0.3 ||
		slow.Videos[1].PreloadBytes != 125*slow.Videos[1].PreloadMs {
		t.Errorf("%+v", slow.Videos)
	}
	queued := s.ok(t, "/rerank", `{"count":2,"bandwidth_kbps":1500,"queued":[{"duration_ms":20000,"size_bytes":1e6,
		"cached_bytes":2e6}],"candidates":%s}`, clips)
	if first := queued.Videos[0]; first.WaitMs > slow.Videos[0].WaitMs/2 || first.POnTime < 0.7 {
		t.Errorf("behind a cached video: %+v", first)
	}
	for _, link := range []string{`"bandwidth_kbps":10000`,
		`"downloads":` + list(40, `{"bytes":1250000,"duration_ms":1040,"ttfb_ms":40}`)} {
		good := s.ok(t, "/rerank", `{"count":2,%s,"queued":[{"duration_ms":9000,"size_bytes":1e6}],
			"candidates":%s}`, link, clips)
		equal(t, "on a good link", fmt.Sprint(good.ids(), math.Round(good.Bandwidth.Kbps/100)), `"a" "b"100`)
	}
}

func TestRulesHoldInAStream(t *testing.T) {
	s := newSite(t, "")
	// The ladder's sizes are those of a 4 s clip.
	candidates := `[{"id":"a","group":1,"duration_ms":4000,` + ladderOf("10", "9", "8") + `},
		{"id":"b","group":1,"score":2,"duration_ms":9000,"size_bytes":1e5},
		{"id":"c","score":1,"duration_ms":9000,"size_bytes":1e5},
		{"id":"ad","score":0,"duration_ms":9000,"size_bytes":9e6,"pin":1}]`
	ask := func(fields string) string {
		return s.ok(t, "/rerank", `{"count":3,"max_per_group":1,%s,"candidates":%s}`, fields, candidates).renditions()
	}
	equal(t, "fast", ask(`"bandwidth_kbps":1e5`), "a:high ad: c:")
	equal(t, "slow", ask(`"bandwidth_kbps":900`), "a:low ad: c:")
	equal(t, "top, by the caller's rate", ask(`"strategy":"top","bandwidth_kbps":5000`), "a:720 ad: c:")
	equal(t, "top, by the measured rate", ask(`"strategy":"top","downloads":`+steady), "a:high ad: c:")
	s.pin(t, playback.Cohort{Device: "unknown", Cluster: playback.Great, Content: playback.HD}, "t32")
	for _, strategy := range []string{"top", "expected"} {
		equal(t, strategy+" under a cap", ask(`"client_id":"u","bandwidth_kbps":1e5,"strategy":"`+strategy+`"`),
			"a:low ad: c:")
	}
}

func TestExplainAndTheMetricsCoverAStream(t *testing.T) {
	s := newSite(t, "")
	a := s.ok(t, "/rerank", `{"explain":true,"count":1,"bandwidth_kbps":1200,"candidates":%s}`, clips)
	var e struct {
		Plan, Top worth
		LeftOut   json.RawMessage `json:"left_out"`
	}
	if err := json.Unmarshal(a.Explain, &e); err != nil {
		t.Fatal(err)
	}
	equal(t, "left out", string(e.LeftOut),
		`[{"id":"a","index":0,"reason":"too_heavy","bitrate_kbps":2800},`+
			`{"id":"b","index":1,"reason":"would_wait","bitrate_kbps":1000}]`)
	if e.Plan.Expected <= e.Top.Expected || int(*e.Plan.WaitMs) != a.Videos[0].WaitMs || *e.Top.WaitMs < 2000 ||
		*e.Plan.PStay <= *e.Top.PStay {
		t.Errorf("%s", a.Explain)
	}
	metrics := call(s.admin, http.MethodGet, "/metrics", "").Body.String()
	for _, want := range []string{
		`feedfit_stream_videos_total{strategy="expected"} 1`,
		`feedfit_stream_preload_bytes_total{list="top",strategy="expected"} 1.05e+06`,
		`feedfit_stream_worth_total{list="plan",strategy="expected"} 0.`,
		`feedfit_stream_wait_seconds_total{list="plan",strategy="expected"} 0.`,
		`feedfit_expected_worth_total{list="plan",strategy="expected"} 0` + "\n",
	} {
		equal(t, want, strings.Contains(metrics, want), true)
	}
}

func TestThePlaygroundPlaysAStreamOut(t *testing.T) {
	admin := newSite(t, "").admin
	timelineOf := func(body string) string {
		var a struct{ Timeline timeline }
		w := call(admin, http.MethodPost, "/api/playground", body)
		if err := json.Unmarshal(w.Body.Bytes(), &a); err != nil || w.Code != http.StatusOK {
			t.Fatalf("%v: %s", err, w.Body)
		}
		return fmt.Sprint(a.Timeline)
	}
	equal(t, "timeline", timelineOf(`{"bandwidth_kbps":800,"rtt_ms":0,
		"queued":[{"duration_ms":9000,"watch_ms":1500,"position_ms":1000,"size_bytes":9,"cached_bytes":9}],
		"candidates":[{"id":1,"score":1,"duration_ms":2000,"watch_ms":2000,"size_bytes":4e5}]}`),
		"{1 [{play 0 0 500} {download 1 0 4000} {wait 1 500 2000} "+
			"{play 1 2000 3000} {wait 1 3000 4000} {play 1 4000 5000}] []}")
	huge := list(100, `{"id":#,"score":1,"duration_ms":86400000,"watch_ms":86400000,"size_bytes":1e12}`)
	for _, kbps := range []string{"0.001", "90000", "1e12"} {
		got := timelineOf(`{"count":100,"rtt_ms":0,"bandwidth_kbps":` + kbps + `,"candidates":` + huge + `}`)
		if len(got) > 100_000 {
			t.Errorf("at %s kbit/s, a timeline of %d bytes", kbps, len(got))
		}
	}
}

func TestBadStreamRequestsAreNamed(t *testing.T) {
	s := newSite(t, "")
	const plain, queued = `"score":1,"size_bytes":1`, `{"duration_ms":1,"size_bytes":1}`
	for fields, detail := range map[string]string{
		`"deadline_ms":3000,@`:    "deadline_ms: belongs to batch mode",
		`"pending_bytes":0,@`:     "pending_bytes: belongs to batch mode",
		`"strategy":"knapsack",@`: "strategy: knapsack belongs to batch mode",
		`"strategy":"netrec",@`:   "strategy: netrec belongs to batch mode",
		`"strategy":"best",@`:     `strategy: must be one of ["top" "expected" "as_sent"]`,
		`"mode":"live",@`:         `mode: must be "stream" or "batch"`,

		`"mode":"batch","queued":[` + queued + `],@`: "queued: belongs to stream mode",
		`"queued":` + list(11, queued) + `,@`:        "queued: 11 is more than the limit of 10",
		`"queued":` + list(20_000, "{}") + `,@`:      "queued: 20000 is more than the limit of 10",
		`"queued":{},@`:                              "queued: must be a list",
		`"queued":[null],@`:                          "queued[0].duration_ms: is required",
		`"queued":[{"duration_ms":1}],@`:             "queued[0].size_bytes: is required",
		`"queued":[{"id":1}],@`:                      "queued[0].id: unknown field",

		`"mode":"stream","candidates":[{"id":1,$}]`:            "candidates[0].duration_ms: is required",
		`"candidates":[{"id":1,$},{"id":2,$,"duration_ms":9}]`: "candidates[0].duration_ms: is required",
		`"candidates":[{"id":1,$,"watch_ms":9}]`:               "candidates[0].duration_ms: is required",

		`"candidates":[{"id":1,$,"duration_ms":0}]`: "candidates[0].duration_ms: must be a number from 1 to 86400000, not 0",

		`"candidates":[{"id":1,$,"duration_ms":"9 s"}]`:                "candidates[0].duration_ms: must be a number",
		`"candidates":[{"id":1,$,"duration_ms":9,"watch_ms":-1}]`:      "candidates[0].watch_ms: must be",
		`"mode":"batch","candidates":[{"id":1,$,"duration_ms":1e300}]`: "candidates[0].duration_ms: must be",
	} {
		// A full request goes first, in the same pooled memory.
		s.ok(t, "/rerank", `{"queued":%s,"candidates":%s}`, list(3, queued), clips)
		body := strings.NewReplacer("$", plain, "@", `"candidates":`+clips).Replace(fields)
		requireProblem(t, s.post("/rerank", "{"+body+"}"), http.StatusBadRequest, detail)
	}
}
