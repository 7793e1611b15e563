package handlers

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"feedfit/handlers/feed"
	"feedfit/playback"
)

// armed is the part of an answer that concerns experiments.
type armed struct {
	DecisionID string `json:"decision_id"`
	Arm        *struct{ Ranking, Playback string }
	Strategy   string
	Videos     []struct {
		ID, Treatment, Ticket string
		Propensity            float64
		WaitMs                float64 `json:"wait_ms"`
	}
}

// heavyFirst has a best video that a link of 1,000 kbit/s cannot play.
const heavyFirst = `"count":2,"candidates":[{"id":"heavy","score":16,"duration_ms":20000,"size_bytes":20000000},
	{"id":"b","score":14,"duration_ms":18000,"size_bytes":900000},
	{"id":"c","score":10,"duration_ms":12000,"size_bytes":600000}]`

func (s *site) armed(t *testing.T, format string, args ...any) (a armed) {
	t.Helper()
	w := s.post("/rerank", "{"+fmt.Sprintf(format, args...)+heavyFirst+"}")
	if err := json.Unmarshal(w.Body.Bytes(), &a); err != nil || w.Code != http.StatusOK {
		t.Fatalf("%d %s (%v)", w.Code, w.Body, err)
	}
	return a
}

func TestControlClientsGetTheRecommendersOrder(t *testing.T) {
	s := newSite(t, "")
	s.contract, s.options.Feed.Rollout.Control = nil, playback.SplitOf(0.3)
	const clients = 3000
	shares, propensities, decisions := map[string]float64{}, map[string]float64{}, map[string]bool{}
	for client := range clients {
		a := s.armed(t, `"client_id":"c%d","bandwidth_kbps":1000,`, client)
		again := s.armed(t, `"client_id":"c%d","bandwidth_kbps":1000,`, client)
		isControl, first := a.Arm.Ranking == "control", a.Videos[0]
		if *a.Arm != *again.Arm || isControl != (first.ID == "heavy") || isControl != (a.Strategy == "as_sent") {
			t.Fatalf("client %d got %+v as %v, and then %v", client, a, a.Arm, again.Arm)
		}
		shares[a.Arm.Ranking] += 1.0 / clients
		shares[a.Arm.Playback] += 1.0 / clients
		decisions[a.DecisionID], decisions[again.DecisionID] = true, true
		if !isControl {
			shares[first.Treatment] += 1 / (0.7 * clients)
			propensities[first.Treatment] = first.Propensity
		}

		opened, err := s.keys.Open(first.Ticket, s.now)
		got := fmt.Sprintf("%016x %v %v %v", opened.Decision, opened.Ranking, opened.PlaybackArm, opened.Split)
		if want := fmt.Sprint(a.DecisionID, " ", a.Arm.Ranking, " ", a.Arm.Playback, " 3000"); err != nil || got != want ||
			opened.Propensity != float32(first.Propensity) ||
			!isControl && math.Abs(opened.Wait.Ms()-first.WaitMs) > 2+math.Sqrt(first.WaitMs) {
			t.Fatalf("the ticket of %+v says %+v (%v)", a, opened, err)
		}
		if isControl {
			equal(t, "what a control client drew", fmt.Sprint(first.Treatment, " ", first.Propensity, opened.Treatment,
				opened.Group, opened.Wait), "t31 1 0 0 0")
		}
	}
	equal(t, "distinct decisions", len(decisions), 2*clients)
	propensities["control"], propensities["planned"], propensities["holdout"], propensities["tuned"] = 0.3, 0.7, 0.05, 0.95
	for name, share := range shares {
		if math.Abs(share-propensities[name]) > 0.03 {
			t.Errorf("%s has a share of %.3f, want %v", name, share, propensities[name])
		}
	}
}

func TestANamedStrategyOrNoClientIsOutsideTheExperiment(t *testing.T) {
	s := newSite(t, "")
	s.options.Feed.Rollout.Control = playback.WholeSplit
	named := s.armed(t, `"client_id":"u","strategy":"expected",`)
	equal(t, "named", named.Arm.Ranking+" "+named.Strategy, "caller expected")
	nobody := s.armed(t, "")
	equal(t, "no client", fmt.Sprint(nobody.Arm, nobody.DecisionID, nobody.Strategy, nobody.Videos[0].Propensity),
		"<nil>expected1")
}

func TestShadowModeServesListsAsSentAndCountsThePlan(t *testing.T) {
	s := newSite(t, "")
	top := s.armed(t, `"client_id":"u","bandwidth_kbps":1000,"strategy":"top",`)
	s.options.Feed.Rollout.Shadow = true
	slow := s.armed(t, `"client_id":"u","bandwidth_kbps":1000,`)
	equal(t, "arm", slow.Arm.Ranking+" "+slow.Strategy, "shadow as_sent")
	for i, v := range slow.Videos {
		equal(t, "video", fmt.Sprint(v.ID, v.WaitMs), fmt.Sprint(top.Videos[i].ID, top.Videos[i].WaitMs))
	}
	equal(t, "with no client", s.armed(t, `"bandwidth_kbps":1e6,"rtt_ms":1,"max_preload_ms":3000,`).Strategy, "as_sent")

	body := s.post("/rerank", `{"client_id":"u","player":{"segment_ms":2000},"candidates":[{"id":1,"score":1,
		"duration_ms":9000,"renditions":[{"id":"a","size_bytes":9e5,"bitrate_kbps":800},
		{"id":"b","size_bytes":45e4,"bitrate_kbps":400}]}]}`).Body.String()
	for _, field := range strings.Fields(`"ticket" "rendition" "ladder" "preload_ms" "preload_bytes" "buffer_ms"`) {
		equal(t, body+" has "+field, strings.Contains(body, field), field == `"ticket"`)
	}

	page := call(s.options.Metrics.Handler(), http.MethodGet, "/", "")
	for _, want := range []string{
		`feedfit_lists_total{arm="shadow"} 3`,
		`feedfit_shadow_lists_total{difference="videos",network_cluster="poor"} 1`,
		`feedfit_shadow_lists_total{difference="none",network_cluster="great"} 1`,
		`feedfit_shadow_score_total{list="plan",network_cluster="poor"} 0.8`,
		`feedfit_shadow_score_total{list="top",network_cluster="poor"} 1`,
	} {
		if !strings.Contains(page.Body.String(), want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
}

// ledgerSpy keeps the plays that pass through it.
type ledgerSpy struct {
	feed.Ledger
	plays []playback.Play
}

func (l *ledgerSpy) Add(claims []playback.Claim) ([]playback.Verdict, error) {
	for _, claim := range claims {
		l.plays = append(l.plays, claim.Play)
	}
	return l.Ledger.Add(claims)
}

func TestWhatAViewerDidIsReadAndStored(t *testing.T) {
	s := newSite(t, "")
	s.contract = nil // The document has one spelling of each field.
	spy := &ledgerSpy{Ledger: s.options.Feed.Plays}
	s.options.Feed.Plays, s.options.Feed.Rollout.Control = spy, playback.SplitOf(0.25)
	check := func(fields, want string) {
		t.Helper()
		text, before := s.armed(t, `"client_id":"u",`).Videos[0].Ticket, len(spy.plays)
		got := s.post("/report", fmt.Sprintf(`{"ticket":%q,"plays":[{"ticket":%[1]q%s}]}`, text, fields)).Body.String()
		if len(spy.plays) > before {
			got = fmt.Sprint(spy.plays[before].Viewing, spy.plays[before].Sequel)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", fields, got, want)
		}
	}
	check(``, "{{0 false} {0 false} {0 false} unknown 0}")
	check(`,"watch_ms":null,"outcome":null,"stall_ms":0`, "{{0 false} {0 true} {0 false} unknown 0}")
	check(`,"watch_ms":9000.5,"stall_ms":30,"bytes":1.2e6,"outcome":"played"`,
		"{{9000.5 true} {30 true} {1.2e+06 true} played 0}")
	check(`,"watchMs":7,"stallMs":8,"outcome":"LEFT_WAITING"`, "{{7 true} {8 true} {0 false} left_waiting 0}")
	check(`,"outcome":"error","bytes":0`, "{{0 false} {0 false} {0 true} error 0}")
	check(`,"bytes":"1650000","watchMs":"7.5","outcome":"OUTCOME_PLAYED"`, "{{7.5 true} {0 false} {1.65e+06 true} played")
	check(`,"bitrateKbps":1200.5,"part":2,"outcome":"OUTCOME_UNSPECIFIED"`, "unknown 1200.5} true")
	check(`,"bitrate_kbps":900,"part":1`, "unknown 900} false")
	check(`,"part":65536`, `"plays[0].part: must be a whole number from 0 to 65535`)
	check(`,"watch_ms":"NaN"`, `"plays[0].watch_ms: must be a number`)
	check(`,"watch_ms":"0x10"`, `"plays[0].watch_ms: must be a number`)
	check(`,"watch_ms":-1`, `"plays[0].watch_ms: must be a number`)
	check(`,"stallMs":"long"`, `"plays[0].stall_ms: must be a number`)
	check(`,"bytes":1.5`, `"plays[0].bytes: must be a whole number`)
	check(`,"outcome":"skipped"`, `"plays[0].outcome: must be`)
	check(`,"outcome":2`, `"plays[0].outcome: must be`)

	entries, _, err := s.store.Log().Read(playback.Cursor{})
	var stored []playback.Play
	for _, entry := range entries {
		stored = append(stored, entry.Plays...)
	}
	if err != nil || !slices.Equal(stored, spy.plays) || stored[0].Split != 2500 || stored[0].Heft == 0 {
		t.Errorf("stored %+v, want %+v (%v)", stored, spy.plays, err)
	}
}
