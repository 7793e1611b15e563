package bandwidth

import "slices"

// Two kinds of transfer mislead, and are known by how they differ from the others around them.
const (
	// A transfer of under briefMs that is cacheGain times as fast as the link came from a cache.
	briefMs   = 20
	cacheGain = 20
	// A transfer of under audioBytes, such as an audio segment, is slowed by every hiccup.
	audioBytes = 100_000
	// referenceLifeMs is how long samples speak against such transfers. If no others come, they are then believed.
	referenceLifeMs = 120_000
)

func (d *Download) isBrief() bool { return d.DurationMs < briefMs && d.Bytes >= smallBytes }

// referenceKbps is a link's rate by its fresh samples and the transfers of neither kind, or 0 if they are too few.
func (s *samples) referenceKbps(class Network, transfers []transfer) float64 {
	var all moments
	for _, old := range s.all() {
		if old.class.appliesTo(class) && old.age < referenceLifeMs && old.ms >= briefMs {
			all.add(old, 1)
		}
	}
	for _, t := range transfers {
		if ms := t.flowMs(); ms >= slowFlowMs || t.Bytes >= audioBytes && ms > 0 && !t.isBrief() {
			all.add(sample{ms: float32(ms), level: float32(levelOf(span{ms: ms, bytes: float64(t.Bytes)}.kbps()))}, 1)
		}
	}
	if all.weight < sparseMs {
		return 0
	}
	return kbpsOf(all.mean())
}

func withoutCacheHits(transfers []transfer, referenceKbps float64) []transfer {
	return slices.DeleteFunc(transfers, func(t transfer) bool {
		return referenceKbps > 0 && t.isBrief() && 8*float64(t.Bytes)/t.DurationMs > cacheGain*referenceKbps
	})
}

// dropCacheHits drops a class's samples if they all came from a cache, and says whether it did.
func (s *samples) dropCacheHits(class Network, referenceKbps float64) bool {
	isReal := func(s sample) bool {
		return s.class == class && (s.ms >= briefMs || s.kbps() <= cacheGain*referenceKbps)
	}
	if referenceKbps == 0 || slices.ContainsFunc(s.all(), isReal) {
		return false
	}
	before := s.count
	s.count = uint8(len(slices.DeleteFunc(s.all(), func(s sample) bool { return s.class == class })))
	return s.count < before
}

// withoutAudio drops the short flows that seem far slower than the link. One that crawls still counts.
func withoutAudio(flows []span, referenceKbps float64) []span {
	return slices.DeleteFunc(flows, func(s span) bool {
		return s.bytes < audioBytes && s.ms < slowFlowMs && s.kbps() < referenceKbps/2
	})
}
