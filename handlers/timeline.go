package handlers

import (
	"slices"

	"feedfit/handlers/feed"
	"feedfit/playback/session"
	"feedfit/rerank"
)

// timeline is one run of a stream plan for the playground to draw. The link
// keeps its median rate, and the viewer watches each video for its mean time.
type timeline struct {
	Queued int    `json:"queued"` // how many videos come before the list
	Spans  []span `json:"spans"`
	GaveUp []int  `json:"gave_up"` // the videos on which the viewer ran out of patience
}

type span struct {
	Kind    string `json:"kind"`  // download, wait or play
	Video   int    `json:"video"` // counting the queue, and then the list
	StartMs int64  `json:"start_ms"`
	EndMs   int64  `json:"end_ms"`
}

// These bound a timeline, whatever the request.
const (
	timelineVideos = 12 // beside the queue
	timelineClipMs = 120_000
)

func timelineOf(req *feed.Request, result *feed.Answer) *timeline {
	described := req.Player
	if described == (rerank.Player{}) {
		described = rerank.DefaultPlayer()
	}
	var videos session.List
	for _, q := range result.Queued {
		only := rerank.Rendition{Bytes: q.Bytes, CachedBytes: q.CachedBytes, Kbps: result.Forecast.Kbps / 2}
		v := rerank.Video{Length: q.Length, Kind: q.Kind, Renditions: []rerank.Rendition{only}}
		videos = append(videos, simulated(&v, &rerank.Slot{PreloadMs: rerank.StockPreloadMs}, q.PositionMs, &described))
	}
	for i, slot := range result.Slots[:min(len(result.Slots), timelineVideos)] {
		bounds := result.Videos[i].Treatment.Bounds
		if result.Strategy == rerank.AsSent {
			slot.PreloadMs = rerank.StockPreloadMs
		}
		if slot.BufferMs == 0 {
			slot.BufferMs = bounds.BufferMs
		}
		v := simulated(slot.Video, &slot, 0, &described)
		v.StartMs = bounds.StartBufferMs
		videos = append(videos, v)
	}
	for i := range videos {
		videos[i].PatienceMs = rerank.GraceMs + result.Patience.MeanMs
	}

	t := &timeline{Queued: len(req.Queued), Spans: []span{}, GaveUp: []int{}}
	player := session.Player{
		Link: session.Steady(result.Forecast.Kbps), FirstByteMs: result.Forecast.RTTMs, Observe: t.add,
		SegmentMs: described.SegmentMs, PreloadCount: described.PreloadCount, Switches: described.Picks == rerank.EachSegment,
	}
	for video, view := range player.Play(&videos).Views {
		if view.GaveUp {
			t.GaveUp = append(t.GaveUp, video)
		}
	}
	return t
}

// simulated is a video from a position on. An image, or what others fetch, is a clip of one segment that loops.
func simulated(v *rerank.Video, slot *rerank.Slot, fromMs float64, player *rerank.Player) session.Video {
	durationMs, preloadMs := v.DurationMs, slot.PreloadMs
	switch v.Kind {
	case rerank.Clip:
	case rerank.Live:
		durationMs, fromMs, preloadMs = timelineClipMs, 0, 0
	default:
		durationMs, fromMs, preloadMs = player.SegmentMs, 0, player.SegmentMs
	}
	out := session.Video{
		DurationMs: min(max(1, durationMs-fromMs), timelineClipMs), PreloadMs: preloadMs, BufferMs: slot.BufferMs,
		PlayMs: min(max(0, v.WatchMs-fromMs), timelineClipMs),
	}
	renditionOf := func(index int, minKbps float64) session.Rendition {
		r := &v.Renditions[index]
		if v.Kind == rerank.Live {
			return session.Rendition{Bytes: r.Kbps * out.DurationMs / 8, MinKbps: minKbps}
		}
		return session.Rendition{Bytes: r.Bytes * out.DurationMs / durationMs, MinKbps: minKbps}
	}
	out.Rendition = renditionOf(slot.Rendition, 0)
	for _, rung := range slot.Ladder {
		out.Ladder = append(out.Ladder, renditionOf(rung.Rendition, rung.MinKbps))
	}
	switch r := &v.Renditions[slot.Rendition]; {
	case v.Kind == rerank.Live:
	case r.BytesLeft() == 0:
		out.FetchedMs = out.DurationMs
	default:
		out.FetchedMs = min(max(0, durationMs*r.CachedBytes/r.Bytes-fromMs), out.DurationMs)
	}
	return out
}

// add joins an event to the span that it continues, if there is one.
func (t *timeline) add(e session.Event) {
	next := span{string(e.Kind), e.Video, whole(e.StartMs), whole(e.EndMs)}
	for i, last := range slices.Backward(t.Spans) {
		if (last.Kind == string(session.Fetching)) != (e.Kind == session.Fetching) {
			continue
		}
		if last.Kind == next.Kind && last.Video == next.Video && last.EndMs == next.StartMs {
			t.Spans[i].EndMs = next.EndMs
			return
		}
		break
	}
	if next.EndMs > next.StartMs {
		t.Spans = append(t.Spans, next)
	}
}
