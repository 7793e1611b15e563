package bandwidth

import (
	"math"
	"slices"
)

// idleMs is how long a connection is taken to stay open, with the window that it has reached.
const idleMs = 30_000

// measure learns from the transfers of one message on one network class, which come last first.
func (h *History) measure(m *TransferModel, transfers []transfer) {
	network := transfers[0].Network
	l, reference := &h.links[network.class()], h.samples.referenceKbps(network.class(), transfers)
	if h.samples.dropCacheHits(network.class(), reference) { // They came before there was anything to judge them by.
		h.filter, l.roundTrip = waitFilter{}, roundTrip{}
	}
	transfers = withoutCacheHits(transfers, reference)
	if len(transfers) == 0 {
		return
	}
	oldest := transfers[len(transfers)-1]
	waitMeasured := l.roundTrip.observe(m, transfers)
	if waitMeasured || h.lastUsed() != l {
		h.filter = waitFilter{}
	}
	connectionMs := oldest.endAgeMs + oldest.DurationMs + idleMs
	connecting := !waitMeasured && (!l.used || float64(l.lastRoundAge) > connectionMs)

	var scratch [16]span
	busy := scratch[:0]
	for _, t := range transfers {
		busy = append(busy, span{endAgeMs: t.endAgeMs, ms: t.DurationMs, bytes: float64(t.Bytes)})
	}
	busy = joinOverlaps(busy, roundingMs)
	l.recordRound(busy)
	known := h.evidence(network, 0, 1).slow
	if !waitMeasured {
		h.learnWait(m, busy, network, known, connecting)
	}

	flows, rttMs := scratch[:0], h.rttMs(network, 0)
	windowBytes := initialWindow + h.samples.bytesSince(connectionMs, network)
	mostKbps := math.Inf(1)
	if known.weight >= 4*sparseMs {
		mostKbps = kbpsOf(known.mean())
	}
	for _, t := range slices.Backward(transfers) {
		if s, informative := flowOf(t, m.waits(connecting)*rttMs); informative {
			if t.hasFirstByte() {
				windowBytes = m.allowForSlowStart(&s, min(t.TTFBMs, rttMs), windowBytes, mostKbps)
			}
			flows = append(flows, s)
		}
		connecting, windowBytes = false, windowBytes+float64(t.Bytes)
	}
	flows = joinOverlaps(flows, 0)
	if waitMeasured { // Otherwise the filter puts their slowness down to the wait.
		flows = withoutAudio(flows, reference)
	}
	h.samples.addAll(flows, network)
}

// learnWait updates the filter with a message's busy spans, oldest first.
func (h *History) learnWait(m *TransferModel, busy []span, network Network, known moments, connecting bool) {
	const firstMessageRise = 6
	r := &h.links[network.class()].roundTrip
	_, ceiling := h.samples.bounds(network, totalMs(busy))
	mostKbps, knownMs, highestKbps := kbpsOf(ceiling), known.weight, networks[network].kbps
	for _, b := range busy {
		switch {
		case b.bytes <= headerBytes:
			if b.ms >= stallMs {
				h.filter = waitFilter{} // The filter cannot model a stall, so the samples take over.
			}
		case knownMs >= sparseMs && b.ms < r.ms()/4:
			r.set(0.85*r.ms(), r.variance()) // The span is probably a cache hit, but enough such spans will bring the wait down.
		case knownMs >= sparseMs && b.kbps() > mostKbps:
			// This span is probably a cache hit too. Its sample lifts the ceiling for the next.
		default:
			if h.filter.seen == 0 && known.weight >= sparseMs {
				h.filter = settledAt(kbpsOf(known.mean()))
			}
			b.ms = max(b.ms, 8*b.bytes/mostKbps)
			h.filter.save(h.filter.predict(m, r, network).correct(m, b, connecting), r, r.ceilingMs(network, 1), mostKbps)
			// On a new link no sample bounds a cache hit, so the spans before it do. They cannot lift the bound
			// step by step as samples do, so it is looser.
			if known.weight < sparseMs {
				knownMs += 8 * b.bytes / h.filter.kbps()
				highestKbps = max(highestKbps, h.filter.kbps())
				if knownMs >= sparseMs {
					mostKbps = min(kbpsOf(ceiling), firstMessageRise*highestKbps)
				}
			}
		}
		connecting = false
	}
}
