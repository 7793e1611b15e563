package rerank

import "slices"

// In batch mode, a size that plays for only a few seconds at its bitrate is a prefix: the start of a clip whose
// rest is fetched as it plays. It is not enough that a prefix arrives. The link must also sustain its bitrate.

// longestPrefixMs is the most playing time that a prefix has.
const longestPrefixMs = 5000

// safeChance is the chance of sustaining a rendition from which its score counts in full. A player
// can switch down in a dip, so the small risk that every bitrate has should not decide between two.
const safeChance = 0.9

// isPrefix decides for all of a video's renditions at once, since their sizes vary around their bitrates.
func (v *Video) isPrefix() bool {
	for i := range v.Renditions {
		if r := &v.Renditions[i]; r.Bytes > 0 && 8*r.Bytes <= longestPrefixMs*r.Kbps {
			return v.Kind == Clip
		}
	}
	return false
}

// neededKbps is the rate at which the rest of a clip arrives as it plays. It is 0 if the size is the whole clip.
func (v *Video) neededKbps(r *Rendition) float64 {
	if !v.isPrefix() {
		return 0
	}
	return v.restKbps(r)
}

// restKbps is neededKbps, for a prefix.
func (v *Video) restKbps(r *Rendition) float64 {
	if v.DurationMs == 0 {
		return r.Kbps
	}
	return positive(r.Kbps - v.kbps(r.Bytes))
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

// findPrefixes notes the rate that each option needs, and the chance that the link sustains it.
// It notes nothing if no video is a prefix.
func (b *batchObjective) findPrefixes() {
	b.needed, b.sustained = b.needed[:0], b.sustained[:0]
	for video := 0; b.hasBitrates && video < len(b.videos); video++ {
		if v := &b.videos[video]; v.isPrefix() {
			if len(b.needed) == 0 {
				b.needed = zeroed(b.needed, len(b.options))
			}
			for o, end := b.optionsOf(int32(video)); o < end; o++ {
				b.needed[o] = v.restKbps(b.rendition(o))
			}
		}
	}
	for _, kbps := range b.needed {
		b.sustained = append(b.sustained, b.link.chanceOf(kbps))
	}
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
		for o := from; o < to; o++ {
			if kbps := b.needed[o]; kbps > b.link.Kbps && kbps > slices.Min(b.needed[from:to]) {
				b.options[o].score, b.options[o].bytes = 0, endlessBytes
			}
		}
	}
}
