package handlers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"feedfit/playback"
	"feedfit/playback/live"
)

const link8000 = `"bandwidth_kbps":8000,"rtt_ms":0`

// ladderOf has renditions of 2 MB, 1 MB and 0.2 MB, at 4,000, 2,000 and 400 kbit/s.
func ladderOf(scores ...string) string {
	return fmt.Sprintf(`"renditions":[{"id":"high","size_bytes":2e6,"bitrate_kbps":4000,"score":%s},
		{"id":720,"size_bytes":1e6,"bitrate_kbps":2000,"score":%s},
		{"id":"low","size_bytes":2e5,"bitrate_kbps":400,"score":%s}]`, scores[0], scores[1], scores[2])
}

func (a answer) renditions() string {
	var each []string
	for _, v := range a.Videos {
		each = append(each, string(v.ID)+":"+string(v.Rendition))
	}
	return strings.ReplaceAll(strings.Join(each, " "), `"`, "")
}

func TestALighterRenditionSavesAGreatVideo(t *testing.T) {
	s := newSite(t, "")
	candidates := `[{"id":"a","score":20,` + ladderOf("null", "18", "5") + `},
		{"id":"b","score":10,"size_bytes":15e5},{"id":"c","score":1,"size_bytes":1e5}]`
	for strategy, want := range map[string]string{
		"knapsack": "a:720 b:", "expected": "a:720 b:", "top": "a:high b:", "netrec": "a:high c:",
	} {
		a := s.ok(t, "/rerank", `{"strategy":%q,"count":2,%s,"candidates":%s}`, strategy, link8000, candidates)
		equal(t, strategy, a.renditions(), want)
	}
	cached := strings.Replace(candidates, `"bitrate_kbps":4000`, `"bitrate_kbps":4000,"cached_bytes":2e6`, 1)
	equal(t, "cached", s.ok(t, "/rerank", `{"count":2,%s,"candidates":%s}`, link8000, cached).renditions(), "a:high b:")
	// The memory that held those renditions is used again.
	equal(t, "the next request", s.ok(t, "/rerank", `{"strategy":"top","candidates":%s}`, three).renditions(), "a: b: c:")
	s.ok(t, "/rerank", `{"candidates":%s}`, cached)
	requireProblem(t, s.post("/rerank", `{"candidates":[{"id":1,"score":1,"renditions":[{"id":1,"bitrate_kbps":1}]}]}`),
		http.StatusBadRequest, "candidates[0].renditions[0].size_bytes: is required")
}

func TestATreatmentsCapRulesOutRenditions(t *testing.T) {
	for cell, want := range map[string]string{
		"": "a:high", "4000": "a:high", "3999": "a:720", "100": "a:low", "2000\nother,auto": "a:720",
	} {
		catalogue, err := playback.ReadCatalogue("test", strings.NewReader("treatment,max_bitrate_kbps\nusual,"+cell))
		if err != nil {
			t.Fatal(err)
		}
		s := newSiteUnder(t, "", live.DefaultSettings(), playback.Files{Catalogue: catalogue})
		for _, strategy := range []string{"top", "netrec", "knapsack", "expected"} {
			a := s.ok(t, "/rerank", `{"strategy":%q,"bandwidth_kbps":1e6,"candidates":[{"id":"a","score":9,%s}]}`,
				strategy, ladderOf("null", "null", "null"))
			equal(t, strategy+" under a cap of "+cell, a.renditions(), want)
		}
	}
	// Each video goes by its own cohort's treatment.
	s := newSite(t, "")
	s.pin(t, playback.Cohort{Device: "x", Cluster: playback.Great, Content: playback.SD}, "t32")
	a := s.ok(t, "/rerank", `{"client_id":"u","device":"x","bandwidth_kbps":1e6,"candidates":[{"id":"a",
		"content":"sd",%s},{"id":"b",%[1]s}]}`, ladderOf("3", "2", "1"))
	limit := a.Treatments[a.Videos[1].Treatment]["max_bitrate_kbps"]
	within := map[json.Number]string{"": "high", "4000": "high", "2500": "720", "1500": "low", "800": "low"}
	equal(t, "renditions", a.renditions(), "a:low b:"+within[limit])
}

func TestPinsGroupsAndPendingBytesUnderEveryStrategy(t *testing.T) {
	s := newSite(t, "")
	const candidates = `[{"id":"a","score":9,"size_bytes":1e5,"group":7},{"id":"a","score":1,"size_bytes":1},
		{"id":"b","score":8,"size_bytes":1e5,"group":"7"},
		{"id":"c","score":7,"size_bytes":1e5,"group":"x"},{"id":"d","score":6,"size_bytes":1e5,"group":""},
		{"id":"ad","score":0,"size_bytes":5e6,"pin":1,"group":"x"}]`
	for _, strategy := range []string{"top", "netrec", "knapsack", "expected"} {
		a := s.ok(t, "/rerank", `{"strategy":%q,"count":4,"max_per_group":1,"pending_bytes":5e5,%s,"candidates":%s}`,
			strategy, link8000, candidates)
		v := a.Videos
		equal(t, strategy, fmt.Sprintln(a.ids(), a.Shortened, v[0].TransmitMs, v[0].ReadyMs, v[0].Fits, v[1].ReadyMs,
			v[2].ReadyMs, v[2].Fits),
			`"a" "ad" "d" max_per_group 100 600 true 5600 5700 false`+"\n")
	}
	a := s.ok(t, "/rerank", `{"strategy":"top","count":4,"candidates":%s}`, candidates)
	equal(t, "with no limit", a.ids()+a.Shortened, `"a" "ad" "b" "c"`)
}

func TestExplainCoversTheRules(t *testing.T) {
	s := newSite(t, "")
	s.pin(t, playback.Cohort{Device: "unknown", Cluster: playback.Good, Content: playback.HD}, "t35")
	a := s.ok(t, "/rerank", `{"client_id":"u","explain":true,"strategy":"knapsack","count":2,"max_per_group":1,
		"pending_bytes":1e6,%s,"candidates":[
		{"id":"a","group":"g",%s},{"id":"b","score":3,"size_bytes":1e3,"group":"g"},{"id":"c","score":50,"size_bytes":25e5},
		{"id":"ad","score":1,"size_bytes":5e5,"pin":0}]}`, link8000, ladderOf("10", "9", "5"))
	var e map[string]json.RawMessage
	if err := json.Unmarshal(a.Explain, &e); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"pending_ms": `1000`,
		"pins":       `[{"id":"ad","index":3,"pin":0,"transmit_ms":500}]`,
		"left_out": `[{"id":"b","index":1,"reason":"group_full","transmit_ms":1,"group":"g"},` +
			`{"id":"c","index":2,"reason":"too_big","transmit_ms":2500}]`,
		"renditions": `[{"id":"a","index":0,"rendition":720,"passed_over":[{"id":"high","index":0,"reason":"over_cap",` +
			`"transmit_ms":2000},` +
			`{"id":"low","index":2,"reason":"outscored","transmit_ms":200}]}]`,
	} {
		equal(t, name, string(e[name]), want)
	}
}

// The search for the longest list runs out of work on these groups, and leaves out a video that has none.
func TestExplainCoversAVideoWithNoGroupThatAGapLeftOut(t *testing.T) {
	var candidates []string
	const groups = `1,"pin":12 2 2 3 null 2,"pin":10 1 3 null 3 4 null null,"pin":3 null,"pin":11`
	for i, group := range strings.Fields(groups) {
		candidates = append(candidates, fmt.Sprintf(`{"id":%d,"score":1,"size_bytes":1000,"group":%s}`, i, group))
	}
	a := newSite(t, "").ok(t, "/rerank", `{"count":27,"min_group_gap":4,"explain":true,"candidates":[%s]}`,
		strings.Join(candidates, ","))
	equal(t, "candidates accounted for", len(a.Videos)+strings.Count(string(a.Explain), `"reason"`), len(candidates))
}

func TestBadRulesAreNamed(t *testing.T) {
	s := newSite(t, "")
	const plain, rung = `"score":1,"size_bytes":1`, `{"id":#,"size_bytes":1,"bitrate_kbps":1}`
	refused := func(fields, detail string) {
		t.Helper()
		requireProblem(t, s.post("/rerank", "{"+strings.ReplaceAll(fields, "$", plain)+"}"), http.StatusBadRequest, detail)
	}
	refused(`"candidates":[{"id":1,$},{"id":1,$},{"id":2,$,"pin":0},{"id":3,$,"pin":0}]`,
		"candidates[3].pin: candidates[2] is pinned at 0 too")
	refused(`"candidates":[{"id":1,$,"pin":6}]`,
		"candidates[0].pin: 6 is past the end of a list of count 6, whose last place is 5")
	refused(`"count":1,"candidates":[{"id":1,$},{"id":2,$,"pin":1}]`, "candidates[1].pin: 1 is past the end")
	refused(`"candidates":[{"id":1,$,"pin":-1}]`, "candidates[0].pin: must be a whole number")
	refused(`"candidates":[{"id":1,$,"pin":0.5}]`, "candidates[0].pin: must be a whole number")
	refused(`"candidates":[{"id":1,$,"pin":"0"}]`, "candidates[0].pin: must be a number")
	refused(`"candidates":[{"id":1,$,"group":[]}]`, "candidates[0].group: must be")
	refused(`"max_per_group":0,"candidates":[]`, "max_per_group: must be")
	refused(`"pending_bytes":-1,"candidates":[]`, "pending_bytes: must be")
	refused(`"candidates":[{"id":1,"score":1,"renditions":[]}]`, "candidates[0].size_bytes: is required")
	refused(`"candidates":[{"id":1,"score":1,"renditions":{}}]`, "candidates[0].renditions: must be a list")
	refused(`"candidates":[{"id":1,"score":1,"renditions":[null]}]`, "candidates[0].renditions[0].id: is required")
	refused(`"candidates":[{"id":1,"score":1,"renditions":[{"id":1,"size_bytes":1}]}]`,
		"candidates[0].renditions[0].bitrate_kbps: is required")
	refused(`"candidates":[{"id":1,"score":1,"renditions":[{"id":1,"bitrate_kbps":1}]}]`,
		"candidates[0].renditions[0].size_bytes: is required")
	refused(`"candidates":[{"id":1,"score":1,"renditions":[{"id":1,"kbps":1}]}]`,
		"candidates[0].renditions[0].kbps: unknown field")
	refused(`"candidates":[{"id":1,"score":1,"renditions":`+list(2, strings.Replace(rung, "#", "5", 1))+`}]`,
		"candidates[0].renditions[1].id: 5 is the id of an earlier")
	refused(`"candidates":[{"id":1,"renditions":`+list(1, rung)+`}]`, "candidates[0].score: is required")
	refused(`"candidates":[{"id":1,"score":-1,"renditions":`+list(1, rung)+`}]`, "candidates[0].score: must be")
	refused(`"candidates":[{"id":1,$,"renditions":`+list(1, rung)+`}]`,
		"candidates[0].size_bytes: cannot go with renditions")
	refused(`"candidates":[{"id":1,"score":1,"cached_bytes":1,"renditions":`+list(1, rung)+`}]`,
		"candidates[0].cached_bytes: cannot go with renditions")
	refused(`"candidates":[{"id":1,"score":1,"renditions":`+list(9, rung)+`}]`,
		"candidates[0].renditions: 9 is more than the limit of 8")
	refused(`"candidates":[{"id":1,"score":1,"renditions":`+list(9000, "{}")+`}]`,
		"candidates[0].renditions: 9000 is more than the limit of 8")
	s.ok(t, "/rerank", `{"max_per_group":null,"pending_bytes":null,"candidates":[{"id":1,%s,"pin":null,"group":null,
		"renditions":null},
		{"id":2,"score":1,"renditions":%s}]}`, plain, list(8, rung))
}
