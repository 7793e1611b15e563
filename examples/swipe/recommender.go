package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"

	"feedfit/handlers/client"
)

const (
	listLength  = 6
	offerLength = 12
	// repeatGap is how many videos pass before one may come again, if there are enough.
	repeatGap = 20
)

// listRequest is what the browser package gives the page's nextList, and what the page adds.
type listRequest struct {
	Player  *client.Player  `json:"player"`
	Queued  []client.Queued `json:"queued"`
	Device  string          `json:"device"`
	Network string          `json:"network"`

	Seed   uint64   `json:"seed"`   // chooses the offers
	Number int      `json:"number"` // of this list, from 0
	Listed []string `json:"listed"` // ids of the latest videos, the oldest first
	Tuned  bool     `json:"tuned"`  // the tuned app asks, which takes no plan
}

// list is feedfit's answer, with what the browser package and the page need to know of each video.
type list struct {
	*client.List
	Videos []video `json:"videos"`
	// Planned is false if feedfit gave no answer.
	Planned bool `json:"planned"`
}

type video struct {
	client.Video
	URL        string      `json:"url,omitempty"` // of its playlist
	DurationMs float64     `json:"duration_ms"`
	WatchMs    float64     `json:"watch_ms"`
	Renditions []rendition `json:"renditions"`
	Title      string      `json:"title"`
	Creator    string      `json:"creator,omitempty"`
}

type rendition struct {
	client.Rendition
	URL string `json:"url,omitempty"` // of its MP4
}

// recommend stands in for a real recommender: it draws clips that were not listed lately, and ranks them by their
// mean watch time.
func recommend(clips []*clip, asked *listRequest) []*clip {
	gap := min(repeatGap, len(asked.Listed), max(len(clips)-listLength, len(clips)/2))
	lately := asked.Listed[len(asked.Listed)-gap:]
	offer := slices.DeleteFunc(slices.Clone(clips), func(c *clip) bool { return slices.Contains(lately, c.id) })
	rng := rand.New(rand.NewPCG(asked.Seed, uint64(asked.Number)+1))
	rng.Shuffle(len(offer), func(i, j int) { offer[i], offer[j] = offer[j], offer[i] })
	offer = offer[:min(offerLength, len(offer))]
	slices.SortStableFunc(offer, func(a, b *clip) int { return cmp.Compare(b.meanWatchMs, a.meanWatchMs) })
	return offer
}

func candidateOf(c *clip) client.Candidate {
	candidate := client.Candidate{ID: c.id, Score: c.meanWatchMs, DurationMs: c.DurationMs, WatchMs: c.meanWatchMs}
	for i, r := range c.Renditions {
		candidate.Renditions = append(candidate.Renditions, client.Rendition{
			ID: fmt.Sprint(i + 1), SizeBytes: r.SizeBytes, Kbps: r.Kbps, StartBytes: r.StartBytes,
			Score: new(c.meanWatchMs * c.Worth(r)),
		})
	}
	return candidate
}

// request is the part of feedfit's that comes from the page.
func (asked *listRequest) request() *client.Request {
	request := &client.Request{Player: asked.Player, Queued: asked.Queued, Device: asked.Device, Network: asked.Network}
	if asked.Tuned {
		request.Strategy = "as_sent"
	}
	return request
}

// nextList always gives a list. If feedfit fails, it is the recommender's own.
func (s *site) nextList(ctx context.Context, v *viewer, request *client.Request, offer []*clip) list {
	request.ClientID, request.Count = v.id, listLength
	for _, c := range offer {
		request.Candidates = append(request.Candidates, candidateOf(c))
	}
	planned := s.feedfit.Rerank(ctx, request)
	if planned.Fallback != nil {
		log.Print("serving our own order: ", planned.Fallback)
	}
	answer := list{List: planned, Videos: []video{}, Planned: planned.Fallback == nil}
	for _, listed := range planned.Videos {
		answer.Videos = append(answer.Videos, describe(listed, offer[listed.Index], "/viewers/"+v.id+"/media/"))
	}
	return answer
}

// describe adds to one of feedfit's videos what it was told of it, and where to fetch it.
func describe(listed client.Video, c *clip, folder string) video {
	described := video{Video: listed, DurationMs: c.DurationMs, WatchMs: c.meanWatchMs, Title: c.title, Creator: c.creator}
	for _, r := range candidateOf(c).Renditions {
		described.Renditions = append(described.Renditions, rendition{Rendition: r})
	}
	if c.playlist != "" {
		described.URL = folder + c.playlist
	}
	for i, file := range c.files {
		described.Renditions[i].URL = folder + file
	}
	return described
}
