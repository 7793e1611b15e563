package replay

import (
	"slices"
	"strings"

	"feedfit/playback/session"
	"feedfit/rerank"
)

// playerKind is one of the protocol's players.
type playerKind struct {
	name        string
	segmentMs   float64
	firstByteMs float64
	picks       rerank.Picks
	ladder      []float64 // the default
	described   bool      // its app sends player
}

// These name the players.
const (
	HLS2   = "hls-2"
	HLS4   = "hls-4"
	MP4    = "mp4"
	Single = "single"
	Fixed  = "fixed"
)

const preloadCount = 3

var (
	usualLadder = []float64{0.5, 0.25}
	playerKinds = []playerKind{
		{HLS2, 2000, 40, rerank.EachSegment, usualLadder, true},
		{HLS4, 4000, 100, rerank.EachSegment, usualLadder, true},
		{MP4, 1000, 40, rerank.AtStart, usualLadder, true},
		{Single, 1000, 40, rerank.Never, nil, true},
		{Fixed, 1000, 40, rerank.Never, usualLadder, false},
	}
)

// PlayerNames lists the players for a message.
func PlayerNames() string {
	var names []string
	for _, p := range playerKinds {
		names = append(names, p.name)
	}
	return strings.Join(names, ", ")
}

// player is nil if the options name none.
func (o *Options) player() *playerKind {
	if i := slices.IndexFunc(playerKinds, func(p playerKind) bool { return p.name == o.Player }); i >= 0 {
		return &playerKinds[i]
	}
	return nil
}

// description is what the app tells the service.
func (p *playerKind) description() rerank.Player {
	if !p.described {
		return rerank.Player{}
	}
	return rerank.Player{SegmentMs: p.segmentMs, PreloadCount: preloadCount, Picks: p.picks}
}

func (p *playerKind) simulated(v *viewer) session.Player {
	simulated := session.Player{
		Link: v.link, FirstByteMs: p.firstByteMs, SegmentMs: p.segmentMs, PreloadCount: preloadCount,
		Switches: p.picks == rerank.EachSegment,
	}
	if v.kind == recentViewer { // An app that was closed for hours has forgotten its rate.
		simulated.History = v.history
	}
	return simulated
}
