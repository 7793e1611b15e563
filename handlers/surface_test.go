package handlers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// rule is a listed video, as a described player reads it.
type rule struct {
	ID, Kind, Rendition string
	PreloadMs           int `json:"preload_ms"`
	BufferMs            int `json:"buffer_ms"`
	WaitMs              int `json:"wait_ms"`
	Ladder              []struct {
		ID      string
		MinKbps float64 `json:"min_kbps"`
	}
}

type ruleList struct {
	Videos   []rule
	Warnings []struct{ Field string }
}

func (l ruleList) ids() string {
	var ids []string
	for _, v := range l.Videos {
		ids = append(ids, v.ID)
	}
	return strings.Join(ids, " ")
}

func (s *site) rules(t *testing.T, format string, args ...any) (l ruleList) {
	t.Helper()
	w := s.post("/rerank", fmt.Sprintf(format, args...))
	if err := json.Unmarshal(w.Body.Bytes(), &l); err != nil || w.Code != http.StatusOK {
		t.Fatalf("%d %s: %v", w.Code, w.Body, err)
	}
	return l
}

// fourRungs lasts 20 s. Its renditions are named by their bitrates, and each scores 10% less.
const fourRungs = `{"id":"a","score":10,"duration_ms":20000,"renditions":[
	{"id":"2500","size_bytes":6250000,"bitrate_kbps":2500},
	{"id":"1200","size_bytes":3000000,"bitrate_kbps":1200,"score":9},
	{"id":"600","size_bytes":1500000,"bitrate_kbps":600,"score":8.1},
	{"id":"300","size_bytes":750000,"bitrate_kbps":300,"score":7.29}]}`

func TestAPlanSuitsThePlayersSegments(t *testing.T) {
	s, lastWaitMs := newSite(t, ""), 0
	for _, ms := range []int{1000, 2000, 4000, 6000} {
		v := s.rules(t, `{"bandwidth_kbps":3000,"player":{"segment_ms":%d,"picks":"each_segment"},"candidates":[%s]}`,
			ms, fourRungs).Videos[0]
		if v.PreloadMs%ms != 0 || v.BufferMs%ms != 0 || v.BufferMs == 0 || v.WaitMs <= lastWaitMs ||
			len(v.Ladder) < 2 || v.Ladder[0].ID != "2500" || v.Ladder[len(v.Ladder)-1].MinKbps != 0 {
			t.Errorf("with segments of %d ms, after a wait of %d: %+v", ms, lastWaitMs, v)
		}
		lastWaitMs = v.WaitMs
	}
}

func TestAFastLinkSeenLongAgoStartsNoLowerThanAStranger(t *testing.T) {
	s := newSite(t, "")
	for _, player := range []string{"null", `{}`, `{"picks":"at_start"}`, `{"picks":"each_segment","segment_ms":2000}`} {
		for _, timing := range []string{"", `"ttfb_ms":40,`} {
			start := func(downloads string) (kbps int) {
				l := s.rules(t, `{"network":"4g","player":%s,"downloads":[%s],"candidates":[%s]}`, player, downloads, fourRungs)
				equal(t, "an id", json.Unmarshal([]byte(l.Videos[0].Rendition), &kbps), nil)
				return kbps
			}
			stranger := start("")
			for _, hours := range []float64{0.02, 1, 3, 8, 23} {
				got := start(fmt.Sprintf(`{"bytes":11250000,"duration_ms":3040,%s"age_ms":%.0f}`, timing, hours*3.6e6))
				if got < stranger || hours >= 1 && strings.Contains(player, "picks") && got > 800 {
					t.Errorf("player %s starts at %d after %v hours, and a stranger at %d", player, got, hours, stranger)
				}
			}
		}
	}
}

func TestSurfacesKeepTheirOrderAndKinds(t *testing.T) {
	s := newSite(t, "")
	for keep, want := range map[string]string{`null`: "c b", `"order"`: "b c", `"list"`: "a b"} {
		equal(t, keep, s.rules(t, `{"count":2,"bandwidth_kbps":1500,"keep":%s,"candidates":%s}`, keep, clips).ids(), want)
	}
	mixed := s.rules(t, `{"bandwidth_kbps":500,"keep":"list","min_bitrate_kbps":1000,"max_preload_ms":2000,
		"queued":[{"kind":"live"}],"candidates":[%s,{"id":"photo","kind":"image","score":3,"size_bytes":2e5},
		{"id":"show","kind":"live","score":9,"bitrate_kbps":900},{"id":"ad","kind":"external","score":0}]}`, fourRungs)
	var got []string
	for _, v := range mixed.Videos {
		got = append(got, fmt.Sprint(v.ID, ":", v.Kind, ":", v.Rendition, ":", v.PreloadMs))
	}
	equal(t, "kinds", strings.Join(got, " "), "a::1200:2000 photo:image::0 show:live::0 ad:external::0")

	spaced := s.rules(t, `{"bandwidth_kbps":5e4,"min_group_gap":1,"queued":[{"kind":"external","group":"x"}],
		"candidates":[{"id":"a","group":"x","score":9,"duration_ms":9000,"size_bytes":1e6},
		{"id":"b","score":8,"duration_ms":9000,"size_bytes":1e6}]}`)
	equal(t, "after a queued video of a's group", spaced.ids(), "b a")
}

func TestFiguresThatCannotBeTrueGetAWarning(t *testing.T) {
	s := newSite(t, "")
	for candidate, field := range map[string]string{
		`"duration_ms":20000,"size_bytes":0`:                 "size_bytes",
		`"duration_ms":20,"size_bytes":5e6`:                  "duration_ms",
		`"duration_ms":20000,"size_bytes":5e6,"watch_ms":12`: "watch_ms",
	} {
		l := s.rules(t, `{"candidates":[{"id":"a","score":1,%s}]}`, candidate)
		equal(t, candidate, fmt.Sprint(l.Warnings), "[{candidates[0]."+field+"}]")
	}
	equal(t, "sound figures", len(s.rules(t, `{"candidates":%s}`, clips).Warnings), 0)
}
