package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"feedfit/playback/media"
)

func newInspect() *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use:   "inspect PLAYLIST | MP4...",
		Short: "Measure one video, and print it as /rerank needs it",
		Long: `Measure one video, and print it as /rerank needs it: a request with that one candidate.

Give its HLS playlist, or the MP4 file of each rendition, as paths or URLs. Sizes include sound.
The scores are stand-ins for your recommender's: the seconds usually watched of a video so long,
less a tenth for each halving of the bitrate. What will hurt viewers goes to standard error.`,
		Example: "  feedfit inspect clip/master.m3u8\n  feedfit inspect --id clip-7 1080p.mp4 540p.mp4",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, locations []string) error {
			video, err := media.Inspect(cmd.Context(), locations...)
			if err != nil {
				return err
			}
			for _, warning := range video.Warnings {
				fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
			}
			out := json.NewEncoder(cmd.OutOrStdout())
			out.SetIndent("", "  ")
			out.SetEscapeHTML(false)
			return out.Encode(requestFor(video, cmp.Or(id, lastNames(locations[0], 2))))
		},
	}
	cmd.Flags().StringVar(&id, "id", "", "the candidate's id (default: the end of its path)")
	return cmd
}

type inspectedRequest struct {
	Player struct {
		SegmentMs float64 `json:"segment_ms"`
		Picks     string  `json:"picks"`
	} `json:"player"`
	Candidates []inspectedCandidate `json:"candidates"`
}

type inspectedCandidate struct {
	ID         string               `json:"id"`
	Kind       string               `json:"kind,omitempty"`
	Score      float64              `json:"score"`
	DurationMs float64              `json:"duration_ms,omitempty"`
	Renditions []inspectedRendition `json:"renditions"`
}

type inspectedRendition struct {
	ID         string  `json:"id"`
	SizeBytes  int64   `json:"size_bytes,omitempty"`
	Kbps       float64 `json:"bitrate_kbps"`
	StartBytes int64   `json:"start_bytes"`
	Score      float64 `json:"score"`
}

func requestFor(video *media.Video, id string) (request inspectedRequest) {
	request.Player.SegmentMs, request.Player.Picks = video.SegmentMs, "each_segment"
	if video.Format == media.MP4 {
		request.Player.Picks = "at_start"
	}
	score := func(worth float64) float64 { return math.Round(worth*video.UsualWatchMs()) / 1000 }
	candidate := inspectedCandidate{ID: id, Score: score(1), DurationMs: video.DurationMs}
	if video.Live {
		candidate.Kind = "live"
	}
	for i, name := range renditionNames(video.Renditions) {
		r := video.Renditions[i]
		candidate.Renditions = append(candidate.Renditions,
			inspectedRendition{name, r.SizeBytes, r.Kbps, r.StartBytes, score(video.Worth(r))})
	}
	request.Candidates = []inspectedCandidate{candidate}
	return request
}

// renditionNames gives each as little of the end of its path as tells them apart, or else its number.
func renditionNames(renditions []media.Rendition) []string {
	names := make([]string, len(renditions))
	for count := 1; count <= 3; count++ {
		for i, r := range renditions {
			names[i] = lastNames(r.Location, count)
		}
		if len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names) {
			return names
		}
	}
	for i := range names {
		names[i] = fmt.Sprint(i + 1)
	}
	return names
}

// lastNames gives the last names of a path or URL, without its extension, or a query that may hold a token.
func lastNames(location string, count int) string {
	location, _, _ = strings.Cut(filepath.ToSlash(location), "?")
	names := strings.Split(path.Clean(strings.TrimSuffix(location, path.Ext(location))), "/")
	return strings.Join(names[max(0, len(names)-count):], "/")
}
