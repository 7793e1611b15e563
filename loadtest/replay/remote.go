package replay

import (
	"cmp"
	"context"
	"math"
	"strconv"

	api "feedfit/handlers/client"
	"feedfit/playback/session"
	"feedfit/rerank"
)

// Remote has the stream protocol's viewers use a running service, through its HTTP API.
type Remote struct {
	Data    *Data
	Options Options
	Server  *api.Client
	Device  string
}

// Play is one video as an app reports it. One that was fetched and never reached has only its ticket and bytes.
type Play struct {
	Ticket    string   `json:"ticket"`
	Bytes     int64    `json:"bytes"`
	StartupMs float64  `json:"startup_ms,omitempty"`
	Stalls    int      `json:"stalls,omitempty"`
	StallMs   *float64 `json:"stall_ms,omitempty"`
	WatchMs   *float64 `json:"watch_ms,omitempty"`
	Kbps      float64  `json:"bitrate_kbps,omitempty"`
	Outcome   string   `json:"outcome,omitempty"`
}

// Visit plays the session of the viewer that has this number in a replay of the file, as a client of its own.
// One who is given no plan plays the list as the tuned app.
// It gives the plays to report. As in a replay, watch time counts at the worth of its rendition.
func (r *Remote) Visit(ctx context.Context, file *TraceFile, number int) ([]Play, error) {
	_, v := r.Data.drawViewer(file, number, &r.Options)
	visit := visit{Remote: r, link: v.link, clientID: "simulated-" + file.Name + "-" + strconv.Itoa(number)}
	app := app{Options: &r.Options, viewer: &v, choose: func(q *listRequest) []pick { return visit.choose(ctx, q) }}
	player := r.Options.player().simulated(&v)
	player.Observe = visit.observe
	for place, view := range player.Play(&app).Views {
		p := &visit.plays[place]
		p.WatchMs, p.StallMs = new(view.WorthMs), new(max(0, view.WaitedMs-p.StartupMs))
		p.Outcome, p.Kbps = "played", view.Kbps
		if view.GaveUp {
			p.Outcome = "left_waiting"
		}
	}
	return visit.plays, visit.err
}

// visit is one session's app.
type visit struct {
	*Remote
	link     link
	clientID string
	plays    []Play // one for each video that has been listed
	err      error

	seen session.Event // the last event that the viewer saw
}

// choose gives no list after a failure.
func (v *visit) choose(ctx context.Context, q *listRequest) (picks []pick) {
	rungs := v.Options.rungs()
	list := v.Server.Rerank(ctx, v.request(q, rungs))
	if list.Fallback != nil {
		v.err = list.Fallback
		return nil
	}
	for _, video := range list.Videos {
		if list.Strategy != string(rerank.Expected) {
			picks = append(picks, tunedApp(&v.Options).pick(q.offer, video.Index))
		} else {
			picks = append(picks, plannedPick(&video, rungs))
		}
		v.plays = append(v.plays, Play{Ticket: video.Ticket})
	}
	return picks
}

func plannedPick(video *api.Video, rungs []rung) pick {
	rungOf := func(id string) rung {
		place, _ := strconv.Atoi(id) // Each rendition's id is its place.
		return rungs[place]
	}
	p := pick{
		index: video.Index, rung: rungOf(video.Rendition),
		preloadMs: float64(video.PreloadMs), bufferMs: float64(video.BufferMs),
	}
	for _, r := range video.Ladder {
		p.ladder = append(p.ladder, threshold{rungOf(r.ID), r.MinKbps})
	}
	return p
}

func (v *visit) request(q *listRequest, rungs []rung) *api.Request {
	const mostDownloads = 256
	req := &api.Request{ClientID: v.clientID, Device: v.Device, Count: v.Options.Count}
	if p := v.Options.player().description(); p != (rerank.Player{}) {
		req.Player = &api.Player{SegmentMs: p.SegmentMs, PreloadCount: &p.PreloadCount, Picks: string(p.Picks)}
	}
	for _, c := range candidatesOf(q.offer, rungs, wholeClip) {
		sent := api.Candidate{ID: c.ID, DurationMs: c.DurationMs, WatchMs: c.WatchMs}
		for place, r := range c.Renditions {
			kbps := cmp.Or(r.Kbps, 8*r.Bytes/c.DurationMs)
			sent.Renditions = append(sent.Renditions,
				api.Rendition{ID: strconv.Itoa(place), SizeBytes: int64(r.Bytes), Kbps: kbps, Score: &r.Score})
		}
		req.Candidates = append(req.Candidates, sent)
	}
	for _, queued := range q.queued {
		req.Queued = append(req.Queued, api.Queued{
			DurationMs: queued.DurationMs, WatchMs: queued.WatchMs,
			SizeBytes: int64(queued.Bytes), CachedBytes: int64(queued.CachedBytes),
		})
	}
	for _, d := range q.downloads[max(0, len(q.downloads)-mostDownloads):] {
		sent := api.Download{Bytes: d.Bytes, DurationMs: d.DurationMs, AgeMs: &d.AgeMs}
		if d.HasTTFB {
			sent.TTFBMs = &d.TTFBMs
		}
		req.Downloads = append(req.Downloads, sent)
	}
	return req
}

// observe measures what a player's own counters would.
func (v *visit) observe(e session.Event) {
	p := &v.plays[e.Video]
	if e.Kind == session.Fetching {
		if flowsMs := e.StartMs + v.Options.firstByteMs(); flowsMs < e.EndMs {
			_, bytes := v.link.Transfer(flowsMs, e.EndMs, math.Inf(1))
			p.Bytes += int64(math.Round(bytes))
		}
		return
	}
	if e.Kind == session.Waiting && v.seen.Kind == session.Playing && v.seen.Video == e.Video {
		p.Stalls++
	}
	if e.Kind == session.Waiting && p.Stalls == 0 {
		p.StartupMs += e.EndMs - e.StartMs
	}
	v.seen = e
}
