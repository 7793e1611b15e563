package bandwidth

import (
	"cmp"
	"slices"
	"time"
)

// Throughput is a player's own smoothed estimate of its link, such as CMCD's mtp.
type Throughput struct {
	Kbps    float64 // above 0
	Time    time.Time
	Network Network
	// PlayerMs is the time by the player's clock, or 0. However wrong it is, it puts that player's reports in order.
	PlayerMs int64
	Opening  bool // sent before any video had arrived, and so a guess
	Idle     bool // not sent for a fetch, so the player may be repeating an old estimate
}

// playerState is what a history needs to tell a new estimate from a guess or an old one.
type playerState struct {
	guessKbps float32 // the latest opening estimate, or 0
	guessAge  age
	clockMs   uint32 // the low bits of the latest PlayerMs that was used, or 0
}

const (
	// throughputMs is the transfer time that an estimate stands for. Players' faster averages have half-lives of 2 to 3 s.
	throughputMs = 2000
	// throughputSwing is the deviation of the level, over the level, that smoothing is taken to hide.
	throughputSwing = 0.1
	// guessLifeMs is how long a fetching player may keep its opening guess. Shaka waits for 128 kB of video.
	guessLifeMs = 10_000
)

// recordThroughputs adds a message's estimates in order of time, and appends those that it does not use to skips.
func (h *History) recordThroughputs(now time.Time, sent []Throughput, skips []Skip) []Skip {
	h.advance(now)
	order := make([]int, len(sent))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		return cmp.Or(sent[i].Time.Compare(sent[j].Time), cmp.Compare(sent[j].Kbps, sent[i].Kbps))
	})
	firstSkip := len(skips)
	nowMs := max(now.UnixMilli(), sent[order[len(order)-1]].Time.UnixMilli()) // The sender's clock may be ahead.
	for _, i := range order {
		t := &sent[i]
		ageMs := float64(nowMs - t.Time.UnixMilli())
		if reason := h.throughputFault(t, ageMs); reason != "" {
			skips = append(skips, Skip{i, reason})
		} else {
			h.addThroughput(t, ageMs)
		}
		if t.Opening {
			h.noteGuess(t, ageMs)
		}
	}
	slices.SortFunc(skips[firstSkip:], func(a, b Skip) int { return a.Index - b.Index })
	return skips
}

// throughputFault gives the reason to skip an estimate, or "". An estimate sums up the ones before it, so
// one that is no newer than the link's last measurement adds nothing.
func (h *History) throughputFault(t *Throughput, ageMs float64) Reason {
	l, p := &h.links[t.Network.class()], &h.player
	sinceGuessMs := float64(p.guessAge) - ageMs
	switch {
	case ageMs >= maxDownloadAgeMs:
		return Expired
	case t.Opening, float32(t.Kbps) == p.guessKbps && (t.Idle || sinceGuessMs < guessLifeMs):
		return Guess
	case t.Kbps > networks[t.Network].mostKbps:
		return TooFast
	case l.used && (ageMs >= float64(l.lastRoundAge) || t.Idle && float32(t.Kbps) == l.lastRoundKbps), p.hasPassed(t):
		return Repeat
	}
	return ""
}

// hasPassed says whether the player's clock has already shown t's time. One that is far behind has been set back.
func (p *playerState) hasPassed(t *Throughput) bool {
	const setBackMs = 3_600_000
	return t.PlayerMs != 0 && p.clockMs != 0 && p.clockMs-uint32(t.PlayerMs) < setBackMs
}

// noteGuess remembers an opening estimate, unless the player carried it over from its last video.
func (h *History) noteGuess(t *Throughput, ageMs float64) {
	if kbps := float32(t.Kbps); kbps != h.links[t.Network.class()].lastRoundKbps &&
		(h.player.guessKbps == 0 || ageMs <= float64(h.player.guessAge)) {
		h.player.guessKbps, h.player.guessAge = kbps, age(0).plus(ageMs)
	}
}

// addThroughput gives an estimate the throughputMs before it. The sample before gives up what they share, so a
// link's weight grows no faster than the clock, however many estimates come.
func (h *History) addThroughput(t *Throughput, ageMs float64) {
	class := t.Network.class()
	l := &h.links[class]
	if l.used {
		h.samples.shortenNewest(class, throughputMs-(float64(l.lastRoundAge)-ageMs))
	}
	_, ceiling := h.samples.bounds(t.Network, throughputMs)
	level := min(levelOf(t.Kbps), ceiling)
	h.samples.add(sample{
		age: age(0).plus(ageMs + throughputMs/2), ms: throughputMs, level: float32(level),
		deviation: deviationOf(square(throughputSwing * level)), class: class,
	})
	l.lastRoundKbps, l.lastRoundAge, l.used = float32(t.Kbps), age(0).plus(ageMs), true
	h.filter = waitFilter{}
	if t.PlayerMs != 0 {
		h.player.clockMs = uint32(t.PlayerMs)
	}
	if float32(t.Kbps) == h.player.guessKbps {
		h.player.guessKbps, h.player.guessAge = 0, 0
	}
}
