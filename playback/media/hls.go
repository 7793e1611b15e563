package media

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/bluenviron/gohlslib/v2/pkg/playlist"
	"golang.org/x/sync/errgroup"
)

const mostPlaylistBytes = 1 << 20

// stream is what a media playlist holds.
type stream struct {
	bytes, startBytes     int64
	durationMs, segmentMs float64
	live                  bool
}

func (in *inspection) readHLS(ctx context.Context, f *file) error {
	parsed, err := parse(f)
	if err != nil {
		return err
	}
	if media, ok := parsed.(*playlist.Media); ok {
		s, err := in.measure(ctx, f, media)
		in.addStreams(f.location, 0, s)
		return err
	}
	master := parsed.(*playlist.Multivariant)
	in.checkStart(f.location, master.Start)
	measured := map[string]stream{} // Variants share their sound.
	for _, variant := range slices.DeleteFunc(master.Variants, isOnlySound) {
		var streams []stream
		var locations []string
		for _, uri := range append([]string{variant.URI}, soundOf(variant, master)...) {
			location, err := resolve(f.location, uri)
			if _, known := measured[location]; err == nil && !known {
				measured[location], err = in.readStream(ctx, location)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", uri, err)
			}
			streams, locations = append(streams, measured[location]), append(locations, location)
		}
		in.checkVariant(variant, in.addStreams(locations[0], f.Size(), streams...))
	}
	if len(measured) == 0 {
		return errors.New("it has no video")
	}
	return nil
}

func parse(f *file) (playlist.Playlist, error) {
	if f.Size() > mostPlaylistBytes {
		return nil, fmt.Errorf("a playlist may have %d bytes, and this has %d", mostPlaylistBytes, f.Size())
	}
	text, err := io.ReadAll(f)
	if err != nil {
		return nil, err
	}
	// Players pass over a byte order mark, blank lines and stray spaces, and the parser does not.
	var tidy []byte
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if line = strings.TrimSpace(line); line != "" {
			tidy = append(append(tidy, line...), '\n')
		}
	}
	parsed, err := playlist.Unmarshal(tidy)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the playlist has no variants or segments")
	}
	if err != nil {
		return nil, fmt.Errorf("a faulty playlist: %w", err)
	}
	return parsed, nil
}

func codecFamily(codec string) string {
	family, _, _ := strings.Cut(strings.TrimSpace(codec), ".")
	return family
}

func isOnlySound(variant *playlist.MultivariantVariant) bool {
	return len(variant.Codecs) > 0 && !slices.ContainsFunc(variant.Codecs, func(codec string) bool {
		return !slices.Contains([]string{"mp4a", "ac-3", "ec-3", "opus", "flac"}, strings.ToLower(codecFamily(codec)))
	})
}

// soundOf gives the playlist of the sound that a player takes with a variant, if that is in a track apart.
func soundOf(variant *playlist.MultivariantVariant, master *playlist.Multivariant) []string {
	var chosen *playlist.MultivariantRendition
	for _, r := range master.Renditions {
		inGroup := r.Type == playlist.MultivariantRenditionTypeAudio && r.GroupID == variant.Audio
		if inGroup && (chosen == nil || r.Default && !chosen.Default) {
			chosen = r
		}
	}
	if chosen == nil || chosen.URI == nil {
		return nil
	}
	return []string{*chosen.URI}
}

func (in *inspection) readStream(ctx context.Context, location string) (stream, error) {
	f, err := open(ctx, location)
	if err != nil {
		return stream{}, err
	}
	defer f.Close()
	parsed, err := parse(f)
	if err != nil {
		return stream{}, err
	}
	media, ok := parsed.(*playlist.Media)
	if !ok {
		return stream{}, errors.New("it lists variants, where segments belong")
	}
	return in.measure(ctx, f, media)
}

func (in *inspection) measure(ctx context.Context, f *file, media *playlist.Media) (stream, error) {
	in.checkStart(f.location, media.Start)
	s, segments := stream{live: !media.Endlist}, media.Segments
	if s.live {
		in.warn("%s has no EXT-X-ENDLIST, so it is taken for a live stream", f.location)
		// Older ones may be gone before they are measured.
		segments = segments[max(0, len(segments)-3):]
	}
	sizes, lengthsMs := make([]int64, len(segments)), make([]float64, len(segments))
	var initBytes int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	measure := func(size *int64, uri string, length *uint64) {
		group.Go(func() (err error) {
			if *size, err = partSize(ctx, f.location, uri, length); err != nil {
				return fmt.Errorf("%s: %w", uri, err)
			}
			return nil
		})
	}
	if media.Map != nil {
		measure(&initBytes, media.Map.URI, media.Map.ByteRangeLength)
	}
	for i, segment := range segments {
		measure(&sizes[i], segment.URI, segment.ByteRangeLength)
		lengthsMs[i] = float64(segment.Duration) / float64(time.Millisecond)
	}
	if err := group.Wait(); err != nil {
		return stream{}, err
	}
	if slices.Min(lengthsMs) <= 0 {
		return stream{}, errors.New("a segment's length is not above 0")
	}
	s.bytes, s.startBytes = initBytes, f.Size()+initBytes+sizes[0]
	for i := range segments {
		s.bytes += sizes[i]
		s.durationMs += lengthsMs[i]
	}
	// The median, since the last is short and the first may be.
	slices.Sort(lengthsMs)
	s.segmentMs = lengthsMs[len(lengthsMs)/2]
	return s, nil
}

// partSize gives the size of a segment, which may be a range of a file.
func partSize(ctx context.Context, playlist, uri string, length *uint64) (int64, error) {
	if length != nil {
		return int64(*length), nil
	}
	location, err := resolve(playlist, uri)
	if err != nil {
		return 0, err
	}
	return sizeOf(ctx, location)
}

// addStreams adds the rendition that some streams make up, its picture first, and gives its bitrate.
func (in *inspection) addStreams(location string, masterBytes int64, streams ...stream) float64 {
	picture := streams[0]
	e := encoding{
		format: HLS, live: picture.live, segmentMs: picture.segmentMs,
		Rendition: Rendition{Location: location, StartBytes: masterBytes},
	}
	for _, s := range streams {
		e.SizeBytes += s.bytes
		e.StartBytes += s.startBytes
		e.Kbps += kbps(s.bytes, s.durationMs)
	}
	if e.live {
		e.SizeBytes = 0
	} else {
		e.durationMs, e.StartBytes = picture.durationMs, min(e.StartBytes, e.SizeBytes)
	}
	in.encodings = append(in.encodings, e)
	return e.Kbps
}

func (in *inspection) checkStart(location string, start *playlist.MultivariantStart) {
	if start != nil && start.TimeOffset != 0 {
		in.warn("%s has EXT-X-START, and these figures are for a start at its first segment", location)
	}
}

func (in *inspection) checkVariant(variant *playlist.MultivariantVariant, meanKbps float64) {
	if statedKbps := float64(variant.Bandwidth) / 1000; statedKbps < 0.9*meanKbps {
		in.warn("%s states a peak of %.0f kbit/s and averages %.0f, so players that go by BANDWIDTH will stall",
			variant.URI, statedKbps, meanKbps)
	}
	if len(variant.Codecs) == 0 && variant.Audio != "" {
		in.warn("%s has its sound apart and states no CODECS, so hls.js may fail on it", variant.URI)
	}
	for _, codec := range variant.Codecs {
		if family := codecFamily(codec); family != "wvtt" && family != "stpp" {
			in.checkCodec(variant.URI, family)
		}
	}
}
