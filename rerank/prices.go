package rerank

// The default prices are in watched seconds, each scoring what those of the best
// list do. They were chosen by replaying sessions: see docs/planning.md.
const (
	// Viewers who are used to a fast link mind waiting more. The price is halfway between these at halfWaitKbps.
	slowWaitSeconds, fastWaitSeconds = 3.5, 70.0
	halfWaitKbps                     = 50_000.0
	openingWeight                    = 3.0 // of the wait for the first frame of a feed, over other waiting
	// On a slow link a megabyte holds up other fetching, and on a fast one it does not.
	slowMegabyteSeconds, fastMegabyteSeconds = 0.6, 0.05
	halfMegabyteKbps                         = 8000.0
	// An app that has not described its player may not expect deep preloads, so its megabytes cost more.
	slowUndescribedSeconds, fastUndescribedSeconds = 2.0, 0.08
)

// prices turn waiting, data and leaving into the unit of the scores.
type prices struct {
	perWaitMs     float64
	perPlainMs    float64 // of waiting, before the default price rises with the link
	perOpeningMs  float64 // of the wait for an opener's start
	mostOpening   float64 // that the default prices may add to the plain cost of that start
	perByte       float64
	pricesWaiting bool // the caller does
	// chargesAll is false under the default price, which is only for the bytes that a deeper preload or buffer
	// adds. A score is taken to have paid for watching its video, so that a good link gets the best renditions.
	chargesAll bool
	usualScore float64 // of a video in the best list
	laterScore float64 // of the videos after the list
	perGiveUp  float64 // the part of the session that may end, from a place in the middle of the list
}

// setPrices takes the best list's length, the sum of its scores, and that of its watch times.
func (m *model) setPrices(costs Costs, fixesRenditions bool, length int, score, watchMs float64) {
	const leastWatchMs = 1000
	perWatchMs, fastness := score/max(watchMs, leastWatchMs*float64(length)), m.link.Kbps/halfMegabyteKbps
	slowSeconds, fastSeconds := slowMegabyteSeconds, fastMegabyteSeconds
	if !m.described {
		slowSeconds, fastSeconds = slowUndescribedSeconds, fastUndescribedSeconds
	}
	megabyteSeconds := mix(fastSeconds, slowSeconds, 1/(1+fastness*fastness))
	m.prices = prices{
		perPlainMs: slowWaitSeconds * perWatchMs, pricesWaiting: costs.WaitSecond.Set,
		perByte: megabyteSeconds * perWatchMs / 1000, chargesAll: costs.Megabyte.Set,
		usualScore: score/float64(length) + tiny,
	}
	if costs.WaitSecond.Set {
		m.perPlainMs = costs.WaitSecond.Value / 1000
	}
	m.perWaitMs, m.perOpeningMs = m.perPlainMs, m.perPlainMs
	if m.described && !fixesRenditions && !m.pricesWaiting {
		// These prices would lower a fixed rendition for a whole video, to start it only a little sooner.
		m.perWaitMs = mix(fastWaitSeconds, slowWaitSeconds, 1/(1+m.link.Kbps/halfWaitKbps)) * perWatchMs
		m.perOpeningMs = m.perWaitMs
		if m.unqueued && m.PicksByLadder() {
			m.perOpeningMs *= openingWeight
		}
	}
	if costs.Megabyte.Set {
		m.perByte = costs.Megabyte.Value / 1e6
	}
	m.laterScore = laterVideos * m.usualScore
	m.perGiveUp = m.patience.LeaveShare * (m.laterScore + score/2)
}

func (p *prices) costs() Costs {
	return Costs{Optional{1000 * p.perWaitMs, true}, Optional{1e6 * p.perByte, true}}
}

// openingCost is that of the wait for a feed's first frame. Its higher prices are
// for choosing among good videos, so they alone must never put a poor one in the best one's stead.
func (p *prices) openingCost(ms float64) float64 {
	return min(p.perOpeningMs*ms, p.perPlainMs*ms+p.mostOpening)
}

// perDelayMs is what a little more waiting on a video of this score costs, with the viewers who give up.
func (m *model) perDelayMs(score float64) float64 {
	return m.perWaitMs + (m.perGiveUp+score)/m.patience.MeanMs
}

// costOf is all that some waiting on a video of this score costs.
func (p *prices) costOf(w waits, score float64) float64 {
	return p.perWaitMs*w.ms + p.perGiveUp*w.giveUp + score*w.lost
}
