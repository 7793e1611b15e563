package handlers

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"feedfit/playback"
	"feedfit/playback/experiment"
	"feedfit/playback/live"
	"feedfit/playback/stats"
	"feedfit/playback/tuning"
)

// crowdSite has default settings, and half of its clients in the control arm.
func crowdSite(t *testing.T) (*site, *rand.Rand) {
	t.Parallel()
	settings := live.DefaultSettings()
	settings.Rollout.Control = playback.SplitOf(0.5)
	s := newSiteUnder(t, "", settings, exampleFiles(t))
	s.contract = nil // It would take most of the time.
	return s, rand.New(rand.NewPCG(1, 0))
}

// visit asks for a list with a request's fields, and reports the fields that play gives for each video.
func (s *site) visit(t *testing.T, client int, fields string, play func(a *armed, place int) string) {
	t.Helper()
	var a armed
	w := s.post("/rerank", fmt.Sprintf(`{"client_id":"c%d","device":"new",%s}`, client, fields))
	if err := json.Unmarshal(w.Body.Bytes(), &a); err != nil || w.Code != http.StatusOK {
		t.Fatalf("%d %s (%v)", w.Code, w.Body, err)
	}
	var plays []string
	for i, v := range a.Videos {
		for part := range strings.SplitSeq(play(&a, i), "\n") {
			plays = append(plays, fmt.Sprintf(`{"ticket":%q,%s}`, v.Ticket, part))
		}
	}
	receipt := s.ok(t, "/report", `{"ticket":%q,"plays":[%s]}`, a.Videos[0].Ticket, strings.Join(plays, ","))
	equal(t, "skipped", receipt.skips(), "[]")
}

// hours has 100 clients visit in each, and gives the status at the end.
func (s *site) hours(t *testing.T, hours int, visit func(client int)) live.Status {
	for client := range 100 * hours {
		visit(client)
		if client%100 == 99 {
			s.now = s.now.Add(time.Hour)
			s.round(t)
		}
	}
	return adminGet[live.Status](t, s, "/api/status")
}

var fiveLight = `"count":5,"candidates":` + list(5, `{"id":"v#","score":9,"duration_ms":9000,"size_bytes":90000}`)

// tuned keeps a client out of the ranking experiment, so that it gets a treatment.
const tuned = `"strategy":"top","bandwidth_kbps":8000,`

func stalling(rng *rand.Rand, chance float64) string {
	return fmt.Sprintf(`"startup_ms":%d,"stalls":%d`, 100+rng.IntN(800), map[bool]int{true: 1}[rng.Float64() < chance])
}

func TestViewersOwnLimitsFavourNoTreatment(t *testing.T) {
	t.Parallel()
	for limit, share := range map[string]int{`"allowed_treatments":[],`: 33, `"max_bitrate_kbps":1500,`: 15} {
		t.Run(limit, func(t *testing.T) {
			s, rng := crowdSite(t)
			status := s.hours(t, 60, func(client int) {
				fields, chance := tuned+fiveLight, 0.1
				if client%100 < share {
					fields, chance = limit+fields, 0.6
				}
				s.visit(t, client, fields, func(*armed, int) string { return stalling(rng, chance) })
			})
			if g := status.Gain; g.Low > 0 || g.High < 0 || g.High-g.Low > 6 || len(status.Stopped) > 0 {
				t.Errorf("equal treatments gain %+v, and stop %v", g, status.Stopped)
			}
			cohort := adminGet[tuning.CohortDetail](t, s, "/api/cohort?device=new&network_cluster=good&content=hd")
			want := 100 - 100*(0.1+0.5*float64(share)/100)/1.53
			for _, own := range cohort.Treatments {
				if math.Abs(*own.QoE-want) > 2.5 {
					t.Errorf("%s has a QoE of %.1f, want %.1f", own.ID, *own.QoE, want)
				}
			}
		})
	}
}

func TestACapThatBindsNothingLeavesGuardrailsOn(t *testing.T) {
	s, rng := crowdSite(t)
	bad := ""
	s.hours(t, 10, func(client int) {
		s.visit(t, client, `"max_bitrate_kbps":50000,`+tuned+fiveLight, func(a *armed, _ int) string {
			if id := a.Videos[0].Treatment; id == bad || bad == "" && id != s.learner.Policy().Default.ID {
				bad = id
				return `"outcome":"error"`
			}
			return stalling(rng, 0.1)
		})
	})
	requireStopShown(t, s, bad, playback.ReasonErrors)
}

func requireRatio(t *testing.T, what string, got *stats.Comparison, want, wantControl float64) {
	t.Helper()
	if got == nil || got.Low > want+1e-6 || got.High < want-1e-6 || math.Abs(got.Control/wantControl-1) > 0.05 {
		t.Errorf("%s = %+v, want %v times %v", what, got, want, wantControl)
	}
}

// The clock stands still while a client watches, as it nearly does for a simulator.
func TestFiguresThatNoPlayCanHaveAreSetAside(t *testing.T) {
	s, rng := crowdSite(t)
	absurd := []string{
		`"watch_ms":1800000000000`, `"watch_ms":10800000`, `"stalls":1,"stall_ms":3600000`, `"startup_ms":1800000000000`,
		`"watch_ms":9000,"bytes":1e15`, `"watch_ms":9000,"bitrate_kbps":2500000`,
	}
	status := s.hours(t, 30, func(client int) {
		s.visit(t, client, fiveLight, func(a *armed, _ int) string {
			if rng.IntN(100) == 0 {
				return absurd[rng.IntN(len(absurd))]
			}
			ms := 30_000 + 60_000*rng.Float64()
			if a.Arm.Ranking == "planned" {
				ms *= 1.1
			}
			return fmt.Sprintf(`"watch_ms":%.0f,"bytes":%.0f,"startup_ms":%d,"bitrate_kbps":800`, ms, 100*ms, rng.IntN(600))
		})
	})
	r := status.Ranking
	requireRatio(t, "watch time", r.WatchTime, 1.1, 300_000)
	requireRatio(t, "waiting", r.Waiting, 1, 300)
	equal(t, "the gain is clear", r.WatchTime.Low > 1.05, true)
	equal(t, "data and bitrate", fmt.Sprintf("%.3f %.3f", r.Data.Ratio, r.Bitrate.Ratio), "1.000 1.000")
	var reasons []experiment.Reason
	var share float64
	for _, own := range status.SetAside {
		reasons, share = append(reasons, own.Reason), share+own.Share
	}
	equal(t, "set aside", fmt.Sprintf("%v %.2f", reasons, share), "[bitrate bytes waiting watch_time] 0.01")
}

func TestAPlayInPartsCountsAsItWouldWhole(t *testing.T) {
	s, _ := crowdSite(t)
	status := s.hours(t, 3, func(client int) {
		s.visit(t, client, fiveLight, func(a *armed, _ int) string {
			if a.Arm.Ranking == "control" {
				return `"watch_ms":9000,"startup_ms":200,"stalls":1,"stall_ms":300,"bytes":9e5,"bitrate_kbps":800`
			}
			return `"watch_ms":3000,"startup_ms":200,"bytes":5e5,"bitrate_kbps":400,"part":1` + "\n" +
				`"watch_ms":6000,"stalls":1,"stall_ms":300,"bytes":4e5,"bitrate_kbps":1000,"part":2`
		})
	})
	r := status.Ranking
	requireRatio(t, "watch time", r.WatchTime, 1, 45_000)
	requireRatio(t, "waiting", r.Waiting, 1, 500)
	requireRatio(t, "data", r.Data, 1, 1e5)
	requireRatio(t, "bitrate", r.Bitrate, 1, 800)
}

// Nobody has been measured. Plans pass over the heavy video on 3G, whose viewers then wait less and see less picture.
func TestThePriceIsShownBesideTheGainAndByTheExpectedCluster(t *testing.T) {
	s, rng := crowdSite(t)
	status := s.hours(t, 8, func(client int) {
		network := [...]string{"3g", "ethernet"}[client%2]
		s.visit(t, client, fmt.Sprintf(`"network":%q,%s`, network, heavyFirst), func(a *armed, place int) string {
			kbps, startupMs := 400, 100+rng.IntN(200)
			if a.Videos[place].ID == "heavy" {
				kbps, startupMs = 8000, 4*startupMs
			}
			return fmt.Sprintf(`"watch_ms":9000,"startup_ms":%d,"bitrate_kbps":%d`, startupMs, kbps)
		})
	})
	r := status.Ranking
	requireRatio(t, "heavy videos", r.HeavyVideos, 0.5, 0.5)
	requireRatio(t, "bitrate", r.Bitrate, 2300.0/4200, 4200)
	verdict := `^A trade: waiting down \d+%; but bitrate down \d+%\. Heavy videos' share of places went from 50% to 2\d%\.`
	equal(t, r.Verdict, regexp.MustCompile(verdict).MatchString(r.Verdict), true)
	var clusters []string
	for _, c := range r.ByCluster {
		clusters = append(clusters, fmt.Sprintf("%v %.0f", c.Cluster, c.Bitrate.Value))
	}
	equal(t, "planned bitrate by cluster", fmt.Sprint(clusters), "[poor 400 great 4200]")
}

func TestAClientWhoseNetworkOnlyItsAppKnowsIsPlacedByThatAndNotByItsDownloads(t *testing.T) {
	s, _ := crowdSite(t)
	status := s.hours(t, 1, func(client int) {
		ticket := s.ok(t, "/rerank", `{"client_id":"c%d",%s}`, client, fiveLight).Videos[0].Ticket
		s.ok(t, "/report", `{"ticket":%q,"network":%q,"downloads":[{"bytes":900000,"duration_ms":900}],`+
			`"plays":[{"ticket":%[1]q,"watch_ms":9000}]}`, ticket, [...]string{"3g", "ethernet", "", ""}[client%4])
	})
	var clusters []string
	for _, c := range status.Ranking.ByCluster {
		clusters = append(clusters, fmt.Sprint(c.Cluster, " ", c.Clients+c.ControlClients))
	}
	equal(t, "clients by cluster", fmt.Sprint(clusters), "[unknown 50 poor 25 great 25]")
}

func TestPatienceOutlastsDirtyReportsAndCanBeReset(t *testing.T) {
	s, rng := crowdSite(t)
	status := s.hours(t, 40, func(client int) { // No session is seen to end with a give-up.
		s.visit(t, client, fiveLight, func(*armed, int) string {
			neededMs, patienceMs := 300*math.Exp(1.6*rng.NormFloat64()), 500+2000*rng.ExpFloat64()
			switch {
			case client%100 == 0: // a bot
				patienceMs, neededMs = 600, math.Inf(1)
			case client/100 == 20 || rng.IntN(100) == 0: // an outage, or a start in the background
				return `"startup_ms":25000,"watch_ms":5000,"outcome":"played"`
			}
			if neededMs > patienceMs {
				return fmt.Sprintf(`"startup_ms":%.0f,"watch_ms":0,"outcome":"left_waiting"`, patienceMs)
			}
			return fmt.Sprintf(`"startup_ms":%.0f,"watch_ms":5000,"outcome":"played"`, neededMs)
		})
	})
	if got := status.Patience.Assumed; math.Abs(got.MeanMs-2000) > 500 || got.LeaveShare < 0.15 {
		t.Errorf("plans assume %+v, want 2000 ms and 0.2", got)
	}
	equal(t, "the reset", call(s.admin, http.MethodPost, "/api/reset-patience", "").Code, http.StatusOK)
	after := adminGet[live.Status](t, s, "/api/status").Patience
	equal(t, "since", fmt.Sprint(after.Source, after.GiveUps, s.learner.Policy().Patience.MeanMs), "default0 0")
}
