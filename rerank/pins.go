package rerank

import "slices"

// Rule names one of a request's rules by its field in the API.
type Rule string

// These are the rules that can shorten a list, or go unmet.
const (
	RulePin         Rule = "pin"
	RuleMaxPerGroup Rule = "max_per_group"
	RuleMinGroupGap Rule = "min_group_gap"
)

// Unmet is a rule that does not hold for a pinned video.
type Unmet struct {
	Index int // of Request.Videos
	Rule  Rule
}

// checkPins sorts the pinned videos by their places, and refuses those that ask for the impossible.
func (c *constraints) checkPins(count int, in *intake) *FieldError {
	slices.SortStableFunc(c.byPin, func(a, b int32) int { return int(c.videos[a].Pin - c.videos[b].Pin) })
	for i, video := range c.byPin {
		switch pin, field := c.videos[video].Pin, candidateField(in.indexAsSent(int(video)), "pin"); {
		case int(pin) >= count:
			return refuse(field, "%d is past the end of a list of count %d, whose last place is %d", pin, count, count-1)
		case i > 0 && c.videos[c.byPin[i-1]].Pin == pin:
			return refuse(field, "candidates[%d] is pinned at %d too", in.indexAsSent(int(c.byPin[i-1])), pin)
		}
	}
	return nil
}

// placePins sets the list's length, and gives each pinned video its place.
// Those that are pinned past the end take the last places that are left, in their order.
func (c *constraints) placePins(length int) {
	c.length, c.pinned, c.pins, c.free = length, sized(c.pinned, length), c.pins[:0], c.free[:0]
	for place := range c.pinned {
		c.pinned[place] = empty
	}
	late := c.byPin
	for len(late) > 0 && int(c.videos[late[0]].Pin) < length {
		c.pinned[c.videos[late[0]].Pin], late = late[0], late[1:]
	}
	for place := length - 1; len(late) > 0; place-- {
		if c.pinned[place] == empty {
			c.pinned[place], late = late[len(late)-1], late[:len(late)-1]
		}
	}
	for place, video := range c.pinned {
		if video == empty {
			c.free = append(c.free, place)
		} else {
			c.pins = append(c.pins, place)
		}
	}
}

// appendUnmet adds the pins that were moved, and those that break a rule on groups because of earlier
// pins or of the queue.
func (c *constraints) appendUnmet(unmet []Unmet, maxPerGroup int) []Unmet {
	for i, place := range c.pins {
		video := int(c.pinned[place])
		group, members := c.groups[video], 0
		tooClose := group != 0 && slices.Contains(c.queuedNear(place), group)
		for _, earlier := range c.pins[:i] {
			if group != 0 && c.groups[c.pinned[earlier]] == group {
				members, tooClose = members+1, tooClose || place-earlier <= c.gap
			}
		}
		if int(c.videos[video].Pin) != place {
			unmet = append(unmet, Unmet{video, RulePin})
		}
		if maxPerGroup > 0 && members >= maxPerGroup {
			unmet = append(unmet, Unmet{video, RuleMaxPerGroup})
		}
		if tooClose {
			unmet = append(unmet, Unmet{video, RuleMinGroupGap})
		}
	}
	return unmet
}
