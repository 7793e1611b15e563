// Package media reads an encoded video, as HLS or MP4, and gives the figures that a plan needs of it.
package media

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// Format is how a video is packaged.
type Format string

// These are the formats that Inspect reads.
const (
	HLS Format = "hls"
	MP4 Format = "mp4"
)

// Video is one video, in all its renditions.
type Video struct {
	Format     Format
	Live       bool
	DurationMs float64     // 0 if live
	SegmentMs  float64     // how much video one fetch brings
	Renditions []Rendition // the best first
	Warnings   []string    // what will hurt its viewers
}

// Rendition is one encoding of a video. Its figures include sound, also from a track apart.
type Rendition struct {
	Location   string // of its MP4 or its media playlist
	SizeBytes  int64  // 0 if live
	StartBytes int64  // all that must arrive before its first frame
	Kbps       float64
}

// encoding is a rendition, with what must agree between the renditions of a video.
type encoding struct {
	Rendition
	format                Format
	live                  bool
	durationMs, segmentMs float64
}

const (
	mostRenditions = 8 // that /rerank takes
	// Renditions whose lengths differ by more than this are not of one video.
	lengthSlackMs = 1000
	// A lightest rendition above this stalls on a poor mobile link.
	heavyKbps     = 1000
	longSegmentMs = 3500
)

// inspection gathers what the files of one video say.
type inspection struct {
	encodings []encoding
	warnings  []string
}

// Inspect reads one video: a playlist, or the files that are its renditions. A location is a path or an HTTP URL.
func Inspect(ctx context.Context, locations ...string) (*Video, error) {
	var in inspection
	for _, location := range locations {
		if err := in.read(ctx, location); err != nil {
			return nil, fmt.Errorf("%s: %w", location, err)
		}
	}
	return in.video()
}

func (in *inspection) read(ctx context.Context, location string) error {
	f, err := open(ctx, location)
	if err != nil {
		return err
	}
	defer f.Close()
	head := make([]byte, 16)
	if _, err := f.ReadAt(head, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch {
	case string(head[4:8]) == "ftyp":
		return in.readMP4(f)
	case bytes.Contains(head, []byte("#EXTM3U")):
		return in.readHLS(ctx, f)
	}
	return errors.New("neither an MP4 nor an HLS playlist in UTF-8")
}

func (in *inspection) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(in.warnings, warning) {
		in.warnings = append(in.warnings, warning)
	}
}

func (in *inspection) video() (*Video, error) {
	if len(in.encodings) == 0 {
		return nil, errors.New("no video was given")
	}
	slices.SortStableFunc(in.encodings, func(a, b encoding) int { return cmp.Compare(b.Kbps, a.Kbps) })
	best := in.encodings[0]
	v := &Video{Format: best.format, Live: best.live, DurationMs: math.Round(best.durationMs)}
	for _, e := range in.encodings {
		if e.format != best.format || e.live != best.live {
			return nil, fmt.Errorf("%s and %s are in different formats: inspect each alone", best.Location, e.Location)
		}
		if math.Abs(e.durationMs-best.durationMs) > lengthSlackMs {
			return nil, fmt.Errorf("%s lasts %.1f s and %s %.1f s, so they are not renditions of one video: inspect each alone",
				best.Location, best.durationMs/1000, e.Location, e.durationMs/1000)
		}
		v.SegmentMs = max(v.SegmentMs, math.Round(e.segmentMs))
		if !slices.ContainsFunc(v.Renditions, func(r Rendition) bool { return r.Location == e.Location }) {
			v.Renditions = append(v.Renditions, e.Rendition)
		}
	}
	for len(v.Renditions) > mostRenditions {
		i := nearestToNeighbours(v.Renditions)
		in.warn("%s is left out, since feedfit takes %d renditions", v.Renditions[i].Location, mostRenditions)
		v.Renditions = slices.Delete(v.Renditions, i, i+1)
	}
	if lightest := v.Renditions[len(v.Renditions)-1]; lightest.Kbps > heavyKbps {
		in.warn("the lightest rendition takes %.0f kbit/s, and will stall on a poor link: add one under %d",
			lightest.Kbps, heavyKbps)
	}
	if v.SegmentMs > longSegmentMs {
		in.warn("segments last %.1f s, and a start waits for a whole one: 2 s or less starts sooner", v.SegmentMs/1000)
	}
	v.Warnings = in.warnings
	return v, nil
}

// nearestToNeighbours finds the inner rendition whose loss leaves the smallest step.
func nearestToNeighbours(ladder []Rendition) int {
	step := func(i int) float64 { return ladder[i-1].Kbps / ladder[i+1].Kbps }
	nearest := 1
	for i := 2; i < len(ladder)-1; i++ {
		if step(i) < step(nearest) {
			nearest = i
		}
	}
	return nearest
}

// Worth is the share of a video's score that a rendition is assumed to keep: 0.9 for each halving of bitrate.
func (v *Video) Worth(r Rendition) float64 {
	return math.Pow(0.9, math.Log2(v.Renditions[0].Kbps/r.Kbps))
}

// UsualWatchMs is the watch time that feedfit expects of a video when it knows only the length.
func (v *Video) UsualWatchMs() float64 {
	const longestMs = 30_000
	if v.Live {
		return longestMs
	}
	return math.Round(longestMs * v.DurationMs / (longestMs + v.DurationMs))
}

func kbps(bytes int64, ms float64) float64 { return max(1, math.Round(8*float64(bytes)/ms)) }
