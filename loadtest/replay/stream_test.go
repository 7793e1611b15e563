package replay

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"feedfit/rerank"
)

func sessions(n int) Options {
	o := DefaultOptions(rerank.Stream)
	o.Sessions = n
	return o
}

func TestALinkLoopsInBothDirections(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	trace := Trace{}.then(1000, 8000).then(0, 5).then(1000, 0).then(2000, 4000) // Each loop carries 2 MB.
	for range 1000 {
		l, fromMs, loops := link{trace, 4000 * rng.Float64()}, 100_000*rng.NormFloat64(), float64(1+rng.IntN(5))
		if _, bytes := l.Transfer(fromMs, fromMs+4000*loops, math.Inf(1)); math.Abs(bytes-2e6*loops) > 0.01 {
			t.Fatalf("%v bytes in %v loops", bytes, loops)
		}
		size := 5e6 * rng.Float64()
		endMs, _ := l.Transfer(fromMs, fromMs+1e6, size)
		if _, bytes := l.window(fromMs, endMs-fromMs).Transfer(0, endMs-fromMs, math.Inf(1)); math.Abs(bytes-size) > 0.01 {
			t.Fatalf("%v bytes had come by the end of a transfer of %v", bytes, size)
		}
	}
}

func TestSessionsFollowTheProtocol(t *testing.T) {
	data, o := generated(t), sessions(1)
	file := TraceFile{Traces: []Trace{Trace{}.then(5000, 80_000)}}
	var patienceMs, leaves, places float64
	var tired, views [2]float64 // after long views, and after brief ones
	for number := range 1500 {
		_, v := data.drawViewer(&file, number, &o)
		for place := range v.patienceMs {
			patienceMs, leaves, places = patienceMs+v.patienceMs[place], leaves+oneIf(v.leaves[place]), places+1
		}
		var asks []listRequest
		stock := stockApp(&o).enter()
		app := app{Options: &o, viewer: &v, choose: func(q *listRequest) []pick {
			asks = append(asks, *q)
			return stock(q)
		}}
		played := o.player().simulated(&v).Play(&app).Views
		for place, view := range played[:min(len(played), 29)] {
			brief := int(oneIf(view.WatchedMs < 3000))
			tired[brief], views[brief] = tired[brief]+oneIf(place == len(played)-1), views[brief]+1
		}
		var ages []float64
		for _, d := range asks[0].downloads {
			if ages = append(ages, d.AgeMs); math.Abs(float64(d.Bytes)-30e6) > 1 {
				t.Fatalf("the history is %+v", d)
			}
		}
		if want := [][]float64{{60e3}, {8 * 3600e3}, nil}[number%3]; !slices.Equal(ages, want) || len(asks[0].queued) != 0 ||
			len(played) == 30 && (len(asks) != 5 || len(asks[4].queued) != 2) {
			t.Fatalf("viewer %d has %d views of %d lists, and a history aged %v", number, len(played), len(asks), ages)
		}
	}
	if math.Abs(patienceMs/places-4500) > 150 || math.Abs(leaves/places-0.2) > 0.02 ||
		math.Abs(40*tired[0]/views[0]-1) > 0.15 || math.Abs(40*tired[1]/views[1]-3) > 0.4 {
		t.Errorf("mean patience %v, %v leave, and %v of %v tire", patienceMs/places, leaves/places, tired, views)
	}
}

func TestTheYardsticksAndTheFilter(t *testing.T) {
	o := sessions(1)
	o.Count = 3
	var offer []offered
	for _, kbps := range []int64{8000, 1440, 4000, 700} {
		offer = append(offer, offered{view: view{video: &video{durationMs: 8000, sizeBytes: 1000 * kbps}}})
	}
	check := func(a ownApp, want string) {
		t.Helper()
		var got []string
		for _, v := range a.choose(offer, 1000) {
			got = append(got,
				fmt.Sprintf("%.0f from %.0f for %v", offer[v.index].kbps(v.rung), v.ladder[0].minKbps, v.preloadMs))
		}
		if got := strings.Join(got, ", "); got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
	check(stockApp(&o), "2000 from 11429 for 3000, 360 from 2057 for 3000, 1000 from 5714 for 3000")
	filter := tunedApp(&o)
	check(filter, "2000 from 16000 for 20000, 360 from 2880 for 20000, 1000 from 8000 for 20000")
	filter.filterShare = 0.7
	check(filter, "360 from 2880 for 20000, 350 from 1400 for 20000, 1000 from 8000 for 20000")
}

// These links are generated, so the bounds guard against a change for the worse and are not the published figures.
// So few sessions leave a standard error of about 0.01 in the mean watch time.
func TestStreamBeatsTheTunedAppOnEveryKindOfLink(t *testing.T) {
	data := generated(t)
	for _, player := range playerKinds {
		t.Run(player.name, func(t *testing.T) {
			t.Parallel()
			o := sessions(150)
			o.Player = player.name
			var watchTime, waitMs, tunedWaitMs, bytes float64
			for i := range data.Files {
				one := *data
				one.Files, o.Seed = data.Files[i:i+1], uint64(i+1) // With the same viewers, the links' errors would not cancel.
				file := run(t, &one, o).Files[0]
				ours, top, stock := file.Result(Stream), file.Result("top"), file.Result(StockApp)
				t.Logf("%s: %s, %s, %s", file.Name, ours.WatchTime.Format(1, 3), ours.Waiting.Format(1, 2), ours.Data.Format(1, 2))
				watchTime, bytes = watchTime+ours.WatchTime.Value/5, bytes+ours.Data.Value/5
				waitMs, tunedWaitMs = waitMs+ours.WaitMs.Value, tunedWaitMs+file.Result(TunedApp).WaitMs.Value
				if file.Calibration.Error > 0.25 {
					t.Errorf("%s: the calibration error is %v", file.Name, file.Calibration.Error)
				}
				if player.described && math.Abs(top.WatchTime.Value/stock.WatchTime.Value-1) > 0.04 {
					t.Errorf("%s: top gives %v, and the stock app %v", file.Name, top.WatchTime.Value, stock.WatchTime.Value)
				}
			}
			if waiting := waitMs / tunedWaitMs; player.described && (watchTime < 0.97 || waiting > 0.95 || bytes > 1) {
				t.Errorf("on average %v of the watch time, %v of the waiting and %v of the data", watchTime, waiting, bytes)
			}
		})
	}
}

func TestAStreamReplayRepeatsAndSaysWhatItAssumes(t *testing.T) {
	data, o := generated(t), sessions(40)
	data.Files = append(data.Files[:1], TraceFile{Name: "dead", Traces: []Trace{Trace{}.then(5000, 0)}})
	o.AssumedPatience.MeanMs = 9000
	report := run(t, data, o)
	if diff := cmp.Diff(report, run(t, data, o)); diff != "" {
		t.Errorf("a second run differs: %s", diff)
	}
	if _, err := json.Marshal(report); err != nil || report.Files[1].Result(Stream).WatchTime != nil ||
		report.Files[1].Bands[0].Sessions != 40 {
		t.Errorf("on a dead link: %v, %+v", err, report.Files[1])
	}
	var text strings.Builder
	if err := report.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"Simulated", "It is assumed, not measured, that viewers swipe",
		"wrongly told", "bitrate-filter did best with", "wait_ms: "} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in %s", want, &text)
		}
	}
}
