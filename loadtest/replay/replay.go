// Package replay compares strategies by playing simulated viewers over
// bandwidth traces, through the code that serves requests.
// docs/replay.md gives the protocol.
package replay

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"feedfit/bandwidth"
	"feedfit/handlers/feed"
	"feedfit/playback"
	"feedfit/rerank"
)

// Options vary the protocol.
type Options struct {
	Rounds         int     `json:"rounds"` // for each trace file
	Seed           uint64  `json:"seed"`
	GapSeconds     float64 `json:"gap_s"`     // from the start of one round to the next
	PreloadSeconds float64 `json:"preload_s"` // of each clip that must arrive; 0 for all of it
	BandwidthError float64 `json:"bandwidth_error"`
	PerfectScores  bool    `json:"perfect_scores"`
	// Ladder gives each video lighter renditions, at these shares of its bitrate.
	Ladder      []float64 `json:"ladder,omitempty"`
	HalvingCost float64   `json:"halving_cost"` // the share of play time that half the bitrate is assumed to lose

	Model bandwidth.Model `json:"-"`
}

// DefaultOptions returns the standard protocol.
func DefaultOptions() Options {
	return Options{Rounds: 20_000, Seed: 1, GapSeconds: 10, HalvingCost: 0.1, Model: bandwidth.DefaultModel()}
}

// Check names an option that is out of range, by its flag.
func (o *Options) Check() error {
	const maxRounds, maxGapSeconds = 1_000_000, 86_400
	switch {
	case o.Rounds < 1 || o.Rounds > maxRounds:
		return fmt.Errorf("--rounds must be from 1 to %d, not %d", maxRounds, o.Rounds)
	case !(o.GapSeconds >= deadlineMs/1000 && o.GapSeconds <= maxGapSeconds):
		return fmt.Errorf("--gap must be from %d to %d seconds, not %v", deadlineMs/1000, maxGapSeconds, o.GapSeconds)
	case !(o.PreloadSeconds >= 0) || math.IsInf(o.PreloadSeconds, 0):
		return fmt.Errorf("--preload must be 0 or more seconds, not %v", o.PreloadSeconds)
	case !(math.Abs(o.BandwidthError) <= 0.1):
		return fmt.Errorf("--bandwidth-error must be from -0.1 to 0.1 (0.1 is 10%% too high), not %v", o.BandwidthError)
	}
	return o.checkLadder()
}

func (o *Options) score(v view) float64 {
	if o.PerfectScores {
		return v.playMs
	}
	return v.meanPlayMs
}

func (o *Options) bytes(v view) int64 {
	if o.PreloadSeconds == 0 {
		return v.sizeBytes
	}
	return int64(math.Ceil(float64(v.sizeBytes) * min(1, 1000*o.PreloadSeconds/v.durationMs)))
}

func (o *Options) viewers() int { return (o.Rounds + roundsPerViewer - 1) / roundsPerViewer }

// Run replays every file with checked options. It tells progress, from several
// goroutines, of rounds as they finish. The same input gives the same report.
func Run(ctx context.Context, data *Data, o Options, progress func(rounds int)) (*Report, error) {
	field, err := entrants(&o)
	if err != nil {
		return nil, err
	}
	report := &Report{Options: o, GeneratedTraces: data.GeneratedTraces, GeneratedVideos: data.GeneratedVideos}
	for _, file := range data.Files {
		results := make([]viewerResult, o.viewers())
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for number := 0; number < len(results) && ctx.Err() == nil; number++ {
			group.Go(func() (err error) {
				v := data.drawViewer(&file, number, &o)
				results[number], err = v.play(field, o.BandwidthError)
				progress(len(v.rounds))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		report.Files = append(report.Files, summarise(&file, field, results, o.Seed))
	}
	return report, nil
}

// bandNames label the rounds by what the link really gave. They are the
// clusters of package playback.
var bandNames = [...]string{"under 1.5 Mbit/s", "1.5 to 5 Mbit/s", "5 to 20 Mbit/s", "20 Mbit/s and up"}

// BandNames lists the bandwidth bands, slowest first.
func BandNames() []string { return slices.Clone(bandNames[:]) }

func bandOf(link window) int { return int(playback.ClusterOf(link.meanKbps(), 0) - playback.Poor) }

// tally sums one entrant's rounds.
type tally struct{ rounds, playMs, complete float64 }

func (t *tally) add(other tally) {
	t.rounds += other.rounds
	t.playMs += other.playMs
	t.complete += other.complete
}

type viewerResult struct {
	trace   int
	tallies [][len(bandNames)]tally // by entrant
	bins    bins
}

func (v *viewer) play(field []entrant, bandwidthError float64) (viewerResult, error) {
	result := viewerResult{trace: v.trace, tallies: make([][len(bandNames)]tally, len(field))}
	for e, entrant := range field {
		contender := entrant.enter()
		for _, r := range v.rounds { // a copy, which a contender may change
			list := contender.choose(&r)
			complete, downloads := r.fetch(list, bandwidthError)
			if err := contender.learn(downloads); err != nil {
				return result, fmt.Errorf("%s: %w", entrant.name, err)
			}
			if s, ok := contender.(interface{ listed() []feed.Video }); ok && entrant.name == string(rerank.DefaultStrategy) {
				for place, video := range s.listed() {
					result.bins.add(video.POnTime, place < complete)
				}
			}
			outcome := tally{rounds: 1, complete: float64(complete)}
			for _, index := range list[:complete] {
				outcome.playMs += r.playMs[index]
			}
			result.tallies[e][bandOf(r.link)].add(outcome)
		}
	}
	return result, nil
}
