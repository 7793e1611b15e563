package session

import "math"

// Player is the app. It may play any number of sessions.
type Player struct {
	Link         Link
	FirstByteMs  float64 // each request's wait before its bytes flow
	SegmentMs    float64
	PreloadCount int
	Switches     bool        // it picks by a ladder at each segment, and not only at a video's first
	History      []Download  // what it has measured before the session
	Observe      func(Event) // may be nil
}

const (
	// The playing video is fetched first while it has less ahead than either of these.
	lowBufferMs       = 3000
	lowBufferSegments = 1.5

	// longestFetchMs ends the search for a segment's arrival on a dead link. The player then asks again.
	longestFetchMs = 600_000

	// usualSegments is room for what is fetched of most videos.
	usualSegments = 8
)

// player is the state of one session. It fetches one segment at a time.
type player struct {
	Player
	videos  []Video
	playing int
	nowMs   float64
	meter   meter

	fetching  bool
	fetch     fetch
	downloads []Download
	bytes     float64
}

// fetch is the download in flight, as it will end unless it is cancelled.
type fetch struct {
	Download
	segment
	video int
}

// fetchNext starts a segment if none is in flight and one is wanted.
// It gives the position at which a full buffer will have room again.
func (p *player) fetchNext(positionMs float64) (askAgainMs float64) {
	if p.fetching {
		return math.Inf(1)
	}
	playing, roomAtMs := &p.videos[p.playing], math.Inf(1)
	switch {
	case playing.FetchedMs == playing.DurationMs:
	case playing.BufferMs > 0 && playing.startable():
		roomAtMs = playing.FetchedMs - playing.BufferMs
	default:
		roomAtMs = 0
	}
	hasRoom := positionMs >= roomAtMs
	low := !playing.startable() || playing.FetchedMs-positionMs < max(lowBufferMs, lowBufferSegments*p.SegmentMs)
	switch next, wanted := p.nextPreload(); {
	case hasRoom && low:
		p.start(p.playing)
	case wanted:
		p.start(next)
	case hasRoom:
		p.start(p.playing)
	default:
		return roomAtMs
	}
	return math.Inf(1)
}

func (p *player) nextPreload() (video int, wanted bool) {
	for next := p.playing + 1; next <= p.playing+p.PreloadCount && next < len(p.videos); next++ {
		if v := &p.videos[next]; v.FetchedMs < min(v.PreloadMs, v.DurationMs) {
			return next, true
		}
	}
	return 0, false
}

func (p *player) start(video int) {
	v := &p.videos[video]
	if p.meter.measured() && (p.Switches || !v.picked) {
		v.pick(p.meter.kbps())
	}
	v.picked = true
	s := segment{v.FetchedMs, min(v.FetchedMs+p.SegmentMs, v.DurationMs), v.Rendition}
	size := v.Rendition.Bytes * (s.toMs - s.fromMs) / v.DurationMs
	endMs, arrived := p.Link.Transfer(p.nowMs+p.FirstByteMs, p.nowMs+longestFetchMs, size)
	if arrived < size {
		s.toMs = s.fromMs
	}
	p.fetching, p.fetch = true, fetch{Download{arrived, p.nowMs, endMs}, s, video}
}

// advance runs a timer of the viewer's up to its limit, or until a fetch ends, and returns its reading.
func (p *player) advance(kind Kind, timerMs, limitMs float64) float64 {
	startMs := p.nowMs
	if !p.fetching || p.fetch.EndMs-p.nowMs > limitMs-timerMs {
		p.nowMs, timerMs = p.nowMs+limitMs-timerMs, limitMs
	} else {
		p.nowMs, timerMs = p.fetch.EndMs, min(limitMs, timerMs+p.fetch.EndMs-p.nowMs)
		v := &p.videos[p.fetch.video]
		if v.segments == nil {
			v.segments = make([]segment, 0, usualSegments)
		}
		v.FetchedMs, v.segments = p.fetch.toMs, append(v.segments, p.fetch.segment)
		p.finish(p.fetch.Download)
	}
	p.observe(Event{kind, p.playing, startMs, p.nowMs})
	return timerMs
}

func (p *player) observe(e Event) {
	if p.Observe != nil {
		p.Observe(e)
	}
}

// swipe moves on to the next video, and cancels a fetch for the one that is left.
func (p *player) swipe() {
	if p.fetch.video == p.playing {
		p.cancel()
	}
	p.playing++
}

func (p *player) cancel() {
	if !p.fetching {
		return
	}
	cut := Download{StartMs: p.fetch.StartMs, EndMs: p.nowMs}
	if flowsMs := cut.StartMs + p.FirstByteMs; flowsMs < p.nowMs {
		_, cut.Bytes = p.Link.Transfer(flowsMs, p.nowMs, p.fetch.Bytes)
	}
	p.finish(cut)
}

func (p *player) finish(d Download) {
	p.fetching, p.bytes = false, p.bytes+d.Bytes
	if d.EndMs > d.StartMs {
		p.downloads = append(p.downloads, d)
		p.meter.add(d, p.FirstByteMs)
		p.observe(Event{Fetching, p.fetch.video, d.StartMs, d.EndMs})
	}
}
