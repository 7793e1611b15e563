package rerank

import (
	"fmt"
	"math"
)

// A figure that is within its range may still be impossible beside the others, most often for a wrong unit. It gets a
// warning, and the plan takes a cautious figure in its place, so that the video gains nothing by the mistake.

// These bound what can be true. They are generous judgements.
const (
	leastKbps     = 16      // of any video
	mostKbps      = 200_000 // of any video
	mostBriefKbps = 20_000  // of one that is said to last under a second
	bitrateRatio  = 10      // between a declared bitrate and the size over the length; a peak is seldom 3 times the mean
	leastWatchMs  = 100     // of a mean, but for 0
	mostLoops     = 100     // of a mean
)

// MaxWarnings bounds those of one plan. Figures past it are still corrected.
const MaxWarnings = 20

func (in *intake) warn(field Field, format string, args ...any) {
	if len(in.warnings) < MaxWarnings {
		in.warnings = append(in.warnings, Warning{field, fmt.Sprintf(format, args...)})
	}
}

// mostBytes is the largest size that a clip of this length can have.
func (l Length) mostBytes() float64 {
	if l.DurationMs < 1000 {
		return mostBriefKbps * 1000 / 8 * min(1, l.DurationMs/100)
	}
	return mostKbps * l.DurationMs / 8
}

// tooSmall passes a size of 1, which callers send for what needs no download, and any that is wholly cached.
func (l Length) tooSmall(r *Rendition) bool {
	return 8*r.Bytes < leastKbps*l.DurationMs && (r.Bytes == 0 || r.Bytes > max(1, r.CachedBytes))
}

func (l Length) contradictsBitrate(r *Rendition) bool {
	declared := r.Kbps * l.DurationMs / 8
	return r.Kbps > 0 && r.Bytes > max(1, r.CachedBytes) &&
		(declared > bitrateRatio*r.Bytes || bitrateRatio*declared < r.Bytes)
}

func (l Length) plausibleWatch() bool {
	return (l.WatchMs >= leastWatchMs || l.WatchMs == 0 || l.DurationMs < 1000) &&
		l.WatchMs <= mostLoops*max(l.DurationMs, 1000)
}

// plausible is true of any video without a length. In batch mode, a size may be that of a prefix.
func (v *Video) plausible(mode Mode) bool {
	if v.Kind != Clip || v.DurationMs == 0 {
		return v.Kind != Image || v.Renditions[0].Bytes > 0
	}
	mostBytes := v.mostBytes()
	for i := range v.Renditions {
		r := &v.Renditions[i]
		if r.Bytes > mostBytes || r.Bytes == 0 ||
			mode == Stream && (v.tooSmall(r) || v.contradictsBitrate(r) || r.StartBytes > r.Bytes) {
			return false
		}
	}
	return mode != Stream || v.plausibleWatch()
}

func (in *intake) correctVideos(req *Request) {
	var heavyKbps float64
	for i := range req.Videos {
		if req.Videos[i].plausible(req.Mode) {
			continue
		}
		if heavyKbps == 0 {
			heavyKbps = highestKbps(req)
		}
		req.Videos = in.copyVideos()
		v, from := &req.Videos[i], len(in.renditions)
		in.renditions = append(in.renditions, v.Renditions...)
		v.Renditions = in.renditions[from:]
		in.correct(in.indexAsSent(i), v, req.Mode, heavyKbps)
	}
}

// highestKbps is the bitrate that a video is taken to have when its own cannot be known.
func highestKbps(req *Request) float64 {
	highest := 2500.0
	for i := range req.Videos {
		if v := &req.Videos[i]; v.Kind == Clip && v.DurationMs > 0 && v.plausible(req.Mode) {
			for _, r := range v.Renditions {
				highest = max(highest, v.kbps(r.Bytes))
			}
		}
	}
	return highest
}

func (in *intake) correct(index int, v *Video, mode Mode, heavyKbps float64) {
	if v.Kind == Image {
		v.Renditions[0].Bytes = math.Ceil(heavyKbps * 1000 / 8)
		in.warn(renditionField(index, 0, "size_bytes"), "an image cannot be empty; it is planned as %s bytes",
			spell(v.Renditions[0].Bytes))
		return
	}
	in.correctDuration(index, v, heavyKbps)
	for i := range v.Renditions {
		r := &v.Renditions[i]
		if r.Bytes == 0 || mode == Stream && v.tooSmall(r) {
			kbps := heavyKbps
			if r.Kbps >= leastKbps && r.Kbps <= mostKbps {
				kbps = r.Kbps
			}
			in.warn(renditionField(index, i, "size_bytes"),
				"%s bytes cannot hold %s ms of video: is the size unknown, or in kB or MB? It is planned at %.0f kbit/s",
				spell(r.Bytes), spell(v.DurationMs), kbps)
			r.Bytes, r.CachedBytes = math.Ceil(kbps*v.DurationMs/8), 0
		}
		if mode == Stream {
			in.correctRendition(index, v, i)
		}
	}
	if mode == Stream && !v.plausibleWatch() {
		in.warn(candidateField(index, "watch_ms"),
			"%s cannot be the mean for a clip of %s ms: is it in milliseconds? It is planned without it",
			spell(v.WatchMs), spell(v.DurationMs))
		v.WatchMs = v.UsualWatchMs()
	}
}

// correctDuration takes the length from the largest rendition, if the stated one is too short for that.
func (in *intake) correctDuration(index int, v *Video, heavyKbps float64) {
	largest := v.Renditions[0]
	for _, r := range v.Renditions {
		if r.Bytes > largest.Bytes {
			largest = r
		}
	}
	if largest.Bytes <= v.mostBytes() {
		return
	}
	if largest.Kbps >= leastKbps && largest.Kbps <= mostKbps {
		heavyKbps = largest.Kbps
	}
	durationMs := min(math.Ceil(8*largest.Bytes/heavyKbps), dayMs)
	in.warn(candidateField(index, "duration_ms"),
		"%s ms cannot hold %s bytes: is the length in seconds? It is planned as %s ms, at %.0f kbit/s",
		spell(v.DurationMs), spell(largest.Bytes), spell(durationMs), heavyKbps)
	v.DurationMs = durationMs
	if v.WatchMs < leastWatchMs || v.WatchMs < durationMs/mostLoops {
		v.WatchMs = v.UsualWatchMs()
	}
}

func (in *intake) correctRendition(index int, v *Video, rendition int) {
	r := &v.Renditions[rendition]
	if v.contradictsBitrate(r) {
		kbps := math.Ceil(v.kbps(r.Bytes))
		if r.Kbps > kbps && r.Kbps < 100*kbps && r.Kbps <= mostBriefKbps {
			// No unit is off by so little, so the size may be that of a part.
			in.warn(renditionField(index, rendition, "size_bytes"),
				"%s bytes are too few for %s ms at its bitrate_kbps: is it the whole clip's? It is planned by the bitrate",
				spell(r.Bytes), spell(v.DurationMs))
			r.Bytes = math.Ceil(r.Kbps * v.DurationMs / 8)
		} else {
			in.warn(renditionField(index, rendition, "bitrate_kbps"),
				"is %s, but the size over the length is %s: is it in bit/s or Mbit/s? It is planned by the size",
				spell(r.Kbps), spell(kbps))
			r.Kbps = kbps
		}
	}
	if r.StartBytes > r.Bytes {
		in.warn(renditionField(index, rendition, "start_bytes"),
			"%s is more than the whole size of %s. It is planned as the whole", spell(r.StartBytes), spell(r.Bytes))
		r.StartBytes = r.Bytes
	}
}

// correctQueue plans without the figures that players give for "unknown". A video with no usable
// length or size keeps its place and its group, like one that others fetch.
func (in *intake) correctQueue(req *Request) {
	in.queued = append(in.queued[:0], req.Queued...)
	req.Queued = in.queued
	for i := range in.queued {
		q := &in.queued[i]
		usable := func(name string, r Range, n float64) bool {
			if !r.Has(n) {
				in.warn(queuedField(i, name), "must be %v, not %s. The list is planned without it", r, spell(n))
			}
			return r.Has(n)
		}
		known := (q.Kind != Clip && q.DurationMs == 0 || usable("duration_ms", DurationRange, q.DurationMs)) &&
			usable("size_bytes", sizeRange, q.Bytes)
		size := Rendition{Bytes: q.Bytes, CachedBytes: q.CachedBytes}
		if known && q.Kind == Clip && (q.Bytes > q.mostBytes() || q.tooSmall(&size)) {
			in.warn(queuedField(i, "size_bytes"), "%s bytes and %s ms cannot both be true. The list is planned without them",
				spell(q.Bytes), spell(q.DurationMs))
			known = false
		}
		if !known {
			*q = Queued{Length: Length{WatchMs: usualWatchMs(External, 0)}, Kind: External, Group: q.Group}
		}
		if !usable("watch_ms", timeRange, q.WatchMs) {
			q.WatchMs = usualWatchMs(q.Kind, q.DurationMs)
		}
		if !usable("cached_bytes", sizeRange, q.CachedBytes) {
			q.CachedBytes = 0
		}
		if !usable("position_ms", timeRange, q.PositionMs) {
			q.PositionMs = 0
		}
	}
}
