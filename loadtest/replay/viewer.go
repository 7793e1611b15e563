package replay

import (
	"math"
	"math/rand/v2"

	"feedfit/playback/session"
)

// These constants define a session. Its viewer is not the planner's model of one, so they are stated again here.
const (
	listsPerSession = 5
	graceMs         = 500 // waited on each video before patience starts to run out
	onTimeMs        = 200

	// A viewer's history is one download of this much of the link, which ended one of these times ago.
	historyMs              = 3000
	recentAgeMs, longAgeMs = 60_000, 8 * 3_600_000

	// After a video a viewer tires with the first chance, or the second if they would have watched under briefViewMs.
	tiresChance, tiresAfterBriefChance = 1.0 / 40, 3.0 / 40
	briefViewMs                        = 3000
)

// viewerKind is what is known of a viewer's link as the session begins. The kinds take turns.
type viewerKind int

const (
	recentViewer viewerKind = iota
	returningViewer
	newViewer
	viewerKinds
)

var viewerKindNames = [viewerKinds]string{"recent", "returning", "new"}

// viewer is one session's draws, the same for every contender.
type viewer struct {
	kind    viewerKind
	link    link
	history []session.Download
	offers  [][]offered
	// These are by place in the session, whichever video is there.
	patienceMs []float64
	leaves     []bool
	fatigue    []float64 // the viewer tires if the chance of that is above it
}

func (d *Data) drawViewer(file *TraceFile, number int, o *Options) (trace int, v viewer) {
	rng := rand.New(rand.NewPCG(o.Seed, uint64(number)))
	v.kind = viewerKind(number) % viewerKinds
	trace, v.link = file.drawLink(rng)
	for range listsPerSession {
		v.offers = append(v.offers, d.drawOffer(rng, o))
	}
	for range listsPerSession * o.Count {
		v.patienceMs = append(v.patienceMs, graceMs+o.Patience.MeanMs*rng.ExpFloat64())
		v.leaves = append(v.leaves, rng.Float64() < o.Patience.LeaveShare)
		v.fatigue = append(v.fatigue, rng.Float64())
	}
	remember := func(flowsMs, ageMs float64) {
		_, bytes := v.link.Transfer(flowsMs, flowsMs+historyMs, math.Inf(1))
		v.history = []session.Download{{Bytes: bytes, StartMs: -ageMs - historyMs - o.player().firstByteMs, EndMs: -ageMs}}
	}
	switch v.kind {
	case recentViewer:
		remember(-recentAgeMs-historyMs, recentAgeMs)
	case returningViewer:
		remember(rng.Float64()*v.link.trace.lengthMs(), longAgeMs)
	}
	return trace, v
}

// tires says whether the session ends after a view that would have lasted playMs.
func tires(fatigue, playMs float64) bool {
	return fatigue < tiresChance || playMs < briefViewMs && fatigue < tiresAfterBriefChance
}
