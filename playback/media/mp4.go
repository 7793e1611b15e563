package media

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/abema/go-mp4"
)

const (
	// mp4SegmentMs is how much of an MP4 a player fetches at once.
	mp4SegmentMs = 1000
	mostDelayMs  = 100
	// mostSamples keeps a damaged index from using up memory. It is some ten hours of video with sound.
	mostSamples = 4 << 20
)

// track is one that is played: the first of video, or the first of sound.
type track struct {
	*mp4.Track
	codec string
}

// delayMs is how long the track's edit list holds back its start.
func (t track) delayMs(movieTimescale uint32) float64 {
	if len(t.EditList) == 0 || t.EditList[0].MediaTime >= 0 {
		return 0
	}
	return 1000 * float64(t.EditList[0].SegmentDuration) / float64(movieTimescale)
}

// trimmedTicks is how much of the track's start its edit list hides. It must be fetched all the same.
func (t track) trimmedTicks() int64 {
	if len(t.EditList) == 0 {
		return 0
	}
	return max(0, t.EditList[0].MediaTime)
}

func (in *inspection) readMP4(f *file) error {
	index, err := findIndex(f)
	if err != nil {
		return err
	}
	info, tracks, err := probe(f, index)
	if err != nil {
		return err
	}
	e := encoding{format: MP4, segmentMs: mp4SegmentMs, Rendition: Rendition{Location: f.location, SizeBytes: f.Size()}}
	e.durationMs = 1000 * float64(info.Duration) / float64(info.Timescale)
	for _, t := range tracks {
		if endOfSamples(t, math.MaxInt32) > f.Size() {
			return damaged(errors.New("its index points past its end"))
		}
		durationMs, startBytes := measureFragments(info.Segments, t, f.Size())
		e.durationMs = max(e.durationMs, durationMs)
		e.StartBytes = max(e.StartBytes, cmp.Or(endOfSamples(t, mp4SegmentMs), startBytes))
		if t.delayMs(info.Timescale) > mostDelayMs {
			in.warn("%s delays a track by an edit list, which the browser package ignores, so its sound will be "+
				"out of step: encode it again", f.location)
		}
	}
	if !(e.durationMs >= 1) || info.Timescale == 0 {
		return errors.New("its index gives it no length")
	}
	e.Kbps = kbps(e.SizeBytes, e.durationMs)

	if startMs := 8 * float64(e.StartBytes) / e.Kbps; startMs > longSegmentMs {
		in.warn("%s needs %.1f s' worth of its bytes to start, as when its sound is not interleaved or its fragments "+
			"are long: ffmpeg -c copy -movflags +faststart mends both", f.location, startMs/1000)
	}
	if !info.FastStart {
		e.StartBytes = min(e.SizeBytes, e.StartBytes+int64(index.Size))
		in.warn("%s has its index at its end, so each start takes another request: "+
			"ffmpeg -c copy -movflags +faststart moves it", f.location)
	}
	if f.ignoresRanges() {
		in.warn("the server of %s ignores range requests, so each preload fetches the whole file", f.location)
	}
	for _, t := range tracks {
		in.checkCodec(f.location, t.codec)
	}
	in.encodings = append(in.encodings, e)
	return nil
}

func (in *inspection) checkCodec(location, codec string) {
	if !slices.Contains([]string{"avc1", "avc3", "mp4a"}, codec) {
		in.warn("%s is in %q, which not every browser and phone plays, unlike H.264 and AAC", location, codec)
	}
}

// findIndex gives the moov box of a file that is whole.
func findIndex(f *file) (*mp4.BoxInfo, error) {
	boxes, err := mp4.ExtractBox(f, nil, mp4.BoxPath{mp4.BoxTypeAny()})
	if err != nil {
		return nil, damaged(err)
	}
	if last := boxes[len(boxes)-1]; last.Offset+last.Size > uint64(f.Size()) {
		return nil, fmt.Errorf("cut short: it has %d of at least %d bytes", f.Size(), last.Offset+last.Size)
	}
	i := slices.IndexFunc(boxes, func(box *mp4.BoxInfo) bool { return box.Type == mp4.BoxTypeMoov() })
	if i < 0 {
		return nil, errors.New("it has no index (moov box), as when encoding is broken off")
	}
	return boxes[i], nil
}

func damaged(err error) error { return fmt.Errorf("a damaged MP4: %w", err) }

// probe reads the index, and finds the tracks that are played.
func probe(f *file, index *mp4.BoxInfo) (*mp4.ProbeInfo, []track, error) {
	traks, err := mp4.ExtractBox(f, index, mp4.BoxPath{mp4.BoxTypeTrak()})
	if err != nil {
		return nil, nil, damaged(err)
	}
	kinds, codecs := make([]string, len(traks)), make([]string, len(traks))
	for i, trak := range traks {
		if kinds[i], codecs[i], err = describeTrack(f, trak); err != nil {
			return nil, nil, damaged(err)
		}
	}
	info, err := mp4.Probe(f)
	if err != nil {
		return nil, nil, damaged(err)
	}
	if !slices.Contains(kinds, "vide") {
		return nil, nil, errors.New("it has no video")
	}
	var tracks []track
	for _, kind := range []string{"vide", "soun"} {
		if i := slices.Index(kinds, kind); i >= 0 {
			const aac = 0x40 // Its box holds other sound too, most often MP3.
			if sound := info.Tracks[i].MP4A; sound != nil && sound.OTI != aac {
				codecs[i] = fmt.Sprintf("mp4a.%x", sound.OTI)
			}
			tracks = append(tracks, track{info.Tracks[i], codecs[i]})
		}
	}
	return info, tracks, nil
}

// describeTrack gives what mp4.Probe leaves out: a track's kind, such as "vide", and its codec, such as "avc1".
func describeTrack(f *file, trak *mp4.BoxInfo) (kind, codec string, err error) {
	table := func(path ...mp4.BoxType) mp4.BoxPath {
		return append(mp4.BoxPath{mp4.BoxTypeMdia(), mp4.BoxTypeMinf(), mp4.BoxTypeStbl()}, path...)
	}
	boxes, err := mp4.ExtractBoxesWithPayload(f, trak,
		[]mp4.BoxPath{{mp4.BoxTypeMdia(), mp4.BoxTypeHdlr()}, table(mp4.BoxTypeStts())})
	if err != nil {
		return "", "", err
	}
	var samples uint64
	for _, box := range boxes {
		switch payload := box.Payload.(type) {
		case *mp4.Hdlr:
			kind = string(payload.HandlerType[:])
		case *mp4.Stts:
			for _, entry := range payload.Entries {
				samples += uint64(entry.SampleCount)
			}
		}
	}
	if samples > mostSamples {
		return "", "", fmt.Errorf("a track has %d samples, and the limit is %d", samples, mostSamples)
	}
	entries, err := mp4.ExtractBox(f, trak, table(mp4.BoxTypeStsd(), mp4.BoxTypeAny()))
	if len(entries) > 0 {
		codec = entries[0].Type.String()
	}
	return kind, codec, err
}

// endOfSamples gives the offset after the last byte that a track needs to play for some time.
func endOfSamples(t track, ms int64) (end int64) {
	samples, ticksLeft := t.Samples, t.trimmedTicks()+int64(t.Timescale)*ms/1000
	for _, chunk := range t.Chunks {
		at := int64(chunk.DataOffset)
		for range chunk.SamplesPerChunk {
			if len(samples) == 0 || ticksLeft <= 0 {
				return end
			}
			at += int64(samples[0].Size)
			end, ticksLeft, samples = max(end, at), ticksLeft-int64(samples[0].TimeDelta), samples[1:]
		}
	}
	return end
}

// measureFragments measures a track of a fragmented MP4, whose index holds no samples, or only the first.
func measureFragments(fragments mp4.Segments, t track, size int64) (durationMs float64, startBytes int64) {
	own := slices.DeleteFunc(slices.Clone(fragments), func(s *mp4.Segment) bool { return s.TrackID != t.TrackID })
	if len(own) == 0 || t.Timescale == 0 {
		return 0, 0
	}
	origin := own[0].BaseMediaDecodeTime
	if len(t.Samples) > 0 {
		origin = 0
	}
	startBytes = size
	for _, s := range own {
		startMs := 1000 * float64(s.BaseMediaDecodeTime-origin) / float64(t.Timescale)
		durationMs = max(durationMs, startMs+1000*float64(s.Duration)/float64(t.Timescale))
		if startMs >= mp4SegmentMs {
			startBytes = min(startBytes, int64(s.MoofOffset))
		}
	}
	return durationMs, startBytes
}
