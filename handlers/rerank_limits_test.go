package handlers

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"feedfit/playback"
	"feedfit/playback/live"
	"feedfit/rerank"
)

// eachStrategy gives the fields of a request for each strategy of each mode. Its candidates need lengths.
func eachStrategy() (fields []string) {
	for _, mode := range []rerank.Mode{rerank.Stream, rerank.Batch} {
		for _, strategy := range mode.Strategies() {
			if strategy != rerank.AsSent { // It names no rendition.
				fields = append(fields, fmt.Sprintf(`"mode":%q,"strategy":%q,"bandwidth_kbps":1e6`, mode, strategy))
			}
		}
	}
	return fields
}

// bestFirst writes candidates from their ids and other fields.
func bestFirst(each ...string) string {
	for i, fields := range each {
		each[i] = fmt.Sprintf(`{"score":%d,"duration_ms":9000,"size_bytes":1e5,"id":%s}`, 99-i, fields)
	}
	return "[" + strings.Join(each, ",") + "]"
}

// parts gives some top-level fields of the answer to a request, without their quotes.
func (s *site) parts(t *testing.T, request string, names ...string) (text string) {
	t.Helper()
	w := s.post("/rerank", request)
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(w.Body.Bytes(), &fields); err != nil || w.Code != http.StatusOK {
		t.Fatalf("%d %s (%v)", w.Code, w.Body, err)
	}
	for _, name := range names {
		text += string(fields[name])
	}
	return strings.ReplaceAll(text, `"`, "")
}

func TestGapsAndPinsUnderEveryStrategy(t *testing.T) {
	s := newSite(t, "")
	check := func(rules, candidates, want string) {
		t.Helper()
		for _, strategy := range eachStrategy() {
			request := fmt.Sprintf(`{%s,%s"candidates":%s}`, strategy, rules, candidates)
			var order []int
			for _, v := range s.ok(t, "/rerank", "%s", request).Videos {
				order = append(order, v.Index)
			}
			equal(t, request, fmt.Sprint(order)+s.parts(t, request, "shortened", "unmet"), want)
		}
	}
	const gap = `"min_group_gap":1,`
	check(gap, bestFirst(`1,"group":"A"`, `2,"group":"A"`, `3,"group":"B"`, `4,"group":"B"`), "[0 2 1 3]")
	check(gap, bestFirst(`1,"group":"A"`, `2,"group":"B"`, `3,"group":"B"`), "[1 0 2]")
	check(gap, bestFirst(`1,"group":7`, `2,"group":"7"`), "[0]min_group_gap")
	check(gap, bestFirst(`1,"group":7,"pin":0`, `2,"group":7,"pin":1`), "[0 1][{id:2,index:1,rule:min_group_gap}]")
	check(`"min_group_gap":0,`, bestFirst(`1,"group":7`, `2,"group":7`), "[0 1]")

	check("", bestFirst(`"post"`, `"b"`, `"c"`, `"post","pin":2`), "[1 2 3]")
	check("", bestFirst(`"post","pin":0`, `"b"`, `"post"`, `"post","pin":0`), "[0 1]")
	check("", bestFirst(`"post","pin":0`, `"b"`, `"post","pin":1`), "[0 1][{id:post,index:2,rule:pin}]")
	check("", bestFirst(`"a"`, `"a"`, `"ad","pin":5`, `"b"`), "[0 3 2][{id:ad,index:2,rule:pin}]")
	check(`"max_per_group":1,`, bestFirst(`1,"group":7`, `2,"group":7`, `"ad","pin":2`),
		"[0 2]max_per_group[{id:ad,index:2,rule:pin}]")

	request := `{"explain":true,"bandwidth_kbps":1e6,"count":3,"min_group_gap":2,"candidates":` +
		bestFirst(`"post"`, `1,"group":"A"`, `2,"group":"A"`, `3`, `"post","pin":2`) + "}"
	const want = "left_out:[{id:post,index:0,reason:duplicate,bitrate_kbps:89}," +
		"{id:2,index:2,reason:group_gap,bitrate_kbps:89,group:A}]"
	if got := s.parts(t, request, "explain"); !strings.Contains(got, want) {
		t.Errorf("explain = %s, want %s", got, want)
	}
}

// newLimitedSite gives the viewer of limitedRequest the treatment "eager".
func newLimitedSite(t *testing.T) *site {
	t.Helper()
	catalogue, err := playback.ReadCatalogue("test",
		strings.NewReader("treatment,start_bitrate_kbps,max_bitrate_kbps\nusual,800,\neager,1500,2500\n7,300,\n"))
	if err != nil {
		t.Fatal(err)
	}
	s := newSiteUnder(t, "", live.DefaultSettings(), playback.Files{Catalogue: catalogue})
	for _, content := range []playback.Content{playback.SD, playback.HD} {
		s.pin(t, playback.Cohort{Device: "x", Cluster: playback.Great, Content: content}, "eager")
	}
	return s
}

func limitedRequest(fields string) string {
	ladder := `"duration_ms":4000,` + ladderOf("3", "2", "1")
	return fmt.Sprintf(`{"client_id":"u","device":"x",%s,"candidates":[{"id":"a",%s},{"id":"b","content":"sd",%[2]s}]}`,
		fields, ladder)
}

func TestAViewersLimitsBoundWhatIsServed(t *testing.T) {
	s := newLimitedSite(t)
	const eager = "a:720 b:720 {eager:{max_bitrate_kbps:2500,start_bitrate_kbps:1500}} false"
	const usual = "a:high b:high {usual:{start_bitrate_kbps:800}} true"
	for limits, want := range map[string]string{
		`"max_bitrate_kbps":null,"allowed_treatments":null`: eager,

		`"max_bitrate_kbps":2500`: eager,
		`"max_bitrate_kbps":2000`: "a:720 b:720 {eager:{max_bitrate_kbps:2000,start_bitrate_kbps:1500}} true",
		`"max_bitrate_kbps":1000`: "a:low b:low {eager:{max_bitrate_kbps:1000,start_bitrate_kbps:1000}} true",
		`"max_bitrate_kbps":100`:  "a:low b:low {eager:{max_bitrate_kbps:100,start_bitrate_kbps:100}} true",

		`"allowed_treatments":["unknown", "EAGER"]`: eager,
		`"allowed_treatments":["usual",7]`:          usual,
		`"allowed_treatments":[ ]`:                  usual,

		`"allowed_treatments":[7],"max_bitrate_kbps":3000`: "a:720 b:720 " +
			"{usual:{max_bitrate_kbps:3000,start_bitrate_kbps:800}} true",
	} {
		for _, strategy := range eachStrategy() {
			request := limitedRequest(strategy + "," + limits)
			a := s.ok(t, "/rerank", "%s", request)
			opened, _ := s.keys.Open(a.Videos[0].Ticket, s.now)
			altered := opened.Altered
			equal(t, strategy+limits, fmt.Sprint(a.renditions(), " ", s.parts(t, request, "treatments"), " ", altered), want)
		}
	}
	equal(t, "with no client", s.parts(t, `{"max_bitrate_kbps":500,"candidates":`+three+"}", "treatments"),
		"{usual:{max_bitrate_kbps:500,start_bitrate_kbps:500}}")
	explained := s.parts(t, limitedRequest(`"explain":true,"bandwidth_kbps":1e6,"max_bitrate_kbps":1000`), "explain")
	equal(t, "renditions over the cap", strings.Count(explained, "over_cap"), 4)
}

func TestPropensitiesAllowForTheTreatmentsThatGiveWay(t *testing.T) {
	s := newSite(t, "")
	const clients = 1000
	draw := func(limits string) (shares, propensities map[string]float64) {
		shares, propensities = map[string]float64{}, map[string]float64{}
		for client := range clients {
			v := s.armed(t, `"client_id":%d,%s`, client+1, limits).Videos[0]
			shares[v.Treatment] += 1.0 / clients
			propensities[v.Treatment] = v.Propensity
		}
		return shares, propensities
	}
	all, _ := draw("")
	var allowed string
	for id := range all {
		allowed = max(allowed, id)
	}
	shares, propensities := draw(fmt.Sprintf(`"max_bitrate_kbps":500,"allowed_treatments":[%q],`, allowed))
	equal(t, "treatments served, of more than two", len(shares) == 2 && len(all) > 2, true)
	for id, share := range shares {
		if math.Abs(share-propensities[id]) > 0.05 {
			t.Errorf("%s went to %v of the clients, with a propensity of %v", id, share, propensities[id])
		}
	}
}

func TestAPrefixIsNotCalledSafeOnALinkThatCannotSustainIt(t *testing.T) {
	s := newSite(t, "")
	const request = `{"strategy":%q,"explain":true,"bandwidth_kbps":1500,"candidates":[{"id":"a","score":10,"renditions":[
		{"id":2800,"size_bytes":350000,"bitrate_kbps":2800},{"id":700,"size_bytes":87500,"bitrate_kbps":700,"score":8}]}]}`
	for strategy, want := range map[string]string{"expected": "a:700", "knapsack": "a:700", "top": "a:2800"} {
		a := s.ok(t, "/rerank", request, strategy)
		chance, reason := a.Videos[0].POnTime, strings.Contains(string(a.Explain), "too_heavy")
		equal(t, strategy, a.renditions(), want)
		if want == "a:700" && (chance < 0.9 || !reason) || want == "a:2800" && chance > 0.1 {
			t.Errorf("%s: a chance of %v, and %s", strategy, chance, a.Explain)
		}
	}
}

func TestBadLimitsAreNamed(t *testing.T) {
	s := newSite(t, "")
	for field, detail := range map[string]string{
		`"min_group_gap":-1`:                      "min_group_gap: must be a whole number from 0 to 100",
		`"max_bitrate_kbps":0`:                    "max_bitrate_kbps: must be a number from 1",
		`"max_bitrate_kbps":"low"`:                "max_bitrate_kbps: must be a number",
		`"allowed_treatments":"a"`:                "allowed_treatments: must be a list",
		`"allowed_treatments":["a",""]`:           "allowed_treatments[1]: must be",
		`"allowed_treatments":[null]`:             "allowed_treatments[0]: is required",
		`"allowed_treatments":["a" "b"]`:          "body: not JSON",
		`"allowed_treatments":` + list(1001, "#"): "allowed_treatments: 1001 is more than the limit of 1000",
	} {
		requireProblem(t, s.post("/rerank", `{"candidates":[],`+field+"}"), http.StatusBadRequest, detail)
	}
}
