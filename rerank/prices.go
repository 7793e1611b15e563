package rerank

// The default prices are in watched seconds, each scoring what those of the best
// list do. They were chosen by replaying sessions: see docs/planning.md.
const (
	waitSeconds = 7.0
	// A megabyte's price falls from the first to the second as the link gets faster, and is halfway at halfPriceKbps.
	// On a slow link it holds up other fetching, and on a fast one it does not.
	slowMegabyteSeconds, fastMegabyteSeconds = 0.33, 0.014
	halfPriceKbps                            = 8000.0
)

// prices turn waiting, data and leaving into the unit of the scores.
type prices struct {
	perWaitMs     float64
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
func (m *model) setPrices(costs Costs, length int, score, watchMs float64) {
	const leastWatchMs = 1000
	perWatchMs, fastness := score/max(watchMs, leastWatchMs*float64(length)), m.link.Kbps/halfPriceKbps
	megabyteSeconds := mix(fastMegabyteSeconds, slowMegabyteSeconds, 1/(1+fastness*fastness))
	m.prices = prices{
		perWaitMs: waitSeconds * perWatchMs, pricesWaiting: costs.WaitSecond.Set,
		perByte: megabyteSeconds * perWatchMs / 1000, chargesAll: costs.Megabyte.Set,
		usualScore: score/float64(length) + tiny,
	}
	if costs.WaitSecond.Set {
		m.perWaitMs = costs.WaitSecond.Value / 1000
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

// costOf is all that some waiting on a video of this score costs.
func (p *prices) costOf(w waits, score float64) float64 {
	return p.perWaitMs*w.ms + p.perGiveUp*w.giveUp + score*w.lost
}
