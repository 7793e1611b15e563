//go:build !race

package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"gonum.org/v1/gonum/stat"

	"feedfit/handlers/client"
	"feedfit/loadtest/replay"
	"feedfit/playback/session"
	"feedfit/rerank"
)

var (
	sessions = flag.Int("sessions", 24, "BenchmarkWaiting: viewers, who all use both apps at once")
	traces   = flag.String("traces", "", "BenchmarkWaiting: one file of traces (default: generated 3G trips)")
	viewsIn  = flag.String("views", "", "BenchmarkWaiting: file that gathers the views of one run after another")
)

// view is what happened on one video in Chromium. clients/web/test/session.js measures it.
type view struct {
	PreloadMs, FetchedMs          float64 // as planned, and as the viewer arrived
	StartupMs, StallMs, WatchedMs float64
	OverranMs                     float64 // how far it played past its data, which must be next to nothing
	Bytes, UnseenBytes            float64 // its own, and those preloaded as the viewer left it
	PlayMs                        float64 // as long as the viewer wanted
	GaveUp                        bool
	WorthMs                       float64 // watch time, by 0.9 for each halving of the bitrate, as in feedfit replay
}

// pair is one viewer's session in each app.
type pair struct{ Tuned, Planned []view }

// tally sums views, each by the chance of reaching it.
type tally struct{ videos, waitedMs, watchedMs, worthMs, bytes, overranMs float64 }

// add counts a session that was played to its end. That has the same mean as drawing where the viewer tires or
// leaves, and far less noise.
func (t *tally) add(views []view) {
	const tires, tiresAfterBrief, briefMs = 1.0 / 40, 3.0 / 40, 3000 // as in loadtest/replay
	reach := 1.0
	for place, v := range views {
		stays := 1 - tires
		if v.PlayMs < briefMs {
			stays = 1 - tiresAfterBrief
		}
		if v.GaveUp {
			stays *= 1 - rerank.DefaultPatience().LeaveShare
		}
		if place == len(views)-1 {
			stays = 0
		}
		t.videos += reach
		t.waitedMs += reach * (v.StartupMs + v.StallMs)
		t.watchedMs += reach * v.WatchedMs
		t.worthMs += reach * v.WorthMs
		t.bytes += reach * (v.Bytes + (1-stays)*v.UnseenBytes)
		t.overranMs += reach * v.OverranMs
		reach *= stays
	}
}

func tallies(pairs []pair) (tuned, planned tally) {
	for _, p := range pairs {
		tuned.add(p.Tuned)
		planned.add(p.Planned)
	}
	return tuned, planned
}

func (t tally) waitMs() float64 { return t.waitedMs / t.videos }

// loadForReplay gives the clips to the replay, each with play times that scatter widely around its mean.
func loadForReplay(t testing.TB, clips []*clip, tracesPath string) *replay.Data {
	videos, views := []byte("video_id,duration_ms,mean_play_ms,size_bytes\n"), []byte("video_id,play_ms\n")
	rng := rand.New(rand.NewPCG(1, 0))
	for _, c := range clips {
		videos = fmt.Appendf(videos, "%s,%.0f,%.0f,%d\n", c.id, c.DurationMs, c.meanWatchMs, c.Renditions[0].SizeBytes)
		for range 200 {
			views = fmt.Appendf(views, "%s,%.0f\n", c.id, c.meanWatchMs*rng.ExpFloat64())
		}
	}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "videos.csv"), videos, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "views.csv"), views, 0o600))
	data, err := replay.Load(tracesPath, dir)
	must(t, err)
	data.Files = data.Files[:1]
	return data
}

// play has each viewer use both apps at the same time, so that a busy machine slows both alike.
func play(t testing.TB, s *site, viewers []replay.Viewer) []pair {
	mux := withTests(s)
	mux.HandleFunc("POST /viewers/{viewer}/drawn", s.withViewer(func(v *viewer, w http.ResponseWriter, r *http.Request) {
		var asked struct {
			listRequest
			Viewer int
		}
		if !readJSON(w, r, &asked) {
			return
		}
		drawn, request := viewers[asked.Viewer], asked.request()
		v.setLink(drawn.Link)
		var offer []*clip
		for _, offered := range drawn.Offers[asked.Number] {
			offer = append(offer, s.clips[slices.IndexFunc(s.clips, func(c *clip) bool { return c.id == offered.ID })])
		}
		if asked.Number == 0 && len(drawn.History) > 0 {
			d := drawn.History[0]
			request.Downloads = []client.Download{
				{Bytes: int64(d.Bytes), DurationMs: d.EndMs - d.StartMs, TTFBMs: new(float64(firstByteMs)), AgeMs: new(-d.EndMs)},
			}
		}
		request.AllowedTreatments = []string{} // only the default, as in the replay
		writeJSON(w, s.nextList(r.Context(), v, request, offer))
	}))
	// Over HTTP/1.1, all the viewers would share six connections.
	server := httptest.NewUnstartedServer(mux)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	page := newTab(t)
	page.do(chromedp.Navigate(server.URL + "/test/"))
	const playAll = `(await import('/test/helpers.js')).run(
		async () => (await import('/test/session.js')).playAll(%s), 3_600_000)`
	return evaluate[[]pair](page, playAll, viewers)
}

// This is too short to compare the apps: BenchmarkWaiting does that.
func TestShortSessionsPlayInBothApps(t *testing.T) {
	t.Parallel()
	const kbps, playMs = 3000, 300
	s := newTestSite(t, "long/master.m3u8")
	data, protocol := loadForReplay(t, s.clips, ""), replay.DefaultOptions(rerank.Stream)
	v := data.Viewer(&data.Files[0], 0, &protocol)
	v.Link, v.Offers, v.PatienceMs = session.Steady(kbps), v.Offers[:2], slices.Repeat([]float64{30_000}, 8)
	for _, offer := range v.Offers {
		for i := range offer {
			offer[i].PlayMs = playMs
		}
	}
	both := play(t, s, []replay.Viewer{v})[0]
	for _, views := range [][]view{both.Tuned, both.Planned} {
		var app tally
		app.add(views)
		linkUse := app.bytes / (kbps / 8 * (app.watchedMs + app.waitedMs))
		// Each brief view tires 3 viewers in 40, so 8 places are worth 6.19.
		if math.Abs(app.videos-6.19) > 0.01 || app.watchedMs < 6*playMs || app.waitedMs < 100 ||
			linkUse < 0.1 || linkUse > 1.1 {
			t.Errorf("%+v, which is %.2f of what the link could carry", app, linkUse)
		}
	}
}

// BenchmarkWaiting plays feedfit replay's own viewers in real time, and gives what the replay predicts beside that.
func BenchmarkWaiting(b *testing.B) {
	s, recipes := newTestSite(b, "long/master.m3u8"), drawRecipes(60, tinyHeight)
	for i := range recipes {
		recipes[i].pitchHz = 0 // The replay's sizes have no sound.
	}
	var err error
	s.clips, err = makeClips(b.Context(), recipes, scratch.dir)
	must(b, err)
	data, protocol := loadForReplay(b, s.clips, *traces), replay.DefaultOptions(rerank.Stream)

	var pairs []pair
	if earlier, err := os.ReadFile(*viewsIn); err == nil {
		must(b, json.Unmarshal(earlier, &pairs))
	}
	viewers := make([]replay.Viewer, *sessions)
	for i := range viewers {
		viewers[i] = data.Viewer(&data.Files[0], len(pairs)+i, &protocol)
	}
	pairs = append(pairs, play(b, s, viewers)...)
	if *viewsIn != "" {
		text, err := json.Marshal(pairs)
		must(b, err)
		must(b, os.WriteFile(*viewsIn, text, 0o600))
	}

	for _, protocol.Sessions = range []int{3000, len(pairs)} {
		report, err := replay.Run(b.Context(), data, protocol, func(int) {})
		must(b, err)
		tuned, planned := report.Files[0].Result(replay.TunedApp), report.Files[0].Result(replay.Stream)
		b.Logf("Replay of %d viewers on %s: %.0f and %.0f ms a video; waiting %.2f, watch-time %.3f, data %.2f",
			protocol.Sessions, data.Files[0].Name, tuned.WaitMs.Value, planned.WaitMs.Value,
			planned.Waiting.Value, planned.WatchTime.Value, planned.Data.Value)
	}
	logFigures(b, pairs)
}

func logFigures(b *testing.B, pairs []pair) {
	tuned, planned := tallies(pairs)
	if hiddenMs, waitedMs := tuned.overranMs+planned.overranMs, tuned.waitedMs+planned.waitedMs; hiddenMs > 0.05*waitedMs {
		b.Errorf("Chromium hid %.0f ms of stalls, beside %.0f ms of waiting", hiddenMs, waitedMs)
	}
	b.Logf("Chromium, %d viewers: %.0f and %.0f ms a video", len(pairs), tuned.waitMs(), planned.waitMs())
	var startsMs []float64
	for _, p := range pairs {
		for _, v := range slices.Concat(p.Tuned, p.Planned) {
			if v.FetchedMs > 0 {
				startsMs = append(startsMs, v.StartupMs)
			}
		}
	}
	b.Logf("Chromium: a preloaded video started in %.0f ms on average. Much over 50 means that the machine was too busy.",
		stat.Mean(startsMs, nil))
	for name, figure := range map[string]func(tally) float64{
		"waiting":    tally.waitMs,
		"watch-time": func(t tally) float64 { return t.worthMs },
		"data":       func(t tally) float64 { return t.bytes / t.worthMs },
	} {
		ratio := func(pairs []pair) float64 {
			tuned, planned := tallies(pairs)
			return figure(planned) / figure(tuned)
		}
		low, high := interval(pairs, ratio)
		b.Logf("Chromium: %s %.3f (%.3f to %.3f)", name, ratio(pairs), low, high)
		b.ReportMetric(ratio(pairs), name)
	}
}

// interval is 95%, from resamples of whole viewers.
func interval(pairs []pair, figure func([]pair) float64) (low, high float64) {
	rng, figures, resample := rand.New(rand.NewPCG(1, 0)), make([]float64, 2000), make([]pair, len(pairs))
	for i := range figures {
		for j := range resample {
			resample[j] = pairs[rng.IntN(len(pairs))]
		}
		figures[i] = figure(resample)
	}
	slices.Sort(figures)
	return figures[len(figures)/40], figures[len(figures)*39/40]
}
