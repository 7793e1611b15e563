package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"feedfit/bandwidth"
	"feedfit/rerank"
)

func generated(t *testing.T) *Data {
	t.Helper()
	data, err := Load("", "")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func run(t *testing.T, data *Data, o Options) *Report {
	t.Helper()
	report, err := Run(t.Context(), data, o, func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func rounds(n int) Options {
	o := DefaultOptions(rerank.Batch)
	o.Rounds = n
	return o
}

func TestFetchWaitsLoopsAndCuts(t *testing.T) {
	// The trace is 8 Mbit/s, an outage and 4 Mbit/s. The round starts 500 ms before it loops.
	trace := Trace{}.then(1000, 8000).then(1000, 0).then(2000, 4000)
	o := rounds(1)
	r := round{Options: &o, link: link{trace, 3500}.window(2*4000, 3000)}
	for _, size := range []int64{9e6, 730_000, 470_000} {
		r.offer = append(r.offer, offered{view: view{video: &video{sizeBytes: size}}})
	}
	complete, got := r.fetch([]pick{inFull(1), inFull(2), inFull(0)})
	timed := func(bytes int64, ms, ageMs float64) bandwidth.Download {
		return bandwidth.Download{Bytes: bytes, DurationMs: ms, TTFBMs: 40, HasTTFB: true, AgeMs: ageMs, HasAge: true}
	}
	want := []bandwidth.Download{timed(730_000, 1000, 2000), timed(470_000, 1520, 480), timed(220_000, 480, 0)}
	if diff := cmp.Diff(want, got); diff != "" || complete != 2 {
		t.Errorf("%d complete; %s", complete, diff)
	}
	o.BandwidthError = 0.1
	if _, off := r.fetch([]pick{inFull(1)}); off[0].Bytes != 803_000 {
		t.Errorf("with a 10%% error, %d bytes are reported", off[0].Bytes)
	}
	if got := r.meanKbps(); got != 4000 {
		t.Errorf("mean rate = %v, want 4000", got)
	}
}

func TestForesightEqualsTheBestOfAllOrders(t *testing.T) {
	data, o := generated(t), rounds(roundsPerViewer)
	for number := range 4 {
		_, drawn := data.drawRounds(&data.Files[1], number, &o)
		for _, r := range drawn {
			r.offer = r.offer[:7]
			worth := func(list []pick) (score float64, whole bool) {
				complete, _ := r.fetch(list)
				for _, i := range list[:complete] {
					score += r.offer[i.index].score
				}
				return score, complete == len(list)
			}
			var best func(list []pick) float64
			best = func(list []pick) float64 {
				score, whole := worth(list)
				for i := 0; whole && len(list) < o.Count && i < len(r.offer); i++ {
					if !slices.ContainsFunc(list, func(p pick) bool { return p.index == i }) {
						score = max(score, best(append(list, inFull(i))))
					}
				}
				return score
			}
			if got, _ := worth(oracle(&r)); math.Abs(got-best(nil)) > 1e-6 {
				t.Fatalf("foresight gives %v, the best order %v", got, best(nil))
			}
		}
	}
}

func TestRoundsFollowTheProtocol(t *testing.T) {
	data, o := generated(t), rounds(25)
	o.PerfectScores, o.PreloadSeconds = true, 3
	_, drawn := data.drawRounds(&data.Files[0], 1, &o)
	if len(drawn) != 5 || drawn[4].startMs-drawn[0].startMs != 40_000 {
		t.Fatalf("the last viewer has %d rounds", len(drawn))
	}
	for _, r := range drawn {
		ids := map[string]bool{}
		for i, c := range candidatesOf(r.offer, o.rungs(), r.prefixMs()) {
			ids[c.ID] = true
			clip, sent := r.offer[i], c.Renditions[0]
			if sent.Score != clip.playMs || i > 0 && sent.Score > r.offer[i-1].playMs ||
				math.Abs(float64(sent.Bytes)-3000*float64(clip.sizeBytes)/clip.durationMs) > 1 {
				t.Errorf("candidate %d is %+v, of %+v", i, c, clip.video)
			}
		}
		if len(ids) != 12 {
			t.Errorf("%d distinct videos", len(ids))
		}
	}
}

func TestReplayOnGeneratedData(t *testing.T) {
	data := generated(t)
	data.Files = data.Files[1:2]
	report := run(t, data, rounds(1010))
	if diff := cmp.Diff(report, run(t, data, rounds(1010))); diff != "" {
		t.Errorf("a second run differs: %s", diff)
	}
	file := report.Files[0]
	inBands := 0
	for _, band := range file.Bands {
		inBands += band.Rounds
	}
	if file.Rounds != 1010 || inBands != 1010 {
		t.Errorf("%d rounds, %d of them in bands", file.Rounds, inBands)
	}
	previous := 0.0
	for _, name := range []string{"top", "netrec", "knapsack", "expected", "knows-the-future"} {
		ratio := file.Result(name).OverNetRec
		if ratio.Value <= previous || ratio.Interval[0] > ratio.Value || ratio.Interval[1] < ratio.Value {
			t.Errorf("%s: %v in %v, after %v", name, ratio.Value, ratio.Interval, previous)
		}
		previous = ratio.Value
	}
	var text bytes.Buffer
	if err := report.WriteText(&text); err != nil || !strings.Contains(text.String(), "The traces are generated") {
		t.Errorf("%v: %s", err, &text)
	}
}

// The forecast was not fitted on these links.
func TestExpectedLeadsAndIsCalibratedOnOtherNetworks(t *testing.T) {
	data, o := generated(t), rounds(1500)
	data.Files = data.Files[2:4] // These are the 5G and broadband links.
	for _, o.GapSeconds = range []float64{3, 30} {
		for _, file := range run(t, data, o).Files {
			ours := file.Result("expected").Revenue.Value
			for _, other := range file.Results {
				if other.Name != "knows-the-future" && ours < 0.99*other.Revenue.Value {
					t.Errorf("%s, gap %v: %v, behind %s with %v", file.Name, o.GapSeconds, ours, other.Name, other.Revenue.Value)
				}
			}
			if file.Calibration.Error > 0.1 { // First rounds have only a prior, far below these links.
				t.Errorf("%s, gap %v: calibration error %v", file.Name, o.GapSeconds, file.Calibration.Error)
			}
		}
	}
}

func TestCalibrationError(t *testing.T) {
	results := make([]viewerResult, 2)
	for i := range 4 {
		results[i%2].predictions.add(0.25, i == 0) // This prediction is right.
		results[i%2].predictions.add(1, i > 0)     // This one is a quarter too sure.
	}
	if diff := cmp.Diff(
		Calibration{0.125, []Bin{{4, 0.25, 0.25}, {4, 1, 0.75}}, nil, nil, nil}, calibrate(results, rerank.Batch),
	); diff != "" {
		t.Error(diff)
	}
}

func TestMeters(t *testing.T) {
	// The rates are 8,000 then 2,000 kbit/s leaving out the waits, and 4,000 then 1,600 with them.
	fast := bandwidth.Download{Bytes: 1_000_000, DurationMs: 2000, TTFBMs: 1000}
	slow := bandwidth.Download{Bytes: 1_000_000, DurationMs: 5000, TTFBMs: 1000}
	tiny := bandwidth.Download{Bytes: 100, DurationMs: 1001, TTFBMs: 1000}
	check := func(m meter, wantKbps, wantRTT float64, downloads ...bandwidth.Download) {
		t.Helper()
		if kbps, _ := m.read(); kbps != 0 {
			t.Errorf("%T starts at %v", m, kbps)
		}
		for _, d := range downloads {
			m.add(d)
		}
		if kbps, rttMs := m.read(); math.Abs(kbps-wantKbps) > 1 || math.Abs(rttMs-wantRTT) > 1e-6 {
			t.Errorf("%T reads %v and %v, want %v and %v", m, kbps, rttMs, wantKbps, wantRTT)
		}
	}
	check(new(media3), 0.7*8000, 1000, slow, slow, slow, fast, fast, tiny)
	check(newShaka(), 0.95*4000, 0, fast, tiny)
	check(newShaka(), 0.95*1832.7, 0, fast, slow)  // (4000 x 0.0884 + 1600 x 0.8232) / 0.9116
	check(newHLS(), 0.95*2717.1, 1000, fast, slow) // (8000 x 0.0819 + 2000 x 0.6031) / 0.6850
	check(new(robustMPC), 2285.7/2.5, 0, fast, slow)
}

func TestADeadLinkStillGivesAReport(t *testing.T) {
	data := generated(t)
	data.Files = []TraceFile{{Name: "dead", Traces: []Trace{Trace{}.then(5000, 0)}}}
	report := run(t, data, rounds(200))
	got := report.Files[0].Result("knapsack")
	if _, err := json.Marshal(report); err != nil || got.OverNetRec != nil || got.Revenue.Value != 0 ||
		report.Files[0].Resampled != "viewers" {
		t.Errorf("%v: %+v", err, report.Files[0])
	}
}

func TestReplayStopsWhenAsked(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Run(ctx, generated(t), rounds(1_000_000), func(int) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	const trials = 100
	covered := 0
	for range trials {
		units := make([]unit, 40)
		for i := range units {
			link := 1 + 9*rng.Float64() // The link is shared, so that only a paired interval is tight.
			units[i] = unit{{steps: 1, playMs: link}, {steps: 1, playMs: 2*link + rng.NormFloat64()}}
		}
		interval := estimate(sum(units), resample(units, rng),
			func(u unit) float64 { return u[1].playMs / u[0].playMs }).Interval
		if interval[0] <= 2 && 2 <= interval[1] && interval[1]-interval[0] < 0.2 {
			covered++
		}
	}
	if covered < 88 || covered == trials {
		t.Errorf("%d of %d intervals cover the truth", covered, trials)
	}
}

func folder(t *testing.T, namesAndTexts ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(namesAndTexts); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, namesAndTexts[i]), []byte(namesAndTexts[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestTracesLoadInAnyRowOrder(t *testing.T) {
	data, err := Load(folder(t, "bus.CSV", "Trace;t_s;dur_s;Mbps\nb;0;4;1\na;1,5;1;0\na;0;1,5;0,25\n", "LICENSE.txt", "x"),
		"")
	if err != nil {
		t.Fatal(err)
	}
	want := []TraceFile{{"bus", []Trace{{{1500, 250}, {2500, 0}}, {{4000, 1000}}}}}
	if diff := cmp.Diff(want, data.Files, cmp.AllowUnexported(step{})); diff != "" || data.GeneratedTraces ||
		!data.GeneratedVideos {
		t.Error(diff)
	}
}

func TestBadDataIsNamed(t *testing.T) {
	check := func(traces, videos, want string) {
		t.Helper()
		if _, err := Load(traces, videos); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
	check(folder(t), "", "holds no .csv file")
	for rows, want := range map[string]string{
		"":                            "a.csv: has no rows",
		"a,0,1,-2\n":                  "a.csv:2: mbps: must be from 0",
		"A,0,1,2\na,1,1,2\na,2,1,2\n": `a.csv:2: trace "A" has only this row`,
		"a,0,9,2\nTotal,9,9,2\n":      `a.csv:3: trace "Total" has only this row`,
		",0,1,2\n":                    "a.csv:2: trace: is blank",
		"a,0,0,2\n":                   `a.csv:2: trace "a" lasts less than a second`,
		"a,0,1,2\na,9,1,2\n":          "a.csv:3: t_s: 9 does not follow line 2",
	} {
		check(folder(t, "a.csv", "trace,t_s,dur_s,mbps\n"+rows), "", want)
	}
	for rows, want := range map[string]string{
		"2,9,9,9\n":            `views.csv:2: video_id: "1" is not in videos.csv`,
		"1,9,9,9\n1.0,9,9,9\n": `videos.csv:3: video_id: "1" is listed twice`,
		"1,9,9,0.5\n":          "videos.csv:2: size_bytes: must be a whole number",
		"1,0,9,9\n":            "videos.csv:2: duration_ms: must be above 0",
	} {
		check(
			"",
			folder(t, "videos.csv", "video_id,duration_ms,mean_play_ms,size_bytes\n"+rows, "views.csv",
				"video_id,play_ms\n1,5\n"),
			want,
		)
	}
}
