package replay

import (
	"math"
	"math/rand/v2"
	"testing"

	"feedfit/playback"
	"feedfit/playback/session"
	"feedfit/rerank"
)

// fixedList is played to its end by viewers who never give up. A watched second scores its bitrate in Mbit/s.
type fixedList struct {
	videos                     []rerank.Video
	perWaitSecond, perMegabyte float64
}

var fixedLadderKbps = []float64{1850, 1200, 750}

func newFixedList(perWaitSecond, perMegabyte float64) fixedList {
	list := fixedList{perWaitSecond: perWaitSecond, perMegabyte: perMegabyte}
	for i, seconds := range []float64{17, 26, 37, 40, 47, 6, 90} {
		v := rerank.Video{ID: string(rune('a' + i)), Treatment: uint8(playback.HD)}
		finishing := []float64{0.2, 0.05, 0.4}[i%3]
		for step := range 21 {
			v.Retention = append(v.Retention, math.Pow(finishing, math.Sqrt(float64(step)/20)))
		}
		v.DurationMs = 1000 * seconds
		v.WatchMs = v.UsualWatchMs()
		for _, kbps := range fixedLadderKbps {
			v.Renditions = append(v.Renditions,
				rerank.Rendition{Score: kbps * v.WatchMs / 1e6, Kbps: kbps, Bytes: kbps * v.DurationMs / 8})
		}
		list.videos = append(list.videos, v)
	}
	return list
}

// drawPlayMs follows a video's retention curve.
func drawPlayMs(v *rerank.Video, rng *rand.Rand) float64 {
	share, steps := rng.Float64(), float64(len(v.Retention)-1)
	for i, after := range v.Retention[1:] {
		if before := v.Retention[i]; share > after {
			return v.DurationMs * (float64(i) + (before-share)/(before-after)) / steps
		}
	}
	return v.DurationMs
}

// play gives the score, less the costs, of a viewer who is the same for the same number.
func (l fixedList) play(player session.Player, slots []rerank.Slot, number int) (value float64) {
	var videos session.List
	rng := rand.New(rand.NewPCG(2, uint64(number)))
	for i, slot := range slots {
		v := &l.videos[i]
		video := session.Video{
			DurationMs: v.DurationMs, Rendition: session.Rendition{Bytes: v.Renditions[slot.Rendition].Bytes},
			PreloadMs: slot.PreloadMs, BufferMs: slot.BufferMs, PlayMs: drawPlayMs(v, rng), PatienceMs: 600_000,
		}
		for _, r := range slot.Ladder {
			video.Ladder = append(video.Ladder, session.Rendition{Bytes: v.Renditions[r.Rendition].Bytes, MinKbps: r.MinKbps})
		}
		videos = append(videos, video)
	}
	result := player.Play(&videos)
	for _, view := range result.Views {
		value += view.WatchedMs*view.Kbps/1e6 - l.perWaitSecond*view.WaitedMs/1000
	}
	return value - l.perMegabyte*result.Bytes/1e6
}

// compare gives the mean value of our plans, and that of a player whose constants suit such a list.
func (l fixedList) compare(t *testing.T, d *Data, file *TraceFile, sessions int) (ours, tuned float64) {
	o := DefaultOptions(rerank.Stream)
	o.Player, o.AssumedPatience = MP4, rerank.Patience{MeanMs: 600_000}
	service, err := newService(&o)
	if err != nil {
		t.Fatal(err)
	}
	var constants []rerank.Slot
	for range l.videos {
		ladder := []rerank.Rung{
			{MinKbps: fixedLadderKbps[0] / 0.85}, {Rendition: 1, MinKbps: fixedLadderKbps[1] / 0.85}, {Rendition: 2},
		}
		constants = append(constants, rerank.Slot{Rendition: 2, Ladder: ladder, PreloadMs: 2000, BufferMs: 3000})
	}
	for number := range sessions {
		_, v := d.drawViewer(file, number, &o)
		c := newClient(service, rerank.Stream, rerank.Expected, &o)
		r := &c.request
		r.Videos, r.Count, r.Keep, r.Player.Picks = l.videos, len(l.videos), rerank.KeepList, rerank.EachSegment
		r.Costs.WaitSecond = rerank.Optional{Value: l.perWaitSecond, Set: true}
		r.Costs.Megabyte = rerank.Optional{Value: l.perMegabyte, Set: true}
		for _, download := range v.history {
			r.Downloads = append(r.Downloads, o.measured(download.Bytes, download.StartMs, download.EndMs, 0))
		}
		c.now = timeAt(0)
		if err := c.service.Rerank(r, &c.answer); err != nil {
			t.Fatal(err)
		}
		player := o.player().simulated(&v)
		player.Switches = true
		ours += l.play(player, c.answer.Slots, number) / float64(sessions)
		tuned += l.play(player, constants, number) / float64(sessions)
	}
	return ours, tuned
}

func TestGivenPricesBeatAPlayerTunedForAFixedList(t *testing.T) {
	t.Parallel()
	d, err := LoadFrom(TraceSource{Format: CSV}, "")
	if err != nil {
		t.Fatal(err)
	}
	for _, list := range []fixedList{newFixedList(1.85, 4), newFixedList(4, 0.5), newFixedList(1.85, 7)} {
		wins := 0
		for i := range d.Files {
			ours, tuned := list.compare(t, d, &d.Files[i], 1000)
			t.Logf("%s at %v and %v: %.1f against %.1f", d.Files[i].Name, list.perWaitSecond, list.perMegabyte, ours, tuned)
			if ours > tuned {
				wins++
			} else if tuned-ours > 0.01*math.Abs(tuned) {
				t.Error("the tuned player wins by over 1%")
			}
		}
		// Where data is cheap, wariness of a link that has not been measured can cost a little on a very fast one.
		if wins < len(d.Files)-1 {
			t.Errorf("it wins on only %d kinds of link", wins)
		}
	}
}
