package rerank

import (
	"math"
	"slices"
)

// In batch mode, a size that plays for only a few seconds at its bitrate is a prefix: the start of a clip whose
// rest is fetched as it plays. It is not enough that a prefix arrives. The link must also sustain its bitrate.

// longestPrefixMs is the most playing time that a prefix has.
const longestPrefixMs = 5000

// safeChance is the chance of sustaining a rendition from which its score counts in full. A player
// can switch down in a dip, so the small risk that every bitrate has should not decide between two.
const safeChance = 0.9

func (r *Rendition) playingMs() float64 { return 8 * r.Bytes / r.Kbps }

// isPrefix decides for all of a video's renditions at once, since their sizes vary around their bitrates.
func (v *Video) isPrefix() bool {
	return v.Kind == Clip && slices.ContainsFunc(v.Renditions, func(r Rendition) bool {
		return r.Kbps > 0 && r.Bytes > 0 && r.playingMs() <= longestPrefixMs
	})
}

// neededKbps is the rate at which the rest of a clip arrives as it plays. It is 0 if the size is the whole clip.
func (v *Video) neededKbps(r *Rendition) float64 {
	switch {
	case !v.isPrefix():
		return 0
	case v.DurationMs == 0:
		return r.Kbps
	}
	return r.Kbps * max(0, 1-r.playingMs()/v.DurationMs)
}

// chanceOf is the chance that the link's rate is at least kbps.
func (l *Link) chanceOf(kbps float64) float64 {
	const secondMs = 1000
	if kbps == 0 {
		return 1
	}
	perSpread, relief := spreadsOf(*l)
	oneSecond := odds{lineOf(l.Kbps, perSpread, relief, secondMs)}
	return min(1, positive(oneSecond.chance(load{bytes: kbps * secondMs / 8})))
}

// findPrefixes notes the chance that the link sustains each option. It notes nothing if no video is a prefix.
func (b *batchObjective) findPrefixes() {
	b.sustained = b.sustained[:0]
	if !b.hasBitrates || !slices.ContainsFunc(b.videos, func(v Video) bool { return v.isPrefix() }) {
		return
	}
	for o := range int32(len(b.options)) {
		b.sustained = append(b.sustained, b.link.chanceOf(b.neededKbps(o)))
	}
}

func (b *batchObjective) neededKbps(o int32) float64 {
	return b.videos[b.options[o].video].neededKbps(b.rendition(o))
}

// discountPrefixes lowers each option's score by the risk that the link does not sustain it.
func (b *batchObjective) discountPrefixes() {
	for o, chance := range b.sustained {
		r := b.rendition(int32(o))
		b.options[o].score, b.options[o].bytes = r.Score*min(1, chance/safeChance), r.BytesLeft()
	}
}

// barHeavyPrefixes rules out the renditions that need more than the median rate, unless their video has none that
// needs less. They are made worthless and endless, so that no strategy takes them, until the next discountPrefixes.
func (b *batchObjective) barHeavyPrefixes() {
	const endlessBytes = 1e18
	if len(b.sustained) == 0 {
		return
	}
	for video := range int32(len(b.videos)) {
		from, to := b.optionsOf(video)
		lowest := math.Inf(1)
		for o := from; o < to; o++ {
			lowest = min(lowest, b.neededKbps(o))
		}
		for o := from; o < to; o++ {
			if b.neededKbps(o) > max(lowest, b.link.Kbps) {
				b.options[o].score, b.options[o].bytes = 0, endlessBytes
			}
		}
	}
}
