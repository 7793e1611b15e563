//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sync/errgroup"

	"feedfit/handlers/client"
	"feedfit/loadtest/replay"
	"feedfit/loadtest/valkeytest"
	"feedfit/playback/live"
	"feedfit/playback/patience"
	"feedfit/playback/stats"
	"feedfit/rerank"
)

var (
	viewerTraces   = flag.String("traces", "", "a trace file for simulated viewers; generated 3G links if empty")
	viewerVideos   = flag.String("videos", "", "a folder of videos for them; generated if empty")
	viewerSessions = flag.Int("sessions", 2000, "how many sessions they play")
)

// viewers are those of `feedfit replay` on one trace file.
type viewers struct {
	t       *testing.T
	data    *replay.Data
	options replay.Options
	http    *http.Client
}

// statedLink adds the caller's own figures to each request for a list. A measured link
// would depend on when each request arrives, since simulated sessions outrun the clock.
type statedLink struct{}

func (statedLink) RoundTrip(r *http.Request) (*http.Response, error) {
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	text := `{"bandwidth_kbps":1500,"rtt_ms":80,` + string(body[1:])
	r = r.Clone(r.Context())
	r.Body, r.GetBody, r.ContentLength = io.NopCloser(strings.NewReader(text)), nil, int64(len(text))
	return keepAlive.Transport.RoundTrip(r)
}

func newViewers(t *testing.T) *viewers {
	data, err := replay.Load(*viewerTraces, *viewerVideos)
	must(t, err)
	data.Files = data.Files[:1]
	v := &viewers{t, data, replay.DefaultOptions(rerank.Stream), keepAlive}
	v.options.Sessions = *viewerSessions
	return v
}

// onASlowLink gives the same viewers on a link where even patient ones soon give up.
func (v *viewers) onASlowLink() *viewers {
	path := filepath.Join(v.t.TempDir(), "slow.csv")
	must(v.t, os.WriteFile(path, []byte("trace,t_s,dur_s,mbps\nslow,0,600,0.2\n"), 0o600))
	data, err := replay.Load(path, *viewerVideos)
	must(v.t, err)
	return &viewers{v.t, data, v.options, v.http}
}

// visit has the viewers numbered from first on play a session each and report it, spread over the services.
func (v *viewers) visit(first, count int, services ...service) {
	v.t.Helper()
	var apps errgroup.Group
	apps.SetLimit(16)
	for number := first; number < first+count; number++ {
		apps.Go(func() error {
			server := &client.Client{URL: services[number%len(services)].Listen, Timeout: time.Minute, HTTP: v.http}
			remote := replay.Remote{Data: v.data, Options: v.options, Server: server}
			plays, err := remote.Visit(v.t.Context(), &v.data.Files[0], number)
			if err != nil {
				return err
			}
			list, _ := json.Marshal(plays)
			body := fmt.Sprintf(`{"ticket":%q,"plays":%s}`, plays[0].Ticket, list)
			receipt, err := exchange[answer](v.t.Context(), services[number/2%len(services)].Listen+"/report", body)
			if len(receipt.Skipped) > 0 {
				return fmt.Errorf("skipped %v", receipt.Skipped)
			}
			return err
		})
	}
	must(v.t, apps.Wait())
}

// replayed is the plan's figures over the stock app's, when the service assumes a patience.
func (v *viewers) replayed(assumed rerank.Patience) *replay.StreamFigures {
	options := v.options
	options.AssumedPatience = assumed
	report, err := replay.Run(v.t.Context(), v.data, options, func(int) {})
	must(v.t, err)
	return report.Files[0].Result(replay.Stream).StreamFigures
}

func (s service) measured(t *testing.T) live.Status {
	return ask[live.Status](t, s.Admin+"/api/status", "")
}

func TestViewersOnTheAPIGiveTheReplaysGainAndTheirPatience(t *testing.T) {
	t.Parallel()
	v := newViewers(t)
	s, _ := start(t, "--data-dir", valkeytest.MemoryDir(t), "--control-share", "0.5")
	v.visit(0, v.options.Sessions, s)
	got, want := s.measured(t), v.replayed(v.options.Patience)
	agree := func(what string, measured *stats.Comparison, replayed *replay.Estimate) {
		t.Logf("%s: measured %.3f, and replayed %.3f", what, measured, replayed.Value)
		if measured == nil || replayed.Value < measured.Low || replayed.Value > measured.High {
			t.Fatalf("%s does not agree", what)
		}
	}
	agree("watch time", got.Ranking.WatchTime, want.WatchTime)
	agree("waiting", got.Ranking.Waiting, want.Waiting)
	agree("data", got.Ranking.Data, want.Data)
	if got.Ranking.Waiting.High >= 1 || got.Ranking.Mismatch {
		t.Errorf("the experiment shows no gain: %+v", got.Ranking)
	}
	var predictedMs, reportedMs float64
	for _, w := range got.Waits {
		predictedMs, reportedMs = predictedMs+w.Plays**w.PredictedMs, reportedMs+w.Plays*w.ReportedMs
	}
	t.Logf("predicted over reported waiting: %.2f", predictedMs/reportedMs)
	// Generated 3G links have fewer outages than the measured ones that the model was fitted on.
	if ratio := predictedMs / reportedMs; !(ratio > 0.7 && ratio < 4.5) {
		t.Errorf("waits: %+v", got.Waits)
	}
	v.visitUntilPatienceIsKnown(v.options.Sessions, s)
	s.awaitPatience(t, v.options.Patience)
}

// visitUntilPatienceIsKnown sends more viewers until they have given up often enough.
func (v *viewers) visitUntilPatienceIsKnown(first int, s service) {
	const atOnce, most = 250, 20_000
	for ; first < most; first += atOnce {
		if measured := s.measured(v.t).Patience.Measured; measured != nil && measured.Known {
			return
		}
		v.visit(first, atOnce, s)
	}
	v.t.Fatalf("patience is not known after %d sessions", most)
}

// awaitPatience wants the service to plan with a mean within 20% of the viewers' own, and a share within 0.04.
func (s service) awaitPatience(t *testing.T, want rerank.Patience) rerank.Patience {
	t.Helper()
	var got patience.Status
	eventually(t, "patience is learnt", func() bool {
		got = s.measured(t).Patience
		return got.Source == patience.FromViewers && math.Abs(got.Assumed.MeanMs/got.Measured.MeanMs-1) < 0.04
	})
	t.Logf("learnt %+v from %v give-ups, of viewers with %+v", got.Assumed, got.GiveUps, want)
	if math.Abs(got.Assumed.MeanMs/want.MeanMs-1) > 0.2 || math.Abs(got.Measured.LeaveShare-want.LeaveShare) > 0.04 {
		t.Error("that is too far off")
	}
	return rerank.Patience(got.Assumed)
}

// patientRequest has a best video whose worth depends on the viewers' patience.
const patientRequest = `{"bandwidth_kbps":1000,"explain":true,"count":1,"candidates":[
	{"id":"heavy","score":20,"duration_ms":20000,"watch_ms":10000,"size_bytes":2700000},
	{"id":"light","score":14,"duration_ms":20000,"watch_ms":10000,"size_bytes":500000}]}`

func TestThePlannerGainsFromThePatienceOfVeryPatientViewers(t *testing.T) {
	t.Parallel()
	v, dir := newViewers(t), valkeytest.MemoryDir(t)
	v.options.Patience, v.options.Ladder = rerank.Patience{MeanMs: 10_000}, []float64{0.5, 0.25}
	s, stop := start(t, "--data-dir", dir)
	planned := func(s service) string { return string(ask[json.RawMessage](t, s.Listen+"/rerank", patientRequest)) }
	usual := planned(s)
	v.onASlowLink().visitUntilPatienceIsKnown(0, s)
	learnt := s.awaitPatience(t, v.options.Patience)
	equal(t, "the plan has changed", planned(s) != usual, true)

	v.options.Sessions /= 2
	before, after := v.replayed(rerank.DefaultPatience()).WatchTime, v.replayed(learnt).WatchTime
	t.Logf("watch time over the stock app's went from %.3f %.3f to %.3f %.3f",
		before.Value, *before.Interval, after.Value, *after.Interval)
	if after.Value <= before.Value {
		t.Error("the planner gains nothing")
	}

	stop()
	s, stop = start(t, "--data-dir", dir, "--viewer-patience", "4s,0.2")
	equal(t, "the plan under the operator's patience", planned(s), usual)
	equal(t, "the source", s.measured(t).Patience.Source, patience.FromOperator)

	stop()
	s, _ = start(t, "--data-dir", dir)
	equal(t, "the source after a restart", s.measured(t).Patience.Source, patience.FromViewers)
	reset := ask[live.Status](t, s.Admin+"/api/reset-patience", "{}")
	equal(t, "the source after a reset", reset.Patience.Source, patience.FromDefault)
	equal(t, "the plan after a reset", planned(s), usual)
}

func TestMeasuredFiguresAreTheSameOnEveryStoreAndSurviveMoves(t *testing.T) {
	t.Parallel()
	const sessions = 300
	v, dir := newViewers(t), valkeytest.MemoryDir(t)
	v.http = &http.Client{Transport: statedLink{}}
	// With one link and one patience, every store's viewers get the same lists.
	args := []string{"--control-share", "0.5", "--viewer-patience", "4s"}
	folder, stop := start(t, append(args, "--data-dir", dir)...)
	v.visit(0, sessions, folder)
	want := folder.measured(t)
	if want.Ranking.Data == nil || want.Patience.Measured == nil || len(want.Waits) == 0 {
		t.Fatalf("a figure is missing from %+v", want)
	}
	same := func(what string, s service, options ...cmp.Option) {
		t.Helper()
		if diff := cmp.Diff(want, s.measured(t), options...); diff != "" {
			t.Error(what, diff)
		}
	}
	stop()
	folder, stop = start(t, append(args, "--data-dir", dir)...)
	same("after a restart", folder)
	stop()
	var export bytes.Buffer
	must(t, execute(t.Context(), &export, io.Discard, "export", "--data-dir", dir))
	moved := valkeytest.StartDurable(t)
	must(t, importInto(onValkey(moved), &export))
	imported, _ := start(t, append(args, "--valkey", moved.URL())...)
	same("after an export to Valkey", imported)

	args = append(args, "--valkey", valkeytest.StartDurable(t).URL())
	leader, process := spawn(t, args...)
	eventually(t, "a replica leads", func() bool { return leader.shows(t, "feedfit_leader 1") })
	follower, _ := start(t, args...)
	v.visit(0, sessions, leader, follower)
	// Sums fade with time, which may tip a figure that is rounded.
	same("on two replicas", leader, cmpopts.EquateApprox(0.01, 0.002), cmpopts.EquateApproxTime(time.Hour))
	want = leader.measured(t)
	same("on the follower", follower)
	must(t, process.Process.Kill())
	eventually(t, "the follower leads", func() bool { return follower.shows(t, "feedfit_leader 1") })
	same("after the leader is killed", follower)

	ask[live.Status](t, follower.Admin+"/api/restart-experiment", "{}")
	equal(t, "clients after a restart of the experiment", follower.measured(t).Ranking.Clients, 0)
	v.visit(0, sessions, follower)
	if got := follower.measured(t).Ranking; got.Clients+got.ControlClients != sessions ||
		got.Clients == want.Ranking.Clients {
		t.Errorf("the same clients are now %d and %d", got.Clients, got.ControlClients)
	}
}
