package rerank

import (
	"cmp"
	"math"
	"math/bits"
)

// option is what a place in a list holds: one rendition of a video, or its whole ladder for the player to pick from.
type option struct {
	score     float64 // of a ladder, the highest
	bytes     float64 // still to be fetched; of a ladder, the fewest
	cost      float64 // what it asks of the link, as the strategy measures that; 0 or more
	video     int32
	group     int16 // 0 if no limit can bind the option
	rendition uint8 // of a ladder, the lightest
	ladder    bool
}

// dominates says that o is at least as good as other on both counts.
func (o *option) dominates(other *option) bool { return o.score >= other.score && o.cost <= other.cost }

// renditionSet has a bit for each of a video's renditions.
type renditionSet uint8

func (s renditionSet) has(rendition int) bool { return s>>rendition&1 != 0 }

func (s renditionSet) size() int { return bits.OnesCount8(uint8(s)) }

func (v *Video) allRenditions() renditionSet { return renditionSet(1<<len(v.Renditions) - 1) }

// within narrows a set to the renditions whose bitrates are in a range, or else to those that are nearest to it.
func (v *Video) within(set renditionSet, lowKbps, highKbps float64) (nearest renditionSet) {
	least := math.Inf(1)
	for i := range v.Renditions {
		kbps := v.Renditions[i].Kbps
		switch distance := positive(lowKbps-kbps) + positive(kbps-highKbps); {
		case !set.has(i):
		case distance < least:
			least, nearest = distance, 1<<i
		case distance == least:
			nearest |= 1 << i
		}
	}
	return nearest
}

var unbounded Bounds

func (req *Request) boundsOf(v *Video) *Bounds {
	if len(req.Bounds) == 0 {
		return &unbounded
	}
	return &req.Bounds[v.Treatment]
}

// noLimit is above every bitrate, and small enough to subtract from.
const noLimit = 1e13

// underCap is the renditions within a video's cap, or the lowest if none is.
func (req *Request) underCap(v *Video) renditionSet {
	if most := req.boundsOf(v).MaxKbps; most > 0 && most < noLimit {
		return v.within(v.allRenditions(), 0, most)
	}
	return v.allRenditions()
}

// usable is those of underCap that reach the floor, or the highest if none does.
func (req *Request) usable(v *Video) renditionSet {
	if req.MinKbps > 0 {
		return v.within(req.underCap(v), req.MinKbps, noLimit)
	}
	return req.underCap(v)
}

// startable is those of a set in which a stream may start. What is wholly cached may, whatever its bitrate.
func (req *Request) startable(v *Video, set renditionSet) renditionSet {
	if req.Mode != Stream || !req.Unmeasured {
		return set
	}
	startable := v.within(set, 0, min(cmp.Or(req.boundsOf(v).StartKbps, noLimit), noLimit))
	for i := range v.Renditions {
		if r := &v.Renditions[i]; set.has(i) && r.Bytes > 0 && r.BytesLeft() == 0 {
			startable |= 1 << i
		}
	}
	return startable
}

func (c *constraints) listOptions(req *Request) {
	c.starts = sized(c.starts, len(c.videos)+1)
	// The loop works in locals, which the compiler keeps in registers.
	options, starts, groups, hasBitrates := c.options[:0], c.starts, int32(0), false
	for i, group := range c.groups {
		v := &c.videos[i]
		if group != 0 && (v.Pinned || c.room[group] >= min(c.sizes[group], c.length)) {
			group = 0
		}
		starts[i], groups, hasBitrates = int32(len(options)), groups|group, hasBitrates || v.Renditions[0].Kbps > 0
		r := &v.Renditions[0]
		options = append(options, option{score: r.Score, bytes: r.BytesLeft(), video: int32(i), group: int16(group)})
		if len(v.Renditions) > 1 {
			options = req.appendOptions(options[:len(options)-1], v, options[len(options)-1])
		}
	}
	starts[len(c.videos)], c.options = int32(len(options)), options
	c.exclusive, c.hasBitrates = groups != 0 || c.hasLadder(), hasBitrates
}

// appendOptions takes a video with several renditions, and an option that has its number and group. A player that
// picks gets the whole ladder, or else a rendition that is in its cache.
func (req *Request) appendOptions(options []option, v *Video, o option) []option {
	set := req.usable(v)
	picks := req.Mode == Stream && req.Player.PicksByLadder() && set.size() > 1
	if picks {
		ladder := option{bytes: math.Inf(1), video: o.video, group: o.group, ladder: true}
		for i := range v.Renditions {
			if r := &v.Renditions[i]; set.has(i) {
				ladder.score = max(ladder.score, r.Score)
				if size := cmp.Or(r.Bytes, r.Kbps); size < ladder.bytes {
					ladder.bytes, ladder.rendition = size, uint8(i)
				}
			}
		}
		options = append(options, ladder)
	}
	set = req.startable(v, set)
	for i := range v.Renditions {
		if r := &v.Renditions[i]; set.has(i) && (!picks || r.CachedBytes > 0) {
			o.score, o.bytes, o.rendition = r.Score, r.BytesLeft(), uint8(i)
			options = append(options, o)
		}
	}
	return options
}

// hasLadder says whether some video has several options.
func (c *constraints) hasLadder() bool { return len(c.options) > len(c.videos) }

func (c *constraints) optionsOf(video int32) (from, to int32) {
	return c.starts[video], c.starts[video+1]
}

// siblings are the options of o's video, o among them.
func (c *constraints) siblings(o int32) (from, to int32) { return c.optionsOf(c.options[o].video) }

func (c *constraints) rendition(o int32) *Rendition {
	return &c.videos[c.options[o].video].Renditions[c.options[o].rendition]
}

// locate gives an option's video, and its place among that video's renditions.
func (c *constraints) locate(o int32) (video, rendition int) {
	return int(c.options[o].video), int(c.options[o].rendition)
}

// chooser picks one of a video's options.
type chooser func(c *constraints, video int32) int32

// first is the rendition that the caller prefers.
func first(c *constraints, video int32) int32 { return c.starts[video] }

// lightest has the fewest bytes left to fetch, and then the highest score.
func lightest(c *constraints, video int32) int32 {
	best, to := c.optionsOf(video)
	for o := best + 1; o < to; o++ {
		if a, b := &c.options[o], &c.options[best]; a.bytes < b.bytes || a.bytes == b.bytes && a.score > b.score {
			best = o
		}
	}
	return best
}

// videoScore is the highest score of an option's video.
func (c *constraints) videoScore(o int32) float64 {
	return c.options[topScored(c, c.options[o].video)].score
}

// topScored has the highest score, and then the fewest bytes left to fetch.
func topScored(c *constraints, video int32) int32 {
	best, to := c.optionsOf(video)
	for o := best + 1; o < to; o++ {
		if a, b := &c.options[o], &c.options[best]; a.score > b.score || a.score == b.score && a.bytes < b.bytes {
			best = o
		}
	}
	return best
}
