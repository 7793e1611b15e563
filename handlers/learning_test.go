package handlers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"feedfit/loadtest/fleet"
	"feedfit/playback"
	"feedfit/playback/live"
	"feedfit/playback/tuning"
)

func adminGet[T any](t *testing.T, s *site, path string) (answer T) {
	t.Helper()
	w := call(s.admin, http.MethodGet, path, "")
	if err := json.Unmarshal(w.Body.Bytes(), &answer); err != nil || w.Code != http.StatusOK {
		t.Fatalf("%s: %d %s", path, w.Code, w.Body)
	}
	return answer
}

// fleetSite has a trial of the simulated fleet's first devices, with the built-in treatments.
func fleetSite(t *testing.T, f *fleet.Fleet, rng *rand.Rand) (*site, *playback.Catalogue) {
	catalogue, err := playback.LoadCatalogue("")
	if err != nil {
		t.Fatal(err)
	}
	settings, files := tuning.DefaultSettings(), playback.Files{Catalogue: catalogue, Trial: &playback.Trial{}}
	settings.MinPlays, settings.HalfLife = 1000, 24*time.Hour
	for _, cohort := range f.Cohorts[:len(f.Cohorts)-6] {
		row := playback.Row{Cohort: cohort}
		for place, treatment := range catalogue.Treatments {
			row.Results = append(row.Results,
				playback.Result{Treatment: place, QoE: f.Odds(cohort, treatment).Measure(5000, rng), Plays: 5000})
		}
		files.Trial.Cohorts = append(files.Trial.Cohorts, row)
	}
	return newSiteWith(t, "", settings, files), catalogue
}

func TestANewDeviceTunesItselfAndFollowsDrift(t *testing.T) {
	t.Parallel()
	const clientsAnHour, playsEach = 100, 10
	rng := rand.New(rand.NewPCG(1, 0))
	f := fleet.New(9, rng)
	s, catalogue := fleetSite(t, f, rng)
	s.contract = nil // it would take most of the time
	newcomer := playback.Cohort{Device: f.Cohorts[len(f.Cohorts)-1].Device, Cluster: playback.Poor, Content: playback.HD}
	odds, best := map[string]fleet.Odds{}, 0.0
	for _, treatment := range catalogue.Treatments {
		odds[treatment.ID] = f.Odds(newcomer, treatment)
		best = max(best, odds[treatment.ID].QoE())
	}
	candidates := list(playsEach, `{"id":#,"score":1,"size_bytes":1000}`)
	hour := func() (shares map[string]float64) {
		shares = map[string]float64{}
		for range clientsAnHour {
			videos := s.ok(t, "/rerank", `{"client_id":%d,"device":%q,"bandwidth_kbps":1100,"count":%d,"candidates":%s}`,
				rng.IntN(50_000), newcomer.Device, playsEach, candidates).Videos
			shares[videos[0].Treatment] += 1.0 / clientsAnHour
			var plays []string
			for _, v := range videos {
				p := odds[v.Treatment].Play(rng)
				plays = append(
					plays,
					fmt.Sprintf(`{"ticket":%q,"startup_ms":%v,"stalls":%d,"large_switches":%d,"degraded_share":%v}`,
						v.Ticket, p.StartupMs, p.Stalls, p.LargeSwitches, p.DegradedShare),
				)
			}
			equal(
				t,
				"skipped",
				s.ok(t, "/report", `{"ticket":%q,"plays":[%s]}`, videos[0].Ticket, strings.Join(plays, ",")).skips(),
				"[]",
			)
		}
		s.now = s.now.Add(time.Hour)
		s.round(t)
		return shares
	}
	status := func() tuning.CohortStatus {
		all := adminGet[tuning.Page](t, s, "/api/cohorts").Cohorts
		return all[slices.IndexFunc(all, func(c tuning.CohortStatus) bool { return c.Cohort == newcomer })]
	}

	var phases []playback.Phase
	for range 40 {
		hour()
		phases = slices.Compact(append(phases, status().Phase))
	}
	equal(t, "phases", fmt.Sprint(phases), "[bootstrap guided ready]")
	var nearBest float64
	for id, share := range hour() {
		if odds[id].QoE() > best-1 {
			nearBest += share
		}
	}
	if gain := adminGet[live.Status](t, s, "/api/status").Gain; nearBest < 0.7 || gain.Low <= 0 {
		t.Errorf("%v of clients are within a point of the best, for a gain of %+v: %+v", nearBest, gain, status())
	}

	// An update to the device makes the set's least used treatment far the best.
	underdog := slices.MinFunc(status().Treatments,
		func(a, b tuning.TreatmentStatus) int { return cmp.Compare(a.Share, b.Share) }).ID
	for id, o := range odds {
		if id != underdog {
			const pointsPerStall = 65
			o.Stall += 0.15 + max(0, o.QoE()-odds[underdog].QoE())/pointsPerStall
			odds[id] = o
		}
	}
	for range 30 {
		hour()
	}
	if share := hour()[underdog]; share < 0.7 {
		t.Errorf("the new best has %v of clients: %+v", share, status())
	}
}

func TestOperatorsCommands(t *testing.T) {
	s := newSite(t, "")
	admin := s.admin
	const cohort = `"device":" PIXEL 8","network_cluster":"Unknown","content":"hd"`
	do := func(name, body string) (treatment string) {
		t.Helper()
		if w := call(admin, http.MethodPost, "/api/"+name, body); w.Code != http.StatusOK {
			t.Fatalf("%s: %s", name, w.Body)
		}
		const request = `{"client_id":"u","device":"Pixel 8","count":1,"strategy":"top","candidates":%s}`
		return s.ok(t, "/rerank", request, three).Videos[0].Treatment
	}
	usual := do("resume", "")
	equal(t, "pinned", do("pin", `{`+cohort+`,"treatment":"t46"}`), "t46")
	equal(t, "paused", do("pause", "{}"), "t31")
	equal(t, "status", fmt.Sprint(adminGet[live.Status](t, s, "/api/status").Controls),
		"{true [] [] [{{pixel 8 unknown hd} t46}]}")
	equal(t, "resumed", do("resume", ""), "t46")
	equal(t, "unpinned", do("unpin", `{`+cohort+`}`), usual)
	equal(t, "banned is served", do("ban", `{"treatment":"`+usual+`"}`) == usual, false)
	equal(t, "unbanned", do("unban", `{"treatment":"`+usual+`"}`), usual)
	do("restart", `{"device":"Pixel 8","network_cluster":"poor","content":"hd"}`)
	equal(
		t,
		"cohorts restarted",
		strings.Count(call(admin, http.MethodGet, "/api/cohorts", "").Body.String(), `"phase":"bootstrap"`),
		1,
	)

	for request, detail := range map[string]string{
		`ban {"treatment":"t31"}`:  `treatment: "t31" is the default`,
		`ban {"treatment":"t99"}`:  `treatment: "t99" is not in the catalogue`,
		`ban {"treatment":7}`:      "treatment: is required",
		`pause {"device":"a"}`:     "device: is not a field of this command",
		`ban {"treatmnet":"t32"}`:  "treatmnet: ",
		`pin {`:                    "body: not JSON",
		`restart {"device":"a"}`:   "network_cluster: is required",
		`restart {` + cohort + `}`: `device: "pixel 8" has reported no plays`,
		`trial `:                   "trial-share: is 0",
		`unpin {"device":"a","network_cluster":"fast","content":"hd"}`: `network_cluster: "fast" is not one of`,
	} {
		name, body, _ := strings.Cut(request, " ")
		requireProblem(t, call(admin, http.MethodPost, "/api/"+name, body), http.StatusBadRequest, detail)
	}
	requireProblem(t, call(admin, http.MethodPost, "/api/pause", "", "Origin", "https://other.example"),
		http.StatusForbidden, "Origin: ")
	equal(t, "paused by another site", adminGet[live.Status](t, s, "/api/status").Paused, false)
}

func TestWithNoStoreOnlyPlaysFail(t *testing.T) {
	s := newSite(t, "")
	ticket := s.listFor(t, "u").Videos[0].Ticket
	s.store.Close()
	w := s.post("/report", fmt.Sprintf(`{"ticket":%q,"plays":[%s]}`, ticket, playOf(ticket)))
	requireProblem(t, w, http.StatusServiceUnavailable, "the report could not be stored")
	equal(t, "Retry-After", w.Header().Get("Retry-After"), "5")
	s.ok(t, "/report", `{"ticket":%q,"downloads":%s}`, ticket, steady)
	equal(t, "kbps", s.listFor(t, "u").Bandwidth.Kbps, 8000)
	requireProblem(t, call(s.admin, http.MethodPost, "/api/pause", ""), http.StatusServiceUnavailable,
		"the change is in force")
}
