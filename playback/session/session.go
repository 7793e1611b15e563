// Package session simulates one viewer of a swipe feed, and the player that fetches and plays for them.
// Package replay gives the protocol. It imports nothing of feedfit's, so it cannot share the planner's mistakes.
package session

import "math"

// Feed is the app's server.
type Feed interface {
	// Next gives the next list, or nothing if there are no more. It is told what the viewer has yet
	// to leave, the playing video first, and the downloads since the last call. It must not keep them.
	Next(nowMs float64, queued []Video, downloads []Download) []Video
}

// List is a feed of one list.
type List []Video

// Next implements Feed.
func (l *List) Next(float64, []Video, []Download) []Video {
	videos := *l
	*l = nil
	return videos
}

// View is what happened on one video.
type View struct {
	WatchedMs float64
	WorthMs   float64 // WatchedMs, with each moment weighted by its rendition's Worth
	Kbps      float64 // the mean of what was watched
	WaitedMs  float64 // in start-up and stalls
	GaveUp    bool
}

// Result is a whole session.
type Result struct {
	Views []View // in the order listed, as far as the viewer got
	Bytes float64
}

// Event is a stretch of time in which one thing happened to one video.
type Event struct {
	Kind           Kind
	Video          int // numbered over the whole session
	StartMs, EndMs float64
}

// Kind is what happened.
type Kind string

// Fetching overlaps the other kinds of event.
const (
	Fetching Kind = "download"
	Waiting  Kind = "wait"
	Playing  Kind = "play"
)

// askWithLeft is how many videos the viewer has, the playing one included, when the app asks for more.
const askWithLeft = 2

// Play runs a session until the viewer leaves or the feed ends.
func (app Player) Play(feed Feed) Result {
	p := player{Player: app}
	for _, d := range app.History {
		p.meter.add(d, app.FirstByteMs)
	}
	var views []View
	for ; ; p.swipe() {
		if len(p.videos)-p.playing <= askWithLeft {
			list := feed.Next(p.nowMs, p.videos[p.playing:], p.downloads)
			p.videos, p.downloads = append(p.videos, list...), p.downloads[:0]
		}
		if p.playing == len(p.videos) {
			break
		}
		view, v := p.watch(), &p.videos[p.playing]
		views = append(views, view)
		if v.Tires || view.GaveUp && v.Leaves {
			break
		}
	}
	p.cancel()
	return Result{views, p.bytes}
}

// watch plays the current video until the viewer has had enough of it, or of waiting.
func (p *player) watch() (view View) {
	v := &p.videos[p.playing]
	for !view.GaveUp && (!v.startable() || view.WatchedMs < v.PlayMs) {
		askAgainMs := p.fetchNext(view.WatchedMs)
		playableMs := v.FetchedMs
		if v.FetchedMs == v.DurationMs {
			playableMs = math.Inf(1) // A video that is fully fetched loops.
		}
		if v.startable() && view.WatchedMs < playableMs {
			view.WatchedMs = p.advance(Playing, view.WatchedMs, min(playableMs, v.PlayMs, askAgainMs))
			continue
		}
		view.WaitedMs = p.advance(Waiting, view.WaitedMs, v.PatienceMs)
		view.GaveUp = view.WaitedMs == v.PatienceMs
	}
	view.WorthMs, view.Kbps = v.played(view.WatchedMs)
	return view
}
