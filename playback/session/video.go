package session

import "math"

// Video is a listed video, with its plan and what the viewer will make of it.
type Video struct {
	DurationMs float64
	Rendition  Rendition   // taken until the player picks another
	Ladder     []Rendition // best first; empty if the player is not to pick
	StartMs    float64     // needed for the first frame; at 0, one segment is
	PreloadMs  float64
	BufferMs   float64 // 0 for no limit

	PlayMs     float64 // how long the viewer wants to watch, loops included
	PatienceMs float64 // how long the viewer will wait on it in all
	Leaves     bool    // running out of patience here ends the session
	Tires      bool    // the session ends after it in any case

	FetchedMs float64 // how much of its start the player has

	picked   bool
	segments []segment // fetched in this session
}

// Rendition is one encoding of a video.
type Rendition struct {
	Bytes   float64 // of the whole clip
	Worth   float64 // of a watched moment, where the best rendition's is 1
	MinKbps float64 // the measured rate that a ladder asks for it
}

type segment struct {
	fromMs, toMs float64
	of           Rendition
}

// FetchedBytes is the size of what the player has, in the rendition that it last took.
func (v *Video) FetchedBytes() float64 { return v.Rendition.Bytes * v.FetchedMs / v.DurationMs }

func (v *Video) startable() bool {
	return v.FetchedMs > 0 && v.FetchedMs >= min(v.StartMs, v.DurationMs)
}

// pick takes the first rendition of the ladder that a rate reaches, or else the last.
func (v *Video) pick(kbps float64) {
	for _, v.Rendition = range v.Ladder {
		if kbps >= v.Rendition.MinKbps {
			return
		}
	}
}

// played gives a view's worth and its mean bitrate. What was cached counts as the last rendition.
func (v *Video) played(watchedMs float64) (worthMs, kbps float64) {
	if watchedMs == 0 {
		return 0, 0
	}
	loops := math.Floor(watchedMs / v.DurationMs)
	restMs, worthMs, bytes := watchedMs-loops*v.DurationMs, watchedMs*v.Rendition.Worth, v.Rendition.Bytes
	for _, s := range v.segments {
		playedMs := loops*(s.toMs-s.fromMs) + max(0, min(s.toMs, restMs)-s.fromMs)
		worthMs += playedMs * (s.of.Worth - v.Rendition.Worth)
		bytes += playedMs / watchedMs * (s.of.Bytes - v.Rendition.Bytes)
	}
	return worthMs, 8 * bytes / v.DurationMs
}
