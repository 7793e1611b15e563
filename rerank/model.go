package rerank

// model predicts what a player and a viewer make of a clip. It holds what it needs of one request.
type model struct {
	Player
	described bool // the app has said what its player is
	unqueued  bool // nothing is ahead of the list
	link      *Link
	rttMs     float64
	scenarios [scenarios]scenario
	weights   [scenarios]float64 // the scenarios' own
	patience  Patience
	inOutage  waits   // of a view that meets an outage with nothing buffered
	carry     float64 // the share of spare link time that one video does not use, and that passes to the next
	unreached float64 // the chance that a viewer leaves while a video is among the preloads
	prices
}

// These were fitted to simulated waiting: see docs/planning.md.
const (
	// A player's measured rate varies, so each threshold is blurred by this share, and by more on a link that swings.
	leastBlur, blurPerSwing = 0.05, 0.52
	// In a dip, a player that picks still needs this share of its bitrate above the lowest.
	switchingShare, atStartShare = 0.46, 0.66
	dipMs                        = 6000.0 // with this much video in hand, half of the dips pass unseen
	fillMs                       = 7800.0 // a view this much longer than its buffer has half of it, on average
	coldDelay                    = 0.63   // a late start's delay, over that of a stall
	halfGraceMs                  = 560.0  // half of the delays of this length pass the viewer's grace
	crowding                     = 3.3    // how soon a busy view leaves no link time
)

func (m *model) reset(req *Request) {
	m.Player, m.described, m.unqueued = req.Player, req.Player != Player{}, len(req.Queued) == 0
	if !m.described {
		m.Player = DefaultPlayer()
	}
	m.link, m.rttMs, m.patience = &req.Link, req.Link.RTTMs, req.Patience
	m.scenarios = scenariosOf(&req.Link)
	for k := range m.weights {
		m.weights[k] = m.scenarios[k].weight
	}
	m.inOutage = m.endure(1/tiny, outageMs)
	m.carry = min(1, positive(float64(m.PreloadCount)-1)/2)
	m.unreached = float64(m.PreloadCount) * (1 - staysAfter(1, 1))
}

// demand is what a clip asks of the link in one scenario, and what it scores, at the rungs that the player takes there.
type demand struct {
	score     float64
	kbps      float64
	load      float64 // the link time that one unit of playing time takes; above 1, the buffer drains
	dipLoad   float64 // the same, after the player has reacted to a dip
	startKbit float64
}

type demands [scenarios]demand

// demandAt is for a player that keeps to one rung.
func (m *model) demandAt(c *clip, r *rung, s *scenario) demand {
	load := r.kbps * s.perKbps
	return demand{r.score, r.kbps, load + c.roundTripLoad, load * c.overhead, r.startKbit}
}

func (m *model) findDemands(c *clip) {
	stuck, lowest := atStartShare, &c.rungs[0]
	if m.Picks == EachSegment {
		stuck = switchingShare
	}
	for k := range c.demands {
		s, d := &m.scenarios[k], &c.demands[k]
		if *d = m.demandAt(c, lowest, s); c.height == 1 {
			continue
		}
		// The player's measured rate varies, so each threshold is soft.
		meterKbps, blur := s.kbps, leastBlur+blurPerSwing*s.swing
		for i := 1; i < c.height; i++ {
			below, r := &c.rungs[i-1], &c.rungs[i]
			above := meterKbps - r.minKbps
			reached := 0.5 + above*(1+blur)/(2*(2*positive(above)-above+blur*(meterKbps+r.minKbps)))
			d.score += reached * (r.score - below.score)
			d.kbps += reached * (r.kbps - below.kbps)
			d.startKbit += reached * (r.startKbit - below.startKbit)
		}
		d.load = d.kbps*s.perKbps + c.roundTripLoad
		d.dipLoad = mix(lowest.kbps, d.kbps, stuck) * s.perKbps * c.overhead
	}
}

// startBlind corrects the demands for a player that has measured nothing, and so starts in the first rung.
func (m *model) startBlind(c *clip, start *head) {
	for k := range c.demands {
		d, first := &c.demands[k], m.demandAt(c, &c.rungs[c.first], &m.scenarios[k])
		if m.Picks == AtStart {
			*d = first
		} else {
			d.score, d.startKbit = mix(first.score, d.score, start.lost), first.startKbit
		}
	}
}

// head is the start of a clip that is on the device as a view begins, and what follows from that in any scenario.
type head struct {
	heldMs    float64
	reach     float64 // the share of viewers who watch past it
	lost      float64 // the share of the score that is lost if all of those give up
	restMs    float64 // how much more of the clip they watch
	leadMs    float64 // in hand as the rest begins to be fetched, beside the segment that plays
	fillMs    float64 // what an idle link would add to that, on average over the view
	urgentMs  float64 // the mean that is fetched ahead of any preload while it plays
	fetchedMs float64 // the mean that is fetched in all, with the head
}

func (c *clip) findHead(heldMs float64, h *head) {
	if heldMs >= c.DurationMs {
		*h = head{heldMs: c.DurationMs, fetchedMs: c.DurationMs}
		return
	}
	reach, watchedMs := c.at(heldMs)
	lowMs := min(c.lowMs, c.bufferMs)
	h.heldMs, h.reach, h.restMs = heldMs, reach, (c.wholeViewMs-watchedMs)/(reach+tiny)
	h.lost = 1 - watchedMs/(max(c.WatchMs, c.wholeViewMs)+tiny)
	h.urgentMs = c.watchedMs(c.DurationMs-lowMs) - c.watchedMs(heldMs-lowMs)
	c.fitBuffer(h)
}

// fitBuffer sets what depends on the clip's buffer.
func (c *clip) fitBuffer(h *head) {
	heldMs, fullMs := min(h.heldMs, c.bufferMs), min(c.bufferMs, c.DurationMs)
	h.leadMs, h.fillMs = positive(heldMs-c.segmentMs), (fullMs-heldMs)*h.restMs/(h.restMs+fillMs+fullMs)
	h.fetchedMs = h.heldMs + c.watchedMs(c.DurationMs-c.bufferMs) - c.watchedMs(h.heldMs-c.bufferMs)
}

// waits is the mean of what a view is kept waiting.
type waits struct {
	ms     float64
	late   float64 // the chance of waiting past OnTimeMs
	giveUp float64
	lost   float64 // the share of the score that giving up loses
}

func (w waits) towards(other waits, share float64) waits {
	return waits{
		mix(w.ms, other.ms, share), mix(w.late, other.late, share),
		mix(w.giveUp, other.giveUp, share), mix(w.lost, other.lost, share),
	}
}

// endure takes the odds of a delay past OnTimeMs, which would lose a whole view.
func (m *model) endure(odds, delayMs float64) waits {
	mostMs := m.patience.MeanMs + GraceMs - OnTimeMs
	soonMs, longMs := delayMs+halfGraceMs, delayMs+mostMs
	per := odds / ((1 + odds) * soonMs * longMs)
	late, giveUp := per*soonMs*longMs, per*delayMs*delayMs
	return waits{late*OnTimeMs + per*soonMs*delayMs*mostMs, late, giveUp, giveUp}
}

// findStalls is for a view that starts at once. Each loop is short, so that the processor overlaps its turns.
func (m *model) findStalls(h *head, all *demands, into *[scenarios]waits) {
	if h.restMs <= 0 {
		*into = [scenarios]waits{}
		return
	}
	var odds, delaysMs, outages [scenarios]float64
	for k := range all {
		d, s := &all[k], &m.scenarios[k]
		leadMs := h.leadMs + h.fillMs*positive(1-d.load)
		workMs, allowedMs := d.dipLoad*h.restMs, h.restMs+leadMs+OnTimeMs
		odds[k], delaysMs[k] = s.lateOdds(workMs/allowedMs, dipMs/(dipMs+leadMs)), s.delayMs(workMs, allowedMs)
		outages[k] = s.outage * outageMs / (outageMs + leadMs)
	}
	for k := range into {
		w := m.endure(odds[k], delaysMs[k]).towards(m.inOutage, outages[k])
		into[k] = waits{h.reach * w.ms, h.reach * w.late, h.reach * w.giveUp, h.lost * w.giveUp}
	}
}

// addColdStarts takes a view's stalls, and adds the wait for a start that it must first fetch.
func (m *model) addColdStarts(c *clip, all *demands, to *[scenarios]waits) {
	// Round trips do not vary with the rate, but as they near the threshold they decide.
	fixedMs := min(c.startTripsMs, 0.8*OnTimeMs)
	allowedMs := OnTimeMs - fixedMs
	perAllowedMs := 1 / allowedMs
	for k := range to {
		s, then := &m.scenarios[k], &to[k]
		workMs := all[k].startKbit*s.perKbps*c.startWork + c.startTripsMs - fixedMs
		overMs := positive(workMs - allowedMs)
		w := m.endure(s.lateOdds(workMs*perAllowedMs, 1), coldDelay*s.delayShare*workMs+overMs)
		w.ms += (1 - w.late) * (fixedMs + workMs - overMs)
		w = w.towards(m.inOutage, s.outage)
		stays := 1 - w.giveUp
		*then = waits{
			w.ms + stays*then.ms, w.late + (1-w.late)*then.late, w.giveUp + stays*then.giveUp, w.lost + stays*then.lost,
		}
	}
}

// spareMs is the link time that a view leaves for preloading others, if this much of it is fetched first.
func (c *clip) spareMs(d *demand, urgentMs float64) float64 {
	// This falls as the view less its fetching does, but never to 0, since views and rates vary.
	busy := d.load * urgentMs * c.perWatchMs
	return c.idleMs / (1 + busy*(1+busy*(1+crowding*busy)))
}
