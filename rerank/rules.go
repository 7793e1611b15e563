package rerank

// empty marks a place that holds no option, and a place that no video is pinned to.
const empty = -1

// constraints are a request's rules as data: which lists are allowed.
type constraints struct {
	videos  []Video
	options []option // of every video, in order
	starts  []int32  // where each video's options begin, and where the last one's end

	length    int
	shortened Rule    // the rule that made the list shorter than the count, if any did
	byPin     []int32 // the pinned videos, in the order of their pins
	pinned    []int32 // the video at each place, or empty
	pins      []int   // the places that have a pinned video
	free      []int   // the other places
	ordered   bool    // the videos that are not pinned must be in the order sent
	poorLast  bool    // none of them may be ahead of a far better one, unless the gap needs that

	groups       []int32          // each video's, from 1; 0 if it has none, or no rule reads it
	queuedGroups []int32          // the same for the queue
	groupNumbers map[string]int32 // empty between requests
	room         []int            // how many of each group a list may have beside its pinned videos
	sizes        []int            // how many of each group are not pinned
	gap          int              // the least number of other videos between two of a group
	spacing      spacing          // set up only if gap is above 0

	exclusive   bool // some options may not be listed together
	hasBitrates bool // some rendition declares one

	// These describe the list that was last tallied.
	listed []bool // by video
	left   []int  // of each group's room
}

func (c *constraints) reset(req *Request, in *intake) *FieldError {
	c.videos, c.shortened, c.ordered = req.Videos, "", req.Keep == KeepOrder
	c.poorLast = req.Mode == Stream && req.Keep == ""
	c.numberGroups(req)
	longest := c.measure(req.MaxPerGroup)
	if err := c.checkPins(req.Count, in); err != nil {
		return err
	}
	if longest < min(req.Count, len(c.videos)) {
		c.shortened = RuleMaxPerGroup
	}
	c.placePins(min(req.Count, longest))
	c.gap = 0
	if req.MinGroupGap > 0 && len(c.room) > 1 {
		c.applyGap(req.MinGroupGap)
	}
	c.listOptions(req)
	return nil
}

// numberGroups counts groups from 1, in the order in which they first come.
func (c *constraints) numberGroups(req *Request) {
	c.groups, c.queuedGroups = zeroed(c.groups, len(c.videos)), c.queuedGroups[:0]
	if req.MaxPerGroup == 0 && req.MinGroupGap == 0 {
		return
	}
	if c.groupNumbers == nil {
		c.groupNumbers = map[string]int32{}
	}
	for i := range c.videos {
		if name := c.videos[i].Group; name != "" {
			if c.groups[i] = c.groupNumbers[name]; c.groups[i] == 0 {
				c.groups[i] = int32(len(c.groupNumbers) + 1)
				c.groupNumbers[name] = c.groups[i]
			}
		}
	}
	for i := 0; req.Mode == Stream && i < len(req.Queued); i++ {
		c.queuedGroups = append(c.queuedGroups, c.groupNumbers[req.Queued[i].Group])
	}
	clear(c.groupNumbers) // Its keys point into the request.
}

// queuedNear gives the groups of the queued videos that are within the gap of a place.
func (c *constraints) queuedNear(place int) []int32 {
	return c.queuedGroups[len(c.queuedGroups)-min(max(0, c.gap-place), len(c.queuedGroups)):]
}

// measure finds the pinned videos and each group's room. It counts the videos that have room.
func (c *constraints) measure(maxPerGroup int) (longest int) {
	unlimited := 2 * len(c.videos)
	if maxPerGroup == 0 {
		maxPerGroup = unlimited
	}
	c.room, c.sizes, c.byPin = append(c.room[:0], unlimited), append(c.sizes[:0], 0), c.byPin[:0]
	for i, group := range c.groups {
		pinned := c.videos[i].Pinned
		if pinned {
			c.byPin = append(c.byPin, int32(i))
		}
		if group == 0 {
			continue
		}
		if int(group) == len(c.room) {
			c.room, c.sizes = append(c.room, maxPerGroup), append(c.sizes, 0)
		}
		if pinned {
			c.room[group] = max(0, c.room[group]-1)
		} else {
			c.sizes[group]++
		}
	}
	longest = len(c.videos)
	for group, size := range c.sizes {
		longest -= max(0, size-c.room[group])
	}
	return longest
}

// applyGap shortens the list if the gap needs that. It also lowers each group's room to what the gap
// leaves, so that the steps that choose a set of videos, and not an order, come close to keeping it.
func (c *constraints) applyGap(gap int) {
	before := c.length
	c.gap = gap
	c.spacing.shorten(c)
	if c.length < before {
		c.shortened = RuleMinGroupGap
	}
	for group := 1; group < len(c.room); group++ {
		c.room[group] = min(c.room[group], c.mostOfAGroup())
	}
	c.spacing.stockAll()
}

// mostOfAGroup is how many videos of one group the gap lets a list have, beside the pinned ones.
func (c *constraints) mostOfAGroup() int { return (c.length + c.gap) / (c.gap + 1) }

// tally notes which videos a list has, and what room it leaves. The list may have empty places.
func (c *constraints) tally(list []int32) {
	c.listed, c.left = zeroed(c.listed, len(c.videos)), append(c.left[:0], c.room...)
	for _, o := range list {
		if o != empty {
			c.take(o)
		}
	}
}

// take adds an option to the tally.
func (c *constraints) take(o int32) {
	c.listed[c.options[o].video] = true
	c.left[c.options[o].group]--
}

// release takes an option off the tally.
func (c *constraints) release(o int32) {
	c.listed[c.options[o].video] = false
	c.left[c.options[o].group]++
}

// open says whether the tallied list could take an option's video.
func (c *constraints) open(o *option) bool { return !c.listed[o.video] && c.left[o.group] > 0 }

// onlyPins overwrites list with one that has the pinned videos, and is otherwise empty.
func (c *constraints) onlyPins(list []int32, choose chooser) []int32 {
	list = append(list[:0], c.pinned...)
	for _, place := range c.pins {
		list[place] = choose(c, list[place])
	}
	return list
}

// asSent overwrites list with the first videos that the rules allow, each in its first rendition.
func (c *constraints) asSent(list []int32) []int32 {
	list = c.onlyPins(list, first)
	if c.gap > 0 {
		c.spacing.asSent(list)
		return list
	}
	c.tally(list)
	free := c.free
	for video := int32(0); len(free) > 0; video++ {
		if o := first(c, video); c.open(&c.options[o]) {
			c.take(o)
			list[free[0]], free = o, free[1:]
		}
	}
	return list
}

// wholeScore is what a list is worth if none of it is late.
func (c *constraints) wholeScore(list []int32) (sum float64) {
	for _, o := range list {
		sum += c.options[o].score
	}
	return sum
}
