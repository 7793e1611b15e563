package replay

import (
	"math"
	"slices"

	"feedfit/bandwidth"
	"feedfit/playback/session"
	"feedfit/rerank"
)

// bandMs is the start of a session, whose mean rate sets its band.
const bandMs = 120_000

// streamProtocol plays sessions in which each video plays as it downloads.
type streamProtocol struct {
	*Options
	entrants []streamEntrant
}

func (p streamProtocol) viewers() int { return p.Sessions }

func (p streamProtocol) play(d *Data, file *TraceFile, number int) (result viewerResult, _ error) {
	var v viewer
	result.trace, v = d.drawViewer(file, number, p.Options)
	outcomes := make(unit, len(p.entrants))
	for e, entrant := range p.entrants {
		app := app{Options: p.Options, viewer: &v, choose: entrant.enter()}
		played := p.player().simulated(&v).Play(&app)
		t := tally{steps: 1, videos: float64(len(played.Views)), bytes: played.Bytes}
		for place, view := range played.Views {
			pick := app.picks[place]
			t.playMs, t.waitMs = t.playMs+view.WorthMs, t.waitMs+view.WaitedMs
			if entrant.name == Stream {
				result.predictions.add(pick.pOnTime, view.WaitedMs <= onTimeMs)
				result.predictions.addWait(v.kind, place < p.Count, pick.waitMs, view.WaitedMs)
			}
		}
		outcomes[e] = t
	}
	result.add(bandOf(v.link.meanKbps(0, bandMs)), outcomes)
	return result, nil
}

// listRequest is what an app knows as it asks for a list.
type listRequest struct {
	nowMs     float64
	offer     []offered
	queued    []rerank.Queued
	downloads []bandwidth.Download // since the last list
}

// app joins a contender to the player, for one session.
type app struct {
	*Options
	*viewer
	choose streamContender

	lists   int
	picks   []pick // every video that has been listed
	lengths []rerank.Length
}

// Next implements session.Feed.
func (a *app) Next(nowMs float64, queued []session.Video, downloads []session.Download) (videos []session.Video) {
	if a.lists == len(a.offers) {
		return nil
	}
	q := listRequest{
		nowMs: nowMs, offer: a.offers[a.lists], downloads: make([]bandwidth.Download, 0, len(downloads)+1),
	}
	if a.lists == 0 {
		downloads = a.history
	}
	for _, d := range downloads {
		q.downloads = append(q.downloads, a.measured(d.Bytes, d.StartMs, d.EndMs, nowMs))
	}
	for i, length := range a.lengths[len(a.lengths)-len(queued):] {
		v := &queued[i]
		q.queued = append(q.queued,
			rerank.Queued{Length: length, Bytes: v.Rendition.Bytes, CachedBytes: math.Floor(v.FetchedBytes())})
	}
	picks := a.choose(&q)
	videos = make([]session.Video, 0, len(picks))
	for _, pick := range picks {
		v, place := q.offer[pick.index], len(a.picks)
		rendition := func(t threshold) session.Rendition {
			return session.Rendition{Bytes: float64(v.bytes(t.rung, wholeClip)), Worth: t.worth, MinKbps: t.minKbps}
		}
		video := session.Video{
			DurationMs: v.durationMs, Rendition: rendition(threshold{rung: pick.rung}), PreloadMs: pick.preloadMs,
			BufferMs: pick.bufferMs, PlayMs: v.playMs, PatienceMs: a.patienceMs[place], Leaves: a.leaves[place],
			Tires: tires(a.fatigue[place], v.playMs), Ladder: make([]session.Rendition, 0, len(pick.ladder)),
		}
		for _, t := range pick.ladder {
			video.Ladder = append(video.Ladder, rendition(t))
		}
		videos = append(videos, video)
		a.picks, a.lengths = append(a.picks, pick), append(a.lengths, v.length())
	}
	a.lists++
	return videos
}

// StreamFigures are an entrant's results in stream mode.
type StreamFigures struct {
	// Setting is what was chosen for a baseline, in hindsight, as the best for the whole file.
	Setting string `json:"setting,omitempty"`

	WatchS         *Estimate `json:"watch_s"`          // the mean for a session
	WaitMs         *Estimate `json:"wait_ms"`          // the mean for a video that was reached
	BytesPerSecond *Estimate `json:"bytes_per_second"` // for each second of watch time

	// These are the same three figures, as ratios to the tuned app's.
	WatchTime *Estimate `json:"watch_time"`
	Waiting   *Estimate `json:"waiting"`
	Data      *Estimate `json:"data"`
}

// results gives only the best setting of each baseline that has several.
func (p streamProtocol) results(whole unit, draws []unit, file unit) (results []Result) {
	var shown []int
	for e, entrant := range p.entrants {
		same := slices.IndexFunc(shown, func(other int) bool { return p.entrants[other].name == entrant.name })
		if same < 0 {
			shown = append(shown, e)
		} else if file[e].playMs > file[shown[same]].playMs {
			shown[same] = e
		}
	}
	tuned := slices.IndexFunc(p.entrants, func(e streamEntrant) bool { return e.name == TunedApp })
	for _, e := range shown {
		both := func(figure func(tally) float64) (own, ratio *Estimate) {
			return estimate(whole, draws, func(u unit) float64 { return figure(u[e]) }),
				estimate(whole, draws, func(u unit) float64 { return figure(u[e]) / figure(u[tuned]) })
		}
		f := &StreamFigures{Setting: p.entrants[e].setting}
		f.WatchS, f.WatchTime = both(func(t tally) float64 { return t.playMs / 1000 / t.steps })
		f.WaitMs, f.Waiting = both(func(t tally) float64 { return t.waitMs / t.videos })
		f.BytesPerSecond, f.Data = both(func(t tally) float64 { return 1000 * t.bytes / t.playMs })
		results = append(results, Result{Name: p.entrants[e].name, StreamFigures: f})
	}
	return results
}
