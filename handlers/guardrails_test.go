package handlers

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"feedfit/playback"
	"feedfit/playback/live"
	"feedfit/playback/tuning"
)

func TestATreatmentThatFlattersQoEEndsWithNoTraffic(t *testing.T) {
	t.Parallel()
	const visitsAnHour, playsEach, hours = 150, 5, 12
	files := exampleFiles(t)
	var rng *rand.Rand
	working := func() string {
		return fmt.Sprintf(`"startup_ms":%d,"stalls":%d`, 100+rng.IntN(800), map[bool]int{true: 1}[rng.Float64() < 0.15])
	}
	watched := func(meanMs float64) string {
		return fmt.Sprintf(`,"outcome":"played","watch_ms":%.0f`, 1+meanMs*rng.ExpFloat64())
	}
	blackScreen := func() string { return fmt.Sprintf(`"startup_ms":%d`, 1500+rng.IntN(2500)) }
	const lowCap = `"startup_ms":200,"degraded_share":1`
	for name, test := range map[string]struct {
		good, bad func() string
		degraded  float64
		want      playback.Reason
	}{
		"black screen, four fields": {working, blackScreen, 0, playback.ReasonSlowStarts},
		"black screen, all fields": {
			func() string { return working() + watched(10_000) },
			func() string { return blackScreen() + `,"outcome":"left_waiting","watch_ms":0` },
			0, playback.ReasonFailedStarts,
		},
		"low cap, watch time": {
			func() string { return working() + watched(10_000) }, func() string { return lowCap + watched(7000) },
			0, playback.ReasonWatchTime,
		},
		"low cap, bounded": {working, func() string { return lowCap }, 0.3, playback.ReasonDegraded},
	} {
		t.Run(name, func(t *testing.T) {
			rng = rand.New(rand.NewPCG(1, 0))
			settings := live.DefaultSettings()
			if test.degraded > 0 {
				settings.Guardrails.Margins[playback.ReasonDegraded] = test.degraded
			}
			s := newSiteUnder(t, "", settings, files)
			s.contract = nil // It would take most of the time.
			candidates, bad := list(playsEach, `{"id":#,"score":1,"size_bytes":1000}`), ""
			hour := func() (badShare float64) {
				for range visitsAnHour {
					videos := s.ok(t, "/rerank", `{"client_id":%d,"device":"new","bandwidth_kbps":8000,"count":%d,"candidates":%s}`,
						1+rng.IntN(50_000), playsEach, candidates).Videos
					if bad == "" && videos[0].Treatment != files.Catalogue.Default().ID {
						bad = videos[0].Treatment
					}
					figures := test.good
					if videos[0].Treatment == bad {
						figures, badShare = test.bad, badShare+1.0/visitsAnHour
					}
					var plays []string
					for _, v := range videos {
						plays = append(plays, fmt.Sprintf(`{"ticket":%q,%s}`, v.Ticket, figures()))
					}
					report := s.ok(t, "/report", `{"ticket":%q,"plays":[%s]}`, videos[0].Ticket, strings.Join(plays, ","))
					equal(t, "skipped", report.skips(), "[]")
				}
				s.now = s.now.Add(time.Hour)
				s.round(t)
				return badShare
			}
			var shares []float64
			for range hours {
				shares = append(shares, hour())
			}
			t.Logf("%s's share by hour: %.2f", bad, shares)
			if shares[0] < 0.2 || shares[hours-2]+shares[hours-1] > 0 {
				t.Errorf("it must begin with a share, and end with none")
			}
			requireStopShown(t, s, bad, test.want)
		})
	}
}

func requireStopShown(t *testing.T, s *site, id string, reason playback.Reason) {
	t.Helper()
	status := adminGet[live.Status](t, s, "/api/status")
	equal(t, "status", fmt.Sprint(status.Stopped), fmt.Sprintf("[{%s %s 1}]", id, reason))
	detail := adminGet[tuning.CohortDetail](t, s, "/api/cohort?device=new&network_cluster=good&content=hd")
	if len(detail.Stopped) != 1 || detail.Stopped[0].ID != id || detail.Stopped[0].Plays == 0 {
		t.Errorf("cohort: %+v", detail.CohortStatus)
	}
	metrics := call(s.admin, http.MethodGet, "/metrics", "").Body.String()
	for _, line := range []string{
		fmt.Sprintf("feedfit_stops{reason=%q} 1\n", reason), "feedfit_stops{reason=\"data\"} 0\n",
		fmt.Sprintf("feedfit_stopped_cohorts{reason=%q,treatment=%q} 1\n", reason, id),
	} {
		equal(t, "the metrics have "+line, strings.Contains(metrics, line), true)
	}
}
