package session

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

// clip plays at 800 kbit/s, so that a segment is 100,000 bytes.
func clip(seconds, playS, preloadS float64) Video {
	return Video{
		DurationMs: 1000 * seconds, Rendition: Rendition{Bytes: 100_000 * seconds, Worth: 1},
		PlayMs: 1000 * playS, PreloadMs: 1000 * preloadS,
		PatienceMs: 60_000,
	}
}

func playerOn(link Link) Player {
	return Player{Link: link, FirstByteMs: 40, SegmentMs: 1000, PreloadCount: 3}
}

func play(link Link, videos ...Video) (result Result, fetched string) {
	return playOn(playerOn(link), videos...)
}

// playOn also lists which video each segment was for.
func playOn(p Player, videos ...Video) (result Result, fetched string) {
	list := List(videos)
	p.Observe = func(e Event) {
		if e.Kind == Fetching {
			fetched += fmt.Sprint(e.Video)
		}
	}
	return p.Play(&list), fetched
}

func TestTheBufferAndTheSegmentLengthBoundTheFetching(t *testing.T) {
	check := func(segmentMs, bufferMs float64, preloadCount int, want string) {
		t.Helper()
		p, first := playerOn(Steady(80_000)), clip(30, 4.5, 0)
		p.SegmentMs, p.PreloadCount, first.BufferMs = segmentMs, preloadCount, bufferMs
		if _, fetched := playOn(p, first, clip(9, 0, 5), clip(9, 0, 1)); fetched != want {
			t.Errorf("segments of %v ms and a buffer of %v: %s, want %s", segmentMs, bufferMs, fetched, want)
		}
	}
	check(1000, 2000, 3, "000"+"111112"+"0000")
	check(1000, 6000, 1, "0000"+"11111"+"0000000"+"2")
	check(4000, 0, 3, "00"+"112"+"000000")
	check(4000, 8000, 0, "0000"+"1"+"2")
}

// falling is a link that gives 8 Mbit/s for a second, and then 1.
type falling struct{}

func (falling) Transfer(startMs, untilMs, bytes float64) (endMs, arrived float64) {
	if startMs < 1000 {
		return Steady(8000).Transfer(startMs, untilMs, bytes)
	}
	return Steady(1000).Transfer(startMs, untilMs, bytes)
}

func TestAPlayerPicksByItsOwnMeter(t *testing.T) {
	check := func(switches bool, history []Download, wantS float64) {
		t.Helper()
		low, v, p := Rendition{Bytes: 1e6, Worth: 0.5}, clip(20, 40, 0), playerOn(falling{})
		v.Rendition, v.Ladder, v.BufferMs = low, []Rendition{{Bytes: 2e6, Worth: 1, MinKbps: 3000}, low}, 3000
		p.Switches, p.History = switches, history
		// Here a rendition's worth is in step with its bitrate.
		result, _ := playOn(p, v)
		if result.Views[0].WorthMs != 1000*wantS || math.Abs(result.Views[0].Kbps-20*wantS) > 1e-6 {
			t.Errorf("switching %v after %v: %+v, want a worth of %v s", switches, history, result.Views[0], wantS)
		}
	}
	check(false, nil, 20)
	check(false, []Download{{Bytes: 1e6, StartMs: -2000, EndMs: -960}}, 40)
	check(false, []Download{{Bytes: 1e5, StartMs: -2000, EndMs: -960}}, 20)
	// Three more segments fill the buffer on the fast link, and one slow one is enough to show the fall. It loops twice.
	check(true, nil, 20+2*4*0.5)
}

func TestAViewerWhoTiresEndsTheSession(t *testing.T) {
	last := clip(1, 1, 1)
	last.Tires = true
	if result, _ := play(Steady(8000), clip(1, 1, 1), last, last); len(result.Views) != 2 {
		t.Errorf("views = %v", result.Views)
	}
}

func TestThePlayerFetchesTheBufferThenThreePreloadsThenTheRest(t *testing.T) {
	videos := []Video{clip(6, 9, 0), clip(9, 0, 2), clip(1, 0, 5), clip(9, 0, 1), clip(9, 0, 1)}
	result, fetched := play(Steady(80_000), videos...)
	// A segment takes 50 ms, so three leave a little under 3 s ahead.
	if want := "0000" + "1123" + "00" + "4"; fetched != want {
		t.Errorf("segments = %s, want %s", fetched, want)
	}
	want := "{[{9000 9000 800 50 false} {0 0 0 0 false} {0 0 0 0 false} {0 0 0 0 false} {0 0 0 50 false}] 1.1e+06}"
	if fmt.Sprint(result) != want {
		t.Errorf("result = %v, want %s", result, want)
	}
}

func TestASlowLinkStallsAndASwipeCancels(t *testing.T) {
	// A segment takes 2,040 ms: one wait to start, and 1,040 ms before each later second.
	result, _ := play(Steady(400), clip(9, 2.5, 0))
	if want := (View{WatchedMs: 2500, WorthMs: 2500, Kbps: 800, WaitedMs: 2040 + 2*1040}); result.Views[0] != want ||
		result.Bytes != 300_000+460*50 {
		t.Errorf("result = %v, want %v and three segments and 460 ms of a fourth", result, want)
	}
}

func TestPatienceCoversAllTheWaitingOnOneVideo(t *testing.T) {
	impatient := clip(9, 9, 0)
	impatient.PatienceMs = 2500
	leaver := impatient
	leaver.Leaves = true
	result, _ := play(Steady(400), impatient, leaver, impatient)
	if want := "[{1000 1000 800 2500 true} {1000 1000 800 2500 true}]"; fmt.Sprint(result.Views) != want {
		t.Errorf("views = %v, want %s", result.Views, want)
	}
}

type dead struct{}

func (dead) Transfer(_, untilMs, _ float64) (endMs, arrived float64) { return untilMs, 0 }

func TestADeadLinkEndsEveryView(t *testing.T) {
	patient := clip(9, 9, 3)
	patient.PatienceMs = 2.5 * longestFetchMs
	if result, _ := play(dead{}, patient); fmt.Sprint(result) != "{[{0 0 0 1.5e+06 true}] 0}" {
		t.Errorf("result = %v", result)
	}
}

// pages is a feed that notes what it is asked.
type pages struct {
	lists [][]Video
	asked []string
	bytes float64
}

func (p *pages) Next(nowMs float64, queued []Video, downloads []Download) (list []Video) {
	for _, d := range downloads {
		p.bytes += d.Bytes
	}
	if len(p.lists) > 0 {
		p.asked, list, p.lists = append(p.asked, fmt.Sprint(nowMs, ":", len(queued))), p.lists[0], p.lists[1:]
	}
	return list
}

func TestTheNextListIsAskedForAtTheSecondLastVideo(t *testing.T) {
	v := clip(1, 1, 1)
	feed := &pages{lists: [][]Video{{v, v, v, v}, {v}, {v, v}}}
	result := playerOn(Steady(80_000)).Play(feed)
	if got := strings.Join(feed.asked, " "); got != "0:0 2050:2 3050:2" || len(result.Views) != 7 ||
		feed.bytes != 700_000 {
		t.Errorf("asked at %s, was told of %v bytes, and gave %v", got, feed.bytes, result)
	}
}

func TestTimeAndBytesAddUp(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		var list List
		var size float64
		for range 1 + rng.IntN(8) {
			v := clip(0.3+20*rng.Float64(), 25*rng.Float64(), 10*rng.Float64())
			v.PatienceMs, size = 500+4000*rng.ExpFloat64(), size+v.Rendition.Bytes
			v.BufferMs, v.StartMs = 1000*float64(rng.IntN(9)), 500*float64(rng.IntN(6))
			list = append(list, v)
		}
		videos, kbps := list, 200*math.Pow(50, rng.Float64())
		var viewedMs, fetchedUntilMs float64
		p := playerOn(Steady(kbps))
		p.SegmentMs, p.PreloadCount = 1000*float64(1+rng.IntN(6)), rng.IntN(5)
		p.Observe = func(e Event) {
			last := &viewedMs
			if e.Kind == Fetching {
				last = &fetchedUntilMs
			}
			if e.StartMs < *last || e.EndMs < e.StartMs {
				t.Fatalf("%+v overlaps what ended at %v", e, *last)
			}
			*last = e.EndMs
		}
		result := p.Play(&list)
		var totalMs float64
		for i, view := range result.Views {
			totalMs += view.WatchedMs + view.WaitedMs
			if view.GaveUp != (view.WaitedMs == videos[i].PatienceMs) || !view.GaveUp && view.WatchedMs != videos[i].PlayMs {
				t.Fatalf("%+v of %+v", view, videos[i])
			}
		}
		if math.Abs(totalMs-viewedMs) > 1e-6 || result.Bytes > min(size+1e-6, totalMs*kbps/8) {
			t.Fatalf("%+v in %v ms at %v kbit/s", result, viewedMs, kbps)
		}
	}
}
