package replay

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/feed"
	"feedfit/handlers/ticket"
	"feedfit/playback"
	"feedfit/rerank"
)

// firstByteMs is how long every request waits for its first byte in batch mode.
const firstByteMs = 40

// offered is one of the recommender's candidates, with the play time that it will get.
type offered struct {
	view
	score float64
}

// drawOffer draws views of distinct videos, best first.
func (d *Data) drawOffer(rng *rand.Rand, o *Options) []offered {
	offer, seen := make([]offered, 0, o.Candidates), make(map[*video]bool, o.Candidates)
	for len(offer) < o.Candidates {
		v := d.views[rng.IntN(len(d.views))]
		score := v.meanPlayMs
		if o.PerfectScores {
			score = v.playMs
		}
		if !seen[v.video] {
			offer, seen[v.video] = append(offer, offered{v, score}), true
		}
	}
	slices.SortStableFunc(offer, func(a, b offered) int { return cmp.Compare(b.score, a.score) })
	return offer
}

// wholeClip is a prefix that covers all of any video.
const wholeClip = 0

// bytes is the size of the first prefixMs of a video, in one rendition.
func (v *video) bytes(r rung, prefixMs float64) int64 {
	share := r.share
	if prefixMs != wholeClip {
		share *= min(1, prefixMs/v.durationMs)
	}
	return int64(math.Ceil(share * float64(v.sizeBytes)))
}

func (v *video) kbps(r rung) float64 { return 8 * r.share * float64(v.sizeBytes) / v.durationMs }

func (v *video) length() rerank.Length {
	return rerank.Length{DurationMs: v.durationMs, WatchMs: v.meanPlayMs}
}

// candidatesOf is an offer as the service is sent it.
func candidatesOf(offer []offered, rungs []rung, prefixMs float64) []rerank.Video {
	candidates, renditions := make([]rerank.Video, len(offer)), make([]rerank.Rendition, 0, len(offer)*len(rungs))
	for i, v := range offer {
		for _, r := range rungs {
			renditions = append(renditions,
				rerank.Rendition{Score: v.score * r.worth, Bytes: float64(v.bytes(r, prefixMs)), Kbps: v.kbps(r)})
		}
		if len(rungs) == 1 {
			renditions[i].Kbps = 0 // A video with no ladder is sent with only its size.
		}
		candidates[i] = rerank.Video{
			ID: v.id, Renditions: renditions[i*len(rungs):], Length: v.length(), Treatment: uint8(playback.HD),
		}
	}
	return candidates
}

// pick is a listed video: its place in the offer, and how to fetch it.
type pick struct {
	index int
	rung
	ladder              []threshold
	preloadMs, bufferMs float64
	pOnTime, waitMs     float64 // the service's predictions, if it made the list
}

// threshold is a rung that a player takes from a measured rate on.
type threshold struct {
	rung
	minKbps float64
}

func picksOf(slots []rerank.Slot, rungs []rung) []pick {
	picks := make([]pick, len(slots))
	for i, s := range slots {
		picks[i] = pick{s.Index, rungs[s.Rendition], nil, s.PreloadMs, s.BufferMs, s.POnTime, s.WaitMs}
		for _, r := range s.Ladder {
			picks[i].ladder = append(picks[i].ladder, threshold{rungs[r.Rendition], r.MinKbps})
		}
	}
	return picks
}

// client is one viewer's app, which calls the code that serves requests.
type client struct {
	service feed.Service
	request feed.Request
	now     time.Time
	answer  feed.Answer
}

// newService returns a service that gives everyone the default treatment, which caps no bitrate.
func newService(o *Options) (feed.Service, error) {
	catalogue, err := playback.LoadCatalogue("")
	if err != nil {
		return feed.Service{}, err
	}
	policy, keys := &playback.Policy{Default: catalogue.Default()}, ticket.Keyring{{}}
	return feed.Service{
		Model: o.Model, Patience: o.AssumedPatience, Policy: func() *playback.Policy { return policy },
		Keys:   func() ticket.Keyring { return keys },
		Random: func() uint64 { return 0 },
	}, nil
}

func newClient(service feed.Service, mode rerank.Mode, strategy rerank.Strategy, o *Options) *client {
	c := &client{service: service}
	c.request = feed.Request{
		ClientID: "viewer",
		Request:  rerank.Request{Count: o.Count, Mode: mode, Strategy: strategy, DeadlineMs: o.deadlineMs()},
	}
	if mode == rerank.Stream {
		c.request.Player = o.player().description()
	}
	if o.Regions {
		c.request.Region = "file"
	}
	c.service.Histories = bandwidth.NewStore(1)
	c.service.Now = func() time.Time { return c.now }
	return c
}

func (c *client) ask(nowMs float64, offer []offered, rungs []rung, prefixMs float64) []pick {
	c.now, c.request.Videos = timeAt(nowMs), candidatesOf(offer, rungs, prefixMs)
	if err := c.service.Rerank(&c.request, &c.answer); err != nil {
		panic(err) // The options and the files were checked against the same limits.
	}
	return picksOf(c.answer.Slots, rungs)
}

func timeAt(ms float64) time.Time { return time.UnixMilli(int64(ms)) }

// measured is a transfer as a client reports it at nowMs, with its byte count off by the bandwidth error.
func (o *Options) measured(bytes, startMs, endMs, nowMs float64) bandwidth.Download {
	return bandwidth.Download{
		Bytes: int64(bytes * (1 + o.BandwidthError)), DurationMs: endMs - startMs,
		TTFBMs: o.firstByteMs(), HasTTFB: bytes > 0,
		AgeMs: max(0, nowMs-endMs), HasAge: true,
	}
}
