package bandwidth

import (
	"cmp"
	"slices"
	"time"
)

// History is all that is known of one client's links. It has a fixed size and
// no pointers, so a copy is a snapshot. The zero value knows nothing.
type History struct {
	unixMs  int64 // the time of the latest message, from which every age counts back
	samples samples
	links   [classes]link
	dedup   dedupRing
	filter  waitFilter // The filter describes the network class that was last used.
	player  playerState
	place   Place
}

// link is what is known of one network class besides its rate.
type link struct {
	roundTrip     roundTrip
	lastRoundKbps float32
	lastRoundAge  age
	used          bool
}

// age is a time before History.unixMs, in ms. It stops at MaxAge.
type age uint32

func (a age) plus(ms float64) age { return age(min(float64(a)+ms+0.5, maxAgeMs)) }

// elapsedMs is the time since the latest message. A clock that was set back gives 0.
func (h *History) elapsedMs(now time.Time) float64 {
	return float64(max(0, now.UnixMilli()-h.unixMs))
}

// Record adds the downloads of one message that arrived at now. Those that it
// does not use are appended to skips, in order.
func (h *History) Record(now time.Time, downloads []Download, skips []Skip) []Skip {
	return h.RecordUnder(&servedTransfers, now, downloads, skips)
}

// RecordUnder is Record with other constants than those served, for fitting them.
func (h *History) RecordUnder(m *TransferModel, now time.Time, downloads []Download, skips []Skip) []Skip {
	h.advance(now)
	firstSkip := len(skips)
	for i := range downloads {
		if !downloads[i].possible() {
			skips = append(skips, Skip{i, Invalid})
		}
	}
	var scratch [16]transfer
	transfers, skips := h.dedup.selectFresh(appendTransfers(scratch[:0], downloads), skips)
	slices.SortFunc(skips[firstSkip:], func(a, b Skip) int { return a.Index - b.Index })
	h.ageOverlappedSamples(transfers)

	groupByClass(transfers)
	for len(transfers) > 0 {
		n := 1
		for n < len(transfers) && transfers[n].Network.class() == transfers[0].Network.class() {
			n++
		}
		h.measure(m, transfers[:n])
		transfers = transfers[n:]
	}
	return skips
}

// groupByClass puts the class that was used first at the front, so that what it
// showed can bound the transfers that came after.
func groupByClass(transfers []transfer) {
	var oldestMs [classes]float64
	for _, t := range transfers {
		oldestMs[t.Network.class()] = max(oldestMs[t.Network.class()], t.endAgeMs+t.DurationMs)
	}
	slices.SortStableFunc(transfers, func(a, b transfer) int {
		first, second := a.Network.class(), b.Network.class()
		return cmp.Or(cmp.Compare(oldestMs[second], oldestMs[first]), cmp.Compare(first, second))
	})
}

// advance moves the history's present to now, and forgets what has expired.
func (h *History) advance(now time.Time) {
	ms := h.elapsedMs(now)
	h.unixMs = now.UnixMilli()
	h.samples.addAge(ms)
	h.filter.fade(ms)
	for i := range h.links {
		l := &h.links[i]
		l.roundTrip.fade(ms)
		l.lastRoundAge = l.lastRoundAge.plus(ms)
		if float64(l.lastRoundAge) >= maxAgeMs {
			*l = link{}
		}
	}
	if h.player.guessKbps > 0 {
		h.player.guessAge = h.player.guessAge.plus(ms)
	}
	for i := range h.dedup.keys[:h.dedup.count] {
		h.dedup.keys[i].endAge = h.dedup.keys[i].endAge.plus(ms)
	}
}

// expire drops what was measured longer than memory before now.
func (h *History) expire(now time.Time, memory time.Duration) {
	limitMs := float64(memory.Milliseconds()) - h.elapsedMs(now)
	if limitMs <= 0 {
		*h = History{}
		return
	}
	h.samples.dropFrom(limitMs)
	for i := range h.links {
		if float64(h.links[i].lastRoundAge) >= limitMs {
			h.links[i] = link{}
		}
	}
}

// ageOverlappedSamples ages the samples that would fall among a newer message's transfers. Messages that were held up
// arrive together, each saying that it has only just ended; their order is then the better guide.
func (h *History) ageOverlappedSamples(transfers []transfer) {
	previousEndMs, endMs, startMs := maxAgeMs, maxAgeMs, 0.0
	for _, l := range h.links {
		if l.used {
			previousEndMs = min(previousEndMs, float64(l.lastRoundAge))
		}
	}
	for _, t := range transfers {
		endMs, startMs = min(endMs, t.endAgeMs), max(startMs, t.endAgeMs+t.DurationMs)
	}
	const longestHoldMs = 60_000
	if endMs <= previousEndMs && startMs > previousEndMs {
		h.samples.addAge(min(startMs-previousEndMs, longestHoldMs))
	}
}

// lastUsed is the link of the latest download, or nil.
func (h *History) lastUsed() (last *link) {
	for i := range h.links {
		if l := &h.links[i]; l.used && (last == nil || l.lastRoundAge < last.lastRoundAge) {
			last = l
		}
	}
	return last
}

// recordRound takes a message's busy spans, oldest first.
func (l *link) recordRound(busy []span) {
	ended := age(0).plus(busy[len(busy)-1].endAgeMs)
	if l.used && ended > l.lastRoundAge {
		return
	}
	var round span
	for _, s := range busy {
		round.bytes += s.bytes
		round.ms += s.ms
	}
	l.lastRoundKbps, l.lastRoundAge, l.used = float32(round.kbps()), ended, true
}

// current gives the class that a request means. If it names no network, that is the last class that was named.
func (h *History) current(network Network) Network {
	class := network.class()
	if class != Unknown {
		return class
	}
	for c := WiFi; c < classes; c++ {
		if h.links[c].used && (class == Unknown || h.links[c].lastRoundAge < h.links[class].lastRoundAge) {
			class = c
		}
	}
	return class
}

// latestLink returns the most recently used link that applies to network, has not expired and is wanted, or nil.
func (h *History) latestLink(network Network, elapsedMs float64, wanted func(link) bool) *link {
	var latest *link
	for _, class := range [...]Network{h.current(network), Unknown} {
		l := &h.links[class]
		if wanted(*l) && float64(l.lastRoundAge)+elapsedMs < maxAgeMs &&
			(latest == nil || l.lastRoundAge < latest.lastRoundAge) {
			latest = l
		}
	}
	return latest
}

func (h *History) rttMs(network Network, elapsedMs float64) float64 {
	if l := h.latestLink(network, elapsedMs, func(l link) bool { return l.roundTrip.weight > 0 }); l != nil {
		return l.roundTrip.ms()
	}
	return networks[network].rttMs
}

// LastRoundKbps is the latest message's bytes over its time, waits included,
// which is how the NetRec paper measures. It reports whether there was one.
func (h *History) LastRoundKbps(now time.Time, network Network) (float64, bool) {
	if l := h.latestLink(network, h.elapsedMs(now), func(l link) bool { return l.used }); l != nil {
		return float64(l.lastRoundKbps), true
	}
	return 0, false
}
