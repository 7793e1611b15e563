package replay

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"feedfit/playback"
	"feedfit/rerank"
)

// protocol is how one mode is played and scored.
type protocol interface {
	viewers() int
	// play runs every entrant for one viewer, who is the same for the same seed and number.
	play(d *Data, file *TraceFile, number int) (viewerResult, error)
	// results names the entrants' figures. Each draw is a resample of whole, which is all or part of file.
	results(whole unit, draws []unit, file unit) []Result
}

func newProtocol(d *Data, file *TraceFile, o *Options) (protocol, error) {
	service, err := newService(o)
	if o.Regions && err == nil {
		service.Regions = learnRegion(service, d, file, o)
	}
	if o.Mode == rerank.Stream {
		return streamProtocol{o, streamEntrants(service, o)}, err
	}
	return batchProtocol{o, batchEntrants(service, o)}, err
}

// Run replays every file with checked options. It tells progress, from several
// goroutines, of sessions or rounds as they finish. The same input gives the same report.
func Run(ctx context.Context, data *Data, o Options, progress func(steps int)) (*Report, error) {
	if data.viewed < o.Candidates {
		return nil, fmt.Errorf("there are views of %d videos, and --candidates needs %d", data.viewed, o.Candidates)
	}
	report := &Report{Options: o, GeneratedTraces: data.GeneratedTraces, GeneratedVideos: data.GeneratedVideos}
	for _, file := range data.Files {
		p, err := newProtocol(data, &file, &o)
		if err != nil {
			return nil, err
		}
		results := make([]viewerResult, p.viewers())
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for number := 0; number < len(results) && ctx.Err() == nil; number++ {
			group.Go(func() (err error) {
				results[number], err = p.play(data, &file, number)
				progress(results[number].steps())
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		report.Files = append(report.Files, summarise(&file, p, results, &o))
	}
	return report, nil
}

// bandNames label rounds and sessions by what the link really gave. They are the
// clusters of package playback.
var bandNames = [...]string{"under 1.5 Mbit/s", "1.5 to 5 Mbit/s", "5 to 20 Mbit/s", "20 Mbit/s and up"}

// BandNames lists the bandwidth bands, slowest first.
func BandNames() []string { return slices.Clone(bandNames[:]) }

func bandOf(kbps float64) int { return int(playback.ClusterOf(kbps, 0) - playback.Poor) }

// tally sums one entrant's rounds or sessions.
type tally struct {
	steps  float64 // counts rounds or sessions
	playMs float64 // weighted by the worth of each rendition
	videos float64 // counts those that arrived in a round, or that the viewer reached in a session
	waitMs float64
	bytes  float64
}

// unit is the bootstrap's unit of resampling, with a tally for each entrant. A nil unit has no rounds or sessions.
type unit []tally

// plus adds other to u in place, unless u is nil, and returns the sum.
func (u unit) plus(other unit) unit {
	if u == nil {
		return slices.Clone(other)
	}
	for e, t := range other {
		u[e] = tally{
			u[e].steps + t.steps, u[e].playMs + t.playMs, u[e].videos + t.videos, u[e].waitMs + t.waitMs, u[e].bytes + t.bytes,
		}
	}
	return u
}

type viewerResult struct {
	trace       int
	bands       [len(bandNames)]unit // A band is nil if the viewer was never in it.
	predictions predictions          // the default strategy's predictions
}

func (r *viewerResult) add(band int, outcomes unit) { r.bands[band] = r.bands[band].plus(outcomes) }

func (r *viewerResult) steps() (steps int) {
	for _, u := range r.bands {
		if u != nil {
			steps += int(u[0].steps)
		}
	}
	return steps
}
